"""A single picture that an address asks a map service for."""

from skycaption.imagery.services.addresses import parameters
from skycaption.imagery.services.layers import Box, crs_named, has_north_first
from skycaption.imagery.types import CatalogPlace


def requested_place(url: str) -> CatalogPlace | None:
    """Where the picture of a WMS's GetMap or of ArcGIS's export is, if the request says so."""
    asked = parameters(url)
    is_exported = "bboxsr" in asked and asked.get("imagesr") == asked["bboxsr"]
    name = f"EPSG:{asked['bboxsr']}" if is_exported else asked.get("crs") or asked.get("srs") or ""
    if not (crs := crs_named(name)):
        return None
    try:
        west, south, east, north = map(float, asked["bbox"].split(","))
        if is_exported:
            west, south, east, north = _widened((west, south, east, north), asked.get("size", "400,400"))
        elif asked.get("version", "1.3" if "crs" in asked else "1.1") >= "1.3" and has_north_first(name, crs):
            west, south, east, north = south, west, north, east
    except (ValueError, ZeroDivisionError):
        return None
    return CatalogPlace(None, crs.to_string(), (east - west, 0, west, 0, south - north, north), (1, 1))


def _widened(box: Box, size: str) -> Box:
    """ArcGIS keeps pixels square."""
    (west, south, east, north), (width, height) = box, map(int, size.split(","))
    half = max((east - west) / width, (north - south) / height) / 2
    x, y = (west + east) / 2, (south + north) / 2
    return x - half * width, y - half * height, x + half * width, y + half * height
