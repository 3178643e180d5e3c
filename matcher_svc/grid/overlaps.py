"""Finds the ground that both dates cover, and cuts it into blocks of a grid, so that work and memory are bounded."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import shapely
from numpy.typing import NDArray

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
        lows = [np.floor(date.corners.min(1) / step).astype(np.int64) for date in self.dates]
        highs = [np.ceil(date.corners.max(1) / step).astype(np.int64) for date in self.dates]
        members: dict[tuple[int, int], tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        least, most = np.max([low.min(0) for low in lows], 0), np.min([high.max(0) for high in highs], 0)
        for date, (low, high) in enumerate(zip(lows, highs, strict=True)):
            spans = np.hstack([np.maximum(low, least) - margin, np.minimum(high, most) + margin]) // BLOCK
            for tile, (left, top, right, bottom) in enumerate(spans.tolist()):
                for block in product(range(left, right + 1), range(top, bottom + 1)):
                    members[block][date].append(tile)
        for block, (earlier, later) in sorted(members.items()):
            if earlier and later:
                first = np.max([BLOCK * np.array(block), lows[1][later].min(0), lows[0][earlier].min(0) - margin], 0)
                ends = [BLOCK * (np.array(block) + 1), highs[1][later].max(0), highs[0][earlier].max(0) + margin]
                if (first < (last := np.min(ends, 0))).all():
                    yield Block(first, last, (np.array(earlier), np.array(later)))


def overlaps(before: Tiles, after: Tiles) -> Iterator[Overlap]:
    if not (len(before) and len(after)):
        return
    earlier, later = shapely.STRtree(after.outlines()).query(before.outlines(), "dwithin", _GAP * before.sides)
    for members in linked(earlier, later + len(before), len(before) + len(after)):
        if len(members) > 1:
            is_earlier = members < len(before)
            yield Overlap((before[members[is_earlier]], after[members[~is_earlier] - len(before)]))
