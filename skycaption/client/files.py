"""Output files that are written whole or not at all."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from skycaption.errors import DiskFullError, InvalidInputError


@contextmanager
def replacing(out: Path, suffix: str | None = None) -> Iterator[Path]:
    """A draft that takes the place of `out` when the block ends. Its suffix is that of `out` unless one is given."""
    try:
        if out.exists() and not out.is_file():
            raise InvalidInputError(f"{out} is a folder or a device. Name a file to write.")
        target = Path(os.path.realpath(out))
        with TemporaryDirectory(prefix=".skycaption-", dir=target.parent) as folder:
            draft = Path(folder, f"draft{suffix or out.suffix}")
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(target)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFullError(f"There is no room to write {out}. Free some space and try again.") from None
        raise InvalidInputError(f"{out} cannot be written ({error.strerror}). Name another place.") from None
