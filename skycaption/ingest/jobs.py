"""The work that one source needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from skycaption import imagery
from skycaption.common.v1 import archive_pb2 as pb
from skycaption.imagery.types import Location, Tiling, Window
from skycaption.ingest.recipe import Recipe, Scale
from skycaption.ingest.tiles import pack_window, version_hash

INCOMPLETE = ""
"""The stamp of a source that has tiles which could not be read. It matches no file, so each run tries them again."""


@dataclass(frozen=True, slots=True)
class Request:
    """What the caller wants of one source. `metadata` is added to what is stored, and `captions` replace."""

    location: Location
    recipe: Recipe
    metadata: Mapping[str, str] | None = None
    captions: Sequence[str] | None = None


class Job:
    """A request, set against what the archive holds."""

    __slots__ = ("location", "recipe", "request", "revision", "stamp", "stored", "stored_recipe", "tiles")

    def __init__(self, request: Request, planned: pb.PlanResult) -> None:
        self.request = request
        self.location = request.location
        self.stamp = imagery.stamp(request.location)
        self.revision = planned.revision
        self.stored = planned.published if planned.HasField("published") else None
        self.stored_recipe = Recipe.parse(self.stored.version.settings) if self.stored else Recipe()
        self.recipe = self.stored_recipe.extended(request.recipe)
        self.tiles = 0

    @property
    def untouched(self) -> bool:
        """Whether the stored tiles are known to be of this file, without reading it."""
        stored = self.stored
        return bool(stored and stored.version.stamp == self.stamp and self.recipe.renders_like(self.stored_recipe))

    @property
    def done(self) -> bool:
        if not (self.stored and self.untouched and self.recipe == self.stored_recipe):
            return False
        captions, metadata = self.request.captions, self.request.metadata or {}
        same_captions = captions is None or list(captions) == list(self.stored.captions)
        return same_captions and metadata.items() <= dict(self.stored.metadata).items()

    def content_hash(self) -> str:
        if self.stored and self.untouched:
            return self.stored.version.content_hash
        return version_hash(imagery.content_hash(self.location), bands=self.recipe.bands)

    def holds(self, content_hash: str) -> bool:
        """Whether all the tiles of the stored scales are published for this content."""
        version = self.stored.version if self.stored else None
        return bool(version and version.content_hash == content_hash and version.stamp != INCOMPLETE)

    def windows(self, *, only_new: bool, notes: list[str]) -> list[Window]:
        windows: dict[Window, None] = {}
        for scale in self.recipe.scales:
            if not (only_new and scale in self.stored_recipe.scales):
                with self.open(scale) as reader:
                    windows |= dict.fromkeys(reader.windows(scale.area))
                    notes += reader.notes
        return list(windows)

    def open(self, scale: Scale | None = None) -> "imagery.Reader":
        scale = scale or self.recipe.scales[0]
        return imagery.open_image(self.location, Tiling(scale.size, scale.overlap, self.recipe.bands))

    def publication(self, namespace: str, content_hash: str, windows: Sequence[Window], stamp: str) -> pb.Publication:
        captions, metadata = self.request.captions, self.request.metadata
        kept = dict(self.stored.metadata) if self.stored else {}
        return pb.Publication(
            source=pb.SourceRef(id=self.location.name, namespace=namespace),
            version=pb.SourceVersion(content_hash=content_hash, stamp=stamp, settings=self.recipe.text()),
            windows=map(pack_window, windows),
            expected_revision=self.revision,
            metadata=pb.Metadata(entries=kept | dict(metadata)) if metadata else None,
            captions=None if captions is None else pb.CaptionTexts(texts=captions),
        )
