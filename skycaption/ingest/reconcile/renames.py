"""Tracks files that are renamed, moved, swapped or copied, by one rule.

A source whose file no longer has its content hands on what the user gave it to a file that has that content.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import takewhile
from operator import eq
from pathlib import PurePath

from skycaption.errors import UnreadableImageError
from skycaption.imagery.types import Location
from skycaption.ingest.inventory import Inventory, StoredSource
from skycaption.ingest.origin import Origin, file_marks
from skycaption.ingest.plan.content import Content
from skycaption.ingest.plan.jobs import Inheritance, Job
from skycaption.ingest.recipe import Recipe
from skycaption.ingest.reconcile.pruning import find_absent

# A source with no digest, and a date from a catalog, can be told only by trying it on each file.
_NO_DIGEST, _MOST_TRIED_IN_TURN = "no digest", 32

_Key = int | str


@dataclass(frozen=True, slots=True)
class Rename:
    """`ends_old` says that the old name goes once the new one is published, and `in_doubt` that it may be back."""

    location: Location
    inherited: Inheritance
    ends_old: bool = False
    in_doubt: bool = False


class Renames:
    """Looks among all of a user's files, as a file may have come from any folder."""

    def __init__(self, inventory: Inventory) -> None:
        self._stored = {source.id: source for source in inventory.sources() if source.is_file}
        self._pruned = list(inventory.sources(pruned=True))
        self._marks = {name: file_marks(name) for name in self._stored}
        self._absent = find_absent(name for name, marks in self._marks.items() if not marks)
        self._has_left = cache(self._has_lost_its_content)
        self._taken: set[str] = set()

    def find(
        self, jobs: Sequence[Job], others: Sequence[Location], prunes: Callable[[str], bool] | None
    ) -> list[Rename]:
        """In an order that publishes each heir before the name that it came from is given to another.

        `others` are the files of the other shards. `prunes` tells whether this run would prune a name.
        """
        arrivals = {job.location.name: job.location for job in jobs if not (job.untouched or job.location.remote)}
        doomed = set(filter(prunes, self._absent)) if prunes else set()
        # What this run is about to drop or overwrite must be handed on now, even to another shard's file.
        if doomed or arrivals.keys() & self._stored.keys():
            arrivals |= {each.name: each for each in others if not (each.remote or self._is_untouched(each))}
        unsettled = (each for each in self._stored.values() if each.id in arrivals or self._is_displaced(each))
        candidates = _ByContent([*unsettled, *self._pruned])
        found = [self._of_arrival(Content(location), candidates) for location in arrivals.values()]
        renames = {each.location.name: each for each in found if each}
        for name in self._taken & renames.keys():
            renames[name] = replace(renames[name], inherited=replace(renames[name].inherited, rank="instead"))
        if prunes:
            copies = (each for each in self._stored.values() if not (each.id in renames or each.id in self._absent))
            given = {job.location.name for job in jobs}
            renames |= {each.location.name: each for each in self._of_copies(copies, given, doomed)}
        return _heirs_first(renames)

    def _of_arrival(self, content: Content, candidates: "_ByContent") -> Rename | None:
        """For a file that is new or changed."""
        own = self._stored.get(content.location.name)
        with suppress(UnreadableImageError):
            if candidates.may_fit(content.location) and not (own and content.recognised(own)):
                return self._claim(content, candidates.groups(content.location, candidates.keys_of(content)))
        return None

    def _of_copies(self, copies: Iterable[StoredSource], given: set[str], doomed: set[str]) -> Iterator[Rename]:
        """For files that were indexed while their original was still there. Only one copy takes over from each."""
        absent = ((self._stored[name], is_gone) for name, is_gone in self._absent.items())
        originals = _ByContent(source for source, is_gone in absent if source.is_annotated or not is_gone)
        for copy in copies if originals else ():
            location = Location(copy.id, copy.id)
            groups = (
                [each for each in group if each.id not in self._taken and (copy.id in given or each.id in doomed)]
                for group in originals.groups(location, _keys_of(copy))
            )
            with suppress(UnreadableImageError):
                if rename := self._claim(Content(copy.completed(location)), groups):
                    # What the copy cannot take is left for pruning, which keeps it.
                    ends_old = rename.ends_old and not _hides(copy, rename.inherited.source)
                    yield replace(rename, inherited=replace(rename.inherited, rank="under"), ends_old=ends_old)

    def _claim(self, content: Content, groups: Iterable[list[StoredSource]]) -> Rename | None:
        """Equal files may have been given different captions, so the likeliest path goes first."""
        path = content.location.name
        for group in groups:
            for source in sorted(group, key=lambda each: (each.id in self._taken, -_shared_ending(each.path, path))):
                if (location := content.recognised(source)) and self._has_left(source):
                    self._taken.add(source.id)
                    return self._rename(source, location)
        return None

    def _rename(self, source: StoredSource, location: Location) -> Rename:
        inherited = Inheritance(source, source.windows, "over", captioned=True)
        if source.id not in self._absent:
            return Rename(location, inherited, ends_old=source.message.pruned)
        # A folder that is missing may be on a disk that is not mounted, and this file a copy from it.
        same_inode = source.origin and source.origin.inode == (file_marks(location.address) or (0, 0))[1]
        certain = bool(self._absent[source.id] or same_inode or Content(location).is_same_file(source))
        return Rename(location, inherited, ends_old=certain, in_doubt=not certain)

    def _is_untouched(self, location: Location) -> bool:
        return location.name in self._stored and Content(location).is_same_file(self._stored[location.name])

    def _is_displaced(self, source: StoredSource) -> bool:
        """Whether its path is empty or has another file, as far as can be told without opening that."""
        marks, origin = self._marks[source.id], source.origin
        return source.id in self._absent or bool(marks and origin and marks != (origin.size, origin.inode))

    def _has_lost_its_content(self, source: StoredSource) -> bool:
        with suppress(UnreadableImageError):
            is_absent = source.message.pruned or source.id in self._absent
            return is_absent or not Content(Location(source.id, source.id)).recognised(source)
        return False


