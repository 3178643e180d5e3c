"""Keeps out other sites that are open in the user's browser, and keeps the page from loading anything foreign."""

import ipaddress
from collections.abc import Iterable
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gateway.web.failures import failure
from skycaption import limits

MAX_BODY_BYTES = limits.MESSAGE_BYTES * 4 // 3
"""As much as a gRPC message, once that is in base64."""

_TOO_LARGE = f"The request is over the limit of {MAX_BODY_BYTES // 2**20} MiB. Send a smaller picture, or less at once."
_HEADERS = {
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Fence:
    """`hosts` are the names that the server goes by. `pictures_from` is the one other origin that may give images."""

    def __init__(self, app: ASGIApp, hosts: Iterable[str] = (), pictures_from: str = "") -> None:
        self._app = app
        self._hosts = {"localhost", *(host.lower() for host in hosts)}
        policy = (
            "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
            f"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; img-src 'self' data: blob: {pictures_from}"
        )
        self._headers = _HEADERS | {"Content-Security-Policy": policy.strip()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_api, received = scope["path"].startswith("/api/"), 0

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BODY_BYTES:
                raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, _TOO_LARGE)
            return message

        async def marking(message: Message) -> None:
            if message["type"] == "http.response.start":
                # Scripts are checked on each visit, so that an upgrade never mixes old with new.
                caching = {"Cache-Control": "no-store" if is_api else "no-cache"}
                MutableHeaders(scope=message).update(self._headers | caching)
            await send(message)

        refusal = self._refusal(Headers(scope=scope), is_api=is_api)
        await (refusal or self._app)(scope, counting, marking)

    def _refusal(self, headers: Headers, *, is_api: bool) -> Response | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if not self._is_ours(host):
            advice = (
                f"This server does not go by the name {host[:200]!r}. If it should, add that to SKYCAPTION_HTTP_HOSTS."
            )
            return failure(HTTPStatus.FORBIDDEN, "HOST", advice)
        # A link from elsewhere may open the page, which holds no data. Another port of this host is another site.
        foreign = is_api and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if foreign or origin not in (None, f"http://{host}", f"https://{host}"):
            return failure(HTTPStatus.FORBIDDEN, "ORIGIN", "Other sites may not call this server. Use its own page.")
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return failure(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "TOO_LARGE", _TOO_LARGE)
        return None

    def _is_ours(self, host: str) -> bool:
        """A site can point its own name at this machine, but it cannot pass for an IP address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._hosts or bool(ipaddress.ip_address(name))
        except ValueError:
            return False
