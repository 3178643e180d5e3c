"""Makes up for an error in the georeferencing that is larger than half a square of the grid."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from skycaption.model.linalg import Matrix

ERROR_METRES = 5.0
"""How far out of place one date may be."""

FURTHEST = 16
"""The longest move that is tried, in squares."""

_SAMPLES = 1000
# The dates stay where they are unless a move brings them this much closer, as on even ground any move is as good.
_CLOSER = 0.9


def reach(square_metres: float) -> int:
    """In squares of that side."""
    return min(round(ERROR_METRES / square_metres), FURTHEST)


def best_shift(
    before: Matrix, seen_before: NDArray[np.bool_], after: Matrix, seen_after: NDArray[np.bool_]
) -> NDArray[np.int64]:
    """How far the earlier date lies from the later, in columns and rows. Its arrays are wider by the reach."""
    furthest = (len(before) - len(after)) // 2
    height, width = seen_after.shape
    rows, columns = np.nonzero(seen_after & seen_before[furthest : furthest + height, furthest : furthest + width])
    if not (furthest and len(rows)):
        return np.zeros(2, np.int64)
    some = np.linspace(0, len(rows) - 1, min(len(rows), _SAMPLES)).astype(np.intp)
    rows, columns, later = rows[some] + furthest, columns[some] + furthest, after[rows[some], columns[some]]
    unmoved = np.linalg.norm(before[rows, columns] - later, axis=1)
    best, least = (0, 0), _CLOSER * unmoved.sum()
    for across, down in product(range(-furthest, furthest + 1), repeat=2):
        at = rows + down, columns + across
        if (apart := np.where(seen_before[at], np.linalg.norm(before[at] - later, axis=1), unmoved).sum()) < least:
            best, least = (across, down), apart
    return np.array(best)
