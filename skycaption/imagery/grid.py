"""Where the tiles of an image lie."""

import math
from dataclasses import dataclass

from skycaption.errors import UnreadableImageError
from skycaption.imagery.types import MAX_TILE_SIDE, MIN_WINDOW_SIDE, Defaults, Tiling, Window

# Small things are found only in small tiles, which benchmarks/search/tiling.py measures.
DEFAULT_METRES = 64
DEFAULT_OVERLAP = 0.0
MAX_TILES = 2_000_000

# The backbone's input. A smaller window would be enlarged, and show it no more.
_LEAST_DEFAULT_PIXELS = 224
_UNSCALED_PIXELS = 224
# Up to this, a picture is likely to be a cut-out of one subject.
_UNSCALED_WHOLE_PIXELS = 640
# An image this much longer than a default tile stays whole, since two tiles of it would be nearly the same.
_SLACK = 1.25


@dataclass(frozen=True, slots=True)
class Grid:
    """Windows of one size, spread evenly so that the first and the last touch the edges."""

    image: tuple[int, int]
    tile: tuple[int, int]
    overlap: float

    def windows(self) -> list[Window]:
        """Row by row, which is the order in which striped files are stored."""
        columns, rows = (self._count(axis) for axis in (0, 1))
        if columns * rows > MAX_TILES:
            raise UnreadableImageError(f"it would make {columns * rows:,} tiles, over {MAX_TILES:,}; use larger tiles")
        lefts, tops = self._starts(0), self._starts(1)
        return [Window(x, y, *self.tile) for y in tops for x in lefts]

    def _count(self, axis: int) -> int:
        step = max(1, math.floor(self.tile[axis] * (1 - self.overlap) + 1e-9))
        return math.ceil((self.image[axis] - self.tile[axis]) / step) + 1

    def _starts(self, axis: int) -> list[int]:
        count, span = self._count(axis), self.image[axis] - self.tile[axis]
        return [index * span // max(1, count - 1) for index in range(count)]


def current_defaults() -> Defaults:
    return Defaults(
        DEFAULT_METRES, DEFAULT_OVERLAP, _LEAST_DEFAULT_PIXELS, _UNSCALED_PIXELS, _UNSCALED_WHOLE_PIXELS, _SLACK
    )


def lay_grid(
    image: tuple[int, int], tiling: Tiling, resolution: tuple[float, float] | None, photo: bool, notes: list[str]
) -> Grid:
    """`resolution` is the metres that a pixel covers across and down, which differ in longitude and latitude."""
    size, defaults = tiling.size, tiling.defaults or current_defaults()
    if size == "whole":
        tile = image
    elif size and size.endswith("px"):
        tile = (int(size[:-2]), int(size[:-2]))
    elif size and resolution:
        tile = _pixels(float(size[:-1]), resolution, MIN_WINDOW_SIDE)
        if float(size[:-1]) < MIN_WINDOW_SIDE * min(resolution):
            notes.append(f"{size} is only a few of its pixels, so tiles are {MIN_WINDOW_SIDE} px")
    else:
        tile = _default_tile(image, resolution, photo, defaults)
        if not resolution and (size or tile != image):
            outcome = "it is one tile" if tile == image else f"tiles are about {min(tile)} px"
            notes.append(f"its ground resolution is unknown, so {outcome}; give a size in px to change that")
    overlap = defaults.overlap if tiling.overlap is None else tiling.overlap
    return Grid(image, (min(tile[0], image[0]), min(tile[1], image[1])), overlap)


def _default_tile(
    image: tuple[int, int], resolution: tuple[float, float] | None, photo: bool, defaults: Defaults
) -> tuple[int, int]:
    metres, _, least, unscaled, unscaled_whole, slack = defaults
    if max(image) <= (MAX_TILE_SIDE if resolution else unscaled_whole):
        return image
    if resolution:
        width, height = _pixels(metres, resolution, least)
    else:
        # A camera's pixels are centimetres on the ground, where those of an exported map are decimetres.
        width = height = max(unscaled_whole, math.ceil(min(image) / 2)) if photo else unscaled
    return (image[0] if image[0] <= width * slack else width, image[1] if image[1] <= height * slack else height)


def _pixels(metres: float, resolution: tuple[float, float], least: int) -> tuple[int, int]:
    metres = max(metres, least * min(resolution))
    return max(1, round(metres / resolution[0])), max(1, round(metres / resolution[1]))
