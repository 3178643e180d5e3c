"""Keeps two commands from changing one file at once."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skycaption.errors import InvalidInputError
from skycaption_app.terminal import say


@contextmanager
def exclusively(path: Path) -> Iterator[None]:
    """For a file that is read, added to and replaced. Unlike filelock, it leaves nothing behind in a user's folder."""
    real = Path(os.path.realpath(path))
    lock = real.with_name(f".{real.name[:200]}.lock")
    while True:
        try:
            file = lock.open("a")
        except OSError as error:
            raise InvalidInputError(f"{path} cannot be written ({error.strerror}). Name another place.") from None
        with file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                say(f"Waiting for another command to finish with {path}")
                fcntl.flock(file, fcntl.LOCK_EX)
            # Whoever held it has deleted it, and a third may have made a new one.
            if _is_still_there(file.fileno(), lock):
                try:
                    yield
                finally:
                    lock.unlink(missing_ok=True)
                return


def _is_still_there(descriptor: int, lock: Path) -> bool:
    with suppress(FileNotFoundError):
        return os.path.samestat(os.fstat(descriptor), lock.stat())
    return False
