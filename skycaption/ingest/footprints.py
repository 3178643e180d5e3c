"""Many tiles' footprints as one array. Nearly all have four corners, and need no GeoJSON parser."""

import re
from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray

_NUMBER = r"(-?(?:0|[1-9][0-9]{0,2})\.[0-9]{1,20})"
_POINT = rf"\[{_NUMBER}, {_NUMBER}\]"
_QUADRILATERAL = re.compile(rf'\{{"type": "Polygon", "coordinates": \[\[{", ".join([_POINT] * 4)}, \[\1, \2\]\]\]\}}')
_NO_CORNERS = ("nan",) * 8


def are_plainly_valid(footprints: Sequence[str]) -> NDArray[np.bool_]:
    """Those for which it is False may be valid too."""
    corners = _corners(footprints)
    valid = np.asarray((np.abs(corners) <= (180, 90)).all((1, 2)))
    valid[valid] = shapely.is_valid(shapely.polygons(corners[valid]))
    return valid


def bounds_of(footprints: Sequence[str]) -> list[list[float | None]]:
    """The wests, the souths, the easts and the norths. An empty text has None."""
    corners = _corners(footprints)
    bounds = np.hstack([corners.min(1), corners.max(1)]).astype(object)
    for row in np.flatnonzero(np.isnan(corners[:, 0, 0])).tolist():
        bounds[row] = shapely.from_geojson(footprints[row]).bounds if footprints[row] else None
    columns: list[list[float | None]] = bounds.T.tolist()
    return columns


def _corners(footprints: Sequence[str]) -> NDArray[np.float64]:
    """NaN for any that is not a quadrilateral as `json.dumps` writes it."""
    matches = map(_QUADRILATERAL.fullmatch, footprints)
    return np.array([match.groups() if match else _NO_CORNERS for match in matches], np.float64).reshape(-1, 4, 2)
