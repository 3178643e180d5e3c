"""A place whose pattern of light and dark is the same on both dates has not changed, whatever its cells say.

The measure is the correlation of the previews round it, which neither light nor colour balance moves.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import ndimage

from matcher_svc.changes.previews import FINENESS
from skycaption.model.linalg import Matrix

MARGIN = 2
"""How many squares round a place are read."""

_PATCH = 3 * FINENESS
_SLIDE = FINENESS // 2
# Two even patches have no pattern to agree on.
_NOISE = 2.0
_SAME_FROM = 0.75
_ODDS_A_CORRELATION = 20
_AT_ONCE = 1024


class Light(NamedTuple):
    """One date's previews in grey, their frames on a block, and which of them shows each square."""

    tiles: NDArray[np.uint8]
    frames: NDArray[np.float64]
    home: NDArray[np.intp]

    def round(self, squares: NDArray[np.intp], side: int) -> Matrix:
        """For each square of the block, a patch of that many points with it in the middle. Only these are filled in."""
        wanted = np.zeros(self.home.shape, np.bool_)
        wanted[squares[:, 1], squares[:, 0]] = True
        # Past the imagery's edge, the nearest tile's last points stand in.
        home = np.where(self.home < 0, ndimage.maximum_filter(self.home, 2 * MARGIN + 1), self.home)
        rows, columns = np.nonzero(ndimage.maximum_filter(wanted, 2 * MARGIN + 1))
        tile, inner = home[rows, columns], (np.arange(FINENESS) + 0.5) / FINENESS
        back = (len(self.tiles[0]) * np.linalg.inv(self.frames[:, :2]))[tile, ..., None, None]
        x = (columns - self.frames[tile, 2, 0])[:, None, None] + inner
        y = (rows - self.frames[tile, 2, 1])[:, None, None] + inner[:, None]
        across, down = (
            (x * back[:, 0, axis] + y * back[:, 1, axis] - 0.5).clip(0, len(self.tiles[0]) - 1) for axis in (0, 1)
        )
        stacked = self.tiles.reshape(-1, len(self.tiles[0]))
        points = ndimage.map_coordinates(
            stacked, [tile[:, None, None] * len(self.tiles[0]) + down, across], np.float32, 1
        )

        height, width = self.home.shape
        laid = np.zeros((height, FINENESS, width, FINENESS), np.float32)
        laid[rows, :, columns] = points
        fine = laid.reshape(height * FINENESS, width * FINENESS)
        # Smoothed, as the two dates' points do not fall on each other.
        fine = (fine[1:] + fine[:-1]) / 2
        start = (FINENESS - side) // 2 + MARGIN * FINENESS
        return sliding_window_view(((fine[:, 1:] + fine[:, :-1]) / 2)[start:, start:], (side, side))[
            ::FINENESS, ::FINENESS
        ]


def sameness(before: Light, earlier: NDArray[np.intp], after: Light, later: NDArray[np.intp]) -> Matrix:
    """What each pair of squares, given as column and row, loses of its log-odds of having changed."""
    best = np.zeros(len(later), np.float32)
    if not len(later):
        return best
    wide, patches = before.round(earlier, _PATCH + 2 * _SLIDE), after.round(later, _PATCH)
    for start in range(0, len(later), _AT_ONCE):
        part = slice(start, start + _AT_ONCE)
        ours, theirs = (each[tuple((at[part] - MARGIN).T[::-1])] for each, at in ((patches, later), (wide, earlier)))
        # With the squares last, each step is one long run of arithmetic.
        ours, theirs = (np.moveaxis(each - each.mean((1, 2), keepdims=True), 0, -1).copy() for each in (ours, theirs))
        spread = _mean_product(ours, ours) + _NOISE
        for down, across in product(range(2 * _SLIDE + 1), repeat=2):
            slid = theirs[down : down + _PATCH, across : across + _PATCH]
            other = _mean_product(slid, slid) - slid.mean((0, 1)) ** 2 + _NOISE
            best[part] = np.maximum(best[part], _mean_product(ours, slid) / np.sqrt(spread * other))
    lost: Matrix = _ODDS_A_CORRELATION * (best - _SAME_FROM).clip(0)
    return lost


def _mean_product(one: Matrix, other: Matrix) -> Matrix:
    mean: Matrix = np.einsum("rcn,rcn->n", one, other) / _PATCH**2
    return mean
