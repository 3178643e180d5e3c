"""The figures for each polygon, as rows and in words."""

from collections.abc import Iterator, Mapping

import typer

from skycaption import Zone, Zones
from skycaption_app.export.geofiles.table import Placed
from skycaption_app.export.things import extent
from skycaption_app.terminal import counted, plain


def rows_of(zones: Zones, pictures: Mapping[int, str], *, as_drawn: bool) -> Iterator[Placed]:
    """Their shapes are in WGS84, unless they are wanted `as_drawn`."""
    shapes = zones.polygons.drawn if as_drawn else zones.polygons.shapes
    return (Placed(zones.row(zone, pictures.get(at)), shapes[at]) for at, zone in enumerate(zones))


def zone_lines(zones: Zones, *, are_areas: bool) -> Iterator[str]:
    labels = [plain(zones.polygons.label(at)) for at in range(len(zones))]
    width = min(max(map(len, labels)), 40)
    for label, zone in zip(labels, zones, strict=True):
        yield f"{typer.style(label.ljust(width), bold=bool(zone.members))}  {zone_text(zone, are_areas=are_areas)}"


def zone_text(zone: Zone, *, are_areas: bool) -> str:
    if zone.count is None:
        return zone.remark or "not searched"
    parts = []
    for kind in ("appeared", "vanished"):
        number, area = getattr(zone, kind), getattr(zone, f"{kind}_square_metres")
        if number or area:
            parts.append(f"{extent(area)} {kind}" if are_areas else f"{number:,} {kind} ({extent(area)})")
    if not parts and (zone.count or zone.square_metres):
        size = extent(zone.square_metres or 0)
        parts.append(f"{size}, {percent(zone.share)} of it" if are_areas else f"{zone.count:,} found ({size})")
    parts = parts or ["none found"]
    parts += [f"{zone.doubtful:,} doubtful"] if zone.doubtful else []
    parts += [f"only {percent(zone.searched_share)} searched"] if zone.searched_share < 1 else []
    return ", ".join(parts)


def percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f}".removesuffix(".0") + "%"


def zones_summary(zones: Zones, *, are_areas: bool) -> str:
    filled = zones.filled
    text = f"{filled:,} of {counted(len(zones), 'polygon')} {'has' if filled == 1 else 'have'} some."
    if are_areas and zones.outside_square_metres >= 1:
        return f"{text} Outside them all: {extent(zones.outside_square_metres)}."
    return f"{text} Outside them all: {zones.outside_count:,}." if zones.outside_count else text
