"""From a map service and an area to the sheets that cover it.

Sheets lie on the service's own grid, whatever the area, so that a second area adds to the first and repeats nothing.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from http import HTTPStatus
from itertools import product
from typing import Any
from urllib.parse import quote

import shapely
from rasterio.warp import transform_geom
from shapely.geometry import shape

from skycaption.errors import InvalidInputError, UnreadableImageError
from skycaption.imagery import earth
from skycaption.imagery.decode.gdal import GDAL_ERRORS
from skycaption.imagery.services import fetching
from skycaption.imagery.services.addresses import is_template, parameters, service_name, without_keys
from skycaption.imagery.services.capabilities import start_of
from skycaption.imagery.services.connecting import MALFORMED, layers_at
from skycaption.imagery.services.layers import WGS84, Date, Layer, units_a_metre
from skycaption.imagery.services.sheets import picture_url
from skycaption.imagery.storage import libgdal
from skycaption.imagery.storage.remote import RefusedError
from skycaption.imagery.types import CatalogPlace, ChoiceError, Level, Location, Search, Sheet, Window

# A default tile is then about as many pixels as the backbone sees.
DEFAULT_METRES = 0.3
SHEET_SIDE = 8192
MOST_SHEETS = 2000

_LISTED = 40
_NOTHING = (
    "the service shows nothing in that area; check that --within has longitude before latitude, "
    "the layer and any --resolution, and whether the service needs a key"
)
_KEYED = (
    "its key is not stored, so chips and `find` will use the archive's smaller pictures if the service needs the key"
)


def sheets_of(url: str, search: Search) -> list[Location] | None:
    """None if it is no map service. A choice that is yet to be made is an error, with what there is to choose."""
    try:
        if (layers := layers_at(url)) is None:
            return None
        layer = _layer(layers, url, search)
        area = _area(layer, url, search)
        fetching.try_again(url)
        return [sheet for date in _dates(layer, url, search) for sheet in _sheets(layer, date, area, url, search)]
    except (*MALFORMED, *GDAL_ERRORS):
        raise UnreadableImageError("the map service's description of itself cannot be read") from None


def _layer(layers: Sequence[Layer], url: str, search: Search) -> Layer:
    if not layers:
        raise UnreadableImageError("the map service has no layer of imagery")
    asked = {} if is_template(url) else parameters(url)
    wanted = search.layer or asked.get("layers") or asked.get("layer")
    named = [each for each in layers if each.name == wanted] or [
        each for each in layers if not wanted or wanted.casefold() in (each.name.casefold(), each.title.casefold())
    ]
    if len(named) == 1:
        return named[0]
    alike = [each for each in layers if wanted and wanted.casefold() in f"{each.name} {each.title}".casefold()]
    there = [each for each in layers if not search.area or _extent(each).intersects(shape(search.area))]
    shown = alike or there or layers
    width = max(len(each.name) for each in shown[:_LISTED])
    lines = [f"  {each.name:{width}}  {_described(each)}".rstrip() for each in shown[:_LISTED]]
    if len(shown) > _LISTED:
        lines.append(f"  and {len(shown) - _LISTED:,} more. Give --layer a word, to list those that have it.")
    trouble = f"has no one layer called {wanted!r}" if wanted else f"has {len(layers):,} layers"
    which = "these" if len(shown) == len(layers) else "these, which have that word" if alike else "these, in the area"
    raise ChoiceError("\n".join([f"{service_name(url)} {trouble}. Give --layer one of {which}:", *lines]))


def _described(layer: Layer) -> str:
    return " ".join([*layer.title.split(), *([f"({_span(layer.dates)})"] if layer.dates else [])])


def _extent(layer: Layer) -> Any:
    return earth.box(*layer.extent or (-180, -90, 180, 90))


def _area(layer: Layer, url: str, search: Search) -> Any:
    box = ",".join(f"{edge:.5g}" for edge in layer.extent or ())
    covers = f" Its layer {layer.name} covers {box} (west,south,east,north)." if box else ""
    if not search.area:
        raise InvalidInputError(f"{service_name(url)} is a map service. Say which part to read with --within.{covers}")
    area = _extent(layer).intersection(shape(search.area))
    if not area.area:
        raise InvalidInputError(f"{service_name(url)} has nothing in that area.{covers}")
    return earth.wrapped(area)


def _dates(layer: Layer, url: str, search: Search) -> list[Date | None]:
    if search.since or search.before:
        within = (date for date in layer.dates if not search.since or date.time >= search.since)
        if chosen := [date for date in within if not search.before or date.time < search.before]:
            return list(chosen)
        has = f"Its dates are {_span(layer.dates)}" if layer.dates else "It gives no dates, so leave those out"
        raise InvalidInputError(f"{service_name(url)} has no imagery that passes --since and --until. {has}.")
    if layer.dates and (time := start_of(value := parameters(url).get("time", ""))):
        return [Date(time, value)]
    return [layer.dates[-1] if layer.dates else None]


def _span(dates: Sequence[Date]) -> str:
    days = sorted(date.time.date().isoformat() for date in dates)
    return ", ".join(days) if len(days) <= 4 else f"{len(days):,} from {days[0]} to {days[-1]}"


def _sheets(layer: Layer, date: Date | None, area: Any, url: str, search: Search) -> Iterator[Location]:
    place = area.representative_point().coords[0]
    levels = layer.levels(place, search.resolution or max(DEFAULT_METRES, layer.finest_metres))
    value = quote(date.value if date else "", safe=":")
    levels = [replace(level, template=level.template.replace("{time}", value)) for level in levels]
    metres_a_unit = 1 / units_a_metre(levels[0].crs, place)
    # First, so that too large an area costs the service nothing.
    _corners(levels[0], area)
    level = _first_with_imagery(levels, area)
    metres = level.pixel * metres_a_unit
    if search.resolution and level is not levels[0]:
        raise UnreadableImageError(f"the service shows nothing that fine there; give --resolution {metres:.2g}m")

    time = date.time if date else search.date
    public = replace(level, template=without_keys(level.template))
    notes = [f"it is read at {metres:.2g} m a pixel" + (f", as of {time:%Y-%m-%d}" if time else "")]
    if not time:
        notes.append("the service gives no date, which `changes` needs; give one with --date")
    if len(layer.dates) > 1 and not (search.since or search.before):
        notes.append(f"its dates are {_span(layer.dates)}; choose others with --since and --until")
    notes += [_KEYED] * (public != level)
    day = time.isoformat().removesuffix("+00:00").removesuffix("T00:00:00") if time else "undated"
    folder = "/".join([service_name(url), *(quote(part, safe=":") for part in (layer.name, day, level.name))])
    covered = earth.as_geojson(area)
    for x, y in _corners(level, area):
        window = Window(x, y, SHEET_SIDE, SHEET_SIDE)
        west, north = level.corner[0] + x * level.pixel, level.corner[1] - y * level.pixel
        yield Location(
            f"{folder}/{x // SHEET_SIDE}_{y // SHEET_SIDE}",
            level.template,
            time,
            place=CatalogPlace(None, level.crs, (level.pixel, 0, west, 0, -level.pixel, north)),
            sheet=Sheet(public, window, covered, tuple(notes)),
        )


def _in_pixels(level: Level, area: Any) -> Any:
    west, south, east, north = area.bounds
    dense = area.segmentize(max(east - west, north - south) / 50)
    with libgdal.session({}):
        projected = shape(transform_geom(WGS84, level.crs, dense.__geo_interface__))
    return shapely.transform(projected, lambda points: (points - level.corner) / (level.pixel, -level.pixel)).buffer(0)


def _corners(level: Level, area: Any) -> list[tuple[int, int]]:
    """Those of the sheets that touch the area, in the level's pixels."""
    pixels, corners = _in_pixels(level, area), set[tuple[int, int]]()
    for part in shapely.get_parts(pixels) if pixels.area <= MOST_SHEETS * SHEET_SIDE**2 else ():
        left, top, right, bottom = (math.floor(edge / SHEET_SIDE) * SHEET_SIDE for edge in part.bounds)
        shapely.prepare(part)
        near = product(range(top, bottom + 1, SHEET_SIDE), range(left, right + 1, SHEET_SIDE))
        corners |= {(y, x) for y, x in near if part.intersects(shapely.box(x, y, x + SHEET_SIDE, y + SHEET_SIDE))}
    if not 0 < len(corners) <= MOST_SHEETS:
        raise InvalidInputError(
            f"That area is over {MOST_SHEETS:,} sheets of {SHEET_SIDE:,} pixels square, which is too much to ask of a "
            "map service at once. Give a smaller --within or a coarser --resolution."
        )
    return [(x, y) for y, x in sorted(corners)]


