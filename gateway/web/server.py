"""Runs a web app on a thread of this process."""

import logging
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn
from starlette.types import ASGIApp

from skycaption.errors import InvalidInputError
from skycaption.rpc.tls import Tls

_LOOPBACK = "127.0.0.1"
_DEFAULT_PORT = 8750
_MAX_CONNECTIONS = 1024
_DIALLED = {"0.0.0.0": _LOOPBACK, "::": "[::1]"}


def listen(address: str | None) -> socket.socket:
    """With no address: the usual port on loopback, or any free one if that is taken."""
    if address is None:
        with suppress(OSError):
            return socket.create_server((_LOOPBACK, _DEFAULT_PORT))
        return socket.create_server((_LOOPBACK, 0))
    host, _, port = address.rpartition(":")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host.strip("[]") or _LOOPBACK, int(port)), family=family)
    except (OSError, ValueError, OverflowError):
        raise InvalidInputError(
            f"Cannot serve the page on {address}. Give --http a free HOST:PORT of this machine, or 'off'."
        ) from None


@contextmanager
def running(app: ASGIApp, listener: socket.socket, tls: Tls | None = None, grace: float = 1) -> Iterator[str]:
    """Gives the app's URL. At the end, requests under way have `grace` seconds to finish."""
    # Malformed requests, which anyone can send, are logged as warnings.
    logging.getLogger("uvicorn.error").setLevel(logging.ERROR)
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        # An address holds the user's query.
        access_log=False,
        server_header=False,
        limit_concurrency=_MAX_CONNECTIONS,
        timeout_graceful_shutdown=round(grace),
        ssl_certfile=tls.cert if tls else None,
        ssl_keyfile=tls.key if tls else None,
        ssl_ca_certs=str(tls.client_ca) if tls and tls.client_ca else None,
        ssl_cert_reqs=ssl.CERT_REQUIRED if tls and tls.client_ca else ssl.CERT_NONE,
    )
    # Here, so that a failure is the caller's and not the thread's.
    config.load()
    server = uvicorn.Server(config)
    host, port = listener.getsockname()[:2]
    thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
    thread.start()
    try:
        yield f"{'https' if tls else 'http'}://{_DIALLED.get(host, f'[{host}]' if ':' in host else host)}:{port}/"
    finally:
        server.should_exit = True
        thread.join(grace + 1)
