"""Channels whose calls always have a deadline, retry a short outage and fail with our own errors."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Protocol

import grpc

from skycaption import limits
from skycaption.errors import DeadlineError, UnreachableError
from skycaption.rpc.access import check_key
from skycaption.rpc.statuses import to_error
from skycaption.rpc.tls import Tls

MODEL_HEADER = "skycaption-model"
REQUEST_ID_HEADER = "x-request-id"
DEFAULT_TIMEOUT = 600.0
"""Seconds. Long enough for the first call, which may wait for a backbone to download."""


class Lifetime(Protocol):
    """How long a caller waits, as gRPC's context tells it."""

    def is_active(self) -> bool: ...
    def time_remaining(self) -> float: ...
    def add_callback(self, callback: Callable[[], None], /) -> bool: ...


@dataclass(frozen=True, slots=True)
class Call:
    """No call is started on its behalf once its caller has gone. If it `cancels`, one under way is ended too."""

    context: Lifetime
    request_id: str
    cancels: bool = False

    def require_active(self) -> None:
        if not self.context.is_active():
            raise DeadlineError("The call ran out of time. Try again, or allow a longer timeout.")

    @contextmanager
    def if_ended(self, action: Callable[[], object]) -> Iterator[None]:
        """Does that if the caller goes during the block."""
        # gRPC keeps a callback to the end of the call, and with it all that the callback holds.
        pending = [action]

        def act() -> None:
            for each in pending.copy():
                each()

        if not self.context.add_callback(act):
            act()
        try:
            yield
        finally:
            pending.clear()


current_call: ContextVar[Call | None] = ContextVar("current_call", default=None)
"""The call that this thread is serving. Calls made on its behalf share its deadline and its id."""

_SERVICE_CONFIG = {
    "loadBalancingConfig": [{"round_robin": {}}],
    "methodConfig": [
        {
            "name": [{}],
            "retryPolicy": {
                "maxAttempts": 4,
                "initialBackoff": "0.1s",
                "maxBackoff": "1s",
                "backoffMultiplier": 2,
                "retryableStatusCodes": ["UNAVAILABLE"],
            },
        },
        # It may have been billed before it failed. Every other method is safe to repeat.
        {"name": [{"service": "skycaption.gateway.v1.GatewayService", "method": "DescribeImage"}]},
    ],
}
_OPTIONS = (
    ("grpc.service_config", json.dumps(_SERVICE_CONFIG)),
    ("grpc.max_send_message_length", limits.MESSAGE_BYTES),
    ("grpc.max_receive_message_length", limits.MESSAGE_BYTES),
    # A call that does not fit the retry buffer is silently not retried.
    ("grpc.per_rpc_retry_buffer_size", limits.MESSAGE_BYTES),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # By default 30 s, for which a rollout could leave only the addresses of pods that are gone.
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.http2.max_pings_without_data", 0),
    # gRPC would send even loopback calls, token and all, through https_proxy.
    ("grpc.enable_http_proxy", 0),
)


@dataclass(frozen=True, slots=True)
class Patience:
    """How long a peer may be silent, in seconds. One that is frozen or has vanished closes no connection.

    A peer that is hard at work still answers pings, so none of this limits how long a call may take.
    """

    between_pings: float
    for_a_ping: float
    for_a_connection: float

    def options(self) -> tuple[tuple[str, int], ...]:
        return (
            ("grpc.keepalive_time_ms", round(1000 * self.between_pings)),
            ("grpc.keepalive_timeout_ms", round(1000 * self.for_a_ping)),
            ("grpc.http2.ping_timeout_ms", round(1000 * self.for_a_ping)),
            # Despite its name, this is the time that a connection has to come up.
            ("grpc.min_reconnect_backoff_ms", round(1000 * self.for_a_connection)),
        )


BETWEEN_SERVICES = Patience(2, 5, 3)
FROM_AFAR = Patience(25, 15, 10)
"""A client may be on a slow link, where a ping waits behind an upload."""


@dataclass(frozen=True, slots=True)
class _Details(grpc.ClientCallDetails):
    method: str
    timeout: float
    metadata: tuple[tuple[str, str], ...]
    credentials: None = None
    wait_for_ready: None = None
    compression: None = None


@dataclass(frozen=True, slots=True)
class _Interceptor(grpc.UnaryUnaryClientInterceptor):
    headers: tuple[tuple[str, str], ...]
    timeout: float
    peer: str
    remedy: str
    closed: threading.Event = field(default_factory=threading.Event)

    def intercept_unary_unary(self, continuation: Callable[..., Any], details: Any, request: Any) -> Any:
        # gRPC crashes the process if a method is first called after its channel is closed.
        if self.closed.is_set():
            raise UnreachableError(f"The connection to {self.peer} has been closed. Make a new client.")
        timeout, headers = details.timeout or self.timeout, dict(self.headers) | dict(details.metadata or ())
        if serving := current_call.get():
            serving.require_active()
            # With no deadline this is centuries, which gRPC cannot represent and fails at once.
            timeout = min(timeout, serving.context.time_remaining())
            headers |= {REQUEST_ID_HEADER: serving.request_id} if serving.request_id else {}
        outcome = continuation(_Details(details.method, timeout, tuple(headers.items())), request)
        if serving and serving.cancels:
            with serving.if_ended(outcome.cancel), suppress(grpc.FutureCancelledError):
                if outcome.exception() is None:
                    return outcome
            serving.require_active()
        if isinstance(outcome, grpc.RpcError):
            raise to_error(outcome, self.peer, self.remedy) from None  # type: ignore[arg-type]
        return outcome


@dataclass(frozen=True, slots=True)
class _Method:
    """gRPC can cancel only a call that was started as a future, which takes a thread more than a plain one."""

    plain: Any

    def __call__(self, request: Any, **options: Any) -> Any:
        serving = current_call.get()
        if serving and serving.cancels:
            return self.plain.future(request, **options).result()
        return self.plain(request, **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.plain, name)


def open_channel(
    address: str,
    *,
    peer: str,
    remedy: str,
    token: str | None = None,
    tls: Tls | None = None,
    fingerprint: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    patience: Patience = FROM_AFAR,
) -> grpc.Channel:
    """A channel to `address`. Errors call it `peer`, and give `remedy` if it does not answer."""
    check_key(token or "")
    headers = {"authorization": token and f"Bearer {token}", MODEL_HEADER: fingerprint}
    interceptor = _Interceptor(tuple((name, value) for name, value in headers.items() if value), timeout, peer, remedy)
    options = (*_OPTIONS, *patience.options())
    if tls and not address.startswith("unix:"):
        plain = grpc.secure_channel(address, tls.for_channel(), options)
    else:
        plain = grpc.insecure_channel(address, options)

    def close() -> None:
        interceptor.closed.set()
        plain.close()

    channel = grpc.intercept_channel(plain, interceptor)
    method_of = channel.unary_unary
    channel.unary_unary = lambda *name, **codecs: _Method(method_of(*name, **codecs))  # type: ignore[method-assign,assignment]
    channel.close = close  # type: ignore[method-assign]
    return channel
