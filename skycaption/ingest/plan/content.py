"""Tells whether a file or URL is what a source was made from, whatever either is called now."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from skycaption import imagery
from skycaption.errors import UnreadableImageError
from skycaption.imagery.types import Location
from skycaption.ingest.formats import first_reader, without_origin
from skycaption.ingest.inventory import StoredSource
from skycaption.ingest.recipe import Recipe
from skycaption.ingest.tiles import version_hash


class Content:
    """What is at a location now. It is read at most once, and only if its stamp does not settle the question."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self._bare = Location(location.name, location.address)

    @cached_property
    def digest(self) -> str:
        return imagery.file_digest(self.location)

    def hashes(self, rendering: Recipe) -> set[str]:
        """What a source of it would have as its content hash, with and without what a catalog says now."""
        return {self._hash(location, rendering) for location in (self.location, self._bare)}

    def is_same_file(self, source: StoredSource) -> bool:
        """Whether it is the very file, untouched. One in a folder that was renamed still is."""
        if self.location.remote:
            return False
        told = {source.origin.told_of(self.location)} if source.origin else {self.location, self._bare}
        with suppress(UnreadableImageError):
            return any(imagery.stamp(location) == source.stamp for location in told)
        return False

    def recognised(self, source: StoredSource) -> Location | None:
        """If this is the source's content: the location, with what a catalog says of it or said of the source."""
        if self.is_same_file(source) or (
            source.origin and source.origin.digest and source.origin.digest == self.digest
        ):
            return source.completed(self.location)
        for told in () if source.origin and source.origin.digest else self._as_told(source):
            if self._hash(replace(told, name=source.id), source.recipe) == source.content_hash:
                return replace(
                    self.location if self.location.catalogued else told, date=self.location.date or told.date
                )
        return None

    def as_version_of(self, source: StoredSource, notes: list[str]) -> Location:
        """The location with what a catalog said of the source, which holds even if the content has changed."""
        if source.origin or self.location.catalogued:
            return source.completed(self.location)
        return self.recognised(source) or without_origin.dated_again(self.location, source.time, notes)

    def _as_told(self, source: StoredSource) -> Iterator[Location]:
        if source.origin:
            yield source.origin.told_of(self.location)
        else:
            yield from (self.location, self._bare)
            yield from without_origin.guesses(self.location, source.time)

    def _hash(self, location: Location, recipe: Recipe) -> str:
        content = imagery.content_hash(location, self.digest, surroundings=recipe.reader != first_reader.READER)
        return version_hash(content, bands=recipe.bands, reader=recipe.reader)
