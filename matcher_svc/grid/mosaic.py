"""Lays the cells of tiles on one grid, whatever their size, turn and overlap, so that each place is seen once."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from matcher_svc.grid.tiles import sides_of
from skycaption.model.linalg import Matrix

_MOST_SAMPLES = 4
# A tile reaches this many cells past its edge, so that no square falls between two that meet.
_OVERHANG = 0.05


@dataclass(frozen=True, slots=True)
class Mosaic:
    """`shares` has a row for each square and a column for each cell. `home` is the tile that shows a square, or -1."""

    shares: csr_array
    home: NDArray[np.intp]

    @classmethod
    def of(
        cls,
        frames: NDArray[np.float64],
        preference: NDArray[np.float64],
        blank: NDArray[np.bool_],
        size: NDArray[np.int64],
    ) -> Self:
        """`frames` are in squares from the grid's corner, and `size` is its columns and rows.

        A square is taken from the tiles of greatest preference that show it, by a cell that is not `blank`.
        """
        side = blank.shape[1]
        cell = sides_of(frames) / side
        tile, x, y = _samples(frames, np.clip(np.rint(1 / cell), 1, _MOST_SAMPLES).astype(np.int64), size)
        square = y.astype(np.intp) * size[0] + x.astype(np.intp)
        back = side * np.linalg.inv(frames[:, :2])
        x, y = x - frames[tile, 2, 0], y - frames[tile, 2, 1]
        across, down = (x * back[tile, 0, axis] + y * back[tile, 1, axis] for axis in (0, 1))
        # A cell knows more the further it is from its tile's edge.
        weight = np.minimum(np.minimum(across, side - across), np.minimum(down, side - down)) + _OVERHANG
        column, row = (each.clip(0, side - 1).astype(np.intp) for each in (across, down))
        kept = np.flatnonzero((weight > 0) & ~blank[tile, row, column])

        squares = int(size.prod())
        kept = kept[_is_greatest(preference[tile[kept]], square[kept], squares)]
        tile, square, across, down, weight = tile[kept], square[kept], across[kept], down[kept], weight[kept]
        home = np.full(squares, -1)
        central = _is_greatest(weight, square, squares)
        home[square[central]] = tile[central]

        weight /= np.bincount(square, weight, squares)[square]
        (columns, column_shares), (rows, row_shares) = _between(across, side), _between(down, side)
        cells = (tile * side + rows[:, None]) * side + columns
        shares = (weight * row_shares[:, None] * column_shares).astype(np.float32)
        matrix = csr_array((shares.ravel(), (np.tile(square, 4), cells.ravel())), shape=(squares, blank.size))
        return cls(matrix, home.reshape(size[::-1]))

    def laid(self, values: Matrix) -> Matrix:
        """From a row of values for each cell to one for each square, by row and column. It is zero where none is."""
        laid: Matrix = (self.shares @ values).reshape(*self.home.shape, -1)
        return laid


def _samples(
    frames: NDArray[np.float64], fineness: NDArray[np.int64], size: NDArray[np.int64]
) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.float64]]:
    """Points in the squares round each tile: their middles, or more for a tile whose cells are smaller than they."""
    low = np.floor(frames[:, 2] + frames[:, :2].clip(max=0).sum(1)).clip(0, size).astype(np.int64)
    high = np.ceil(frames[:, 2] + frames[:, :2].clip(min=0).sum(1)).clip(0, size).astype(np.int64)
    spans = (high - low) * fineness[:, None]
    counts = spans.prod(1)
    tile = np.repeat(np.arange(len(frames)), counts)
    down, across = np.divmod(np.arange(len(tile)) - np.repeat(counts.cumsum() - counts, counts), spans[tile, 0])
    return tile, low[tile, 0] + (across + 0.5) / fineness[tile], low[tile, 1] + (down + 0.5) / fineness[tile]


def _is_greatest(values: NDArray[np.float64], groups: NDArray[np.intp], count: int) -> NDArray[np.bool_]:
    greatest = np.full(count, -np.inf)
    np.maximum.at(greatest, groups, values)
    is_greatest: NDArray[np.bool_] = values == greatest[groups]
    return is_greatest


def _between(positions: NDArray[np.float64], side: int) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The two cells whose middles each position lies between, and their shares of it."""
    at = (positions - 0.5).clip(0, side - 1)
    first = at.astype(np.intp)
    return np.array([first, np.minimum(first + 1, side - 1)]), np.array([1 - (at - first), at - first])
