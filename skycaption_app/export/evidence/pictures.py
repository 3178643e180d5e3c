"""The picture of a thing, of a change on each date, or of a polygon with all that is in it."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from itertools import groupby
from typing import Any

import shapely
from PIL import Image

from skycaption import Filter, Window
from skycaption.client.results.closeups import around, rings_of
from skycaption.imagery import earth
from skycaption_app.export import results
from skycaption_app.export.evidence.backdrops import Backdrops
from skycaption_app.export.evidence.drawing import Pen, add_scale, captioned, trace
from skycaption_app.export.evidence.extents import Extent
from skycaption_app.export.findings import DATES, DOUBTFUL, Findings, Outline, file_name, outline_of, sights_of
from skycaption_app.export.pictures.outlines import outlined
from skycaption_app.export.pictures.views import View, pictures_of
from skycaption_app.export.things import extent as area_text
from skycaption_app.export.zones import zone_text

SIDE = 640

_LEAST_PIXELS = 160
_LEAST_ZONE_METRES = 40
_FEW = 20
_AREA_TINT = 0.15


def row_pictures(backdrops: Backdrops, findings: Findings, row: results.Row) -> list[Image.Image | None]:
    """One for each date. It is None if that imagery has left the archive."""
    outline, sights = outline_of(row), sights_of(row)
    size = f", {area_text(row['square_metres'])}" if row["square_metres"] else ""
    what = f"{row['kind']}, " if findings.are_changes else f"{findings.layer.about.get('query', '')}, "
    verdict = "marked yes" if row.get("confirmed") or row.get("answer") == "yes" else results.match_label(row)
    heading = f"{row['rank']}. {what}{verdict}{size}"
    if not (outline.shape and outline.shape.area) or row.get("approximate"):
        return [_in_pixels(backdrops, findings, each, outline.colour, heading, at) for at, each in enumerate(sights)]
    box = Window(**sights[-1]["box"])
    extent = Extent.around(outline.shape, SIDE, times=around(box, _LEAST_PIXELS).width / max(box.width, box.height, 1))
    return [
        _on_ground(backdrops, findings, extent, _imagery_of(sight), at, [outline], heading)
        for at, sight in enumerate(sights)
    ]


def zone_pictures(backdrops: Backdrops, findings: Findings, position: int) -> list[Image.Image]:
    """One for each date."""
    assert findings.zones is not None
    zone, polygons = findings.zones[position], findings.zones.polygons
    outlines, border = [findings.members[at] for at in zone.members], polygons.shapes[position]
    if findings.are_areas:
        own = polygons.partition.shapes[position]
        outlines = [each._replace(shape=shapely.intersection(shapely.make_valid(each.shape), own)) for each in outlines]
    whole = shapely.GeometryCollection([border, *(each.shape for each in outlines)])
    extent = Extent.around(whole, SIDE, times=1.25, least_metres=_LEAST_ZONE_METRES)
    heading = f"{polygons.label(position)}: {zone_text(zone, are_areas=findings.are_areas)}"
    return [
        _on_ground(backdrops, findings, extent, narrowed, at, outlines, heading, border)
        for at, narrowed in enumerate(findings.imagery)
    ]


def trace_outlines(image: Image.Image, extent: Extent, outlines: Sequence[Outline], *, tinted: bool) -> None:
    width = 3 if len(outlines) <= _FEW else 1.5
    for colour, own in groupby(sorted(outlines, key=lambda each: each.colour), lambda each: each.colour):
        pen = Pen(colour, width, _AREA_TINT * (tinted and colour != DOUBTFUL), least=4)
        trace(image, extent.in_pixels([each.shape for each in own]), pen)


def days_text(days: Sequence[date]) -> str:
    if len(days) > 1:
        return f"Imagery of {len(days):,} days, from {days[0]} to {days[-1]}"
    return f"Imagery of {days[0]}" if days else "Imagery of unknown date"


def _on_ground(
    backdrops: Backdrops,
    findings: Findings,
    extent: Extent,
    narrowed: Filter,
    which: int,
    outlines: Sequence[Outline],
    heading: str,
    border: Any = None,
) -> Image.Image:
    image, days, sources, is_stored = backdrops.of(extent, narrowed, {o.sources[which] for o in outlines if o.sources})
    trace(image, extent.in_pixels([border]), Pen("#ffffff"))
    trace_outlines(image, extent, outlines, tinted=findings.are_areas and not findings.are_changes)
    add_scale(image, extent.metres, "m", north_up=True)
    longitude, latitude = ~extent.to_pixels @ (SIDE / 2, SIDE / 2)
    place = f"{abs(latitude):.6f}°{'NS'[latitude < 0]} {abs(longitude):.6f}°{'EW'[longitude < 0]}"
    doubts = " · pink is doubtful" * any(each.colour == DOUBTFUL for each in outlines)
    when = _dated(findings, which, days) if sources else "No imagery could be drawn"
    return captioned(image, heading, [f"{when} · {place}{doubts}", _sources_text(sources, is_stored=is_stored)])


def _in_pixels(
    backdrops: Backdrops, findings: Findings, sight: results.Row, colour: str, heading: str, which: int
) -> Image.Image | None:
    """For imagery with no exact place, which keeps its own way up."""
    box = Window(**sight["box"])
    view = View(sight["source"], sight["namespace"], around(box, _LEAST_PIXELS), sight["item"])
    for picture in pictures_of(backdrops.client, [view], SIDE, reads_files=backdrops.reads_files):
        image = outlined(picture, rings_of(box, sight.get("outline")), SIDE, colour, tinted=findings.are_areas)
        metres = earth.pixel_metres(picture.footprint, picture.placed.width * picture.placed.height)
        add_scale(image, (metres or 1) * picture.window.width / image.width, "m" if metres else "px", north_up=False)
        when = _dated(findings, which, [_day_of(sight)] if sight["time"] else [])
        where = f"at pixel {box.x + box.width // 2},{box.y + box.height // 2}"
        source = _sources_text([sight["source"]], is_stored=picture.is_preview)
        return captioned(image, heading, [f"{when} · {where}", source])
    return None


def _dated(findings: Findings, which: int, days: Sequence[date]) -> str:
    text = days_text(days)
    return f"{DATES[which].title()}: {text[0].lower()}{text[1:]}" if findings.are_changes else text


def _sources_text(sources: Sequence[str], *, is_stored: bool) -> str:
    more = f" and {len(sources) - 1:,} more" if sources[1:] else ""
    return f"{'A stored copy of ' * is_stored}{file_name(sources[0])}{more}" if sources else ""


def _day_of(sight: results.Row) -> date:
    return datetime.fromisoformat(sight["time"]).astimezone(UTC).date()


def _imagery_of(sight: results.Row) -> Filter:
    """The sheets of the same day join its own."""
    if not sight["time"]:
        return Filter(sources=[sight["source"]], namespace=sight["namespace"])
    start = datetime.combine(_day_of(sight), time(), UTC)
    return Filter(since=start, before=start + timedelta(1), namespace=sight["namespace"])
