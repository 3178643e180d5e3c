"""Areas as other libraries hold them: shapely geometries, GeoDataFrames, and all else that has `__geo_interface__`."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias

from skycaption.errors import InvalidInputError, needing
from skycaption.imagery import earth
from skycaption.imagery.types import Geometry


class HasShape(Protocol):
    @property
    def __geo_interface__(self) -> Any: ...


Area: TypeAlias = Geometry | HasShape
"""All the polygons of a frame or a collection are one area together."""


def as_areas(given: Area | Sequence[Area]) -> Sequence[Geometry]:
    several: Any = [given] if isinstance(given, Mapping) or _has_shape(given) else given
    return list(map(as_area, several)) if any(map(_has_shape, several)) else several


def as_area(given: Any) -> Geometry:
    """A frame is converted from its own coordinate system. Anything else is in WGS84 already."""
    if not _has_shape(given):
        plain: Geometry = given
        return plain
    with needing("shapely"):
        import shapely
        from shapely.geometry import shape

    crs = getattr(given, "crs", None)
    if hasattr(given, "to_crs"):
        shapes = list((given.to_crs("EPSG:4326") if crs else given).geometry)
    else:
        document = given.__geo_interface__
        geometries = (each.get("geometry", each) for each in document.get("features", [document]))
        shapes = [shape(geometry) for geometry in geometries if geometry]
    polygons = [part for part in shapely.get_parts(shapely.get_parts(shapes)) if part.geom_type == "Polygon"]
    if crs and crs.is_projected:
        polygons = list(map(earth.cut_at_antimeridian, polygons))
    area = shapely.union_all(shapely.make_valid(polygons, method="structure", keep_collapsed=False))
    if not area.area:
        raise InvalidInputError("The area has no polygons. To search near points or lines, buffer them first.")
    return earth.as_geojson(area)


def _has_shape(value: object) -> bool:
    # Asked of the type, since a frame would build all its GeoJSON to answer.
    return hasattr(type(value), "__geo_interface__") or "__geo_interface__" in getattr(value, "__dict__", ())
