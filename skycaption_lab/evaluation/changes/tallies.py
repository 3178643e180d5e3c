"""What each method says of a pair's cells, at each of its thresholds."""

from collections.abc import Iterable
from functools import partial
from typing import TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray
from rasterio.features import rasterize, shapes
from shapely.geometry import shape

from skycaption import Change, Client
from skycaption.layers.sameness import same
from skycaption.values import Pixels
from skycaption_lab.data.pairs import CHANGED_SHARE, Pair

CELL_PIXELS = 16
MATCHES = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
PIXEL_DISTANCES = tuple(range(0, 300, 3))
EVENED_DISTANCES = tuple(step / 20 for step in range(100))
_LEAST_IOU = 0.5

Tally: TypeAlias = NDArray[np.int64]
"""For each threshold: how many cells were rightly reported, how many were reported, and how many changed."""


def changed_cells(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return _by_cell(mask) >= CHANGED_SHARE


def by_changes(client: Client, pair: Pair, text: str | None, mask: NDArray[np.bool_]) -> Tally:
    """A cell is reported if outlines cover half of it."""
    truth = changed_cells(mask)
    reported = np.zeros((len(MATCHES), *truth.shape), np.bool_)
    ask = partial(client.changes, text, before=pair.before, after=pair.after, mixed_colours=True)
    loosest = ask(min_match=MATCHES[0])
    for step, match in enumerate(MATCHES):
        # An area's outline grows as the match falls, and an object's stays.
        is_known = loosest.by_object or not step
        changes = [each for each in loosest if each.match >= match] if is_known else ask(min_match=match)
        if not changes:
            break
        reported[step] = _by_cell(rasterize([change.after.outline for change in changes], mask.shape)) >= 0.5
    return _tally(reported, truth)


def by_object(changes: Iterable[Change], mask: NDArray[np.bool_]) -> Tally:
    """Each connected part of the mask is one object, and is taken by the best change that fits it.

    The first row asks that the two are the same by the product's rule, and the second that their outlines agree.
    """
    objects = np.array([shape(outline) for outline, _ in shapes(mask.astype(np.uint8), mask)], object)
    outlines, free = [shape(each.after.outline) for each in changes], np.ones((2, len(objects)), np.bool_)
    for outline in outlines if len(objects) else ():
        overlaps = shapely.area(shapely.intersection(outline, objects)) / shapely.area(shapely.union(outline, objects))
        for own, fits in zip(free, (same(outline, objects), overlaps >= _LEAST_IOU), strict=True):
            if (own & fits).any():
                own[np.where(own & fits, overlaps, -1).argmax()] = False
    return np.array([(taken, len(outlines), len(objects)) for taken in (~free).sum(1)])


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
