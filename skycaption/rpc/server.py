"""Serves one service, with health and reflection."""

import warnings
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import grpc
from filelock import FileLock, Timeout
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from skycaption import limits
from skycaption.errors import InvalidInputError
from skycaption.rpc.access import Access
from skycaption.rpc.guard import Guard
from skycaption.rpc.tls import Tls
from skycaption.runtime.exhaustion import exhaustion

# Threads beyond the admitted calls, which refuse the excess and answer probes.
_SPARE_THREADS = 8
_OPTIONS = (
    ("grpc.max_send_message_length", limits.MESSAGE_BYTES),
    ("grpc.max_receive_message_length", limits.MESSAGE_BYTES),
    # By default a second server would share the port without a word.
    ("grpc.so_reuseport", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 500),
    # Clients look up DNS only when a connection ends, so without this they would never find a new replica.
    ("grpc.max_connection_age_ms", 120_000),
)

# rasterio silences its own warnings about bare arrays with `catch_warnings`, which threads undo for each other.
warnings.filterwarnings("ignore", "Dataset has no geotransform|The given matrix is equal", module=r"rasterio\.features")


@dataclass(frozen=True, slots=True)
class Service:
    """What a service's entry point hands to a server."""

    name: str
    """The full name in its proto."""

    register: Callable[[grpc.Server], None]
    warm: Callable[[], None]
    """Loads all that the first call would otherwise wait for."""

    close: Callable[[], None]
    fingerprint: str | None = None
    """The model that callers must name."""

    heavy: tuple[str, ...] = ()
    """The methods that take a core and much memory for seconds. Only a few of their calls run at once."""

    is_bulk: Callable[[Any], bool] = lambda _: False
    """Picks out the requests that are part of an ingest, though they write nothing."""

    is_billed: Callable[[Any], bool] = lambda _: False
    """Picks out the requests that cost the owner money. They need a key that may write, and are never retried."""


class _Threads(ThreadPoolExecutor):
    """When the system gives no more threads, calls wait for those there are. An error would end gRPC's own loop."""

    def __init__(self, most: int, name: str) -> None:
        super().__init__(most, thread_name_prefix=name)
        super().submit(bool).result()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        try:
            return super().submit(fn, *args, **kwargs)
        except RuntimeError as error:
            if not exhaustion(error):
                raise
            # The call is in the queue already, and gRPC has no use for its future.
            return Future()


class Server:
    """Listens from the moment that it is made, and reports NOT_SERVING until `warm` has run.

    `side_door` is a second address, a Unix socket with the same keys and limits and no TLS. `fallback` is used if
    `address` is taken.
    """

    def __init__(
        self,
        service: Service,
        address: str,
        access: Access,
        *,
        max_calls: int,
        max_heavy: int = 1,
        side_door: str | None = None,
        fallback: str | None = None,
    ) -> None:
        self._service = service
        self._held = ExitStack()
        self._held.callback(service.close)
        guard = Guard(
            service.name,
            access,
            fingerprint=service.fingerprint,
            max_calls=max_calls,
            heavy=service.heavy,
            max_heavy=max_heavy,
            is_bulk=service.is_bulk,
            is_billed=service.is_billed,
        )
        threads = _Threads(guard.most_at_once + _SPARE_THREADS, service.name)
        self._server = grpc.server(threads, interceptors=[guard], options=_OPTIONS)
        service.register(self._server)
        self._health = health.HealthServicer()
        self._report(health_pb2.HealthCheckResponse.NOT_SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection([service.name, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server)
        self.address = self._bind(address, access.tls, fallback)
        if side_door:
            self._bind(side_door, None)
        self._server.start()

    def warm(self) -> None:
        self._service.warm()
        self._report(health_pb2.HealthCheckResponse.SERVING)

    def stop(self, grace: float) -> None:
        """Takes no new calls, and gives those under way `grace` seconds to finish."""
        self._health.enter_graceful_shutdown()
        self._server.stop(grace).wait()
        self._held.close()

    def _report(self, status: int) -> None:
        for name in ("", self._service.name):
            self._health.set(name, status)

    def _bind(self, address: str, tls: Tls | None, fallback: str | None = None) -> str:
        try:
            if address.startswith("unix:"):
                # gRPC would take over a socket that another server is using.
                lock = FileLock(f"{address.removeprefix('unix:')}.lock", blocking=False, thread_local=False)
                self._held.enter_context(lock)
                self._server.add_insecure_port(address)
                return address
            server = self._server
            port = server.add_secure_port(address, tls.for_server()) if tls else server.add_insecure_port(address)
            return f"{address.rpartition(':')[0]}:{port}"
        except (Timeout, RuntimeError, OSError):
            if fallback:
                return self._bind(fallback, tls)
            self._held.close()
            raise InvalidInputError(
                f"Cannot listen on {address}: it is in use, or not an address of this machine. "
                "Stop the other server, or choose another address with --listen."
            ) from None
