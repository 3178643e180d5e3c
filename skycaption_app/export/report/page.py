"""Puts the report together."""

import base64
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from skycaption import Client
from skycaption.client.files import replacing
from skycaption.layers.sameness import middles
from skycaption_app.export.evidence.backdrops import Backdrops
from skycaption_app.export.evidence.drawing import side_by_side
from skycaption_app.export.evidence.pictures import row_pictures, zone_pictures
from skycaption_app.export.findings import Findings, file_name
from skycaption_app.export.report.listing import listing_of
from skycaption_app.export.report.maps import Map, draw_map

MOST_IMAGES = 150
"""So many keep a report small enough for an email."""

_MOST_PINS = 60
_MOST_SOURCES = 12
_SETTINGS = {"query": "Asked for", "min_match": "Least match", "by": "Polygons", "fingerprint": "Model's fingerprint"}


class Exhibit(NamedTuple):
    position: int
    name: str
    picture: str


def write_report(client: Client, findings: Findings, out: Path, *, reads_files: bool) -> None:
    """Unless it `reads_files`, the pictures are the archive's own, and no source is opened."""
    listing = listing_of(findings)
    pictured = [line.position for line in listing.lines if line.has_picture]
    with Backdrops(client, findings.days, reads_files=reads_files) as backdrops:
        drawn = draw_map(backdrops, findings)
        exhibits = list(_exhibits(backdrops, findings, pictured[: MOST_IMAGES // len(findings.imagery)]))
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    sources = sorted({file_name(source) for each in findings.outlines for source in each.sources})
    more = f" and {len(sources) - _MOST_SOURCES:,} more" if sources[_MOST_SOURCES:] else ""
    settings = {
        _SETTINGS.get(name, name.replace("_", " ").capitalize()): each for name, each in findings.layer.about.items()
    }
    page = templates.get_template("report.html").render(
        findings=findings,
        layer=findings.layer,
        listing=listing,
        map=drawn,
        map_picture=drawn and _embedded(drawn.image),
        pins=_pins(findings, drawn, exhibits) if drawn and len(pictured) <= _MOST_PINS else (),
        exhibits=exhibits,
        shown={each.position for each in exhibits},
        pictured=sum(bool(zone.members) for zone in findings.zones) if findings.zones else listing.rows,
        settings=settings | ({"Found in": ", ".join(sources[:_MOST_SOURCES]) + more} if sources else {}),
        made=f"{datetime.now(UTC):%Y-%m-%d at %H:%M} UTC, with skycaption {version('skycaption')}",
    )
    with replacing(out) as draft:
        draft.write_text(page, "utf-8", "replace")


def _exhibits(backdrops: Backdrops, findings: Findings, positions: Sequence[int]) -> Iterator[Exhibit]:
    if findings.zones is not None:
        for at in positions:
            image = side_by_side(zone_pictures(backdrops, findings, at))
            yield Exhibit(at, findings.zones.polygons.label(at), _embedded(image))
        return
    for at, row in enumerate(islice(findings.rows(), len(positions))):
        if images := list(filter(None, row_pictures(backdrops, findings, row))):
            yield Exhibit(at, f"Number {at + 1}", _embedded(side_by_side(images)))


def _pins(findings: Findings, drawn: Map, exhibits: Sequence[Exhibit]) -> Iterator[tuple[Exhibit, int, int]]:
    """A polygon's stands in it, and a thing's just above it."""
    for exhibit in exhibits:
        if findings.zones:
            point = middles(drawn.extent.in_pixels(findings.zones.polygons.partition.shapes[exhibit.position]))
            yield exhibit, round(point.x), round(point.y)
        elif shape := drawn.extent.in_pixels(findings.outlines[exhibit.position].shape):
            point = middles(shape)
            yield exhibit, round(point.x), max(18, round(max(shape.bounds[1], point.y - 40)) - 6)


def _embedded(image: Image.Image) -> str:
    file = BytesIO()
    image.save(file, "JPEG", quality=80, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
