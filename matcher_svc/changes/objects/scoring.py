"""The chance that an object of one date is not there on the other. docs/changes.md explains the formula."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from matcher_svc.changes.objects.looks import Likeness
from skycaption.layers.sameness import same
from skycaption.model.linalg import sigmoid

FAINTEST = 0.05
"""The least match of a detection that speaks against a change."""

# A detection speaks fully for an object up to this many times its area, or its share. A shed is not the mall over it.
_UNLIKE_AREAS = 3
# Chosen on CDD's validation pairs, and on pictures in which objects were painted out.
_BIAS, _A_RIVAL, _A_CELL_ODDS = 2.0, 4.0, 1.0
# Cells say no more than this against a change, as they hardly see an object of their own size come or go.
_LEAST_CELL_ODDS = -3.0
# Correlations, and the log-odds that they add. Where all round it is as it was, no season has hidden the object.
_BY_OWN = (0, 0.7, 1), (0, -1.8, -7.3)
_BY_AROUND = (0.6, 0.95), (0, 3.6)


class Sighting(NamedTuple):
    """An object of one date, where the later date would have it on the plane."""

    shape: Any
    match: float


class Rivals:
    """What the detector saw on one date, however faintly. Middles within `slack` of each other are one object."""

    def __init__(self, seen: Sequence[Sighting], slack: float) -> None:
        self._tree, self._slack = shapely.STRtree([each.shape for each in seen]), slack
        self._matches = np.array([each.match for each in seen])

    def of(self, shape: Any) -> float:
        """The best match among those that are the same object."""
        near = self._tree.query(shape, "dwithin", self._slack)
        if not len(near):
            return 0.0
        others = self._tree.geometries[near]
        ratios = shapely.area(others) / shape.area
        alike = (_UNLIKE_AREAS * np.minimum(ratios, 1 / ratios)).clip(max=1)
        return float((self._matches[near] * alike * same(shape, others, self._slack)).max())


def chance(match: float, rival: float, cell_odds: float, likeness: Likeness) -> float:
    """The lesser of two: that the object is there on its own date, and that it is not on the other."""
    odds = _BIAS - _A_RIVAL * rival + _A_CELL_ODDS * max(cell_odds, _LEAST_CELL_ODDS)
    odds += float(np.interp(likeness.own, *_BY_OWN) + np.interp(likeness.around, *_BY_AROUND))
    return min(match, 1 - rival, float(sigmoid(odds)))
