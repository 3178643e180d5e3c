"""The one interceptor of every server: access, model check, overload, and errors to statuses."""

import hmac
import logging
import threading
from collections.abc import Callable
from typing import Any

import grpc

from skycaption import errors
from skycaption.rpc.channel import MODEL_HEADER, current_call
from skycaption.rpc.statuses import to_status

_log = logging.getLogger(__name__)


def check_wanted() -> None:
    """Stops work whose caller has gone or whose deadline has passed."""
    call = current_call.get()
    if call and not call.is_active():
        raise errors.DeadlineError("The call ran out of time. Try again, or allow a longer timeout.")


class Guard(grpc.ServerInterceptor):
    """Wraps the methods of one service. Health and reflection pass untouched, so probes answer under any load."""

    def __init__(self, service: str, *, token: str | None, fingerprint: str | None, max_calls: int) -> None:
        self._prefix = f"/{service}/"
        self._role = service.split(".")[1]
        self._authorization = token and f"Bearer {token}".encode()
        self._fingerprint = fingerprint
        self._slots = threading.BoundedSemaphore(max_calls)

    def intercept_service(self, continuation: Callable[..., Any], handler_call_details: Any) -> Any:
        handler = continuation(handler_call_details)
        if handler is None or not handler_call_details.method.startswith(self._prefix):
            return handler

        def guarded(request: Any, context: grpc.ServicerContext) -> Any:
            try:
                self._admit(dict(handler_call_details.invocation_metadata))
                return self._run(handler.unary_unary, request, context)
            except errors.SkycaptionError as error:
                status = to_status(error)
            except Exception:  # noqa: BLE001 - its text may hold secrets, so it goes to the log and not the caller
                _log.exception("%s failed", handler_call_details.method)
                status = to_status(errors.SkycaptionError(f"The {self._role} hit an internal error. See its log."))
            return context.abort_with_status(status)

        return grpc.unary_unary_rpc_method_handler(guarded, handler.request_deserializer, handler.response_serializer)

    def _admit(self, headers: dict[str, str]) -> None:
        given = headers.get("authorization", "").encode()
        if self._authorization and not hmac.compare_digest(given, self._authorization):
            raise errors.AccessError(
                f"The {self._role} needs its token. Set SKYCAPTION_TOKEN, or send 'authorization: Bearer TOKEN'."
            )
        if self._fingerprint and headers.get(MODEL_HEADER) != self._fingerprint:
            raise errors.ModelMismatchError(
                f"The {self._role} runs model {self._fingerprint}, and its caller "
                f"{headers.get(MODEL_HEADER, 'named none')}. Start every service with the same --model."
            )

    def _run(self, method: Callable[..., Any], request: Any, context: grpc.ServicerContext) -> Any:
        if not self._slots.acquire(blocking=False):
            raise errors.BusyError(f"The {self._role} has too many calls at once. Try again shortly.")
        previous = current_call.set(context)
        try:
            check_wanted()
            return method(request, context)
        finally:
            current_call.reset(previous)
            self._slots.release()
