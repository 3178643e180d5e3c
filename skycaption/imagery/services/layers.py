"""What every kind of map service comes down to: layers, each with grids of pictures to ask for."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, TypeAlias

from rasterio.crs import CRS, epsg_treats_as_latlong, epsg_treats_as_northingeasting
from rasterio.warp import transform, transform_bounds

from skycaption.errors import UnreadableImageError
from skycaption.imagery import earth
from skycaption.imagery.decode.gdal import GDAL_ERRORS
from skycaption.imagery.earth import LonLat
from skycaption.imagery.storage import libgdal
from skycaption.imagery.types import Level

Box: TypeAlias = tuple[float, float, float, float]

WGS84 = "EPSG:4326"
# OGC's standard pixel, by which a scale becomes a resolution.
SCREEN_METRES = 0.00028

_LARGEST_PICTURE = 1024
_COARSER_STEPS = 5
# A level this much coarser than was asked for will do, as the next takes four times the requests.
_SLACK = 1.25


class Date(NamedTuple):
    """When a layer was taken, and how to ask for that."""

    time: datetime
    value: str = ""


@dataclass(frozen=True, slots=True)
class Layer:
    name: str
    title: str
    levels: Callable[[LonLat, float], list[Level]]
    """For a place and a pixel's metres: the level that fits and some coarser ones, with `{time}` yet to fill."""

    extent: Box | None = None
    """In WGS84."""

    dates: Sequence[Date] = ()
    """The service's default comes last."""

    finest_metres: float = 0


def crs_named(name: str) -> CRS | None:
    """Only by its code, as GDAL would also take an address or a file's name."""
    code = name.upper().replace("/", ":").rpartition(":")[2]
    if code in ("84", "CRS84"):
        return CRS.from_epsg(4326)
    if code in ("900913", "102100", "102113"):
        return CRS.from_epsg(3857)
    if not code.isdecimal() or not any(authority in name.upper() for authority in ("EPSG", "ESRI")):
        return None
    try:
        with libgdal.session({}):
            return CRS.from_authority("ESRI" if int(code) >= 50_000 else "EPSG", code)
    except (ValueError, *GDAL_ERRORS):
        return None


def has_north_first(name: str, crs: CRS) -> bool:
    """As its authority orders the axes. CRS:84 is EPSG:4326 with longitude first."""
    return "EPSG" in name.upper() and bool(epsg_treats_as_latlong(crs) or epsg_treats_as_northingeasting(crs))


def reprojected(box: Sequence[float], source: str, target: str) -> Box | None:
    try:
        with libgdal.session({}):
            bounds: Box = transform_bounds(source, target, *box)
    except GDAL_ERRORS:
        return None
    return bounds if all(map(math.isfinite, bounds)) else None


def units_a_metre(crs: str, place: LonLat) -> float:
    """How many of a coordinate system's units a metre of ground is, from south to north."""
    try:
        with libgdal.session({}):
            xs, ys = transform(WGS84, crs, *zip(place, earth.moved(place, 0, 1), strict=True))
    except GDAL_ERRORS:
        xs = ys = [math.nan, math.nan]
    if not 0 < (units := math.hypot(xs[1] - xs[0], ys[1] - ys[0])) < math.inf:
        raise UnreadableImageError(
            "the area is outside the service's coordinate system; check that --within has longitude before latitude"
        )
    return units


def tiled_levels(levels: Sequence[Level], place: LonLat, metres: float) -> list[Level]:
    """Of a service that has its pictures ready."""
    wanted = metres * units_a_metre(levels[0].crs, place)
    finest_first = sorted(levels, key=lambda level: level.pixel)
    fine_enough = sum(level.pixel <= _SLACK * wanted for level in levels)
    return finest_first[max(0, fine_enough - 1) :][: 1 + _COARSER_STEPS]


def drawn_levels(template: str, crs: str, largest: int, place: LonLat, metres: float) -> list[Level]:
    """Of a service that draws any box. The scale is rounded, so that areas near each other get the same grid."""
    scale = 2 ** (round(8 * math.log2(units_a_metre(crs, place))) / 8)
    side = min(_LARGEST_PICTURE, 2 ** int(math.log2(largest)))
    pixels = (float(f"{metres * scale * 2**step:.4g}") for step in range(1 + _COARSER_STEPS))
    template = template.replace("{side}", str(side))
    return [Level(template, f"{pixel:g}", crs, (0, 0), pixel, (side, side)) for pixel in pixels]
