"""Runs one service, or all four, until told to stop."""

import secrets
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from skycaption.errors import InvalidInputError
from skycaption.rpc.access import Access
from skycaption.rpc.tls import Tls
from skycaption.runtime.catalog import Catalog
from skycaption.runtime.discovery import DEFAULT_ADDRESS, announce
from skycaption.runtime.environment import secret
from skycaption.runtime.home import private_socket
from skycaption.runtime.settings import Settings
from skycaption_app.launcher.monitor import monitoring
from skycaption_app.launcher.roles import Role
from skycaption_app.launcher.stack import Stack

_ANY_FREE_PORT = "127.0.0.1:0"


@dataclass(frozen=True, slots=True)
class Listening:
    """Where a process listens. With no `role` it runs all four services.

    `http` is the page's address, or "off". With `print_token`, the page's link holds a token made up for this run.
    """

    role: Role | None
    address: str | None = None
    monitor: str | None = None
    no_auth: bool = False
    http: str | None = None
    print_token: bool = True
    open_browser: bool = False

    @property
    def has_page(self) -> bool:
        return self.public and (self.role is None if self.http is None else self.http.lower() != "off")

    @property
    def public(self) -> bool:
        return self.role in (None, Role.GATEWAY)


def serve(listening: Listening, say: Callable[[str], None], **given: Any) -> None:
    """Returns after SIGTERM or Ctrl-C, once the calls under way have finished."""
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, signal.default_int_handler)
    role, ready = listening.role, threading.Event()
    with suppress(KeyboardInterrupt), ExitStack() as held:
        if listening.monitor:
            say(f"Probes and metrics are on http://{held.enter_context(monitoring(listening.monitor, ready.is_set))}")
        stack = held.enter_context(Stack(**given))
        held.callback(ready.clear)
        settings = stack.settings
        address = listening.address or (
            DEFAULT_ADDRESS if listening.public else private_socket(settings.archive, str(role))
        )
        access, own_token = _access(listening, settings, address)
        page = None
        if listening.has_page:
            from skycaption_app.launcher.page import Page

            made_up = None if own_token == settings.plain_token else own_token
            page = held.enter_context(Page(listening.http, stack.side_door(), made_up))
        fallback = _ANY_FREE_PORT if listening.public and not listening.address else None
        start = stack.start_all if role is None else partial(stack.start, role)
        address = start(address, access, grace=settings.grace_seconds, fallback=fallback)
        if fallback and address != DEFAULT_ADDRESS:
            say(f"{DEFAULT_ADDRESS} is in use, so this server takes a free port. To choose one, give --listen.")
        say(f"The {role or 'gateway'} listens on {address}. Getting ready.")
        stack.warm()
        if page:
            # It stops before the gateway, which its last requests still need.
            held.enter_context(page.serving(access.tls))
        if listening.public and not access.tls:
            # A gateway that was pointed at a catalog elsewhere says nothing about this machine's archive.
            archive = None if given.get("matcher") else Catalog.chosen(settings.archive).holder
            if token_file := held.enter_context(announce(address, own_token, archive, page.url if page else None)):
                say(f"Your own commands find its token. Other programs can read it from {token_file}")
        ready.set()
        say(f"Ready on {address}")
        if page:
            say(f"Search in your browser: {page.link if listening.print_token else page.url}")
            if listening.open_browser:
                page.open_browser()
        threading.Event().wait()


def _access(listening: Listening, settings: Settings, address: str) -> tuple[Access, str | None]:
    """Who may call, and the token that the owner's own commands can use."""
    token = settings.plain_token
    access = Access((token,) if token else (), tls=Tls.from_environment())
    if listening.public:
        write_keys, read_keys = ((secret(name) or "").replace(",", " ").split() for name in ("write_keys", "read_keys"))
        access = replace(access, write_keys=(*access.write_keys, *write_keys), read_keys=tuple(read_keys))
    if listening.no_auth:
        if listening.public and (write_keys or read_keys):
            raise InvalidInputError("--no-auth would ignore the keys that are set. Drop one or the other.")
        return Access(tls=access.tls), None
    if listening.public and not token and not access.tls:
        token = secrets.token_urlsafe(32)
        access = replace(access, write_keys=(token, *access.write_keys))
    if not access.authenticates and (listening.public or not address.startswith("unix:")):
        raise InvalidInputError(
            f"Anyone who can reach {address} could call this service. Give all the services the same "
            "SKYCAPTION_TOKEN, use mutual TLS, or pass --no-auth."
        )
    return access, token
