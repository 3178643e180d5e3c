"""Finds, for a new or changed file, the source whose file had that content and has it no longer."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import takewhile
from operator import eq
from pathlib import PurePath

from skycaption.errors import UnreadableImageError
from skycaption.imagery.storage.files import is_absent
from skycaption.imagery.types import Location
from skycaption.ingest.inventory import StoredSource
from skycaption.ingest.origin import Origin, file_marks
from skycaption.ingest.plan.content import Content
from skycaption.ingest.recipe import Recipe

# A source with no digest, and a date from a catalog, can be told only by trying it on each file.
_MOST_TRIED_IN_TURN = 32


class Renames:
    """Sources whose files are gone or may have been replaced, by the marks that their content can be known by."""

    def __init__(self, sources: Iterable[StoredSource]) -> None:
        self._sources = {source.id: source for source in sources}
        self._sizes = Counter(map(_size, self._sources.values()))
        self._by_mark: dict[object, list[StoredSource]] = defaultdict(list)
        self._undigested: list[StoredSource] = []
        self._has_left: dict[str, bool] = {}
        self._taken: set[str] = set()
        for source in self._sources.values():
            origin, name = source.origin or Origin(), PurePath(source.path).name
            content = origin.digest or source.content_hash
            for mark in (("inode", origin.inode), ("name", content, name), ("content", content)):
                self._by_mark[mark].append(source)
            if not origin.digest:
                self._by_mark["name", name].append(source)
                self._undigested.append(source)
        self._renderings = {Recipe(each.recipe.bands, reader=each.recipe.reader) for each in self._undigested}

    def __contains__(self, name: str) -> bool:
        return name in self._sources

    def predecessor(self, location: Location) -> tuple[StoredSource, Location] | None:
        """The source that this file was, and the location with what a catalog said of that source."""
        size, inode = file_marks(location.address) or (None, -1)
        own, content, name = self._sources.get(location.name), Content(location), PurePath(location.name).name
        alike = sum(self._sizes[each] for each in {size, None}) - bool(own and _size(own) in (size, None))
        if not alike or (own and content.recognised(own)):
            return None
        if found := self._among(self._by_mark.get(("inode", inode), []), content):
            return found
        contents = [content.digest, *sorted(each for recipe in self._renderings for each in content.hashes(recipe))]
        marks = [*(("name", each, name) for each in contents), *(("content", each) for each in contents)]
        groups = [self._by_mark.get(mark, []) for mark in marks]
        groups += [each for each in (self._by_mark.get(("name", name), []), self._undigested) if _are_few(each)]
        return next(filter(None, (self._among(group, content) for group in groups)), None)

    def _among(self, sources: list[StoredSource], content: Content) -> tuple[StoredSource, Location] | None:
        """Equal files may have been given different captions, so the likeliest path goes first."""
        path = content.location.name
        for source in sorted(sources, key=lambda each: (each.id in self._taken, -_shared_ending(each.path, path))):
            if (location := content.recognised(source)) and self._left(source):
                self._taken.add(source.id)
                return source, location
        return None

    def _left(self, source: StoredSource) -> bool:
        if source.id not in self._has_left:
            try:
                gone = source.message.pruned or is_absent(source.id)
                self._has_left[source.id] = gone or not Content(Location(source.id, source.id)).recognised(source)
            except UnreadableImageError:
                self._has_left[source.id] = False
        return self._has_left[source.id]


def _are_few(sources: list[StoredSource]) -> bool:
    return len(sources) <= _MOST_TRIED_IN_TURN


def _size(source: StoredSource) -> int | None:
    return source.origin.size if source.origin else None


def _shared_ending(first: str, second: str) -> int:
    return sum(takewhile(bool, map(eq, reversed(first), reversed(second))))
