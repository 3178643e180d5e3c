"""From the squares of a grid to their outline, and from outlines to the ground that a caller is told of."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

# About a centimetre.
_PRECISION = 1e-7


def outline_of(squares: NDArray[np.integer]) -> Any:
    """Each square is a column and a row, and they come row by row."""
    if not len(squares):
        return shapely.Polygon()
    breaks = np.flatnonzero((np.diff(squares, axis=0) != (1, 0)).any(1))
    runs = shapely.box(*squares[np.r_[0, breaks + 1]].T, *(squares[np.r_[breaks, -1]] + 1).T)
    return runs[0] if len(runs) == 1 else shapely.union_all(runs).simplify(0)


def outline_of_mask(mask: NDArray[np.bool_]) -> Any:
    return outline_of(np.argwhere(mask)[:, ::-1])


def ground_text(ground: Any, areas: Iterable[Any] = ()) -> str:
    """The part that is within all the areas, as GeoJSON. It is empty if there is none."""
    for area in areas:
        ground = ground.intersection(area)
    parts = shapely.get_parts(shapely.get_parts(ground))
    ground = shapely.set_precision(shapely.MultiPolygon(list(parts[shapely.area(parts) > 0])), _PRECISION)
    return "" if ground.is_empty else str(shapely.to_geojson(shapely.orient_polygons(ground)))
