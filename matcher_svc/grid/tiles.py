"""A tile, as far as it maps its source's pixels to the ground."""

import json
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray

from matcher_svc.catalog.rows import Row
from skycaption.imagery import earth
from skycaption.imagery.outlines import locate
from skycaption.imagery.types import Window

Points: TypeAlias = NDArray[np.float64]
"""Of shape (n, 2)."""

Affine: TypeAlias = NDArray[np.floating]
"""Of shape (3, 3). It multiplies a row of x, y and 1 from the right."""

UNIT_SQUARE = np.array([(0, 0, 1), (1, 0, 1), (0, 1, 1), (1, 1, 1)], np.float64)

# About a centimetre.
_DECIMALS = 7


def mapped(points: Points, affine: Affine) -> Points:
    moved: Points = points @ affine[:2, :2] + affine[2, :2]
    return moved


def frame_of(window: Window) -> Affine:
    """From shares of the window's width and height to its source's pixels."""
    return np.array([(window.width, 0, 0), (0, window.height, 0), (window.x, window.y, 1)], np.float64)


def sides_of(frames: NDArray[np.float64]) -> NDArray[np.float64]:
    """Those of squares that are as large as the frames' tiles."""
    sides: NDArray[np.float64] = np.sqrt(abs(np.linalg.det(frames[:, :2, :2])))
    return sides


def corners_of(frames: NDArray[np.float64]) -> NDArray[np.float64]:
    """The top left, top right, bottom left and bottom right of each frame's tile."""
    return UNIT_SQUARE @ frames[..., :2]


def plain_corners(footprint: Any) -> list[list[float]] | None:
    """Most footprints are just the four, which is much quicker to see than to work out."""
    ring = footprint["coordinates"][0] if footprint and footprint["type"] == "Polygon" else []
    is_plain = len(ring) == 5 and all(abs(point[0]) < 180 for point in ring)
    return [ring[corner][:2] for corner in (0, 3, 1, 2)] if is_plain else None


class PlacedTile:
    """`row` has the catalog's `PLACE_COLUMNS`."""

    def __init__(self, row: Row) -> None:
        self.row = row
        self.window = Window(row.x, row.y, row.width, row.height)

    @property
    def pixel_corners(self) -> Points:
        """Clockwise from the top left."""
        at = self.window
        return np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float64) * (at.width, at.height) + (at.x, at.y)

    @property
    def is_exact(self) -> bool:
        return self.corners is not None and not self.row.approximate

    @cached_property
    def pixel_metres(self) -> float:
        """Zero if it is not known."""
        return earth.pixel_metres(json.loads(self.row.footprint or "null"), self.window.width * self.window.height)

    @cached_property
    def corners(self) -> Points | None:
        """The longitudes and latitudes of the top left, top right, bottom left and bottom right, if they are known."""
        row, footprint = self.row, json.loads(self.row.footprint or "null")
        if plain := plain_corners(footprint):
            return np.array(plain).round(_DECIMALS)
        pixels = [(row.x + right * row.width, row.y + down * row.height) for down in (0, 1) for right in (0, 1)]
        located = [locate(footprint, self.window, x, y) for x, y in pixels]
        return None if None in located else np.array(located)

    @cached_property
    def to_earth(self) -> Affine:
        """From the source's pixels. A footprint that does not say which corner is which is taken to be north up."""
        row, corners = self.row, self.corners
        if corners is None:
            west, south, east, north = shapely.from_geojson(row.footprint).bounds
            corners = np.array([(west, north), (east, north), (west, south)])
        affine = np.eye(3)
        affine[:2, :2] = (corners[1:3] - corners[0]) / ((row.width,), (row.height,))
        affine[2, :2] = corners[0] - row.x * affine[0, :2] - row.y * affine[1, :2]
        return affine

    def on_earth(self, points: Points) -> Points:
        """By all four corners where they are known, as a slanted photo's footprint is no parallelogram."""
        if self.corners is None:
            return mapped(points, self.to_earth)
        across, down = ((points - (self.row.x, self.row.y)) / (self.row.width, self.row.height)).T[..., None]
        top, bottom = (left + across * (right - left) for left, right in self.corners.reshape(2, 2, 2))
        placed: Points = top + down * (bottom - top)
        return placed
