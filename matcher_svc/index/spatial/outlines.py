"""Footprints and areas as plain points, and exact tests of how their edges lie."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from matcher_svc.index.compiled import inline, subroutine
from matcher_svc.index.records import NOWHERE, Outline

Point: TypeAlias = tuple[float, float]

TERMS = 12
"""How many numbers `side` needs room for."""

# Shewchuk (1997), "Adaptive Precision Floating-Point Arithmetic and Fast Robust Geometric Predicates".
_ROUNDING = 4e-16
_SPLITTER = 2.0**27 + 1
_GAP = [math.nan, math.nan]


def outline_of(geojson: str | None) -> Outline:
    """From a valid Point, Polygon or MultiPolygon."""
    if not geojson:
        return NOWHERE
    geometry = from_json(geojson)
    rings = geometry["coordinates"]
    if geometry["type"] == "Point":
        rings = [[rings, rings]]
    elif geometry["type"] == "MultiPolygon":
        rings = [ring for polygon in rings for ring in polygon]
    points = [point for ring in rings if ring for point in (_GAP, *ring)][1:]
    return np.array([number for point in points for number in point[:2]], np.float64).reshape(-1, 2)


def edges_of(outline: Outline) -> NDArray[np.float64]:
    """(edges, 4): both ends of each."""
    edges = np.hstack([outline[:-1], outline[1:]])
    return edges[~np.isnan(edges[:, 0] + edges[:, 2])]


@inline
def meet(a: Point, b: Point, c: Point, d: Point, terms: NDArray[np.float64]) -> bool:
    """Whether the edges ab and cd share a point."""
    if max(a[0], b[0]) < min(c[0], d[0]) or max(c[0], d[0]) < min(a[0], b[0]):
        return False
    if max(a[1], b[1]) < min(c[1], d[1]) or max(c[1], d[1]) < min(a[1], b[1]):
        return False
    return side(a, b, c, terms) * side(a, b, d, terms) <= 0 and side(c, d, a, terms) * side(c, d, b, terms) <= 0


@inline
def passes_west(a: Point, b: Point, point: Point, terms: NDArray[np.float64]) -> bool:
    """Whether ab crosses a ray that goes west from a point not on it. An odd number of edges do if that is inside."""
    rising = b[1] > point[1]
    return (a[1] > point[1]) != rising and (side(a, b, point, terms) < 0) == rising


@inline
def side(a: Point, b: Point, point: Point, terms: NDArray[np.float64]) -> int:
    """1 if the point is left of the line from a to b, -1 if it is right of it, and 0 if it is on it."""
    one, other = (b[0] - a[0]) * (point[1] - a[1]), (b[1] - a[1]) * (point[0] - a[0])
    if abs(one - other) >= _ROUNDING * (abs(one) + abs(other)):
        return (one > other) - (one < other)
    return _exact_side(a, b, point, terms)


@subroutine
def _exact_side(a: Point, b: Point, c: Point, terms: NDArray[np.float64]) -> int:
    """Sums the determinant's six products with no rounding, as terms of rising size whose digits do not overlap."""
    count = 0
    for one, other in ((a[0], b[1]), (-a[1], b[0]), (b[0], c[1]), (-b[1], c[0]), (c[0], a[1]), (-c[1], a[0])):
        for part in _product(one, other):
            total = part
            for at in range(count):
                total, terms[at] = _sum(total, terms[at])
            terms[count] = total
            count += 1
    while count > 1 and terms[count - 1] == 0:
        count -= 1
    return int(terms[count - 1] > 0) - int(terms[count - 1] < 0)


@inline
def _sum(one: float, other: float) -> tuple[float, float]:
    """The rounded sum, and what the rounding lost."""
    total = one + other
    taken = total - one
    return total, (one - (total - taken)) + (other - taken)


@inline
def _product(one: float, other: float) -> tuple[float, float]:
    """The rounded product, and what the rounding lost."""
    product, (a, b), (c, d) = one * other, _halves(one), _halves(other)
    return product, b * d - (product - a * c - b * c - a * d)


@inline
def _halves(value: float) -> tuple[float, float]:
    high = _SPLITTER * value - (_SPLITTER * value - value)
    return high, value - high
