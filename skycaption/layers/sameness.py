"""The one rule for when two things are the same: at seams, for a person's answers, and against a known layer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray


def middles(shapes: Any) -> Any:
    """The centroid of each, or a point inside it if that is not."""
    centroids = shapely.centroid(shapes)
    return np.where(shapely.intersects(shapes, centroids), centroids, shapely.point_on_surface(shapes))[()]


def same(shape: Any, others: Sequence[Any] | NDArray[Any], slack: float = 0.0) -> NDArray[np.bool_]:
    """For each of the others: whether either holds the other's middle, or their middles are within `slack`."""
    others = np.asarray(others, object)
    own, theirs = middles(shape), middles(others)
    held: NDArray[np.bool_] = shapely.intersects(shape, theirs) | shapely.intersects(others, own)
    return held | shapely.dwithin(own, theirs, slack) if slack else held


def distinct(shapes: Sequence[Any]) -> list[list[int]]:
    """The positions of the shapes, thing by thing. The first of each is the same as each of the others."""
    tree, taken, things = shapely.STRtree(shapes), np.zeros(len(shapes), np.bool_), []
    for first, shape in enumerate(shapes):
        if not taken[first]:
            taken[first] = True
            near = np.sort(tree.query(shape))
            near = near[~taken[near]]
            near = near[same(shape, tree.geometries[near])] if len(near) else near
            taken[near] = True
            things.append([first, *near.tolist()])
    return things
