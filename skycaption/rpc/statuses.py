"""The one table between our errors and gRPC's statuses."""

import grpc
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from skycaption import errors, limits

DOMAIN = "skycaption"
_Code = grpc.StatusCode
_STATUSES: dict[type[errors.SkycaptionError], tuple[grpc.StatusCode, str]] = {
    errors.InvalidInputError: (_Code.INVALID_ARGUMENT, "INVALID_INPUT"),
    errors.UnreadableImageError: (_Code.INVALID_ARGUMENT, "UNREADABLE_IMAGE"),
    errors.NotFoundError: (_Code.NOT_FOUND, "NOT_FOUND"),
    errors.ConflictError: (_Code.ABORTED, "CONFLICT"),
    errors.ArchiveError: (_Code.FAILED_PRECONDITION, "ARCHIVE"),
    errors.DiskFullError: (_Code.RESOURCE_EXHAUSTED, "DISK_FULL"),
    errors.ModelError: (_Code.FAILED_PRECONDITION, "MODEL"),
    errors.ModelMismatchError: (_Code.FAILED_PRECONDITION, "MODEL_MISMATCH"),
    errors.AccessError: (_Code.UNAUTHENTICATED, "ACCESS"),
    errors.BusyError: (_Code.RESOURCE_EXHAUSTED, "BUSY"),
    errors.DeadlineError: (_Code.DEADLINE_EXCEEDED, "DEADLINE"),
    errors.UnreachableError: (_Code.UNAVAILABLE, "UNREACHABLE"),
    errors.SkycaptionError: (_Code.INTERNAL, "INTERNAL"),
}
_ERRORS = {reason: kind for kind, (_, reason) in _STATUSES.items()}
# The message travels twice in metadata, percent-encoded, and metadata is capped at 8 KB.
_MESSAGE_BYTES = 1200


def to_status(error: errors.SkycaptionError) -> grpc.Status:
    """The status, with an `ErrorInfo`, that a server ends a call with."""
    code, reason = next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)
    message = str(error).encode(errors="replace")[:_MESSAGE_BYTES].decode(errors="ignore")
    status = status_pb2.Status(code=code.value[0], message=message)
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason=reason, domain=DOMAIN))
    packed: grpc.Status = rpc_status.to_status(status)
    return packed


def to_error(call: grpc.Call, peer: str, remedy: str) -> errors.SkycaptionError:
    """The error behind a failed call to `peer`. `remedy` says what to do if it does not answer."""
    status = rpc_status.from_call(call)
    for detail in status.details if status else ():
        info = error_details_pb2.ErrorInfo()
        if detail.Unpack(info) and info.domain == DOMAIN:
            return _ERRORS.get(info.reason, errors.SkycaptionError)(status.message)
    match call.code():
        case _Code.UNAVAILABLE | _Code.CANCELLED:
            return errors.UnreachableError(f"Cannot reach {peer}. {remedy}")
        case _Code.UNIMPLEMENTED:
            return errors.UnreachableError(f"Something other than {peer} answered. Check the address and the version.")
        case _Code.DEADLINE_EXCEEDED:
            return errors.DeadlineError(f"No answer came in time from {peer}. Try again, or allow a longer timeout.")
        case _Code.RESOURCE_EXHAUSTED:
            size = limits.MESSAGE_BYTES // 2**20
            return errors.InvalidInputError(f"A message is over the limit of {size} MiB. Send or ask for less at once.")
        case code:
            return errors.SkycaptionError(f"The call to {peer} failed with {code.name}. See its log.")
