"""The one interceptor of every server: access, model check, overload, metrics, and errors to statuses."""

import logging
import re
import secrets
import threading
import time
from collections.abc import Callable, Collection
from contextlib import nullcontext
from typing import Any, NoReturn

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from skycaption import errors
from skycaption.rpc import statuses
from skycaption.rpc.access import Access
from skycaption.rpc.channel import MODEL_HEADER, REQUEST_ID_HEADER, Call, current_call
from skycaption.rpc.turns import Turns
from skycaption.runtime import metrics
from skycaption.runtime.exhaustion import exhaustion

_log = logging.getLogger(__name__)
_REQUEST_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
# The message travels twice in metadata, percent-encoded, and metadata is capped at 8 KB.
_MESSAGE_BYTES = 1200
# A failure that took this long is no short outage, and each hop's retries would multiply the wait.
_WORTH_RETRYING_SECONDS = 2
_DO_NOT_RETRY = ("grpc-retry-pushback-ms", "-1")


class Guard(grpc.ServerInterceptor):
    """Wraps the methods of one service. Health and reflection pass untouched, so probes answer under any load.

    Bulk calls, which are writes and whatever `is_bulk` adds, have slots of their own and cannot crowd out searches.
    The `heavy` methods take turns, and what they have asked of other services is cancelled when their caller goes.
    """

    def __init__(
        self,
        service: str,
        access: Access,
        *,
        fingerprint: str | None,
        max_calls: int,
        heavy: Collection[str],
        max_heavy: int,
        is_bulk: Callable[[Any], bool],
        is_billed: Callable[[Any], bool],
    ) -> None:
        self._role = service.split(".")[1]
        self._access = access
        self._fingerprint = fingerprint
        self._is_bulk = is_bulk
        self._is_billed = is_billed
        self._writes = {
            f"/{service}/{method.name}": method.GetOptions().idempotency_level
            != descriptor_pb2.MethodOptions.NO_SIDE_EFFECTS
            for method in descriptor_pool.Default().FindServiceByName(service).methods
        }
        self._heavy = {f"/{service}/{name}" for name in heavy}
        self._turns = Turns(max_heavy, self._role)
        max_bulk = max(max_calls // 4, 1)
        self._slots = {False: threading.BoundedSemaphore(max_calls), True: threading.BoundedSemaphore(max_bulk)}
        self.most_at_once = max_calls + max_bulk

    def intercept_service(self, continuation: Callable[..., Any], handler_call_details: Any) -> Any:
        handler, path = continuation(handler_call_details), handler_call_details.method
        if path not in self._writes:
            return handler
        headers = dict(handler_call_details.invocation_metadata)

        def guarded(request: Any, context: grpc.ServicerContext) -> Any:
            given_id = headers.get(REQUEST_ID_HEADER, "")
            request_id = given_id if _REQUEST_ID.fullmatch(given_id) else secrets.token_hex(8)
            call = Call(context, request_id, cancels=path in self._heavy)
            outer, started, failure = current_call.set(call), time.perf_counter(), None
            billed = self._is_billed(request)
            try:
                context.set_trailing_metadata(((REQUEST_ID_HEADER, call.request_id),))
                self._admit(headers, path, billed=billed)
                return self._run(handler.unary_unary, request, call, bulk=self._writes[path] or self._is_bulk(request))
            except Exception as error:  # noqa: BLE001 - each becomes a status
                failure = self._explain(error, path, call)
            finally:
                reason = statuses.status_of(failure)[1] if failure else "OK"
                self._record(path.rpartition("/")[2], reason, time.perf_counter() - started)
                current_call.reset(outer)
            is_final = billed or time.perf_counter() - started > _WORTH_RETRYING_SECONDS
            return _abort(context, request_id, failure, final=is_final)

        return grpc.unary_unary_rpc_method_handler(guarded, handler.request_deserializer, handler.response_serializer)

    def _admit(self, headers: dict[str, str], path: str, *, billed: bool) -> None:
        self._access.admit(headers.get("authorization", ""), self._role, writes=self._writes[path], billed=billed)
        if self._fingerprint and headers.get(MODEL_HEADER) != self._fingerprint:
            raise errors.ModelMismatchError(
                f"The {self._role} runs model {self._fingerprint}, and its caller "
                f"{headers.get(MODEL_HEADER, 'named none')}. Start every service with the same --model."
            )

    def _run(self, method: Callable[..., Any], request: Any, call: Call, *, bulk: bool) -> Any:
        call.require_active()
        if not self._slots[bulk].acquire(blocking=False):
            raise errors.BusyError(f"The {self._role} has too many calls at once. Try again shortly.")
        try:
            with self._turns.taken(call) if call.cancels else nullcontext():
                return method(request, call.context)
        finally:
            self._slots[bulk].release()

    def _explain(self, error: Exception, path: str, call: Call) -> errors.SkycaptionError:
        if exhausted := exhaustion(error, f"The {self._role}"):
            return exhausted
        if isinstance(error, errors.SkycaptionError):
            return error
        # Its text may hold secrets, so it goes to the log and not the caller.
        _log.error("%s failed in request %s", path, call.request_id, exc_info=error)
        return errors.SkycaptionError(
            f"The {self._role} hit an internal error. See request {call.request_id} in its log."
        )

    def _record(self, method: str, reason: str, seconds: float) -> None:
        metrics.CALL_SECONDS.labels(self._role, method, reason).observe(seconds)
        # No part of the request is logged: queries and ids are the caller's own business.
        fields = {"service": self._role, "method": method, "code": reason, "seconds": round(seconds, 6)}
        _log.info("call", extra={"fields": fields})


def _abort(context: grpc.ServicerContext, request_id: str, error: errors.SkycaptionError, *, final: bool) -> NoReturn:
    """Ends the call with the error's status and `ErrorInfo`. No client's library retries one that is `final`."""
    code, reason = statuses.status_of(error)
    message = str(error).encode(errors="replace")[:_MESSAGE_BYTES].decode(errors="ignore")
    status = status_pb2.Status(code=code.value[0], message=message)
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason=reason, domain="skycaption"))
    trailers = (*rpc_status.to_status(status).trailing_metadata, (statuses.REASON_HEADER, reason))
    context.set_trailing_metadata((*trailers, (REQUEST_ID_HEADER, request_id), *[_DO_NOT_RETRY] * final))
    context.abort(code, message)
