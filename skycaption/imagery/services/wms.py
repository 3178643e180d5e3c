"""Web Map Services of versions 1.1 and 1.3."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from rasterio.crs import CRS

from skycaption.errors import UnreadableImageError
from skycaption.imagery.earth import LonLat
from skycaption.imagery.services import capabilities
from skycaption.imagery.services.addresses import endpoint, parameters, with_query
from skycaption.imagery.services.capabilities import text, texts
from skycaption.imagery.services.layers import SCREEN_METRES, Box, Date, Layer, crs_named, drawn_levels, has_north_first
from skycaption.imagery.types import Level

_SIDES = ("westBoundLongitude", "southBoundLatitude", "eastBoundLongitude", "northBoundLatitude")
_EVERYWHERE = ("EPSG:3857", "CRS:84", "EPSG:4326")


def layers(root: Element, url: str) -> list[Layer]:
    return [
        Layer(
            name, text(line[0], "Title"), _Drawing(root, line, url).levels, _extent(line), _dates(line), _finest(line)
        )
        for line in _lines(root.findall("Capability/Layer"), ())
        if (name := text(line[0], "Name"))
    ]


@dataclass(frozen=True, slots=True)
class _Drawing:
    """`line` is a layer and then those above it, from which it inherits."""

    root: Element
    line: Sequence[Element]
    url: str

    def levels(self, place: LonLat, metres: float) -> list[Level]:
        version, (name, crs) = self.root.get("version", "1.3.0"), self._crs()
        turned = version >= "1.3" and has_north_first(name, crs)
        kind = capabilities.best_format(texts(self.root, "Capability/Request/GetMap/Format"))
        # Not at the address that the service names for itself, which is often one of its own network.
        template = with_query(
            endpoint(self.url),
            SERVICE="WMS",
            VERSION=version,
            REQUEST="GetMap",
            LAYERS=text(self.line[0], "Name"),
            STYLES=parameters(self.url).get("styles", ""),
            **{"CRS" if version >= "1.3" else "SRS": name},
            BBOX="{south},{west},{north},{east}" if turned else "{west},{south},{east},{north}",
            WIDTH="{side}",
            HEIGHT="{side}",
            FORMAT=kind,
            TRANSPARENT="TRUE" if "png" in kind or "webp" in kind else "FALSE",
            **{"TIME": "{time}"} if _dates(self.line) else {},
        )
        limits = [int(limit) for side in ("Width", "Height") for limit in texts(self.root, f"Service/Max{side}")]
        return drawn_levels(template, crs.to_string(), min(filter(None, limits), default=2**12), place, metres)

    def _crs(self) -> tuple[str, CRS]:
        """The one in the address, else a projected one that the layer has a box in, as that is likely its own."""
        listed = [each for layer in self.line for tag in ("CRS", "SRS") for each in texts(layer, tag)]
        offered = dict.fromkeys(name for each in listed for name in each.split())
        boxes = (box for layer in self.line for box in layer.iterfind("BoundingBox"))
        own = [name for box in boxes if (name := box.get("CRS") or box.get("SRS") or "") in offered]
        asked = parameters(self.url)
        given = [asked[key] for key in ("crs", "srs") if key in asked]
        projected = (name for name in own if (crs := crs_named(name)) and crs.is_projected)
        for name in (*given, *projected, *(name for name in _EVERYWHERE if name in offered), *offered):
            if crs := crs_named(name):
                return name, crs
        raise UnreadableImageError("the layer has no coordinate system that is known here")


def _lines(found: Sequence[Element], above: tuple[Element, ...]) -> Iterator[tuple[Element, ...]]:
    for layer in found:
        yield (layer, *above)
        yield from _lines(layer.findall("Layer"), (layer, *above))


def _extent(line: Sequence[Element]) -> Box | None:
    for layer in line:
        if (box := layer.find("EX_GeographicBoundingBox")) is not None:
            west, south, east, north = (float(text(box, side)) for side in _SIDES)
            return west, south, east, north
        if (box := layer.find("LatLonBoundingBox")) is not None:
            west, south, east, north = (float(box.attrib[side]) for side in ("minx", "miny", "maxx", "maxy"))
            return west, south, east, north
    return None


def _dates(line: Sequence[Element]) -> list[Date]:
    for dimension in (each for layer in line for tag in ("Extent", "Dimension") for each in layer.iterfind(tag)):
        if dimension.get("name", "").lower() == "time" and (dimension.text or "").strip():
            return capabilities.dates([dimension.text or ""], dimension.get("default", ""))
    return []


def _finest(line: Sequence[Element]) -> float:
    scales = (scale for layer in line for scale in texts(layer, "MinScaleDenominator"))
    return float(next(scales, 0)) * SCREEN_METRES
