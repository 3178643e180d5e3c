"""Cuts a map of strengths into hills: peaks that a deep enough valley parts from every higher one."""

import numpy as np
from numpy.typing import NDArray


def hills_of(heights: NDArray[np.float64], floor: float, depth: float) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """A number from 1 for each point above the floor, and how far each hill rises above its highest pass.

    Each point climbs to its peak. Then, from the highest pass down, a peak that rises less than `depth` above the pass
    joins the higher one beyond it. This is a watershed, simplified by persistence (Edelsbrunner et al. 2002).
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

    peak = {each: each for each in np.unique(upwards[points]).tolist()}
    rises = {each: float(flat[each] - floor) for each in peak}
    ours, theirs = np.nonzero((upwards[around[:, 5:]] != upwards[points, None]) & (upwards[around[:, 5:]] > 0))
    ends = np.array([points[ours], around[ours, 5 + theirs]])
    passes = flat[ends].min(0)
    order = np.argsort(-passes, kind="stable")
    summit = dict(peak)
    for one, other, level in zip(*upwards[ends[:, order]].tolist(), passes[order].tolist(), strict=True):
        lower, higher = sorted((_root(summit, one), _root(summit, other)), key=flat.__getitem__)
        if lower != higher:
            summit[lower], rises[lower] = higher, float(flat[lower] - level)
            if rises[lower] < depth:
                peak[lower] = other if _root(peak, one) == lower else one

    tops = [each for each in peak if peak[each] == each]
    numbers = np.zeros(len(flat), np.intp)
    numbers[tops] = np.arange(1, len(tops) + 1)
    numbers[list(peak)] = numbers[[_root(peak, each) for each in peak]]
    return numbers[upwards].reshape(padded.shape)[1:-1, 1:-1], np.array([rises[each] for each in tops])


def _root(parents: dict[int, int], point: int) -> int:
    while parents[point] != point:
        point = parents[point]
    return point