class _ByContent:
    """Sources by all that their content can be known by. A key only suggests a source, which `Content` then checks."""

    def __init__(self, sources: Iterable[StoredSource]) -> None:
        self._groups: dict[tuple[_Key, str], list[StoredSource]] = defaultdict(list)
        self._sizes: dict[str, int | None] = {}
        self._renderings: set[Recipe] = set()
        for source in sources:
            origin, keys = source.origin or Origin(), _keys_of(source)
            self._sizes[source.id] = origin.size
            if not origin.digest:
                keys.append(_NO_DIGEST)
                self._renderings.add(Recipe(source.recipe.bands, reader=source.recipe.reader))
            for name in (PurePath(source.path).name, ""):
                for key in keys:
                    self._groups[key, name].append(source)
        self._counts = Counter(self._sizes.values())

    def __bool__(self) -> bool:
        return bool(self._sizes)

    def may_fit(self, location: Location) -> bool:
        """Whether any source but its own may be of the file's size. If none is, the file need not be read."""
        sizes = {(file_marks(location.address) or (None, 0))[0], None}
        return sum(self._counts[size] for size in sizes) > (self._sizes.get(location.name, -1) in sizes)

    def keys_of(self, content: Content) -> Iterator[_Key]:
        """The cheapest first, so that a file in a renamed folder is not read."""
        if marks := file_marks(content.location.address):
            yield marks[1]
        yield content.digest
        yield from sorted(each for rendering in self._renderings for each in content.hashes(rendering))
        yield _NO_DIGEST

    def groups(self, location: Location, keys: Iterable[_Key]) -> Iterator[list[StoredSource]]:
        """For each key, first the sources of the file's own name, as thousands of blank tiles may share the key."""
        for key in keys:
            for name in (PurePath(location.name).name, ""):
                group = self._groups.get((key, name), [])
                if key != _NO_DIGEST or len(group) <= _MOST_TRIED_IN_TURN:
                    yield group


def _keys_of(source: StoredSource) -> list[_Key]:
    """The surest first."""
    origin = source.origin or Origin()
    return [key for key in (origin.inode, source.stamp, source.content_hash, origin.digest) if key]


def _hides(copy: StoredSource, original: StoredSource) -> bool:
    """Whether the copy's own captions or metadata stand in the way of the original's."""
    own, theirs = copy.message, original.message
    other_captions = bool(own.captions) and not set(theirs.captions) <= set(own.captions)
    return other_captions or any(own.metadata.get(name, value) != value for name, value in theirs.metadata.items())


def _shared_ending(first: str, second: str) -> int:
    return sum(takewhile(bool, map(eq, reversed(first), reversed(second))))


def _heirs_first(renames: Mapping[str, Rename]) -> list[Rename]:
    """Each chain of renames from its newest name back, and then the rings, such as two files that were swapped."""
    left = {rename.inherited.source.id for rename in renames.values()}
    ordered: dict[str, Rename] = {}
    for name in sorted(renames, key=lambda name: name in left):
        while name in renames and name not in ordered:
            ordered[name] = renames[name]
            name = renames[name].inherited.source.id
    return list(ordered.values())
