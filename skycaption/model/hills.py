"""Objects in a map of strengths: its hills, and the chance that each is one of what was asked for."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from skycaption.model.config import FindingConfig, GroundConfig
from skycaption.model.linalg import Matrix, sigmoid
from skycaption.values import Vector

POINTS_A_CELL = 2
"""A map has this many points along each side of a cell."""

# In cells. What a finder has learnt depends on it.
_AROUND = 1.5


class Hills(NamedTuple):
    """`labels` numbers each point's hill from 1. Each has its peak's row and column, and its rise above its pass."""

    labels: NDArray[np.intp]
    peaks: NDArray[np.intp]
    rises: NDArray[np.float64]


def sharpened(strengths: NDArray[np.float64], config: GroundConfig) -> NDArray[np.float64]:
    """A tile's strengths with most of the stored cells' blur undone, so that neighbours part."""
    inverse = _unblurring(len(strengths), config.blur, config.finding.smoothing)
    return inverse @ strengths @ inverse.T


def with_contrast(codes: Matrix, config: GroundConfig) -> Matrix:
    """Each cell's sharpened codes, and then how far those are from the codes round it."""
    inverse = _unblurring(len(codes), config.blur, config.finding.smoothing).astype(np.float32)
    sharp = inverse @ np.tensordot(inverse, codes, 1)
    return np.concatenate([sharp, sharp - _around(codes)], axis=-1)


def by_contrast(codes: Matrix, weights: Vector, config: GroundConfig) -> NDArray[np.float64]:
    """`with_contrast(codes) @ weights[:-1] + weights[-1]`, at a small part of its cost."""
    own, contrast = (codes @ part for part in np.split(weights[:-1], 2))
    strengths: NDArray[np.float64] = sharpened(own + contrast, config) - _around(contrast) + weights[-1]
    return strengths


def enlarged(strengths: NDArray[np.float64], side: int) -> NDArray[np.float64]:
    """A tile's strengths at so many points a side."""
    return np.asarray(ndimage.zoom(strengths, side / len(strengths), order=1, mode="nearest", grid_mode=True))


def matches_of(
    hills: Hills, heights: NDArray[np.float64], odds: NDArray[np.float64], config: FindingConfig, *, taught: bool
) -> NDArray[np.float64]:
    """The chance that such a thing is there, by the `odds`, and that the hill is no mere shoulder of another."""
    at = tuple(hills.peaks.T)
    gaps = ndimage.maximum_filter(heights, 2 * POINTS_A_CELL * config.reach + 1)[at] - heights[at]
    own = config.rise * np.sqrt(hills.rises) - (config.taught_gap if taught else config.gap) * gaps + config.own_bias
    return sigmoid(odds[at]) * sigmoid(own)


def hills_of(heights: NDArray[np.float64], floor: float, depth: float) -> Hills:
    """Each point above the floor climbs to its peak. Then, from the highest pass down, a peak that rises less than
    `depth` above the pass joins the higher one beyond it: a watershed, simplified by persistence.
    """
    width = heights.shape[1] + 2
    padded = np.full((heights.shape[0] + 2, width), -np.inf)
    padded[1:-1, 1:-1] = np.where(heights > floor, heights, -np.inf)
    flat = padded.ravel()
    points = np.flatnonzero(flat > -np.inf)
    around = points[:, None] + (np.arange(-1, 2)[:, None] * width + np.arange(-1, 2)).ravel()
    upwards = np.zeros(len(flat), np.intp)
    upwards[points] = around[np.arange(len(points)), flat[around].argmax(1)]
    while not np.array_equal(further := upwards[upwards], upwards):
        upwards = further

    hill = {each: each for each in np.unique(upwards[points]).tolist()}
    summit, rises = dict(hill), {each: float(flat[each] - floor) for each in hill}
    for one, other, level in _passes(flat, upwards, points, around[:, 5:]):
        lower, higher = sorted((_root(summit, one), _root(summit, other)), key=flat.__getitem__)
        if lower != higher:
            summit[lower], rises[lower] = higher, float(flat[lower] - level)
            if rises[lower] < depth:
                hill[lower] = other if _root(hill, one) == lower else one

    tops = [each for each in hill if hill[each] == each]
    numbers = np.zeros(len(flat), np.intp)
    numbers[tops] = np.arange(1, len(tops) + 1)
    numbers[list(hill)] = numbers[[_root(hill, each) for each in hill]]
    peaks = np.column_stack(np.divmod(np.array(tops, np.intp), width)) - 1
    return Hills(numbers[upwards].reshape(padded.shape)[1:-1, 1:-1], peaks, np.array([rises[each] for each in tops]))


def _around(values: Matrix) -> Matrix:
    blurred: Matrix = ndimage.gaussian_filter(values, _AROUND, mode="nearest", axes=(0, 1))
    return blurred


def _passes(
    flat: NDArray[np.float64], peaks: NDArray[np.intp], points: NDArray[np.intp], neighbours: NDArray[np.intp]
) -> list[tuple[int, int, float]]:
    """The highest pass between each two peaks whose slopes meet, highest first."""
    ours, theirs = np.nonzero((peaks[neighbours] != peaks[points, None]) & (peaks[neighbours] > 0))
    ends = np.array([points[ours], neighbours[ours, theirs]])
    levels = flat[ends].min(0)
    order = np.argsort(-levels, kind="stable")
    pairs = np.sort(peaks[ends[:, order]], axis=0)
    first = np.sort(np.unique(pairs[0] * len(flat) + pairs[1], return_index=True)[1])
    return list(zip(*pairs[:, first].tolist(), levels[order][first].tolist(), strict=True))


def _root(parents: dict[int, int], point: int) -> int:
    while parents[point] != point:
        point = parents[point]
    return point


@lru_cache
def _unblurring(side: int, blur: float, smoothing: float) -> NDArray[np.float64]:
    """The regularised inverse of the blur along one axis, which leaves a flat map as it is."""
    kernel, same = ndimage.gaussian_filter1d(np.eye(side), blur, axis=0, mode="nearest"), np.eye(side)
    return np.linalg.solve(kernel.T @ kernel + smoothing * same, kernel.T + smoothing * same)
