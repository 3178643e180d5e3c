"""Lets what a user gave a file follow its content, when files and folders are moved, renamed or swapped."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from skycaption.errors import UnreadableImageError
from skycaption.imagery.types import Location
from skycaption.ingest.inventory import Inventory, StoredSource
from skycaption.ingest.origin import file_marks
from skycaption.ingest.plan.content import Content
from skycaption.ingest.plan.jobs import Inheritance, Job
from skycaption.ingest.reconcile import pruning
from skycaption.ingest.reconcile.renames import Renames


@dataclass(frozen=True, slots=True)
class Move:
    """`ends_old` says that the old name goes once the new one is published, and `in_doubt` that it may be back."""

    location: Location
    inherited: Inheritance
    ends_old: bool = False
    in_doubt: bool = False


class Moves:
    """The moves among all of a user's files, as a file may have come from any folder."""

    def __init__(self, inventory: Inventory) -> None:
        self._stored = {source.id: source for source in inventory.sources() if source.is_file}
        self._pruned = list(inventory.sources(pruned=True))
        self._marks = {name: file_marks(name) for name in self._stored}
        absent, self._certainly_gone = pruning.find_absent(name for name, marks in self._marks.items() if not marks)
        self._absent = dict.fromkeys(absent)

    def find(self, jobs: Sequence[Job], others: Sequence[Location], prunes: Callable[[str], bool] | None) -> list[Move]:
        """In an order that publishes each heir before the name that it came from is given to another.

        `others` are the files of the other shards. `prunes` tells whether this run would prune a name.
        """
        arrivals = [job.location for job in jobs if not (job.untouched or job.location.remote)]
        doomed = set(filter(prunes, self._absent)) if prunes else set()
        # What this run is about to drop or overwrite must be handed on now, even to another shard's file.
        if doomed or any(location.name in self._stored for location in arrivals):
            arrivals += filter(self._is_unsettled, others)
        changed = {location.name for location in arrivals} | self._absent.keys()
        unsettled = [each for each in self._stored.values() if each.id in changed or self._is_replaced(each)]
        renames = Renames([*unsettled, *self._pruned])
        moves: dict[str, Move] = {}
        for location in arrivals:
            with suppress(UnreadableImageError):
                if found := renames.predecessor(location):
                    moves[location.name] = self._move(*found)
        left = {move.inherited.source.id for move in moves.values()}
        for name in left & moves.keys():
            moves[name] = replace(moves[name], inherited=replace(moves[name].inherited, rank="instead"))
        if prunes:
            given = {job.location.name for job in jobs}
            unclaimed = [self._stored[name] for name in self._absent if name not in left]
            moves |= {move.location.name: move for move in self._to_copies(unclaimed, renames, given, doomed)}
        return _heirs_first(moves)

    def _move(self, source: StoredSource, location: Location) -> Move:
        inherited = Inheritance(source, source.windows, "over", captioned=True)
        if source.id not in self._absent:
            return Move(location, inherited, ends_old=source.message.pruned)
        # A folder that is missing may be on a disk that is not mounted, and this file a copy from it.
        inode = source.origin and source.origin.inode
        same_file = Content(location).is_same_file(source) or inode == (file_marks(location.address) or (0, 0))[1]
        certain = source.id in self._certainly_gone or same_file
        return Move(location, inherited, ends_old=certain, in_doubt=not certain)

    def _to_copies(
        self, sources: Sequence[StoredSource], renames: Renames, given: set[str], doomed: set[str]
    ) -> Iterator[Move]:
        """To copies that were indexed while the original was still there."""
        present = [source for source in self._stored.values() if source.id not in renames] if sources else []
        copies = {mark: copy for copy in present for mark in _marks_of_content(copy)}
        for source in sources:
            copy = next((copies[mark] for mark in _marks_of_content(source) if mark in copies), None)
            if copy and (copy.id in given or source.id in doomed):
                with suppress(UnreadableImageError):
                    location = Content(copy.completed(Location(copy.id, copy.id))).recognised(source)
                    if location and (source.is_annotated or source.id not in self._certainly_gone):
                        move = self._move(source, location)
                        yield replace(move, inherited=replace(move.inherited, rank="under"))

    def _is_unsettled(self, location: Location) -> bool:
        with suppress(UnreadableImageError):
            stored = self._stored.get(location.name)
            return not (location.remote or (stored and Content(location).is_same_file(stored)))
        return False

    def _is_replaced(self, source: StoredSource) -> bool:
        marks = self._marks[source.id]
        return bool(marks and source.origin and marks != (source.origin.size, source.origin.inode))


def _marks_of_content(source: StoredSource) -> list[str]:
    """The surest first."""
    return list(filter(None, (source.stamp, source.content_hash, source.origin.digest if source.origin else "")))


def _heirs_first(moves: Mapping[str, Move]) -> list[Move]:
    """Each chain of renames from its newest name back, and then the rings, such as two files that were swapped."""
    left = {move.inherited.source.id for move in moves.values()}
    ordered: dict[str, Move] = {}
    for name in sorted(moves, key=lambda name: name in left):
        while name in moves and name not in ordered:
            ordered[name] = moves[name]
            name = moves[name].inherited.source.id
    return list(ordered.values())
