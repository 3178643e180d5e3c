"""Compares two dates where they overlap, block by block, and keeps the squares of the grid that changed."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import shapely
import sqlalchemy as sa
from numpy.typing import NDArray
from scipy import ndimage

from matcher_svc.catalog.read import dated
from matcher_svc.changes import aligning
from matcher_svc.changes.pairing import Pairing
from matcher_svc.changes.patterns import MARGIN, Light, sameness
from matcher_svc.changes.previews import blank_cells, light_of
from matcher_svc.changes.scoring import Scorer
from matcher_svc.grid.mosaic import Mosaic
from matcher_svc.grid.outlines import outline_of_mask
from matcher_svc.grid.overlaps import Block, Overlap, overlaps
from matcher_svc.grid.projection import Tiles, metres_a_unit
from skycaption.errors import DeadlineError
from skycaption.ingest.masks import mask_of
from skycaption.matcher.v1.matcher_pb2 import CompareRequest, Tally
from skycaption.model.linalg import Matrix
from skycaption.values import CELL_WIDTH

SQUARE = np.dtype(
    [("at", "i8", 2), ("shift", "i1", 2), ("odds", "f4"), ("kind", "i1"), ("tile", "i8", 2), ("name", "i2", 2)]
)
"""`at` is its column and row on the later date, and `at + shift` on the earlier. `tile` and `name` are of each date."""

# In log-odds. At the edge of a date's imagery, an error in its place cuts off what the other date shows.
_RIM_DOUBT = 2.0
_OCTAVES = 64


class _Laid(NamedTuple):
    mosaic: Mosaic
    codes: Matrix
    values: Matrix
    light: Light

    @property
    def home(self) -> NDArray[np.intp]:
        return self.mosaic.home

    def codes_at(self, squares: NDArray[np.intp]) -> Matrix:
        codes: Matrix = self.mosaic.shares[squares[:, 1] * self.home.shape[1] + squares[:, 0]] @ self.codes
        return codes


class Squares(NamedTuple):
    """Some of an overlap's squares, whose side is `step`."""

    overlap: Overlap
    step: float
    squares: NDArray[np.void]


class Grid(NamedTuple):
    """The side of an overlap's squares, and how many of them its earlier date may be moved by."""

    step: float
    reach: int


def grids(
    connection: sa.Connection, before: Tiles, after: Tiles, *, on_earth: bool
) -> Iterator[tuple[Overlap, Grid, Iterator[Block]]]:
    looks = dated.appearances(connection, dated.by_key(connection, after[np.arange(len(after))[:1]].keys.tolist()))
    for overlap in overlaps(before, after):
        step, south = overlap.step(len(looks[0].cells.codes), on_earth=on_earth), overlap.dates[1].frames[:, 2, 1].max()
        reach = aligning.reach(step * metres_a_unit(south)) if on_earth else 0
        yield overlap, Grid(step, reach), overlap.blocks(step, reach + MARGIN)


