"""Places and times for synthetic items: a square of 64 m tiles on Fiji, across 180 degrees, flown over ten years."""

import json
import math
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from benchmarks.support.archives import ITEMS_A_SOURCE
from skycaption.imagery import earth

START = datetime(2015, 1, 1, tzinfo=UTC)
SPAN = timedelta(days=3650)

_CENTRE = (179.97, -16.6)
_TILE_DEGREES = 64 / 111_000
# A projected grid is a little askew in degrees.
_AXES = np.array([(1.04, 0.02), (-0.02, 1.0)])
_TILES_A_SIDE = math.isqrt(ITEMS_A_SOURCE)
_UNDATED, _UNPLACED = 0.05, 0.02


class Survey:
    """Each source is a square of tiles. They are indexed in no order of place or time, and a few lack one of those."""

    def __init__(self, items: int) -> None:
        random = np.random.default_rng(6)
        self._sources_a_side = math.ceil(math.sqrt(items / ITEMS_A_SOURCE))
        self._tiles = self._sources_a_side * _TILES_A_SIDE
        self._positions = random.permutation(self._sources_a_side**2).tolist()
        self._draws = random.random((len(self._positions), 3)).tolist()

    def degrees(self, shares: ArrayLike) -> NDArray[np.float64]:
        """Points given as shares of the survey's side. Longitudes run on past 180."""
        points: NDArray[np.float64] = (np.asarray(shares) - 0.5) @ _AXES * self._tiles * _TILE_DEGREES + _CENTRE
        return points

    def columns(self, item: int) -> dict[str, Any]:
        """An item's window, place and time, as the catalog keeps them."""
        source, number = divmod(item, ITEMS_A_SOURCE)
        (when, dated, placed), (y, x) = self._draws[source], divmod(number, _TILES_A_SIDE)
        columns: dict[str, Any] = dict.fromkeys(("time", "footprint", "west", "south", "east", "north"))
        if dated > _UNDATED:
            columns["time"] = int((START + when * SPAN).timestamp()) * 10**6
        if placed > _UNPLACED:
            corner = np.multiply(divmod(self._positions[source], self._sources_a_side), _TILES_A_SIDE) + np.array(
                (x, y)
            )
            ring = self.degrees((corner + np.array([(0, 1), (0, 0), (1, 0), (1, 1), (0, 1)])) / self._tiles).round(9)
            ring[:, 0] -= 360 * (ring[:, 0].min() > 180)
            whole = {"type": "Polygon", "coordinates": [ring.tolist()]}
            columns["footprint"] = json.dumps(whole if ring[:, 0].max() <= 180 else earth.polygon(ring[:4].tolist()))
            bounds = shapely.from_geojson(columns["footprint"]).bounds
            columns |= zip(("west", "south", "east", "north"), bounds, strict=True)
        return columns | {"x": 224 * x, "y": 224 * y}
