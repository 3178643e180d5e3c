"""ArcGIS image servers and map servers."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any
from urllib.parse import urlsplit, urlunsplit

from rasterio.crs import CRS

from skycaption.errors import UnreadableImageError
from skycaption.imagery.services.addresses import endpoint, with_query
from skycaption.imagery.services.fetching import fetch_document
from skycaption.imagery.services.layers import WGS84, Date, Layer, crs_named, drawn_levels, reprojected, tiled_levels
from skycaption.imagery.types import Level

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# A mosaic of more years than one has no one date.
_LONGEST_SURVEY = timedelta(days=366)


def layers(url: str, path: re.Match[str]) -> list[Layer]:
    """`path` is what `ARCGIS` makes of the address's."""
    parts = urlsplit(endpoint(url))

    def address(operation: str, **query: object) -> str:
        return with_query(urlunsplit(parts._replace(path=path["root"] + operation)), **query)

    service = json.loads(fetch_document(address("", f="json")))
    extent = service.get("fullExtent") or service["extent"]
    tiles = service.get("tileInfo") if service.get("singleFusedMapCache", True) else None
    crs = _crs((tiles or {}).get("spatialReference") or extent.get("spatialReference") or service["spatialReference"])
    corners = tuple(float(extent[name]) for name in ("xmin", "ymin", "xmax", "ymax"))
    box = reprojected(corners, _crs(extent["spatialReference"]) if "spatialReference" in extent else crs, WGS84)
    largest = min(service.get("maxImageWidth") or 1024, service.get("maxImageHeight") or 1024)

    def drawn(operation: str, **query: object) -> partial[list[Level]]:
        # With no bboxSR or imageSR, both are the service's own.
        template = address(operation, bbox="{west},{south},{east},{north}", size="{side},{side}", f="image", **query)
        return partial(drawn_levels, template, crs, largest)

    whole = Layer("imagery", "", drawn("/exportImage", format="jpgpng"), box, _dates(service))
    if tiles and tiles.get("lods") and tiles.get("format", "").upper() not in ("LERC", "PBF"):
        # Else a tile that is lacking comes as a picture that says so.
        levels = list(_cached(address("/tile/{zoom}/{row}/{column}", blankTile="false"), crs, tiles))
        return [replace(whole, levels=partial(tiled_levels, levels))]
    if path["kind"].lower() == "image":
        is_projected = (system := CRS.from_user_input(crs)).is_projected and system.to_epsg() != 3857
        finest = service.get("pixelSizeX", 0) * system.linear_units_factor[1] if is_projected else 0
        return [replace(whole, finest_metres=finest)]
    known = {each["id"]: each for each in service["layers"]}
    return [
        replace(
            whole,
            name=str(number),
            title=" / ".join(each["name"] for each in (known.get(layer.get("parentLayerId")), layer) if each),
            levels=drawn("/export", format="png32", transparent="true", layers=f"show:{number}"),
        )
        for number, layer in known.items()
        if not layer.get("subLayerIds") and path["layer"] in (None, str(number), str(layer.get("parentLayerId")))
        if layer.get("type") != "Feature Layer"
    ]


def _cached(template: str, crs: str, tiles: dict[str, Any]) -> Iterator[Level]:
    corner, size = (tiles["origin"]["x"], tiles["origin"]["y"]), (tiles["cols"], tiles["rows"])
    return (Level(template, str(each["level"]), crs, corner, each["resolution"], size) for each in tiles["lods"])


def _crs(reference: dict[str, Any]) -> str:
    if crs := crs_named(f"EPSG:{reference.get('latestWkid') or reference.get('wkid')}"):
        return str(crs.to_string())
    if "wkt" not in reference:
        raise UnreadableImageError("the service's coordinate system is not known here")
    return str(CRS.from_wkt(reference["wkt"]).to_wkt())


def _dates(service: dict[str, Any]) -> list[Date]:
    ends = (service.get("timeInfo") or {}).get("timeExtent") or ()
    times = [_EPOCH + timedelta(milliseconds=end) for end in ends if end is not None]
    return [Date(times[0])] if len(times) == 2 and times[1] - times[0] <= _LONGEST_SURVEY else []
