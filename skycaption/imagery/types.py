"""The plain values of reading imagery. They need only the standard library."""

from __future__ import annotations

import os
import re
from dataclasses import asdict, astuple, dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

from skycaption.errors import InvalidInputError, NotFoundError, UnreadableImageError
from skycaption.imagery.storage.urls import in_store, is_url, public_url

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from skycaption.values import Pixels

Geometry: TypeAlias = dict[str, Any]
"""A GeoJSON geometry, in WGS84 longitude and latitude."""

READER_VERSION = 3
"""Raised whenever the same file and settings would give other tiles, so that archives read their sources again.

Another way of reducing the same window, which moves a pixel by a few levels, is no reason to.
"""

MAX_TILE_SIDE = 448
MIN_WINDOW_SIDE = 32
MAX_OVERLAP = 0.9
MAX_UPLOAD_BYTES = 30 * 2**20
MAX_UPLOAD_PIXELS = 50_000_000

_SIZE = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(m|km|px)")
_BANDS = re.compile(r"[1-9]\d{0,3}(,[1-9]\d{0,3},[1-9]\d{0,3})?")


class ChoiceError(InvalidInputError):
    """The user has yet to choose. Each line of the message after the first is one of the choices."""


@dataclass(frozen=True, slots=True, order=True)
class Window:
    """A rectangle in full-resolution pixels of the upright image, from its top left corner."""

    x: int
    y: int
    width: int
    height: int

    def moved_into(self, bounds: Window) -> Window:
        """Moved no further than it must be to lie in the bounds, and cut to them if it is larger."""
        width, height = min(self.width, bounds.width), min(self.height, bounds.height)
        x = min(max(self.x, bounds.x), bounds.x + bounds.width - width)
        return Window(x, min(max(self.y, bounds.y), bounds.y + bounds.height - height), width, height)


class Defaults(NamedTuple):
    """The numbers that cut an image for which no size or overlap is given."""

    metres: float
    overlap: float
    least_pixels: int
    unscaled_pixels: int
    unscaled_whole_pixels: int
    slack: float


@dataclass(frozen=True, slots=True)
class Tiling:
    """How an image is cut and coloured. What is None follows the image.

    `size` is "128m", "2km", "512px" or "whole". `overlap` is the least share of a tile that the next one repeats.
    `bands` numbers the red, green and blue bands from one, as in "3,2,1", or names one band to show in grey.
    """

    size: str | None = None
    overlap: float | None = None
    bands: str | None = None
    defaults: Defaults | None = field(default=None, repr=False, kw_only=True)
    """Those that a source was first cut by, in place of today's."""

    def __post_init__(self) -> None:
        # One spelling for each meaning, as another key would caption everything again.
        if self.size is not None:
            object.__setattr__(self, "size", _plain_size(self.size))
        if self.bands is not None:
            object.__setattr__(self, "bands", _plain_bands(self.bands))
        if self.overlap is not None and not 0 <= self.overlap <= MAX_OVERLAP:
            raise InvalidInputError(
                f"The overlap {self.overlap:g} is not a share from 0 to {MAX_OVERLAP}. For a quarter, give 0.25."
            )


def _plain_size(text: str) -> str:
    size = text.strip().lower()
    if size == "whole":
        return size
    match = _SIZE.fullmatch(size)
    if not match or float(match[1]) == 0:
        raise InvalidInputError(f"{text!r} is not a tile size. Give one such as 128m, 512px or whole.")
    number, unit = float(match[1]), match[2]
    if unit != "px":
        return f"{number * (1000 if unit == 'km' else 1):.12g}m"
    if number < MIN_WINDOW_SIDE or not number.is_integer():
        raise InvalidInputError(f"The tile size {text!r} is not a whole number of at least {MIN_WINDOW_SIDE} pixels.")
    return f"{int(number)}px"


def metres_a_pixel(resolution: str | float) -> float:
    """From "0.3m", "30cm" or a number of metres."""
    found = re.fullmatch(r"(\d*\.?\d+) ?(c?m)?", str(resolution).strip().lower())
    metres = float(found[1]) / (100 if found[2] == "cm" else 1) if found else 0
    if not 0.01 <= metres <= 1000:
        raise InvalidInputError(f"{resolution!r} is not a resolution from 1cm to 1000m. Give one such as 0.3m.")
    return metres


def _plain_bands(text: str) -> str:
    bands = ",".join(text.replace(",", " ").split())
    if not _BANDS.fullmatch(bands):
        raise InvalidInputError(
            f"{text!r} is not a choice of bands. Number red, green and blue from 1, as in 3,2,1, or give one band."
        )
    return bands


@dataclass(frozen=True, slots=True)
class Tile:
    """One window as the model sees it. The footprint is a point when only the camera's position is known."""

    window: Window
    pixels: Pixels
    footprint: Geometry | None = None
    approximate: bool = False
    time: datetime | None = None
    mask: NDArray[np.bool_] | None = None
    """Which of the pixels show ground, and not nodata or cloud. None if the source declares neither."""


@dataclass(frozen=True, slots=True)
class Skipped:
    """Something that could not be used, and why."""

    source: str
    reason: str


@dataclass(frozen=True, slots=True)
class SetAside(Skipped):
    """A file that is left out on purpose. `instead` is the source that shows its ground, if there is one."""

    instead: str = ""


