"""Distances and outlines on the WGS84 ellipsoid."""

import json
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

from skycaption.imagery.types import Geometry

LonLat: TypeAlias = tuple[float, float]

EQUATOR_METRES = 6_378_137.0
ECCENTRICITY_SQUARED = 6.69437999014e-3
# About a tenth of a millimetre.
_DECIMALS = 9


def distance(start: LonLat, end: LonLat) -> float:
    """Metres in a straight line, which over short spans is the distance on the ground, at the poles too."""
    return math.dist(_cartesian(*start), _cartesian(*end))


def moved(origin: LonLat, east: float, north: float) -> LonLat:
    """The point some metres away, good for the few kilometres that a photo covers."""
    longitude, latitude = origin
    across = _prime_radius(latitude)
    along = across**3 * (1 - ECCENTRICITY_SQUARED) / EQUATOR_METRES**2
    return (
        longitude + math.degrees(east / (across * math.cos(math.radians(latitude)))),
        latitude + math.degrees(north / along),
    )


def square_metres_a_degree(latitude: float) -> float:
    """What one degree of longitude by one of latitude would cover, were all of it like this latitude."""
    across = _prime_radius(latitude)
    along = across**3 * (1 - ECCENTRICITY_SQUARED) / EQUATOR_METRES**2
    return across * along * math.cos(math.radians(latitude)) * math.radians(1) ** 2


def pixel_metres(footprint: Geometry | None, pixels: int) -> float:
    """The side of each of so many pixels that cover a footprint. Zero if it is no area."""
    from shapely.geometry import shape

    ground = shape(footprint) if footprint else None
    return math.sqrt(ground.area * square_metres_a_degree(ground.bounds[1]) / pixels) if ground else 0.0


def polygon(outline: Sequence[LonLat]) -> Geometry | None:
    """The area within an outline whose steps are under 180 degrees, split at the antimeridian as RFC 7946 asks."""
    import shapely

    # A grid that runs from 0 to 360 is brought into range here, as cutting it would move the ring's start.
    ring = [(math.remainder(outline[0][0], 360), outline[0][1])]
    for longitude, latitude in [*outline[1:], outline[0]]:
        ring.append((longitude + 360 * round((ring[-1][0] - longitude) / 360), latitude))
    if abs(ring[-1][0] - ring[0][0]) > 180:
        # The outline went round the globe, so it holds a pole.
        pole = math.copysign(90, sum(latitude for _, latitude in ring))
        ring += [(ring[-1][0], pole), (ring[0][0], pole), ring[0]]
    area = shapely.Polygon([(round(longitude, _DECIMALS), round(latitude, _DECIMALS)) for longitude, latitude in ring])
    if not area.is_valid or any(abs(longitude) > 180 for longitude, _ in ring):
        area = wrapped(shapely.make_valid(area))
    return None if area.is_empty else as_geojson(area)


def box(west: float, south: float, east: float, north: float) -> Any:
    """As shapely's. One whose west lies east of its east crosses the antimeridian."""
    import shapely

    spans = [(west, east)] if west <= east else [(west, 180), (-180, east)]
    return shapely.MultiPolygon([shapely.box(start, south, end, north) for start, end in spans])


def wrapped(shape: Any) -> Any:
    """A shapely area whose longitudes run past 180 degrees, cut there and brought back into range."""
    import shapely
    from shapely.affinity import translate

    west, _, east, _ = shape.bounds
    turns = range(math.floor((west + 180) / 360), math.floor((east + 180) / 360) + 1)
    pieces = [translate(shape, -360 * turn).intersection(shapely.box(-180, -90, 180, 90)) for turn in turns]
    return shapely.union_all([part for part in shapely.get_parts(pieces) if part.area], grid_size=10**-_DECIMALS)


def cut_at_antimeridian(polygon: Any) -> Any:
    """For a shapely polygon that came from a projected system, in which an edge may cross it."""
    import shapely

    west, _, east, _ = polygon.bounds
    if east - west <= 180:
        return polygon
    shifted = shapely.transform(polygon, lambda x, y: (x % 360, y), interleaved=False)
    return wrapped(shapely.make_valid(shifted)) if shifted.bounds[2] - shifted.bounds[0] < 180 else polygon


def as_geojson(shape: Any) -> Geometry:
    """A shapely geometry as plain lists, with outer rings anticlockwise."""
    import shapely

    geometry: Geometry = json.loads(shapely.to_geojson(shapely.orient_polygons(shape)))
    return geometry


def _prime_radius(latitude: float) -> float:
    return EQUATOR_METRES / math.sqrt(1 - ECCENTRICITY_SQUARED * math.sin(math.radians(latitude)) ** 2)


def _cartesian(longitude: float, latitude: float) -> tuple[float, float, float]:
    radius, east, north = _prime_radius(latitude), math.radians(longitude), math.radians(latitude)
    return (
        radius * math.cos(north) * math.cos(east),
        radius * math.cos(north) * math.sin(east),
        radius * (1 - ECCENTRICITY_SQUARED) * math.sin(north),
    )
