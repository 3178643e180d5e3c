"""The one table between our errors and gRPC's statuses."""

import grpc

from skycaption import errors, limits

REASON_HEADER = "skycaption-reason"
"""A trailer that repeats the `ErrorInfo` reason, for clients that lack Google's error protos."""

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
    errors.ReadOnlyError: (_Code.PERMISSION_DENIED, "READ_ONLY"),
    errors.ShardError: (_Code.FAILED_PRECONDITION, "SHARDS"),
    errors.BusyError: (_Code.RESOURCE_EXHAUSTED, "BUSY"),
    errors.ExhaustedError: (_Code.RESOURCE_EXHAUSTED, "EXHAUSTED"),
    errors.DeadlineError: (_Code.DEADLINE_EXCEEDED, "DEADLINE"),
    errors.UnreachableError: (_Code.UNAVAILABLE, "UNREACHABLE"),
    errors.SkycaptionError: (_Code.INTERNAL, "INTERNAL"),
}
_ERRORS = {reason: kind for kind, (_, reason) in _STATUSES.items()}


def status_of(error: errors.SkycaptionError) -> tuple[grpc.StatusCode, str]:
    """The error's code and reason."""
    return next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)


def to_error(call: grpc.Call, peer: str, remedy: str) -> errors.SkycaptionError:
    """The error behind a failed call to `peer`. `remedy` says what to do if it does not answer."""
    for name, reason in call.trailing_metadata() or ():
        if name == REASON_HEADER:
            return _ERRORS.get(str(reason), errors.SkycaptionError)(call.details())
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
