"""Finds the sources whose files are certainly gone."""

import os
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from skycaption.errors import InvalidInputError
from skycaption.imagery.types import Skipped


def refuse_if_empty(folder: str) -> None:
    if not _has_entries(Path(folder)):
        raise InvalidInputError(
            f"{folder} is empty, as a disk that is not mounted would be, so nothing was pruned. "
            "Mount it, or drop its images with 'skycaption remove'."
        )


def find_gone(paths: Iterable[str]) -> tuple[list[str], list[Skipped]]:
    """The files that are gone from a folder which is still there, and the folders that are missing or empty."""
    has_entries = cache(_has_entries)
    gone: list[str] = []
    doubtful: Counter[Path] = Counter()
    for path in paths:
        try:
            os.lstat(path)
        except FileNotFoundError:
            if has_entries(folder := Path(path).parent):
                gone.append(path)
            else:
                doubtful[folder] += 1
        except OSError:
            continue
    reason = "the folder is missing or empty, as on a disk that is not mounted, so {} indexed from it stayed; "
    remedy = "if it is gone for good, use 'skycaption remove'"
    return gone, [Skipped(str(folder), reason.format(count) + remedy) for folder, count in doubtful.items()]


def _has_entries(folder: Path) -> bool:
    try:
        return any(not entry.name.startswith(".") and entry.name != "lost+found" for entry in folder.iterdir())
    except OSError:
        return False
