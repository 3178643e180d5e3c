"""A plain HTTP port for probes and metrics. Kubernetes cannot probe gRPC behind TLS."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from typing import Any

from prometheus_client import MetricsHandler

from skycaption.errors import InvalidInputError


@contextmanager
def monitoring(address: str, is_ready: Callable[[], bool]) -> Iterator[str]:
    """Serves /healthz, /readyz and /metrics, and gives the address that it took."""
    host, _, port = address.rpartition(":")

    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:  # noqa: N802
            match self.path.partition("?")[0]:
                case "/metrics":
                    return super().do_GET()
                case "/healthz":
                    self.send_response(HTTPStatus.OK)
                case "/readyz":
                    self.send_response(HTTPStatus.OK if is_ready() else HTTPStatus.SERVICE_UNAVAILABLE)
                case _:
                    self.send_response(HTTPStatus.NOT_FOUND)
            return self.end_headers()

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def handle_error(self, *_: Any) -> None:
            """A probe that gave up is not worth a traceback."""

    try:
        server = Server((host.strip("[]") or "127.0.0.1", int(port)), Handler)
    except (OSError, ValueError, OverflowError):
        raise InvalidInputError(f"Cannot listen on {address}. Give --monitor a free HOST:PORT.") from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.1,), name="monitor", daemon=True).start()
        try:
            yield f"{host}:{server.server_port}"
        finally:
            server.shutdown()
