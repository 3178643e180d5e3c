"""The objects, or the areas, of a grid of log-odds. All is in its columns and rows."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage

from matcher_svc.grid.outlines import outline_of
from skycaption import limits
from skycaption.model.linalg import sigmoid

POINTS_A_CELL = 2
"""A first look's grid has this many points along each side of a cell."""

_TWO_CELLS = 2 * POINTS_A_CELL**2
# Scraps under this share of a tile would be half of all areas, and 3% of their ground.
_LEAST_AREA = 0.04
_SPECKS = 10
_SIMPLIFIED = 0.9


class Region(NamedTuple):
    """`shape` is a shapely polygon, and `home` the tile that shows its point best."""

    point: tuple[float, float]
    shape: Any
    match: float
    home: int


def peaks_in(odds: NDArray[Any], home: NDArray[np.intp], core: int, length: float, least: float) -> Iterator[Region]:
    """A square of that length at each point of the first `core` tiles that is the highest within its own."""
    highest = odds == ndimage.maximum_filter(odds, 2 * max(1, round(length / 2.5)) + 1)
    matches = sigmoid(np.where(highest & (home >= 0) & (home < core), odds, -np.inf))
    for row, column in np.argwhere(matches >= least).tolist():
        square = shapely.Point(column, row).buffer(length / 2, cap_style="square")
        yield Region((column, row), square, float(matches[row, column]), int(home[row, column]))


def areas_in(
    odds: NDArray[Any], home: NDArray[np.intp], core: int, side: int, refused: Any, least: float
) -> Iterator[Region]:
    """Those of the first `core` tiles, without the `refused` shape. `side` is a tile's, in cells."""
    barred = (home < 0) | (home >= core)
    if refused is not None:
        barred |= shapely.contains_xy(refused, *np.indices(barred.shape)[::-1])
    chances = np.where(barred, 0, sigmoid(odds))
    smallest = max(_TWO_CELLS, _LEAST_AREA * (POINTS_A_CELL * side) ** 2)
    for (column, row), shape, match in stretches_in(chances, barred, smallest, _TWO_CELLS, least):
        yield Region((column, row), shape, match, max(int(home[round(row), round(column)]), 0))


def stretches_in(
    chances: NDArray[Any], barred: NDArray[np.bool_], smallest: float, least_hole: float, least: float
) -> Iterator[tuple[tuple[float, float], Any, float]]:
    """The ground that is likelier right than wrong, and then the doubtful ground that touches none of it.

    Each has its deepest point, its shape and its match. Small holes are filled, except where they are `barred`.
    """
    gaps, _ = ndimage.label(chances < limits.DEFAULT_MATCH)
    sure = ((gaps == 0) | (np.bincount(gaps.ravel()) < least_hole)[gaps]) & ~barred
    doubtful, _ = ndimage.label(chances >= limits.DEFAULT_DOUBTFUL)
    labels, _ = ndimage.label(sure | ((doubtful > 0) & ~np.isin(doubtful, doubtful[sure])))
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        own, corner = labels[box] == number, np.array([box[1].start, box[0].start])
        size, mean = int(own.sum()), float(chances[box][own].mean())
        # A speck is little evidence, so its match is drawn towards an even chance.
        match = min(mean, 0.5 + (mean - 0.5) * size / (size + _SPECKS * smallest))
        if size >= smallest and match >= least:
            depth = ndimage.distance_transform_cdt(np.pad(own, 1))[1:-1, 1:-1]
            point = shapely.Point(corner + np.unravel_index(depth.argmax(), own.shape)[::-1])
            shape = outline_of(np.argwhere(own)[:, ::-1] + corner).simplify(_SIMPLIFIED)
            shape = shapely.transform(shape, lambda points: points - 0.5)
            point = point if shape.contains(point) else shape.point_on_surface()
            yield (point.x, point.y), shape, match
