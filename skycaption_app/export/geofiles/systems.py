"""The coordinate system that a GeoPackage is written in."""

import math
import re
from typing import Any

import numpy as np
import shapely
from rasterio import Env
from rasterio.crs import CRS
from rasterio.errors import CRSError
from rasterio.warp import transform

from skycaption.errors import InvalidInputError
from skycaption.imagery.decode.gdal import GDAL_ERRORS

_METRES_A_DEGREE = 111_000


def system_named(typed: str) -> str:
    """Only by a code, as GDAL would open a file or a URL that is given in its place."""
    code = re.fullmatch(r"(?:(EPSG|ESRI|IGNF) ?: ?)?(\w{1,20})", typed.strip().upper())
    name = f"{code[1] or 'EPSG'}:{code[2]}" if code else ""
    try:
        with Env():
            system = CRS.from_authority(*name.split(":")) if name else None
    except (CRSError, ValueError):
        system = None
    if system is None or not (system.is_projected or system.is_geographic):
        raise InvalidInputError(f"{typed[:60]!r} is not a map's coordinate system. Give its code, such as EPSG:2154.")
    return name


def converted(shapes: Any, source: str, target: str) -> Any:
    if source == target or not shapely.get_num_coordinates(shapes).any():
        return shapes
    try:
        with Env():
            moved = shapely.transform(shapes, lambda x, y: transform(source, target, x, y), interleaved=False)
        if np.isfinite(shapely.get_coordinates(moved)).all():
            return moved
    except GDAL_ERRORS:
        pass
    raise InvalidInputError(f"This ground cannot be drawn in {target[:60]}. Give a --crs that is meant for the place.")


def metres_a_unit(name: str) -> tuple[float, bool]:
    """With whether the unit is an angle."""
    system = CRS.from_user_input(name)
    if system.is_geographic:
        return round(math.degrees(system.units_factor[1]) * _METRES_A_DEGREE), True
    return system.units_factor[1], False
