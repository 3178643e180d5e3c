"""The parts of a search as a program gives them: example images and filters."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeAlias

from skycaption.client.results.records import Item
from skycaption.client.shapes import as_areas
from skycaption.common.v1 import search_pb2
from skycaption.errors import UnreadableImageError, needing
from skycaption.gateway.v1.gateway_pb2 import Image
from skycaption.imagery.storage.urls import is_url, public_url
from skycaption.imagery.types import MAX_TILE_SIDE, Geometry, Location, Tiling, Window, printable

PathOrUrl: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class Crop:
    """A window of an image, or the whole of it, with a choice of bands as in `Tiling`."""

    image: PathOrUrl
    window: Window | None = None
    bands: str | None = None


@dataclass(frozen=True, slots=True)
class ItemId:
    """An item of the archive, by the id of a hit."""

    id: str


Example: TypeAlias = bytes | PathOrUrl | Crop | Item | ItemId
"""A picture file's bytes, which the server decodes; a path, URL or crop, which is read here; or an indexed item."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Filter:
    """Conditions that an item must all meet. A time with no zone is in UTC."""

    metadata: Mapping[str, str] = field(default_factory=dict)
    sources: Sequence[str] = ()
    """The source is one of these ids, or lies in one as in a folder. Paths are absolute."""

    namespace: str = ""
    areas: Sequence[Geometry] = ()
    """The footprint touches each of these GeoJSON geometries, in WGS84. Shapely's and GeoDataFrames are converted."""

    since: datetime | None = None
    before: datetime | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "areas", as_areas(self.areas))

    def message(self) -> search_pb2.Filter:
        message = search_pb2.Filter(
            metadata=self.metadata,
            sources=[self.sources] if isinstance(self.sources, str) else self.sources,
            namespace=self.namespace,
            areas=[json.dumps(area) for area in self.areas],
        )
        if self.since:
            message.since.FromDatetime(self.since)
        if self.before:
            message.before.FromDatetime(self.before)
        return message


def image_message(example: Example, max_side: int = MAX_TILE_SIDE) -> Image:
    """A file that is read here travels as bare pixels, without its EXIF."""
    if isinstance(example, bytes):
        return Image(file=example)
    if isinstance(example, Item | ItemId):
        return Image(item_id=example.id)
    with needing("skycaption-client[files], or pass the file's bytes"):
        from skycaption.imagery import open_image
        from skycaption.rpc import wire

    crop = example if isinstance(example, Crop) else Crop(example)
    with naming(crop.image), open_image(Location.of(crop.image), Tiling(bands=crop.bands)) as reader:
        return Image(pixels=wire.pack_pixels(reader.picture(crop.window, max_side)))


def example_name(example: Example, number: int) -> str:
    if isinstance(example, bytes):
        return f"picture {number}"
    if isinstance(example, Item | ItemId):
        return example.id
    return shown_name(example.image if isinstance(example, Crop) else example)


def shown_name(image: PathOrUrl) -> str:
    """The name without a URL's secrets, and printable."""
    name = os.fspath(image)
    return public_url(name) if is_url(name) else printable(name)


@contextmanager
def naming(image: PathOrUrl) -> Iterator[None]:
    """Turns the bare cause of an unreadable image into a sentence that names it."""
    try:
        yield
    except UnreadableImageError as error:
        raise UnreadableImageError(f"Cannot read {shown_name(image)}: {error}.") from None
