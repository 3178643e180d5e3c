"""Whether two outlines are of one thing."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

_SHARE = 0.25


def overlap(hull: Any, others: NDArray[Any]) -> NDArray[np.bool_]:
    """For each of the other convex hulls, whether it and this one share a quarter of the smaller."""
    shared: NDArray[np.float64] = shapely.area(shapely.intersection(hull, others))
    smaller: NDArray[np.float64] = np.minimum(hull.area, shapely.area(others))
    return shared > _SHARE * smaller
