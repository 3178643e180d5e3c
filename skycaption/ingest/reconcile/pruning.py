"""Removes the sources whose files are certainly gone, or are now set aside."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from skycaption import limits
from skycaption.errors import InvalidInputError
from skycaption.imagery.storage.files import container_of, is_absent, listing
from skycaption.imagery.storage.formats import RAW
from skycaption.imagery.storage.urls import in_store
from skycaption.ingest.inventory import INCOMPLETE, Inventory, StoredSource
from skycaption.ingest.report import Account
from skycaption.rpc.pages import chunks

_SET_ASIDE = "it is in the archive, but is now set aside; --prune removes it"
_NEEDED = "it is now set aside, but stays until the source that shows its ground is indexed"
_UNLISTED = "the store no longer lists it, as when it is archived, but does not say that it is gone, so it stays"
_SPARED = (
    "the folder is missing or empty, as on a disk that is not mounted, so {} indexed from it stayed; "
    "if it is gone for good, use 'skycaption remove'"
)


class Pruning:
    """What a user gave a source stays in a tombstone, in case its content turns up again."""

    def __init__(self, inventory: Inventory, account: Account, *, dry_run: bool) -> None:
        self._inventory = inventory
        self._account = account
        self._dry_run = dry_run

    def gone(self, candidates: Iterable[StoredSource]) -> None:
        sources = {source.id: source for source in candidates}
        absent = find_absent(sources)
        for folder, count in Counter(str(Path(name).parent) for name, gone in absent.items() if not gone).items():
            self._account.skip(folder, _SPARED.format(count))
        for name in sorted(name for name in sources if not absent.get(name) and _is_unlisted(name)):
            self._account.note(name, [_UNLISTED])
        self._remove([sources[name] for name, gone in absent.items() if gone])

    def orphans(self, indexed: Container[str], renamed: Container[str], *, prune: bool) -> None:
        """Those that this run set aside. Each goes only if its ground is not lost with it, and else gets a note."""
        report = self._account.report
        # Of a raw file the archive has only the thumbnail.
        instead = {each.source: "" for each in report.skipped if each.reason == RAW}
        instead |= {each.source: each.instead for each in report.set_aside}
        held = [source for source in self._stored(instead) if source.recipe.scales and source.id not in renamed]
        needed = {instead[source.id] for source in held} - {""}
        shown = {source.id for source in self._stored(needed) if source.stamp != INCOMPLETE}
        shown |= {name for name in needed if self._dry_run and name in indexed}
        lacking = needed - (shown - {each.source for each in report.skipped})
        going = {source.id: source for source in held if prune and instead[source.id] not in lacking}
        self._remove(list(going.values()))
        for name in sorted({source.id for source in held} - going.keys()):
            self._account.note(name, [_NEEDED if prune else _SET_ASIDE])

    def _remove(self, sources: Sequence[StoredSource]) -> None:
        self._account.report.removed += len(sources)
        if not self._dry_run:
            self._inventory.delete((source for source in sources if source.is_annotated), keep_as_pruned=True)
            self._inventory.delete(source for source in sources if not source.is_annotated)

    def _stored(self, names: Iterable[str]) -> Iterator[StoredSource]:
        for chunk in chunks((name for name in names if len(name.encode()) <= limits.ID_BYTES), limits.SOURCES_PER_CALL):
            yield from (source for source, _ in self._inventory.look_up(chunk) if source)


def refuse_if_empty(folder: str) -> None:
    if not (_has_entries(folder) or listing(folder).failure):
        raise InvalidInputError(
            f"{folder} is empty, as a disk that is not mounted would be, so nothing was pruned. "
            "Mount it, or drop its images with 'skycaption remove'."
        )


def find_absent(paths: Iterable[str]) -> dict[str, bool]:
    """The files that are not there, and for each whether it is certainly gone, as its folder is still there."""
    has_entries = cache(_has_entries)
    return {path: _is_gone(path, has_entries) for path in paths if is_absent(path)}


def _is_unlisted(path: str) -> bool:
    """Whether it is an object that its store's listing leaves out, though the listing did not fail."""
    if not in_store(path) or container_of(path):
        return False
    folder, name = path.rsplit("/", 1)
    return not (listing(folder).failure or name in listing(folder).sizes)


def _is_gone(path: str, has_entries: Callable[[str], bool]) -> bool:
    """For a path that is absent. A store has then said so, and no disk can be missing from a zip file."""
    return in_store(path) or has_entries(str(Path(container_of(path) or path).parent))


def _has_entries(folder: str) -> bool:
    return any(not name.startswith(".") and name != "lost+found" for name in listing(folder).sizes)
