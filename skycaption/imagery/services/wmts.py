"""Web Map Tile Services."""

import math
import re
from collections.abc import Iterator
from functools import partial
from urllib.parse import quote, urljoin
from xml.etree.ElementTree import Element

from rasterio.crs import CRS

from skycaption.errors import UnreadableImageError
from skycaption.imagery.earth import LonLat
from skycaption.imagery.services import capabilities
from skycaption.imagery.services.addresses import endpoint, parameters, with_credentials, with_query
from skycaption.imagery.services.capabilities import text, texts
from skycaption.imagery.services.layers import (
    SCREEN_METRES,
    Box,
    Layer,
    crs_named,
    has_north_first,
    tiled_levels,
    units_a_metre,
)
from skycaption.imagery.types import Level

_METRES_A_DEGREE = math.tau * 6_378_137 / 360
_TILE = {"tilematrix": "{zoom}", "tilerow": "{row}", "tilecol": "{column}"}
_GET_TILE = "OperationsMetadata/Operation[@name='GetTile']/DCP/HTTP/Get"


def layers(root: Element, url: str) -> list[Layer]:
    found = []
    for layer in root.iterfind("Contents/Layer"):
        times = [each for each in layer.iterfind("Dimension") if text(each, "Identifier").lower() == "time"]
        dates = capabilities.dates(texts(times[0], "Value"), text(times[0], "Default")) if times else []
        levels = partial(_levels, root, layer, url, bool(dates))
        found.append(Layer(text(layer, "Identifier"), text(layer, "Title"), levels, _extent(layer), dates))
    return found


def _levels(root: Element, layer: Element, url: str, dated: bool, place: LonLat, metres: float) -> list[Level]:
    """Of the set in the address, else of one that is fine enough, and best in a projection."""
    linked, asked = texts(layer, "TileMatrixSetLink/TileMatrixSet"), parameters(url).get("tilematrixset")
    choices = []
    for matrices in root.iterfind("Contents/TileMatrixSet"):
        name = text(matrices, "Identifier")
        if name in linked and (crs := crs_named(text(matrices, "SupportedCRS"))):
            levels = list(_matrices(matrices, crs, _template(root, layer, url, name, dated)))
            own = tiled_levels(levels, place, metres)
            is_coarse = own[0].pixel > 2 * metres * units_a_metre(own[0].crs, place)
            choices.append(((name != asked, is_coarse, crs.is_geographic), own))
    if not choices:
        raise UnreadableImageError("the WMTS layer has no set of tiles in a coordinate system that is known here")
    return min(choices, key=lambda choice: choice[0])[1]


def _matrices(matrices: Element, crs: CRS, template: str) -> Iterator[Level]:
    unit = _METRES_A_DEGREE if crs.is_geographic else crs.linear_units_factor[1]
    for matrix in matrices.iterfind("TileMatrix"):
        x, y = map(float, text(matrix, "TopLeftCorner").split())
        # No latitude is -180, though some services put that first all the same.
        if has_north_first(text(matrices, "SupportedCRS"), crs) and not (crs.is_geographic and abs(x) > 90):
            x, y = y, x
        pixel = float(text(matrix, "ScaleDenominator")) * SCREEN_METRES / unit
        size = (int(text(matrix, "TileWidth")), int(text(matrix, "TileHeight")))
        yield Level(template, text(matrix, "Identifier"), crs.to_string(), (x, y), pixel, size)


def _template(root: Element, layer: Element, url: str, matrices: str, dated: bool) -> str:
    styles = sorted(layer.iterfind("Style"), key=lambda style: style.get("isDefault") != "true")
    style = parameters(url).get("style") or (text(styles[0], "Identifier") if styles else "default")
    fields = {"layer": text(layer, "Identifier"), "style": style, "tilematrixset": matrices}
    fields |= {text(each, "Identifier").lower(): text(each, "Default") for each in layer.iterfind("Dimension")}
    fields |= _TILE | ({"time": "{time}"} if dated else {})
    resources = layer.iterfind("ResourceURL[@resourceType='tile']")
    if templates := {each.get("format", ""): each.attrib["template"] for each in resources}:
        template = urljoin(url, templates[capabilities.best_format(list(templates))])
        filled = re.sub(r"\{(\w+)\}", lambda field: quote(fields[field[1].lower()], safe="{}:"), template)
        return with_credentials(filled, url)
    # A file of capabilities is no place to ask for tiles.
    named = [link for each in root.iterfind(_GET_TILE) for name, link in each.attrib.items() if name.endswith("href")]
    is_file = url.partition("?")[0].lower().endswith(".xml")
    base = with_credentials(endpoint(urljoin(url, named[0])), url) if named and is_file else endpoint(url)
    fields |= {"format": capabilities.best_format(texts(layer, "Format"))}
    query = {name.upper(): value for name, value in fields.items()}
    return with_query(base, SERVICE="WMTS", VERSION="1.0.0", REQUEST="GetTile", **query)


def _extent(layer: Element) -> Box | None:
    if (box := layer.find("WGS84BoundingBox")) is None:
        return None
    west, south, east, north = map(float, f"{text(box, 'LowerCorner')} {text(box, 'UpperCorner')}".split())
    return west, south, east, north
