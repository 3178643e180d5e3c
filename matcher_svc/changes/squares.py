"""Compares two dates on a stretch of ground, block by block, and keeps the squares of the grid that changed."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from matcher_svc.catalog import dated
from matcher_svc.changes import aligning
from matcher_svc.changes.blanks import blank_cells
from matcher_svc.changes.blocks import Block, Stretch
from matcher_svc.changes.judging import Judge
from matcher_svc.changes.mosaics import Mosaic
from matcher_svc.changes.planes import Tiles, metres_a_unit
from skycaption.errors import DeadlineError
from skycaption.model.linalg import Matrix
from skycaption.values import CELL_WIDTH

SQUARE = np.dtype(
    [("at", "i8", 2), ("shift", "i1", 2), ("odds", "f4"), ("kind", "i1"), ("tile", "i4", 2), ("name", "i2", 2)]
)
"""`at` is its column and row on the later date, and `at + shift` on the earlier. `tile` and `name` are of each date."""


@dataclass(slots=True)
class Tally:
    """The area that was compared, in square metres or pixels. For each date, how much by day, and which items."""

    area: float = 0.0
    by_day: tuple[Counter[int], Counter[int]] = field(default_factory=lambda: (Counter(), Counter()))
    items: tuple[set[int], set[int]] = field(default_factory=lambda: (set(), set()))


class _Laid(NamedTuple):
    mosaic: Mosaic
    codes: Matrix
    values: Matrix


@dataclass(frozen=True, slots=True)
class Comparison:
    connection: sa.Connection
    judge: Judge
    least_odds: float
    on_earth: bool
    is_wanted: Callable[[], bool]
    tally: Tally = field(default_factory=Tally)

    def changed(self, stretch: Stretch, step: float) -> NDArray[np.void]:
        south = float(stretch.dates[1].frames[0, 2, 1])
        reach = aligning.reach(step * metres_a_unit(south)) if self.on_earth else 0
        blocks = stretch.blocks(step, reach + self.judge.margin)
        return np.concatenate([np.empty(0, SQUARE), *(self._block(stretch, each, step, reach) for each in blocks)])

    def _block(self, stretch: Stretch, block: Block, step: float, reach: int) -> NDArray[np.void]:
        if not self.is_wanted():
            raise DeadlineError("The comparison ran out of time. Narrow it to a smaller area.")
        margin = self.judge.margin
        before, after = (
            self._lay(date[tiles], step, block.first - wider, block.last + wider)
            for date, tiles, wider in zip(stretch.dates, block.tiles, (margin + reach, margin), strict=True)
        )
        seen_before, seen_after = before.mosaic.home >= 0, after.mosaic.home >= 0
        shift = aligning.best_shift(self.judge.looks(before.values), seen_before, self.judge.looks(after.values), seen_after)
        (left, top), (height, width) = reach + shift, seen_after.shape
        moved = np.s_[top : top + height, left : left + width]
        odds, kinds = self.judge.odds(before.values[moved], seen_before[moved], after.values, seen_after)

        common = np.zeros_like(seen_after)
        own = np.s_[margin : height - margin, margin : width - margin]
        common[own] = (seen_before[moved] & seen_after)[own]
        homes = [block.tiles[0][before.mosaic.home[moved]], block.tiles[1][after.mosaic.home]]
        middle = step * (block.first[1] + block.last[1]) / 2
        self._count(stretch, [home[common] for home in homes], step * (metres_a_unit(middle) if self.on_earth else 1))

        rows, columns = np.nonzero(common & (odds >= self.least_odds))
        squares = np.zeros(len(rows), SQUARE)
        squares["at"], squares["shift"] = np.column_stack([columns, rows]) + block.first - margin, shift
        squares["odds"], squares["kind"] = odds[rows, columns], kinds[rows, columns]
        for date, (laid, at) in enumerate([(before, (rows + top, columns + left)), (after, (rows, columns))]):
            squares["tile"][:, date] = homes[date][rows, columns]
            if self.judge.names:
                shares = laid.mosaic.shares[np.ravel_multi_index(at, laid.mosaic.home.shape)]
                squares["name"][:, date] = self.judge.named(shares @ laid.codes)
        return squares

    def _lay(self, tiles: Tiles, step: float, first: NDArray[np.int64], last: NDArray[np.int64]) -> _Laid:
        looks = dated.looks(self.connection, list(tiles.rows))
        codes = np.array([cells.codes for cells, _ in looks], np.float32).reshape(-1, CELL_WIDTH)
        blank = np.array([blank_cells(preview, len(cells.codes)) for cells, preview in looks])
        frames = tiles.frames / step
        frames[:, 2] -= first
        mosaic = Mosaic.of(frames, tiles.days, blank, last - first)
        return _Laid(mosaic, codes, mosaic.laid(self.judge.values(codes)))

    def _count(self, stretch: Stretch, homes: list[NDArray[np.intp]], side: float) -> None:
        self.tally.area += len(homes[0]) * side**2
        for date, own, by_day, items in zip(stretch.dates, homes, self.tally.by_day, self.tally.items, strict=True):
            for tile, count in zip(*np.unique(own, return_counts=True), strict=True):
                by_day[int(date.days[tile])] += count * side**2
                items.add(date.rows[tile].key)
