"""What each method says of a pair's cells, at each of its thresholds."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from rasterio.features import rasterize

from skycaption import Client
from skycaption.values import Pixels
from skycaption_lab.data.pairs import CHANGED_SHARE, Pair

CELL_PIXELS = 16
MATCHES = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
PIXEL_DISTANCES = tuple(range(0, 300, 3))
EVENED_DISTANCES = tuple(step / 20 for step in range(100))

Tally: TypeAlias = NDArray[np.int64]
"""For each threshold: how many cells were rightly reported, how many were reported, and how many changed."""


def changed_cells(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return _by_cell(mask) >= CHANGED_SHARE


def by_changes(client: Client, pair: Pair, text: str | None, mask: NDArray[np.bool_]) -> Tally:
    """A cell is reported if outlines cover half of it."""
    truth = changed_cells(mask)
    reported = np.zeros((len(MATCHES), *truth.shape), np.bool_)
    for step, match in enumerate(MATCHES):
        changes = client.changes(text, before=pair.before, after=pair.after, min_match=match, mixed_colours=True)
        if not changes:
            break
        reported[step] = _by_cell(rasterize([change.after.outline for change in changes], mask.shape)) >= 0.5
    return _tally(reported, truth)


def by_pixels(before: Pixels, after: Pixels, mask: NDArray[np.bool_], *, evened: bool) -> Tally:
    """The mean distance between the dates' colours. `evened` first gives each band a mean of 0 and a deviation of 1."""
    one, other = (each.astype(np.float32) for each in (before, after))
    if evened:
        one, other = ((each - each.mean((0, 1))) / (each.std((0, 1)) + 1e-6) for each in (one, other))
    thresholds = np.reshape(EVENED_DISTANCES if evened else PIXEL_DISTANCES, (-1, 1, 1))
    return _tally(_by_cell(np.linalg.norm(one - other, axis=2)) > thresholds, changed_cells(mask))


def _by_cell(values: NDArray[np.generic]) -> NDArray[np.float64]:
    """Means over whole cells."""
    rows, columns = (side // CELL_PIXELS for side in values.shape)
    whole = values[: rows * CELL_PIXELS, : columns * CELL_PIXELS]
    means: NDArray[np.float64] = whole.reshape(rows, CELL_PIXELS, columns, CELL_PIXELS).mean((1, 3))
    return means


def _tally(reported: NDArray[np.bool_], truth: NDArray[np.bool_]) -> Tally:
    return np.column_stack([(reported & truth).sum((1, 2)), reported.sum((1, 2)), np.full(len(reported), truth.sum())])
