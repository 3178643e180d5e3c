"""Finds the sources whose files are certainly gone."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from skycaption.errors import InvalidInputError
from skycaption.imagery.storage.files import container_of, is_absent, listing
from skycaption.imagery.storage.urls import in_store
from skycaption.imagery.types import Skipped


def refuse_if_empty(folder: str) -> None:
    if not (_has_entries(folder) or listing(folder).failure):
        raise InvalidInputError(
            f"{folder} is empty, as a disk that is not mounted would be, so nothing was pruned. "
            "Mount it, or drop its images with 'skycaption remove'."
        )


def find_absent(paths: Iterable[str]) -> tuple[list[str], set[str]]:
    """The files that are not there, and those of them that are certainly gone, as their folder is still there."""
    has_entries = cache(_has_entries)
    absent = list(filter(is_absent, paths))
    return absent, {path for path in absent if _is_gone(path, has_entries)}


def spared(paths: Iterable[str]) -> list[Skipped]:
    """Names the folders of files that are absent, and not certainly gone."""
    reason = "the folder is missing or empty, as on a disk that is not mounted, so {} indexed from it stayed; "
    remedy = "if it is gone for good, use 'skycaption remove'"
    folders = Counter(str(Path(path).parent) for path in paths)
    return [Skipped(folder, reason.format(count) + remedy) for folder, count in folders.items()]


def unlisted(paths: Iterable[str]) -> list[str]:
    """The objects that their store's listing leaves out, though the listing did not fail."""
    parts = ((path, *path.rsplit("/", 1)) for path in paths if in_store(path) and not container_of(path))
    return [path for path, folder, name in parts if not (listing(folder).failure or name in listing(folder).sizes)]


def _is_gone(path: str, has_entries: Callable[[str], bool]) -> bool:
    """For a path that is absent. A store has then said so, and no disk can be missing from a zip file."""
    if in_store(path):
        return True
    return has_entries(str(Path(container_of(path) or path).parent))


def _has_entries(folder: str) -> bool:
    return any(not name.startswith(".") and name != "lost+found" for name in listing(folder).sizes)