class Comparison:
    """`tally` is of all that it has compared."""

    def __init__(
        self, connection: sa.Connection, request: CompareRequest, is_wanted: Callable[[], bool], *, on_earth: bool
    ) -> None:
        self.connection, self.is_wanted, self.on_earth = connection, is_wanted, on_earth
        self.scorer, self.pairing = Scorer(request), Pairing(connection, mixed_colours=request.mixed_colours)
        self.tally, self._request = Tally(), request

    def every_square(self, before: Tiles, after: Tiles) -> Iterator[Squares]:
        for overlap, grid, blocks in grids(self.connection, before, after, on_earth=self.on_earth):
            parts = (self.squares(overlap, block, grid, None) for block in blocks)
            yield Squares(overlap, grid.step, np.concatenate([np.empty(0, SQUARE), *parts]))

    def squares(self, overlap: Overlap, block: Block, grid: Grid, least_odds: float | None) -> NDArray[np.void]:
        """Those with at least these odds of a change.

        With None: all, by the cells alone, as the pattern round a small object stays when the object goes.
        """
        step, reach = grid
        before, after = (
            self._lay(date[tiles], step, block.first - wider, block.last + wider)
            for date, tiles, wider in zip(overlap.dates, block.tiles, (MARGIN + reach, MARGIN), strict=True)
        )
        inner = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
        vectors = [self.scorer.vectors(each.values[inner]) for each in (before, after)]
        shift = aligning.best_shift(vectors[0], before.home[inner] >= 0, vectors[1], after.home[inner] >= 0)
        # The block's own squares, in each date's arrays.
        corners, (width, height) = (MARGIN + reach + shift, np.array([MARGIN, MARGIN])), block.last - block.first
        own = [np.s_[top : top + height, left : left + width] for left, top in corners]
        common = (before.home[own[0]] >= 0) & (after.home[own[1]] >= 0)
        homes = block.tiles[0][before.home[own[0]]], block.tiles[1][after.home[own[1]]]
        metres = metres_a_unit(step * (block.first[1] + height / 2)) if self.on_earth else 1
        area = (step * metres) ** 2
        common[common.copy()] = self.pairing.comparable(
            overlap.dates, homes[0][common], homes[1][common], area, self.tally
        )
        for shown, date, home in zip((self.tally.before, self.tally.after), overlap.dates, homes, strict=True):
            counts = np.bincount(home[common], minlength=len(date))
            shown.keys.extend(date[counts > 0].keys.tolist())
            shown.areas.extend((area * counts[counts > 0]).tolist())
        if self._request.with_ground and self.on_earth:
            outline = shapely.transform(outline_of_mask(common), lambda at: (at + block.first) * step)
            self.tally.ground.append(outline.wkb)
        if self._request.tally_only:
            return np.empty(0, SQUARE)

        odds, kinds = self.scorer.odds(before.values[own[0]], after.values[own[1]])
        if self.on_earth:
            rims = [ndimage.minimum_filter(each.home, 3)[at] < 0 for each, at in zip((before, after), own, strict=True)]
            odds -= _RIM_DOUBT * (rims[0] | rims[1])
        rows, columns = np.nonzero(common if least_odds is None else common & (odds >= least_odds))
        at = np.column_stack([columns, rows])
        squares = np.zeros(len(at), SQUARE)
        squares["at"], squares["shift"], squares["kind"] = at + block.first, shift, kinds[rows, columns]
        squares["odds"] = odds[rows, columns]
        squares["tile"] = np.column_stack([home[rows, columns] for home in homes])
        if least_odds is None:
            return squares
        squares["odds"] -= sameness(before.light, at + corners[0], after.light, at + corners[1])
        if self.scorer.names:
            was, now = before.codes_at(at + corners[0]), after.codes_at(at + corners[1])
            squares["name"] = np.column_stack([self.scorer.named(was, now), self.scorer.named(now, was)])
        return squares[squares["odds"] >= least_odds]

    def _lay(self, tiles: Tiles, step: float, first: NDArray[np.int64], last: NDArray[np.int64]) -> _Laid:
        if not self.is_wanted():
            raise DeadlineError("The comparison ran out of time. Narrow it to a smaller area.")
        looks, frames = dated.appearances(self.connection, list(tiles.rows)), tiles.frames / step
        frames[:, 2] -= first
        codes = np.array([look.cells.codes for look in looks], np.float32).reshape(-1, CELL_WIDTH)
        lights = np.array([light_of(look.preview, len(look.cells.codes)) for look in looks])
        blank = blank_cells(lights, [mask_of(look.preview) for look in looks])
        # Of a flight's tiles, those are preferred whose cells are nearest a square's size.
        unlike = np.rint(abs(np.log2(tiles.sides / step / blank.shape[1]))).clip(max=_OCTAVES - 1)
        mosaic = Mosaic.of(frames, _OCTAVES * self.pairing.preference(tiles) - unlike, blank, last - first)
        return _Laid(mosaic, codes, mosaic.laid(self.scorer.values(looks, codes)), Light(lights, frames, mosaic.home))
