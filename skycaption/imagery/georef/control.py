"""From control points to the place of every pixel."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from rasterio import warp
from rasterio.crs import CRS

_Array: TypeAlias = NDArray[np.float64]
ToMap: TypeAlias = Callable[[_Array, _Array], tuple[Any, Any]]
"""From columns and rows to the coordinates of a map."""

# The powers of column and row in each polynomial, from the most supple to the plane.
_POLYNOMIALS = (
    ((0, 0), (1, 0), (0, 1), (1, 1), (2, 0), (0, 2)),
    ((0, 0), (1, 0), (0, 1), (1, 1)),
    ((0, 0), (1, 0), (0, 1)),
)
# How many times an error in the points may grow at the image's corners. A plane is worth having at a higher price.
_MAX_GAIN = {6: 4, 4: 4, 3: 200}
_POLAR_DEGREES = 80


def fit_points(points: Sequence[Sequence[float]], crs: CRS, size: tuple[int, int]) -> tuple[ToMap, CRS] | None:
    """Points are column, row, x and y. None if they are too few, or in a line.

    GDAL picks its polynomial by the number of points alone, and fails for those in two rows or along the edges.
    """
    table = np.array(points, float).reshape(-1, 4)
    columns, rows, xs, ys = table[np.isfinite(table).all(axis=1)].T
    if len(xs) < 3:
        return None
    if crs.is_geographic and _POLAR_DEGREES < np.abs(ys).max() <= 90 and np.abs(ys).min() > _POLAR_DEGREES / 2:
        polar = CRS.from_epsg(3995 if ys[0] > 0 else 3031)
        (xs, ys), crs = np.array(warp.transform(crs, polar, xs, ys)), polar
    elif crs.is_geographic and np.ptp(xs) > 180 and 0 < np.ptp(xs % 360) < 180:
        xs = xs % 360
    across, down = np.array([[0, 0, 1, 1], [0, 1, 0, 1]]) * np.array(size)[:, None]
    for powers in _POLYNOMIALS:
        terms = _terms(columns, rows, powers, size)
        if np.linalg.matrix_rank(terms, tol=1e-9) < len(powers):
            continue
        inverse = np.linalg.pinv(terms)
        if np.linalg.norm(_terms(across, down, powers, size) @ inverse, axis=1).max() <= _MAX_GAIN[len(powers)]:
            return _polynomial(inverse @ np.stack([xs, ys], axis=1), powers, size), crs
    return None


def _polynomial(weights: _Array, powers: Sequence[tuple[int, int]], size: tuple[int, int]) -> ToMap:
    def to_map(columns: _Array, rows: _Array) -> tuple[Any, Any]:
        xs, ys = (_terms(columns, rows, powers, size) @ weights).T
        return xs, ys

    return to_map


def _terms(columns: _Array, rows: _Array, powers: Sequence[tuple[int, int]], size: tuple[int, int]) -> _Array:
    across, down = 2 * columns / size[0] - 1, 2 * rows / size[1] - 1
    return np.stack([across**first * down**second for first, second in powers], axis=1)
