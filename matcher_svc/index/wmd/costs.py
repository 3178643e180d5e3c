"""What it costs to move one word to another: the distance between their vectors, in float64.

It depends on the two words alone, down to the last bit, and is zero from a word to itself. A matrix product would round
a pair by its place among the others.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index import simd
from matcher_svc.index.compiled import inline, kernel
from matcher_svc.index.simd import NARROW
from skycaption.values import Vector


def word_costs(these: Sequence[Vector], those: Sequence[Vector]) -> NDArray[np.float64]:
    """A row for each of these vectors, and a column for each of those."""
    costs = np.empty((len(these), len(those)))
    _fill_costs(np.array([*these, *those], np.float32), costs)
    return costs


@kernel
def _fill_costs(vectors: NDArray[np.float32], costs: NDArray[np.float64]) -> None:
    n, m = costs.shape
    for i in range(n):
        for j in range(m):
            costs[i, j] = euclidean(vectors, i, vectors, n + j)


@inline
def euclidean(these: NDArray[np.float32], this: int, those: NDArray[np.float32], that: int) -> float:
    width = these.shape[1]
    whole, sums = width & -NARROW, simd.doubled(simd.narrow(0.0))
    for at in range(0, whole, NARROW):
        one, other = simd.narrow_at(these, this * width + at), simd.narrow_at(those, that * width + at)
        gaps = simd.doubled(one) - simd.doubled(other)
        sums += gaps * gaps
    total = simd.doubled_total(sums)
    for at in range(whole, width):
        gap = np.float64(these[this, at]) - those[that, at]
        total += gap * gap
    return float(np.sqrt(total))
