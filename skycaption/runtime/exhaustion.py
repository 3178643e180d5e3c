"""Knows a lack of memory or of threads, in whichever words a library reports it."""

import errno
import os
import re
import threading

from skycaption.errors import ExhaustedError

_NO_THREADS = re.compile(r"can't start new thread|failed to spawn thread|ThreadPoolBuildError")
_NO_MEMORY = re.compile(
    r"can(?:no|')t allocate memory|out of memory|bad_alloc|failed to map segment|cannot map zero-fill pages",
    re.IGNORECASE,
)
# Only errors of these kinds are read, as others may quote a user's text.
_FROM_LIBRARIES = (RuntimeError, ImportError, OSError, SystemError)
_MOST_IN_GRPC_POOL = 16
_OTHER_GRPC_THREADS = 8


def exhaustion(error: BaseException | None, who: str = "skycaption") -> ExhaustedError | None:
    """Our error for it, if the error or one that led to it is such a lack."""
    while error is not None:
        if isinstance(error, ExhaustedError):
            return error
        text = str(error) if isinstance(error, _FROM_LIBRARIES) and not getattr(error, "filename", None) else ""
        if _NO_THREADS.search(text):
            return _no_threads(who)
        if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM or _NO_MEMORY.search(text):
            return ExhaustedError(
                f"{who} ran out of memory. Close other programs, or raise the limit ('ulimit -v', or the container's), "
                "and run it again: what was indexed is safe."
            )
        error = error.__cause__ or error.__context__
    return None


def require_threads() -> None:
    """Raises unless there is room for gRPC's own threads: it aborts without a word if it cannot start them."""
    done = threading.Event()
    started = []
    try:
        for _ in range(min(os.cpu_count() or 1, _MOST_IN_GRPC_POOL) + _OTHER_GRPC_THREADS):
            (thread := threading.Thread(target=done.wait)).start()
            started.append(thread)
    except RuntimeError:
        raise _no_threads("skycaption") from None
    finally:
        done.set()
        for thread in started:
            thread.join()


def _no_threads(who: str) -> ExhaustedError:
    return ExhaustedError(
        f"{who} cannot start another thread: it has run out of threads, or of memory for them. Raise the limit "
        "('ulimit -u' and 'ulimit -v', or the container's), and run it again: what was indexed is safe."
    )
