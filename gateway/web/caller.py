"""The gateway as one HTTP request sees it: with that request's key, and never the server's own."""

import asyncio
import math
import threading
from collections import Counter
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Annotated, Any, cast, get_args, get_origin

from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.requests import ClientDisconnect

from skycaption.client.client import Client
from skycaption.errors import InvalidInputError
from skycaption.gateway.v1.gateway_pb2 import GetItemsRequest
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.rpc.channel import REQUEST_ID_HEADER, Call, current_call

_SMALL_BODY_BYTES = 2**16
# It only describes the key in the OpenAPI document. The gateway is the one that checks it.
_BEARER = HTTPBearer(auto_error=False, scheme_name="key", description="The server's token, or one of its keys.")


class _OnBehalf:
    """A stub whose every call carries a request's headers."""

    def __init__(self, request: Request) -> None:
        self._stub = request.app.state.gateway
        given = ((name, request.headers.get(name, "")) for name in ("authorization", REQUEST_ID_HEADER))
        # gRPC cannot carry other characters or much more, and no key has them.
        self._headers = [
            (name, text) for name, text in given if text.isascii() and text.isprintable() and len(text) < 3000
        ]

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(getattr(self._stub, method), metadata=self._headers)


class _Borrowed(Client):
    """It opens no channel, and so looks for no token."""

    def __init__(self, request: Request) -> None:
        self.stub = cast(GatewayServiceStub, _OnBehalf(request))


async def _client_of(request: Request, _: Annotated[object, Depends(_BEARER)]) -> Client:
    return _Borrowed(request)


Caller = Annotated[Client, Depends(_client_of)]


def check_key(caller: Caller) -> None:
    """The cheapest call there is, for its refusal alone."""
    caller.stub.GetItems(GetItemsRequest())


class _Connection:
    """The lifetime of an HTTP request, which lasts until its caller hangs up."""

    def __init__(self) -> None:
        self._callbacks: list[Callable[[], None]] | None = []
        self._lock = threading.Lock()

    def is_active(self) -> bool:
        return self._callbacks is not None

    def time_remaining(self) -> float:
        return math.inf

    def add_callback(self, callback: Callable[[], None]) -> bool:
        with self._lock:
            if self._callbacks is not None:
                self._callbacks.append(callback)
            return self.is_active()

    async def watch(self, request: Request) -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        with self._lock:
            callbacks, self._callbacks = self._callbacks, None
        for callback in callbacks or ():
            callback()


class KeyFirstRoute(APIRoute):
    """Has the key checked before a large body is read, so that strangers cannot fill the server's memory.

    It also refuses a parameter that it would ignore, and ends its calls to the gateway when the caller hangs up.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def checked(request: Request) -> Response:
            headers, mistake = request.headers, self._mistake(request)
            if mistake or "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _SMALL_BODY_BYTES:
                await run_in_threadpool(check_key, _Borrowed(request))
            if mistake:
                raise InvalidInputError(mistake)
            try:
                await request.body()
            except ClientDisconnect:
                raise InvalidInputError("The request broke off. Send it again.") from None
            connection = _Connection()
            watching = asyncio.create_task(connection.watch(request))
            outer = current_call.set(Call(connection, "", cancels=True))
            try:
                return await handle(request)
            finally:
                current_call.reset(outer)
                watching.cancel()

        return checked

    def _mistake(self, request: Request) -> str:
        known = {each.alias: each.field_info.annotation for each in self.dependant.query_params}
        for name, times in Counter(name for name, _ in request.query_params.multi_items()).items():
            if name not in known:
                takes = f"It takes {', '.join(known)}." if known else "It takes none."
                more = " Filters and other fields go in the JSON body of a POST." * ("archive" not in self.tags)
                return f"{request.method} {request.url.path[:200]} has no parameter {name[:100]!r}. {takes}{more}"
            if times > 1 and list not in map(get_origin, (known[name], *get_args(known[name]))):
                return f"{name!r} is given {times} times. Give it once."
        return ""
