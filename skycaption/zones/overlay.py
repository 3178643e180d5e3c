"""Cuts many shapes by many polygons, in WGS84."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray

from skycaption.imagery import earth

Shapes: TypeAlias = NDArray[Any]

# A cut takes as long as the shape has vertices, and one forest may lie in thousands of parcels.
_MOST_VERTICES = 128
_DEEPEST = 24


class Pieces(NamedTuple):
    """For each polygon and shape that share ground: their positions, and its area in square degrees."""

    polygons: NDArray[np.intp]
    shapes: NDArray[np.intp]
    areas: NDArray[np.float64]


def pieces_of(shapes: Shapes, polygons: Any) -> Pieces:
    """`polygons` is an STRtree."""
    parts, wholes = _subdivided(shapes)
    part, polygon = polygons.query(parts, "intersects")
    cut, cutters = parts[part], polygons.geometries[polygon]
    shapely.prepare(parts)
    areas = shapely.area(cutters)
    partly = ~shapely.contains_properly(cut, cutters)
    areas[partly] = shapely.area(shapely.intersection(cut[partly], cutters[partly]))
    pairs, pair = np.unique((polygon * len(shapes) + wholes[part])[areas > 0], return_inverse=True)
    return Pieces(*np.divmod(pairs, max(len(shapes), 1)), np.bincount(pair, areas[areas > 0]).astype(np.float64))


def square_metres(shapes: Shapes) -> NDArray[np.float64]:
    latitudes = np.nan_to_num(shapely.bounds(shapes)[:, 1::2].mean(1))
    areas: NDArray[np.float64] = shapely.area(shapes) * list(map(earth.square_metres_a_degree, latitudes.tolist()))
    return areas


def _subdivided(shapes: Shapes) -> tuple[Shapes, NDArray[np.intp]]:
    """Small polygons, and the position of the shape that each is a part of."""
    wholes, done = np.arange(len(shapes)), []
    for depth in range(_DEEPEST + 1):
        shapes, whole = shapely.get_parts(shapes, return_index=True)
        wholes, has_area = wholes[whole], shapely.area(shapes) > 0
        is_large = (shapely.get_num_coordinates(shapes) > _MOST_VERTICES) & (depth < _DEEPEST)
        done.append((shapes[has_area & ~is_large], wholes[has_area & ~is_large]))
        shapes, wholes = shapes[has_area & is_large], wholes[has_area & is_large]
        west, south, east, north = shapely.bounds(shapes).T
        is_wide, x, y = east - west > north - south, (west + east) / 2, (south + north) / 2
        first = shapely.box(west, south, np.where(is_wide, x, east), np.where(is_wide, north, y))
        second = shapely.box(np.where(is_wide, x, west), np.where(is_wide, south, y), east, north)
        shapes, wholes = shapely.intersection(shapes, [first, second]).ravel(), np.tile(wholes, 2)
    return np.concatenate([parts for parts, _ in done]), np.concatenate([own for _, own in done])