@dataclass(frozen=True, slots=True)
class Search:
    """What is wanted of a STAC catalog or API, or of a map service. `date` is for any imagery that has none."""

    collections: tuple[str, ...] = ()
    area: Geometry | None = None
    since: datetime | None = None
    before: datetime | None = None
    layer: str = ""
    resolution: float | None = None
    """In metres a pixel."""

    date: datetime | None = None

    @property
    def narrows(self) -> bool:
        """By more than the area, which applies to any image."""
        return bool(self.collections or self.since or self.before)


@dataclass(frozen=True, slots=True)
class CatalogPlace:
    """Where a catalog says that an image is. The transform is of a grid of `size`, if that is given."""

    outline: Geometry | None = field(default=None, hash=False)
    crs: str = ""
    transform: tuple[float, ...] = ()
    size: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Level:
    """A map service's pictures at one resolution: a grid of them from a top left `corner`, each of `size` pixels.

    `template` is the address of one, with fields for its place. `pixel` is in the units of `crs`.
    """

    template: str = field(repr=False)
    name: str
    crs: str
    corner: tuple[float, float]
    pixel: float
    size: tuple[int, int]


@dataclass(frozen=True, slots=True)
class Sheet:
    """A window of a level, whose template holds no key. The rest is for the run that found it, and is not stored."""

    level: Level
    window: Window
    area: Geometry | None = field(default=None, compare=False)
    """What the layer covers of the area that was asked for."""

    notes: tuple[str, ...] = field(default=(), compare=False)

    def pictures_in(self, window: Window) -> list[tuple[int, int]]:
        """The column and row of each of the service's pictures that a window of the sheet needs."""
        (width, height), left, top = self.level.size, self.window.x + window.x, self.window.y + window.y
        columns = range(left // width, (left + window.width - 1) // width + 1)
        rows = range(top // height, (top + window.height - 1) // height + 1)
        return [(column, row) for row in rows for column in columns]

    def stored(self) -> dict[str, Any]:
        return {"level": asdict(self.level), "window": astuple(self.window)}

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        level = stored["level"] | {name: tuple(stored["level"][name]) for name in ("corner", "size")}
        return cls(Level(**level), Window(*stored["window"]))


class CloudCode(StrEnum):
    """How a mask's values tell of cloud. The values are stored with sources."""

    SENTINEL_CLASSES = "scl"
    LANDSAT_BITS = "qa_pixel"
    OLD_LANDSAT_BITS = "bqa"
    HLS_BITS = "fmask"
    PLANET_BANDS = "udm2"
    PLANET_BITS = "udm"
    MAXAR_CLASSES = "maxar"
    ANY_VALUE = "any"


class CloudMask(NamedTuple):
    """The file that says where an image has cloud."""

    location: Location
    code: CloudCode


@dataclass(frozen=True, slots=True)
class Location:
    """Where an image is. `name` is safe to store and show. `address` opens it, and may hold a signature.

    The rest is what a STAC catalog or a map service says of the image.
    """

    name: str
    address: str = field(repr=False, compare=False)
    time: datetime | None = None
    band_names: tuple[str, ...] = ()
    partners: tuple[Location, ...] = ()
    """The files of its green and blue, if it is the red of a scene."""

    place: CatalogPlace | None = None
    signed: bool = False
    """Whether it is read with a token of the Planetary Computer."""

    clouds: CloudMask | None = None
    sheet: Sheet | None = None
    """Which part of a map service it is. `address` is then the template of its level, with any key."""

    date: datetime | None = None
    """What the user or its name says, for an image that has no time of its own."""

    @classmethod
    def of(cls, path_or_url: str | os.PathLike[str]) -> Self:
        text = os.fspath(path_or_url)
        if is_url(text):
            return cls(public_url(text), text)
        require_path(text)
        path = real_path(text)
        if printable(path) != path:
            raise UnreadableImageError("the name is not valid UTF-8; rename it")
        return cls(path, path)

    def url(self) -> str:
        """The URL to ask now."""
        if not self.signed:
            return self.address
        from skycaption.imagery.storage.signing import sign

        return sign(self.address)

    @property
    def remote(self) -> bool:
        return is_url(self.address)

    @property
    def catalogued(self) -> bool:
        return bool(self.time or self.band_names or self.partners or self.place or self.signed)


def real_path(path: str) -> str:
    return path.rstrip("/") if in_store(path) else os.path.realpath(path)


def require_path(path: str) -> None:
    """Refuse a path that is certainly absent. One that is there but out of reach gets its cause when it is read."""
    from skycaption.imagery.storage.files import container_of, is_absent

    if in_store(path):
        if not re.fullmatch(r"..://[\w.$-]+(/[^?]*)?", path):
            raise InvalidInputError(
                f"Write a store's address as {path[:5]}bucket/key. Credentials go in the environment."
            )
        return
    if "://" in path and not os.path.lexists(path):
        scheme = path.partition("://")[0]
        raise InvalidInputError(
            f"{scheme}:// addresses cannot be read. Give a path, or an https, s3, gs or az address."
        )
    try:
        os.lstat(container if (container := container_of(path)) and not is_absent(path) else path)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise NotFoundError(f"There is no file or folder {printable(path)!r}. Check the path.") from None
    except OSError:
        return


def printable(path: str) -> str:
    """The path with any bytes that are not UTF-8 spelled out."""
    return os.fsencode(path).decode(errors="backslashreplace")
