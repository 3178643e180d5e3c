"""A closer look at one window: where to ask for outlines, and which of those are the things that were asked for."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage

from matcher_svc.things.tiles import Points
from skycaption.imagery.overlap import overlap
from skycaption.model.config import CloserConfig
from skycaption.model.hills import POINTS_A_CELL, enlarged
from skycaption.model.linalg import sigmoid
from skycaption.values import Outline

# An outline's strength is its mean over a grid of this many points a side.
_SAMPLES = 96
# Shares of the window's side.
_NEAR, _TOUCHING, _AT_EDGE = 0.02, 0.01, 0.004
# Outlines are alike if their lengths and their widths agree to about this share.
_ALIKE = 0.25
_LEAST_EARLIER, _MOST_EARLIER = 0.03, 0.98


class Settled(NamedTuple):
    """`earlier` has the positions of the earlier things that this one stands for."""

    shape: Any
    match: float
    earlier: list[int]


def points_to_outline(strengths: NDArray[np.float64], config: CloserConfig) -> Points:
    """From 0 to 1, a cell apart: each peak, and then the rest of the high ground, highest first."""
    heights = enlarged(strengths, POINTS_A_CELL * len(strengths))
    peaks = (heights == ndimage.maximum_filter(heights, 3)) & (heights > config.least_peak)
    wanted = peaks | (heights > max(config.least_strength, heights.max() - config.depth))
    chosen = np.zeros((0, 2))
    for point in np.argwhere(wanted)[np.lexsort((-heights[wanted], ~peaks[wanted])), ::-1]:
        if (np.hypot(*(chosen - point).T) >= POINTS_A_CELL).all():
            chosen = np.vstack([chosen, point])
    return (chosen + 0.5) / len(heights)


def settle(
    outlines: Sequence[Outline],
    strengths: NDArray[np.float64],
    earlier: Points,
    matches: NDArray[np.float64],
    config: CloserConfig,
) -> list[Settled]:
    """`earlier` are the things that the index gave in the window, from 0 to 1, and `matches` are theirs."""
    shapes, quality, strength, cut = _best_apart(outlines, enlarged(strengths, _SAMPLES), config)
    if not len(shapes):
        return []
    hulls = shapely.convex_hull(shapes)
    distances = shapely.distance(hulls[:, None], shapely.points(earlier))
    owns = (distances <= _NEAR) & (distances.argmin(0) == np.arange(len(hulls))[:, None])
    before = (owns * matches).max(1, initial=0).clip(_LEAST_EARLIER, _MOST_EARLIER)
    odds = config.bias + config.quality * quality + config.strength * strength - config.cut * cut
    odds += config.earlier * np.log(before / (1 - before))

    # Things of a kind come in one size, and what touches a likelier outline of another is mostly its part or shadow.
    sizes = np.log([_sides(hull) for hull in hulls])
    likeness = np.exp(-(((sizes[:, None] - sizes) / _ALIKE) ** 2).sum(-1)) - np.eye(len(sizes))
    touching = shapely.dwithin(hulls[:, None], hulls, _TOUCHING) & (odds > odds[:, None])
    odds += config.alike * np.log1p(likeness @ sigmoid(odds)) - config.part * (touching * (1 - likeness)).max(1)
    return [
        Settled(shape, float(match), np.flatnonzero(own).tolist())
        for shape, match, own, is_cut in zip(shapes, sigmoid(odds), owns, cut, strict=True)
        # The rest of it is in another window, or on another sheet.
        if own.any() or not is_cut
    ]


def _best_apart(outlines: Sequence[Outline], heights: NDArray[np.float64], config: CloserConfig) -> list[NDArray[Any]]:
    """Of those that overlap, the best: their shapes, qualities and strengths, and if the window's edge cuts them."""
    shapes, quality = np.array([each.shape for each in outlines], object), np.array([each.quality for each in outlines])
    strength = np.array([_mean_in(shape, heights) for shape in shapes])
    cut = (np.abs(shapely.bounds(shapes) - 0.5) > 0.5 - _AT_EDGE).any(-1)
    hulls, left, kept = shapely.convex_hull(shapes), strength >= config.least_strength, []
    for at in np.argsort(config.cut_order * cut - config.quality_order * quality - strength, kind="stable").tolist():
        if left[at]:
            kept.append(at)
            left[left] = ~overlap(hulls[at], hulls[left])
    return [each[kept] for each in (shapes, quality, strength, cut)]


def _mean_in(shape: Any, heights: NDArray[np.float64]) -> float:
    left, top, right, bottom = (np.array(shape.bounds) * len(heights)).clip(0, len(heights) - 1).astype(int)
    rows, columns = np.mgrid[top : bottom + 1, left : right + 1]
    inside = shapely.contains_xy(shape, (columns + 0.5) / len(heights), (rows + 0.5) / len(heights))
    return float(heights[rows, columns][inside if inside.any() else ...].mean())


def _sides(hull: Any) -> NDArray[np.float64]:
    corners = shapely.get_coordinates(shapely.oriented_envelope(hull))
    sides: NDArray[np.float64] = np.sort(np.hypot(*np.diff(corners[:3], axis=0).T))
    return sides
