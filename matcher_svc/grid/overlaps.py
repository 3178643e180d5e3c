"""Finds the ground that both dates cover, and cuts it into blocks of a grid, so that work and memory are bounded."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from matcher_svc.grid.boxes import by_block, touching
from matcher_svc.grid.extents import linked
from matcher_svc.grid.projection import Tiles

BLOCK = 384
"""The side of a block, in squares of the grid."""

# Tiles that meet part by a rounding error, and a date that is a little out of place must still reach its neighbour.
_GAP = 0.05
_STEPS_AN_OCTAVE = 4


@dataclass(frozen=True, slots=True)
class Block:
    """The squares from `first` up to `last`, each as column and row, and each date's tiles on them or near them."""

    first: NDArray[np.int64]
    last: NDArray[np.int64]
    tiles: tuple[NDArray[np.intp], NDArray[np.intp]]


@dataclass(frozen=True, slots=True)
class Overlap:
    """Common ground that is all of a piece, with the tiles of each date that touch it."""

    dates: tuple[Tiles, Tiles]

    def step(self, cells_a_side: int, *, on_earth: bool) -> float:
        """The side of a square of the grid: that of a cell, on the date whose cells are larger."""
        cell = max(float(np.median(date.sides)) for date in self.dates) / cells_a_side
        # Rounded, so that a part of the ground gets the same grid as the whole.
        return float(2 ** (np.floor(_STEPS_AN_OCTAVE * np.log2(cell)) / _STEPS_AN_OCTAVE)) if on_earth else cell

    def blocks(self, step: float, margin: int) -> Iterator[Block]:
        """Only those that both dates reach, so that a long thin survey costs no more than a square one."""
        bounds = [date.bounds / step for date in self.dates]
        lows = [np.floor(each[:, :2]).astype(np.int64) for each in bounds]
        highs = [np.ceil(each[:, 2:]).astype(np.int64) for each in bounds]
        least, most = np.max([low.min(0) for low in lows], 0), np.min([high.max(0) for high in highs], 0)
        before, after = (
            by_block(np.hstack([np.maximum(low, least) - margin, np.minimum(high, most) + margin]) // BLOCK)
            for low, high in zip(lows, highs, strict=True)
        )
        for block in sorted(before.keys() & after.keys()):
            earlier, later = before[block], after[block]
            first = np.max([BLOCK * np.array(block), lows[1][later].min(0), lows[0][earlier].min(0) - margin], 0)
            last = np.min([BLOCK * (np.array(block) + 1), highs[1][later].max(0), highs[0][earlier].max(0) + margin], 0)
            if (first < last).all():
                yield Block(first, last, (earlier, later))


def overlaps(before: Tiles, after: Tiles) -> Iterator[Overlap]:
    if not (len(before) and len(after)):
        return
    earlier, later = touching(before.bounds, after.bounds, _GAP)
    for members in linked(earlier, later + len(before), len(before) + len(after)):
        if len(members) > 1:
            is_earlier = members < len(before)
            yield Overlap((before[members[is_earlier]], after[members[~is_earlier] - len(before)]))
