"""Key cells: one quick pass that bounds every row's best cell, and the exact value for finalists."""

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index import simd
from matcher_svc.index.compiled import kernel, subroutine
from skycaption.values import CELL_WIDTH

_STREAMS = 4
_ROUNDING = 1e-5


@kernel
def add_cell_ceilings(
    cells: NDArray[np.int8],
    allowed: NDArray[np.bool_],
    query: NDArray[np.float64],
    offset: float,
    scaled: NDArray[np.int16],
    ceilings: NDArray[np.float32],
) -> None:
    """Adds to each allowed row's ceiling what `offset + best_cell` cannot exceed. `scaled` is room for the query."""
    step, size = 1e-300, abs(offset)
    for at in range(len(query)):
        step = max(step, abs(query[at]) / 32767)
        size += 127 * abs(query[at])
    for at in range(len(query)):
        scaled[at] = np.rint(query[at] / step)
    # Each of the query's values is rounded by up to half a step, and meets a code of up to 128.
    base = offset + 64 * len(query) * step + _ROUNDING * size
    rows, count = cells.shape[0], cells.shape[1] if len(query) else 0
    span = -(-rows // _STREAMS)
    for turn in range(span * _STREAMS):
        row = turn % _STREAMS * span + turn // _STREAMS
        if row < rows and allowed[row]:
            best = np.float32(-np.inf if count else 0.0)
            for first in range(row * count * CELL_WIDTH, (row + 1) * count * CELL_WIDTH, CELL_WIDTH):
                sums = simd.line_products(cells, first, scaled, 0)
                sums += simd.line_products(cells, first + simd.LINE, scaled, simd.LINE)
                best = max(best, np.float32(simd.total(sums)))
            ceilings[row] += base + best * step


@subroutine
def best_cell(cells: NDArray[np.int8], row: int, query: NDArray[np.float64]) -> float:
    """The greatest float64 dot product with a row's cells, or zero if the row or the query has none."""
    best = -np.inf if cells.shape[1] else 0.0
    for cell in range(cells.shape[1]):
        even = odd = 0.0
        for pair in range(len(query) // 2):
            even += query[2 * pair] * cells[row, cell, 2 * pair]
            odd += query[2 * pair + 1] * cells[row, cell, 2 * pair + 1]
        best = max(best, even + odd)
    return best
