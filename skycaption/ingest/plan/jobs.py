"""The work that one source needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from skycaption import imagery
from skycaption.common.v1 import archive_pb2 as pb
from skycaption.imagery.colouring import Colouring
from skycaption.imagery.types import Location, Tiling, Window
from skycaption.ingest.formats import first_reader
from skycaption.ingest.inventory import INCOMPLETE, StoredSource
from skycaption.ingest.origin import Origin
from skycaption.ingest.recipe import Recipe, Scale
from skycaption.ingest.tiles import pack_window, version_hash

# So many are kept from the count, which spares a photo one reading of its header. All of a county's would fill memory.
_FEW_WINDOWS = 4


@dataclass(frozen=True, slots=True)
class Inheritance:
    """A source under another name, or in another archive, whose captions, metadata and tiling are taken over."""

    source: StoredSource
    windows: Sequence[Window] | None
    """Taken as they are, so that no new default changes them. With None, the recipe cuts the file again."""

    rank: Literal["under", "over", "instead"] = "under"
    """How it stands to what the heir has of its own."""

    captioned: bool = False
    """Whether its tiles are in this archive."""


@dataclass(frozen=True, slots=True)
class Request:
    """What the caller wants of one source. `metadata` is added to what is stored, and `captions` replace."""

    location: Location
    recipe: Recipe | None = None
    """None asks for no tiles but those that it has or inherits."""

    metadata: Mapping[str, str] | None = None
    captions: Sequence[str] | None = None
    url: str = ""
    """The sealed URL, which a source that was first indexed under another does not have as its name."""

    inherited: Inheritance | None = None


@dataclass(frozen=True, slots=True)
class _Annotations:
    recipe: Recipe
    metadata: dict[str, str]
    captions: list[str]

    @classmethod
    def of(cls, source: StoredSource | None) -> "_Annotations":
        if source is None:
            return cls(Recipe(), {}, [])
        return cls(source.recipe, dict(source.message.metadata), list(source.message.captions))

    def over(self, lower: "_Annotations", recipe: Recipe) -> "_Annotations":
        return _Annotations(recipe, lower.metadata | self.metadata, self.captions or lower.captions)


class Job:
    """A request, set against what the archive holds."""

    def __init__(self, request: Request, stored: StoredSource | None, revision: int) -> None:
        self.request = request
        self.location = request.location
        self.stored = stored
        self.revision = revision
        self.stamp = self._first_stamp = imagery.stamp(request.location)
        self._own = _Annotations.of(stored)
        basis = self._with_inheritance()
        self.recipe = basis.recipe.extended(request.recipe or basis.recipe)
        self._metadata = basis.metadata | dict(request.metadata or {})
        self._captions = basis.captions if request.captions is None else list(request.captions)
        self._digest = ""
        self._counted: dict[tuple[str, bool], list[Window]] = {}
        self.tiles = 0
        """How many it is expected to caption."""
        self.rechecked = 0
        """How many of those an earlier reader made, which need captions only if they now look different."""
        self.size = 0
        """How many it is expected to publish."""
        self.most_readers = 1
        self.requests = 0
        """How many pictures it may ask a map service for."""

    @property
    def untouched(self) -> bool:
        """Whether the stored tiles are known to be of this file, without reading it."""
        return self._was_made_of(self.stored)

    @property
    def done(self) -> bool:
        if not (self.stored and self.untouched):
            return False
        url = self.request.url or self.stored.url
        recorded = url == self.stored.url and bool(self.stored.origin or not self.location.catalogued)
        return recorded and self._own == _Annotations(self.recipe, self._metadata, self._captions)

    @property
    def annotates(self) -> bool:
        """Whether it changes the source's captions or metadata."""
        return (self._metadata, self._captions) != (self._own.metadata, self._own.captions)

    def content_hash(self) -> str:
        inherited = self.request.inherited
        for source in (self.stored, inherited and inherited.source):
            if source and self._was_made_of(source):
                self._digest = source.origin.digest if source.origin else ""
                return source.content_hash
        self._digest = imagery.file_digest(self.location)
        return version_hash(imagery.content_hash(self.location, self._digest), bands=self.recipe.bands)

    def holds(self, content_hash: str) -> bool:
        """Whether all the tiles of the stored scales are published for this content."""
        version = self.stored.message.version if self.stored else None
        return bool(version and version.content_hash == content_hash and version.stamp != INCOMPLETE)

    def count_tiles(self, notes: list[str]) -> None:
        cut, inherited = self.windows(only_new=self.untouched, notes=notes), self.request.inherited
        if len(windows := set(cut)) <= _FEW_WINDOWS:
            self._counted = {(self.stamp, self.untouched): cut}
        self.size = len(windows)
        if inherited and inherited.captioned:
            theirs = inherited.source
            if theirs.recipe.is_outdated and theirs.recipe.bands == self.recipe.bands:
                self.rechecked = len(windows.intersection(inherited.windows or ()))
            elif self.content_hash() == theirs.message.version.content_hash:
                windows -= set(inherited.windows or ())
        self.tiles = len(windows)
        if sheet := self.location.sheet:
            self.requests = len({picture for window in windows for picture in sheet.pictures_in(window)})

    def earlier(self) -> StoredSource | None:
        """A source in this archive that is likely to have the same pixels under another content hash."""
        inherited = self.request.inherited
        for source in (inherited.source if inherited and inherited.captioned else None, self.stored):
            if (
                source
                and source.message.items
                and not source.from_previews
                and source.recipe.bands == self.recipe.bands
            ):
                same_file = source.origin and source.origin.digest and source.origin.digest == self._digest
                is_redated = source.origin and source.origin.date != self.location.date
                if source.recipe.is_outdated or ((same_file or is_redated) and not self._was_made_of(source)):
                    return source
        return None

    def windows(self, *, only_new: bool, notes: list[str]) -> list[Window]:
        if (counted := self._counted.get((self.stamp, only_new))) is not None:
            return counted
        windows: dict[Window, None] = {}
        cut = set(self._own.recipe.scales if only_new else ())
        inherited = self.request.inherited
        if inherited and self.stamp == self._first_stamp and (kept := self._inherited_windows(inherited, notes)):
            scales = set(inherited.source.recipe.scales)
            windows = {} if scales <= cut else dict.fromkeys(kept)
            cut |= scales
        for scale in self.recipe.scales:
            if scale not in cut:
                with self.open(scale) as reader:
                    windows |= dict.fromkeys(reader.in_reading_order(reader.windows(scale.area)))
                    self.most_readers = reader.most_readers
                    notes += reader.notes
        return list(windows)

    def tiling(self, scale: Scale | None = None) -> Tiling:
        scale = scale or self.recipe.scales[0]
        return Tiling(scale.size, scale.overlap, self.recipe.bands, defaults=self.recipe.defaults)

    def open(self, scale: Scale) -> "imagery.Reader":
        return imagery.open_image(self.location, self.tiling(scale))

    def stored_colouring(self, content_hash: str) -> Colouring | None:
        inherited = self.request.inherited
        for source in (self.stored, inherited and inherited.source):
            if source and source.content_hash == content_hash:
                return Colouring.stored(source.message.version.settings)
        return None

    def publication(
        self, namespace: str, content_hash: str, windows: Sequence[Window], stamp: str, colouring: Colouring | None
    ) -> pb.Publication:
        origin = Origin.of(self.location, self.request.url, self._digest).stored()
        settings = self.recipe.text(origin=origin, **({"colouring": colouring} if colouring else {}))
        return pb.Publication(
            source=pb.SourceRef(id=self.location.name, namespace=namespace),
            version=pb.SourceVersion(content_hash=content_hash, stamp=stamp, settings=settings),
            windows=map(pack_window, windows),
            expected_revision=self.revision,
            metadata=None if self._metadata == self._own.metadata else pb.Metadata(entries=self._metadata),
            captions=None if self._captions == self._own.captions else pb.CaptionTexts(texts=self._captions),
        )

    def _inherited_windows(self, inherited: Inheritance, notes: list[str]) -> Sequence[Window] | None:
        if not (inherited.windows and inherited.source.recipe.is_outdated):
            return inherited.windows
        grids = []
        for scale in inherited.source.recipe.scales:
            with self.open(scale) as reader:
                grid = reader.windows()
                # Only an area's box is stored, so its other windows may never have been asked for.
                grids.append([each for each in grid if each in inherited.windows[:1]] if scale.area else grid)
                notes += reader.notes
        return first_reader.refitted(inherited.windows, reader.size, grids)

    def _was_made_of(self, source: StoredSource | None) -> bool:
        return bool(source and source.stamp == self.stamp and self.recipe.renders_like(source.recipe))

    def _with_inheritance(self) -> _Annotations:
        inherited, own = self.request.inherited, self._own
        if inherited is None:
            return own
        theirs = _Annotations.of(inherited.source)
        # With the same content it has inherited already, as when another shard's run got there first.
        if self.stored and (inherited.rank == "under" or self.stored.content_hash == inherited.source.content_hash):
            return own.over(theirs, theirs.recipe.extended(own.recipe))
        return theirs if inherited.rank == "instead" else theirs.over(own, theirs.recipe)
