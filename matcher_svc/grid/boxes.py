"""Which of many boxes meet. Each is a row of left, top, right and bottom, and none becomes an object of its own."""

from itertools import product
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from matcher_svc.grid.extents import runs_of

Bounds: TypeAlias = NDArray[np.float64]

# Sheets that meet on the ground part by a rounding error in degrees, or by a pixel that neither has.
_GAP = 0.02
_LEAF = 256
_AT_ONCE = 50_000


class Boxes:
    """They are kept in leaves of near neighbours, so that a question reads only a few."""

    def __init__(self, bounds: Bounds) -> None:
        self.bounds, starts = bounds, np.arange(0, len(bounds), _LEAF)
        order = _tree(bounds).indices if len(bounds) else starts
        self._leaves = np.split(order, starts[1:])
        lows, highs = np.minimum.reduceat(bounds[order, :2], starts), np.maximum.reduceat(bounds[order, 2:], starts)
        self._outer = np.hstack([lows, highs])

    def meeting(self, others: Bounds) -> NDArray[np.intp]:
        """The positions of those that meet any of the others, in order."""
        if not len(others):
            return np.empty(0, np.intp)
        whole = np.concatenate([others[:, :2].min(0), others[:, 2:].max(0)])
        leaves = (self._leaves[at] for at in np.flatnonzero(meet(self._outer, whole)))
        near = np.concatenate([np.empty(0, np.intp), *leaves])
        near = np.sort(near[meet(self.bounds[near], whole)])
        return near if len(others) == 1 else near[meet(self.bounds[near, None], others).any(1)]


def meet(one: Bounds, other: Bounds) -> NDArray[np.bool_]:
    across = (one[..., 0] <= other[..., 2]) & (other[..., 0] <= one[..., 2])
    return np.asarray(across & (one[..., 1] <= other[..., 3]) & (other[..., 1] <= one[..., 3]))


def touching(bounds: Bounds, others: Bounds, gap: float = _GAP) -> NDArray[np.int32]:
    """Pairs of positions, in the bounds and in the others, that are at most that share of the first's height apart."""
    grown, pairs = bounds + gap * (bounds[:, 3:] - bounds[:, 1:2]) * [-1, -1, 1, 1], [np.empty((2, 0), np.int32)]
    trees = [(theirs, _tree(others[theirs]), _longest(others[theirs]).max()) for theirs in _by_size(others)]
    for own in (run[at : at + _AT_ONCE] for run in _by_size(grown) for at in range(0, len(run), _AT_ONCE)):
        tree, longest = _tree(grown[own]), _longest(grown[own]).max()
        for theirs, other_tree, other_longest in trees:
            # A little more than half, for rounding.
            reach = 0.501 * (longest + other_longest)
            near = tree.sparse_distance_matrix(other_tree, reach, np.inf, output_type="ndarray")
            found = np.array([own[near["i"]], theirs[near["j"]]], np.int32)
            pairs.append(found[:, meet(grown[found[0]], others[found[1]])])
    return np.hstack(pairs)


def by_block(spans: NDArray[np.integer]) -> dict[tuple[int, int], NDArray[np.intp]]:
    """The tiles that reach each block, in order. A tile's span is its first column and row of blocks, and its last."""
    sizes, reached = spans[:, 2:] - spans[:, :2] + 1, [np.empty((0, 3), np.intp)]
    for own in runs_of(sizes):
        reached += [np.column_stack([spans[own, :2] + step, own]) for step in product(*map(range, sizes[own[0]]))]
    rows = np.vstack(reached)
    return {(int(rows[run[0], 0]), int(rows[run[0], 1])): np.sort(rows[run, 2]) for run in runs_of(rows[:, :2])}


def _by_size(bounds: Bounds) -> list[NDArray[np.intp]]:
    """So that one large box does not widen the search round all the small ones."""
    return runs_of(np.frexp(_longest(bounds))[1])


def _longest(bounds: Bounds) -> NDArray[np.float64]:
    return np.asarray(np.maximum(bounds[:, 2] - bounds[:, 0], bounds[:, 3] - bounds[:, 1]))


def _tree(bounds: Bounds) -> KDTree:
    return KDTree((bounds[:, :2] + bounds[:, 2:]) / 2, balanced_tree=False)
