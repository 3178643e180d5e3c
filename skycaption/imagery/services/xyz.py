"""A template of map tiles, such as https://host/{z}/{x}/{y}.png."""

import math
import re
from functools import partial

from skycaption.errors import UnreadableImageError
from skycaption.imagery.services.addresses import with_braces
from skycaption.imagery.services.layers import Layer, tiled_levels
from skycaption.imagery.types import Level

_HALF_WORLD = math.pi * 6_378_137
_SIDE = 256
_ZOOMS = range(24)
_FIELDS = {"x": "{column}", "y": "{row}", "-y": "{row_up}", "z": "{zoom}", "zoom": "{zoom}", "s": "a", "r": ""}
_FIELDS |= {"q": "{quadkey}", "quadkey": "{quadkey}"}


def layers(url: str) -> list[Layer]:
    template = re.sub(r"\{([^}]*)\}", _field, with_braces(url))
    if "{quadkey}" not in template and not ("{zoom}" in template and "{row" in template):
        raise UnreadableImageError("a template of map tiles needs {z}, {x} and {y}")
    corner = (-_HALF_WORLD, _HALF_WORLD)
    levels = [
        Level(template, str(zoom), "EPSG:3857", corner, 2 * _HALF_WORLD / _SIDE / 2**zoom, (_SIDE, _SIDE))
        for zoom in _ZOOMS
    ]
    return [Layer("tiles", "", partial(tiled_levels, levels), (-180, -85, 180, 85))]


def _field(found: re.Match[str]) -> str:
    name = found[1].lower()
    if name.startswith("switch:"):
        return found[1].partition(":")[2].partition(",")[0]
    if name.startswith("tile"):
        raise UnreadableImageError("it is the template of a WMTS's tiles; give the address of its capabilities")
    if name not in _FIELDS:
        raise UnreadableImageError(f"its template has the field {{{found[1]}}}; put the value in its place")
    return _FIELDS[name]
