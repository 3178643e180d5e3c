"""The objects, or the areas, of a mosaic. All is in the columns and rows of its grid."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage

from matcher_svc.grid.mosaic import POINTS_A_CELL, Mosaic
from skycaption import limits
from skycaption.model.linalg import sigmoid
from skycaption.values import ThingQuery

_TWO_CELLS = 2 * POINTS_A_CELL**2
# Scraps under this share of a tile would be half of all areas, and 3% of their ground.
_LEAST_AREA = 0.04


class Region(NamedTuple):
    """`shape` is a shapely polygon, and `home` the piece that shows its point best."""

    point: tuple[float, float]
    shape: Any
    match: float
    home: int


def odds_of(mosaic: Mosaic, query: ThingQuery) -> NDArray[np.float64]:
    return query.bias + query.cell_weight * mosaic.strengths + query.tile_weight * mosaic.scores


def peaks_in(mosaic: Mosaic, core: int, query: ThingQuery, length: float, least: float) -> Iterator[Region]:
    """A square of that length at each point of the first `core` pieces that is the highest within its own."""
    odds = odds_of(mosaic, query)
    highest = odds == ndimage.maximum_filter(odds, 2 * max(1, round(length / 2.5)) + 1)
    matches = sigmoid(np.where(highest & (mosaic.home >= 0) & (mosaic.home < core), odds, -np.inf))
    for row, column in np.argwhere(matches >= least).tolist():
        square = shapely.Point(column, row).buffer(length / 2, cap_style="square")
        yield Region((column, row), square, float(matches[row, column]), int(mosaic.home[row, column]))


def areas_in(mosaic: Mosaic, core: int, side: int, query: ThingQuery, refused: Any, least: float) -> Iterator[Region]:
    """The ground that is likelier right than wrong, and then the doubtful ground that touches none of it.

    `side` is a tile's, in cells.
    """
    chances = np.where((mosaic.home >= 0) & (mosaic.home < core), sigmoid(odds_of(mosaic, query)), 0)
    gaps, _ = ndimage.label(chances < limits.DEFAULT_MATCH)
    sure = (gaps == 0) | ((np.bincount(gaps.ravel())[gaps] < _TWO_CELLS) & (chances > 0))
    if refused is not None:
        rows, columns = np.indices(chances.shape)
        holes = shapely.contains_xy(refused, columns, rows)
        chances[holes], sure[holes] = 0, False
    doubtful, _ = ndimage.label(chances >= limits.DEFAULT_DOUBTFUL)
    labels, _ = ndimage.label(sure | ((doubtful > 0) & ~np.isin(doubtful, doubtful[sure])))
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        own = labels[box] == number
        match = float(chances[box][own].mean())
        if match >= least and own.sum() >= max(_TWO_CELLS, _LEAST_AREA * (POINTS_A_CELL * side) ** 2):
            depth = ndimage.distance_transform_edt(np.pad(own, 1))[1:-1, 1:-1]
            row, column = np.add(np.unravel_index(depth.argmax(), own.shape), (box[0].start, box[1].start))
            shape = _outline(own, box[1].start, box[0].start)
            yield Region((float(column), float(row)), shape, match, int(mosaic.home[row, column]))


def _outline(mask: NDArray[np.bool_], left: int, top: int) -> Any:
    rows, columns = np.nonzero(np.diff(np.pad(mask, ((0, 0), (1, 1))).astype(np.int8)))
    xs, ys = columns + left - 0.5, rows[::2] + top - 0.5
    return shapely.union_all(shapely.box(xs[::2], ys, xs[1::2], ys + 1)).simplify(0.9)
