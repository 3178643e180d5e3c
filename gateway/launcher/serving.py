"""Runs one service, or all four, until told to stop."""

import secrets
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from gateway.launcher.roles import Role
from gateway.launcher.stack import Stack
from skycaption.discovery import DEFAULT_ADDRESS, announce
from skycaption.errors import InvalidInputError
from skycaption.home import private_socket


def serve(role: Role | None, listen: str | None, *, no_auth: bool, say: Callable[[str], None], **given: Any) -> None:
    """Returns after SIGTERM or Ctrl-C, once the calls under way have finished."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as held:
        stack = held.enter_context(Stack(**given))
        settings = stack.settings
        public = role in (None, Role.GATEWAY)
        address = listen or (DEFAULT_ADDRESS if public else private_socket(settings.archive, str(role)))
        token = None if no_auth else _token(settings.plain_token, address, public=public)
        if role is None:
            address = stack.start_all(address, token=token, grace=settings.grace_seconds)
        else:
            address = stack.start(role, address, token=token, grace=settings.grace_seconds)
        say(f"The {role or 'gateway'} listens on {address}. Getting ready.")
        stack.warm()
        if public:
            # A gateway that was pointed at a matcher elsewhere says nothing about this machine's archive.
            archive = settings.archive if role is None or not given.get("matcher") else None
            if token_file := held.enter_context(announce(address, token, archive)):
                say(f"Your own commands find its token. Other programs can read it from {token_file}")
        say(f"Ready on {address}")
        threading.Event().wait()


def _token(configured: str | None, address: str, *, public: bool) -> str | None:
    if configured:
        return configured
    if public:
        return secrets.token_urlsafe(32)
    if address.startswith("unix:"):
        return None
    raise InvalidInputError(
        f"Anyone who can reach {address} could call this service. Give all the services the same SKYCAPTION_TOKEN, "
        "or pass --no-auth."
    )