def _first_with_imagery(levels: Sequence[Level], area: Any) -> Level:
    refusals = []
    for level in levels:
        try:
            if _has_imagery(level, area):
                return level
        except RefusedError as error:
            # So some hosts of ready tiles answer for a zoom level that they lack.
            if error.status not in (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN) or "{column}" not in level.template:
                raise
            refusals.append(error)
            fetching.try_again(level.template)
    raise refusals[0] if refusals else UnreadableImageError(_NOTHING)


def _has_imagery(level: Level, area: Any) -> bool:
    """At any of a few places across the area. If each of them fails, so does this."""
    pixels = _in_pixels(level, area)
    left, top, right, bottom = pixels.bounds
    x, y = (left + right) / 2, (top + bottom) / 2
    quarters = (pixels & shapely.box(x, y, *corner) for corner in product((left, right), (top, bottom)))
    points = (part.representative_point() for part in (pixels, *quarters) if not part.is_empty)
    pictures = dict.fromkeys((int(point.x // level.size[0]), int(point.y // level.size[1])) for point in points)
    failures = []
    for column, row in pictures:
        try:
            if fetching.fetch_picture(picture_url(level.template, level, column, row), level.size):
                return True
        except UnreadableImageError as error:
            failures.append(error)
    if len(failures) == len(pictures):
        raise failures[0]
    return False
