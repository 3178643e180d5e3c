"""Gives the outline of a built thing straight walls and square corners, as a mapper would draw it."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage
from shapely import affinity

from skycaption.values import Pixels

SQUARE_KINDS = frozenset(
    {"building", "mobile home", "solar panel", "tennis court", "basketball court", "football field"}
)

_STEPS, _MOST_RECTANGLES = 32, 5
# A wing or a notch must mend this share of the outline.
_LEAST_GAIN = 0.04
# A round hut's edges run all ways, and a roof with a wing at a slant fits no such shape. Those stay as they are.
_LEAST_AGREEMENT, _LEAST_IOU = 0.1, 0.8


def squared(shapes: list[Any], window: Pixels) -> list[Any]:
    grey = window.mean(-1, dtype=np.float32)
    slopes = ndimage.gaussian_filter(grey, 1, order=(0, 1)) + 1j * ndimage.gaussian_filter(grey, 1, order=(1, 0))
    return [_squared(shapely.make_valid(shape), slopes) or shape for shape in shapes]


def _squared(shape: Any, slopes: NDArray[np.complex64]) -> Any:
    left, top, right, bottom = np.round(shape.bounds).astype(int)
    within = shapely.contains_xy(shape.buffer(1), np.arange(left, right) + 0.5, np.arange(top, bottom)[:, None] + 0.5)
    own = slopes[top:bottom, left:right][within]
    # Edges that are a quarter turn apart agree at four times their angle.
    vote = (np.abs(own) * np.exp(4j * np.angle(own))).sum()
    if abs(vote) <= _LEAST_AGREEMENT * np.abs(own).sum():
        return None
    angle = np.degrees(np.angle(vote)) / 4
    fitted = affinity.rotate(_rectangles(affinity.rotate(shape, -angle, (0, 0))), angle, (0, 0))
    fitted = fitted.intersection(shapely.box(0, 0, *slopes.shape[::-1]))
    is_close = fitted.intersection(shape).area >= _LEAST_IOU * fitted.union(shape).area
    return fitted if is_close and fitted.geom_type == "Polygon" and not fitted.interiors else None


def _rectangles(shape: Any) -> Any:
    """The upright rectangle that fits it best, with each further one added or cut out that mends enough."""
    across, down = np.linspace(shape.bounds[:2], shape.bounds[2:], _STEPS + 1).T
    wanted = shapely.contains_xy(shape, (across[1:] + across[:-1]) / 2, (down[1:] + down[:-1])[:, None] / 2)
    drawn, fitted = np.zeros_like(wanted), shapely.Polygon()
    for _ in range(_MOST_RECTANGLES):
        ways = [(*_best_rectangle(np.where(wanted == adds, 1, -1) * (drawn != adds)), adds) for adds in (True, False)]
        gain, (left, top, right, bottom), adds = max(ways)
        if gain < _LEAST_GAIN * wanted.sum():
            break
        drawn[top:bottom, left:right], box = adds, shapely.box(across[left], down[top], across[right], down[bottom])
        fitted = fitted.union(box) if adds else fitted.difference(box)
    return fitted.simplify(0)


def _best_rectangle(gains: NDArray[np.int_]) -> tuple[int, tuple[Any, ...]]:
    """The greatest sum of any, and its left, top, right and bottom (Kadane's method)."""
    sums = np.pad(gains, (1, 0)).cumsum(0).cumsum(1)
    tops, bottoms = np.triu_indices(len(sums), 1)
    strips = sums[bottoms] - sums[tops]
    best = strips - np.minimum.accumulate(strips, axis=1)
    strip, right = np.unravel_index(best.argmax(), best.shape)
    return best[strip, right], (strips[strip, : right + 1].argmin(), tops[strip], right, bottoms[strip])
