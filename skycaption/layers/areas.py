"""Areas that a user names: a box, a circle or a vector file, each as a valid WGS84 geometry."""

import math
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.geometry import shape

from skycaption.errors import InvalidInputError
from skycaption.imagery import earth
from skycaption.imagery.types import Geometry
from skycaption.layers.features import WGS84, Feature, check_degrees
from skycaption.layers.fields import MALFORMED
from skycaption.layers.vectors import file_and_layer, read_features, result_layers

MAX_VERTICES = 200_000
MAX_FOOTPRINT_VERTICES = 1000
MAX_RADIUS_METRES = 5_000_000

_CIRCLE_VERTICES = 180
_RADIUS = re.compile(r"(.*)[,;\s]([\d.]+) ?(m|km)", re.IGNORECASE)


def parse_area(text: str) -> Geometry:
    """A box of "west,south,east,north" in degrees, or the path of a vector file, whose polygons are joined."""
    numbers = _numbers(text)
    if numbers is None:
        return _read_file(Path(text).expanduser())
    if len(numbers) != 4:
        raise InvalidInputError(f"{text!r} is not a box. Give four numbers with decimal points: west,south,east,north.")
    west, south, east, north = numbers
    check_degrees([west, east], [south, north])
    if south >= north:
        raise InvalidInputError(f"South ({south:g}) must be less than north ({north:g}). Give west,south,east,north.")
    # West of more than east crosses the antimeridian. Over half the globe that way, the two are surely swapped.
    if 0 <= west - east < 180 or (west, east) == (180, -180):
        raise InvalidInputError(f"West ({west:g}) must be less than east ({east:g}). Give west,south,east,north.")
    return earth.as_geojson(earth.wrapped(earth.box(west, south, east, north)))


def area_features(path: Path) -> list[Feature]:
    """A file's polygons. Results that were added to a person's GeoPackage are no part of the area that it had."""
    found = [each for each in read_features(path) if shapely.get_dimensions(each.geometry) == 2]
    results = result_layers(path) if len({each.layer for each in found}) > 1 else {}
    return [each for each in found if each.layer not in results] or found


def circle(text: str) -> Geometry:
    """All that is within a distance of a point on the ellipsoid, given as "lon,lat,500m" or "lon,lat,2km"."""
    match = _RADIUS.fullmatch(text.strip())
    numbers = _numbers(f"{match[1]},{match[2]}") if match else None
    if not match or not numbers or len(numbers) != 3:
        raise InvalidInputError(f"{text!r} is not a circle. Give longitude, latitude and radius: 4.48,51.92,500m.")
    longitude, latitude, radius = numbers
    check_degrees([longitude], [latitude])
    metres = radius * (1000 if match[3].lower() == "km" else 1)
    if not 0.1 <= metres <= MAX_RADIUS_METRES:
        raise InvalidInputError(f"The radius in {text!r} must be from 0.1 m to {MAX_RADIUS_METRES // 1000:,} km.")
    from rasterio.warp import transform

    # Half a step round, so that no corner falls on a pole.
    bearings = (np.arange(_CIRCLE_VERTICES) + 0.5) * math.tau / _CIRCLE_VERTICES
    centred = f"+proj=aeqd +lon_0={longitude} +lat_0={latitude} +datum=WGS84"
    outline = transform(centred, WGS84, metres * np.sin(bearings), metres * np.cos(bearings))
    return check_area(earth.polygon(list(zip(*outline, strict=True))) or {})


def check_area(geometry: Geometry) -> Geometry:
    """A caller's Polygon or MultiPolygon in two dimensions, or an error that says what is wrong with it."""
    return earth.as_geojson(_checked(geometry, "area", ("Polygon", "MultiPolygon"), MAX_VERTICES))


def check_footprint(geometry: Geometry) -> None:
    """Refuse a tile's footprint unless it is a small, valid Polygon, MultiPolygon or Point."""
    _checked(geometry, "footprint", ("Polygon", "MultiPolygon", "Point"), MAX_FOOTPRINT_VERTICES)


def check_outline(geometry: Geometry) -> None:
    """Refuse a shape in pixels unless it is a small Polygon or MultiPolygon."""
    _parsed(geometry, "outline", ("Polygon", "MultiPolygon"), MAX_FOOTPRINT_VERTICES)


def _parsed(geometry: Geometry, what: str, kinds: tuple[str, ...], limit: int) -> Any:
    try:
        with np.errstate(invalid="ignore"):
            found = shapely.force_2d(shape(geometry)) if geometry["type"] in kinds else None
    except MALFORMED:
        found = None
    if found is None or found.is_empty:
        raise InvalidInputError(f"The {what} is not a GeoJSON {' or '.join(kinds)}.")
    if (vertices := shapely.get_num_coordinates(found)) > limit:
        raise InvalidInputError(f"The {what} has {vertices:,} vertices, over the limit of {limit:,}. Simplify it.")
    return found


def _checked(geometry: Geometry, what: str, kinds: tuple[str, ...], limit: int) -> Any:
    found = _parsed(geometry, what, kinds, limit)
    check_degrees(*shapely.get_coordinates(found).T)
    if not found.is_valid:
        raise InvalidInputError(f"The {what} is not a valid polygon ({shapely.is_valid_reason(found)}). Mend it.")
    return found


def _numbers(text: str) -> list[float] | None:
    words = re.findall(r"[^,;\s]+", text.strip().strip("[]()").replace("\N{MINUS SIGN}", "-"))
    try:
        return [float(word) for word in words]
    except ValueError:
        return None


def _read_file(path: Path) -> Geometry:
    if not os.path.lexists(file_and_layer(path)[0]):
        raise InvalidInputError(f"{str(path)!r} is neither a file nor a box of west,south,east,north.")
    parts = shapely.get_parts(shapely.get_parts([each.geometry for each in area_features(path)] or [None]))
    areas = [part for part in parts if part.geom_type == "Polygon" and not part.is_empty]
    if not areas:
        raise InvalidInputError(f"{path} has no polygon. Buffer its points or lines to make one.")
    check_degrees(*shapely.get_coordinates(areas).T)
    # Outlines drawn by hand often cross themselves.
    area = shapely.union_all(shapely.make_valid(areas, method="structure", keep_collapsed=False))
    return check_area(earth.as_geojson(area))
