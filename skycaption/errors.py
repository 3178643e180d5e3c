"""The one family of errors. Each message names the cause and the remedy, and is safe to show to a caller."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager


class SkycaptionError(Exception):
    """Base of every error that skycaption raises on purpose."""


class InvalidInputError(SkycaptionError):
    """A query, setting or file cannot be used as it is."""


class UnreadableImageError(InvalidInputError):
    """An image is empty, damaged, too large or of an unknown format. The message is the cause alone."""


class NotFoundError(SkycaptionError):
    """The archive, source or item does not exist."""


class ConflictError(SkycaptionError):
    """Someone else changed the source since it was planned."""


class ArchiveError(SkycaptionError):
    """The archive cannot be opened or written."""


class DiskFullError(ArchiveError):
    """There is no room for a write. Nothing already stored is harmed."""


class ModelError(SkycaptionError):
    """A model folder or its backbone cannot be loaded."""


class ModelMismatchError(ModelError):
    """Two services, or a service and an archive, use different models."""


class AccessError(SkycaptionError):
    """The caller's token is missing or wrong."""


class ReadOnlyError(AccessError):
    """The caller's key may read, and the call would write."""


class ShardError(SkycaptionError):
    """The matchers' shards do not add up to one archive."""


class BusyError(SkycaptionError):
    """A queue is full. The same call may succeed later."""


class ExhaustedError(SkycaptionError):
    """A process ran out of memory or of threads. Nothing already stored is harmed."""


class DeadlineError(SkycaptionError):
    """The call ran out of time."""


class UnreachableError(SkycaptionError):
    """A server does not answer."""


@contextmanager
def disk_errors() -> Iterator[None]:
    """Turns the operating system's errors about files into ours."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        where = f" for {error.filename}" if error.filename else ""
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise DiskFullError(f"The disk is full: there is no room{where}. Free some space and try again.") from None
        raise InvalidInputError(f"{error.strerror or error}{where}. Check the path and its permissions.") from None


@contextmanager
def needing(package: str) -> Iterator[None]:
    """Around imports that the light client, `skycaption-client`, may lack."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SkycaptionError(f"This needs the module {error.name}. Install {package}.") from None
