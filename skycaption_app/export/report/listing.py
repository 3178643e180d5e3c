"""A report's table."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from skycaption import Zones
from skycaption.client.results.cards import match_figure
from skycaption.layers.sameness import middles
from skycaption_app.export.findings import DATES, Findings, file_name, outline_of, sights_of
from skycaption_app.export.results import Row
from skycaption_app.export.zones import percent

MOST_ROWS = 5000


class Line(NamedTuple):
    """`position` is among the rows or the polygons. One that `has_picture` can have one drawn."""

    position: int
    cells: Sequence[str]
    has_picture: bool = True
    is_faint: bool = False


class Listing(NamedTuple):
    """`numeric` are the positions of the columns of numbers. `totals` are lines below the others, by their names."""

    headings: Sequence[str]
    numeric: Sequence[int]
    lines: list[Line]
    totals: dict[str, list[str]]
    rows: int


def number(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}"


_FIGURES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "count": ("Count", number),
    "doubtful": ("Doubtful", number),
    "appeared": ("Appeared", number),
    "vanished": ("Vanished", number),
    "appeared_square_metres": ("Appeared, m²", number),
    "vanished_square_metres": ("Vanished, m²", number),
    "square_metres": ("Area, m²", number),
    "share": ("Share", percent),
    "searched_share": ("Searched", percent),
}


def listing_of(findings: Findings) -> Listing:
    if findings.zones is not None:
        return _of_zones(findings.zones)
    dated = [each.title() for each in DATES] if findings.are_changes else ["Date"]
    headings = ["Match", "Area, m²", "Latitude", "Longitude", *["Kind"] * findings.are_changes, *dated, "Source"]
    lines = [Line(at, _cells(row)) for at, row in enumerate(islice(findings.rows(), MOST_ROWS))]
    return Listing(headings, range(4), lines, {}, len(findings.outlines))


def _cells(row: Row) -> list[str]:
    sights, outline = sights_of(row), outline_of(row).shape
    place = [f"{degrees:.6f}" for degrees in middles(outline).coords[0][::-1]] if outline else ["", ""]
    kind = [row["kind"]] if sights[1:] else []
    days = [(each["time"] or "")[:10] for each in sights]
    match = match_figure(row["match"]).removeprefix("match ")
    return [match, number(row["square_metres"]), *place, *kind, *days, file_name(sights[-1]["source"])]


def _of_zones(zones: Zones) -> Listing:
    """Those with the most in them come first, and those that were not searched last."""
    every, own = list(zones), zones.polygons.names
    shown = [
        name for name in _FIGURES if name in zones.names and any(getattr(zone, name) is not None for zone in every)
    ]
    remark = ["Remark"] * ("remark" in zones.names)
    ranks = [(-(zone.square_metres or 0), not zone.members, zone.count is None) for zone in every]
    order = sorted(range(len(every)), key=ranks.__getitem__)
    lines = []
    for at in order[:MOST_ROWS]:
        zone = every[at]
        cells = ["" if value is None else str(value) for value in zone.columns.values()]
        cells += [_FIGURES[name][1](getattr(zone, name)) for name in shown] + [zone.remark or ""] * len(remark)
        lines.append(Line(at, cells, bool(zone.members), zone.count is None))
    inside = {name: sum(getattr(zone, name) or 0 for zone in every) for name in shown if "share" not in name}
    sums = {"In the polygons": inside}
    if zones.outside_count or zones.outside_square_metres >= 1:
        outside = {"count": zones.outside_count, "square_metres": zones.outside_square_metres}
        sums |= {
            "Outside them": outside,
            "In all": {name: each + inside.get(name, 0) for name, each in outside.items()},
        }
    totals = {label: [number(each.get(name)) for name in shown] + [""] * len(remark) for label, each in sums.items()}
    headings = [*own, *(_FIGURES[name][0] for name in shown), *remark]
    return Listing(headings, range(len(own), len(own) + len(shown)), lines, totals, len(every))
