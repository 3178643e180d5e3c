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


def find_absent(paths: Iterable[str]) -> tuple[list[str], set[str]]:
    """The files that are not there, and those of them that are certainly gone, as their folder is still there."""
    has_entries = cache(_has_entries)
    absent = list(filter(_is_absent, paths))
    return absent, {path for path in absent if has_entries(Path(path).parent)}


def spared(paths: Iterable[str]) -> list[Skipped]:
    """Names the folders of files that are absent, and not certainly gone."""
    reason = "the folder is missing or empty, as on a disk that is not mounted, so {} indexed from it stayed; "
    remedy = "if it is gone for good, use 'skycaption remove'"
    folders = Counter(str(Path(path).parent) for path in paths)
    return [Skipped(folder, reason.format(count) + remedy) for folder, count in folders.items()]


def _is_absent(path: str) -> bool:
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def _has_entries(folder: Path) -> bool:
    try:
        return any(not entry.name.startswith(".") and entry.name != "lost+found" for entry in folder.iterdir())
    except OSError:
        return False
