"""The flat surface on which two dates meet: the Earth in Mercator's projection, or the pixels of two pictures."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from matcher_svc.catalog.rows import Row
from matcher_svc.grid.extents import DAY
from matcher_svc.grid.tiles import UNIT_SQUARE, PlacedTile, Points, corners_of, plain_corners, sides_of
from skycaption.imagery.earth import ECCENTRICITY_SQUARED, EQUATOR_METRES

NO_DAY = -(2**30)
NUMBERS = np.dtype([("key", "i8"), ("tile", "i8"), ("source", "i8")])

_LAST_LATITUDE = 89.9


@dataclass(frozen=True, slots=True)
class Tiles:
    """A point that is a share `across` and `down` of a tile lies at `(across, down, 1) @ frames[tile]` of the plane.

    `rows` are the catalog's, or in a `slim` copy just their `NUMBERS`.
    """

    rows: NDArray[Any]
    frames: NDArray[np.float64]
    days: NDArray[np.int64]

    @classmethod
    def of(cls, rows: Sequence[Row], *, on_earth: bool) -> Self:
        """On the Earth, only those whose place is exact. An estimate is out by more than most things are wide."""
        if on_earth:
            exact = [row for row in rows if row.footprint and not row.approximate]
            corners = np.array(list(map(_corners, exact))).reshape(-1, 4, 2)
            placed = np.flatnonzero(abs(corners[..., 1]).max(1) < _LAST_LATITUDE)
            rows, frames = [exact[each] for each in placed], np.linalg.pinv(UNIT_SQUARE) @ from_degrees(corners[placed])
        else:
            frames = np.array([(row.width, 0, 0, row.height, row.x, row.y) for row in rows], float).reshape(-1, 3, 2)
        return cls(np.fromiter(rows, object, len(rows)), frames, np.array(list(map(day_of, rows)), np.int64))

    @classmethod
    def joined(cls, parts: Sequence["Tiles"]) -> Self:
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in cls.__slots__))

    def slim(self) -> "Tiles":
        numbers = np.array([(row.key, row.tile, row.source_key) for row in self.rows], NUMBERS)
        return Tiles(numbers, self.frames, self.days)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: NDArray[Any]) -> "Tiles":
        return Tiles(self.rows[which], self.frames[which], self.days[which])

    @property
    def keys(self) -> NDArray[np.int64]:
        return self.rows["key"] if self.rows.dtype == NUMBERS else np.array([row.key for row in self.rows], np.int64)

    @property
    def bounds(self) -> NDArray[np.float64]:
        corners = corners_of(self.frames)
        return np.hstack([corners.min(1), corners.max(1)])

    @property
    def sides(self) -> NDArray[np.float64]:
        return sides_of(self.frames)

    def in_source(self, tile: int, points: Points) -> Points:
        """Points of the plane in the pixels of a tile's source."""
        row, frame = self.rows[tile], self.frames[tile]
        pixels: Points = (points - frame[2]) @ np.linalg.inv(frame[:2]) * (row.width, row.height) + (row.x, row.y)
        return pixels


def day_of(row: Row) -> int:
    return NO_DAY if row.time is None else int(row.time // DAY)


def _corners(row: Row) -> ArrayLike:
    """Not numbers if they are not known."""
    corners = plain_corners(json.loads(row.footprint)) or PlacedTile(row).corners
    return np.full((4, 2), np.nan) if corners is None else corners


def from_degrees(points: Points) -> Points:
    """The second axis runs south, as a picture's rows do. Small shapes keep their form at any latitude."""
    longitudes, latitudes = np.moveaxis(np.radians(points), -1, 0)
    on_plane: Points = EQUATOR_METRES * np.stack([longitudes, -np.arcsinh(np.tan(latitudes))], -1)
    return on_plane


def to_degrees(points: Points) -> Points:
    east, south = points.T / EQUATOR_METRES
    degrees: Points = np.degrees(np.column_stack([east, np.arctan(np.sinh(-south))]))
    return degrees


def metres_a_unit(south: float) -> float:
    """On the ellipsoid, as the mean of the two directions, which differ by under one in a hundred."""
    sine = np.tanh(south / EQUATOR_METRES)
    return float(np.sqrt((1 - sine**2) * (1 - ECCENTRICITY_SQUARED)) / (1 - ECCENTRICITY_SQUARED * sine**2))
