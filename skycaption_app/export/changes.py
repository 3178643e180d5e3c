"""Changes as lines of text, as the rows of a layer, as a contact sheet and as chips."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from skycaption import Change, Changes, Client
from skycaption.client.results.cards import KIND_COLOURS
from skycaption.client.results.changes import DateUsed, Sight
from skycaption.client.results.closeups import rings_of, same_ground
from skycaption_app.export import results
from skycaption_app.export.things import extent
from skycaption_app.terminal import counted, plain, say, short_path

if TYPE_CHECKING:
    from skycaption_app.export.pictures.views import View

_DATES = ("before", "after")
_MOST_FLIGHTS = 4


def rows_of(changes: Iterable[Change], *, flat: bool) -> Iterator[results.Row]:
    """`flat` is for a layer or a table."""
    return ({"rank": rank, **(each.to_row() if flat else each.to_json())} for rank, each in enumerate(changes, 1))


def change_line(row: results.Row) -> str:
    size = f"  {extent(row['square_metres'])}" if row["square_metres"] else ""
    heading = f"{row['rank']:3} {results.match_label(row):>10}  {typer.style(plain(_what(row)), bold=True)}{size}"
    lines = [heading + _middle(row)]
    for date in _DATES:
        box, day = "[{x},{y},{width},{height}]".format(**row[date]["box"]), (row[date]["time"] or date)[:10]
        lines.append(f"{day:>14}  {plain(short_path(row[date]['source']))}  {box}")
    return "\n".join(lines)


def summary(found: Changes) -> str:
    is_empty = not (found.compared.square_metres or found.compared.pixels)
    return "Nothing was compared." if is_empty else f"Found {count_text(found)}."


def count_text(found: Changes) -> str:
    appeared, vanished = (sum(each.kind == kind for each in found) for kind in ("appeared", "vanished"))
    kinds = f" ({appeared:,} appeared, {vanished:,} vanished)" if appeared or vanished else ""
    return f"{counted(len(found), 'change') if found else 'no change'}{kinds}"


def compared_lines(found: Changes) -> Iterator[str]:
    compared = found.compared
    if compared.square_metres is None:
        yield f"Compared {compared.pixels:,} pixels, pixel for pixel, as the pictures do not both have an exact place."
    else:
        yield f"Compared {extent(compared.square_metres)} of ground that both dates show."
    for name, date in (("Before", compared.before), ("After", compared.after)):
        lacking = ((date.without_place, "no exact place"), (date.without_time, "no known time"))
        left_out = "".join(f" Left out {counted(count, 'tile')} with {what}." for count, what in lacking if count)
        yield f"{name}: {date.items_compared:,} of {counted(date.items, 'tile')}{_flights(date)}.{left_out}"


def _flights(date: DateUsed) -> str:
    if len(date.flights) == 1:
        return f", of {day}" if (day := date.flights[0].day) else ""
    used = sorted((each for each in date.flights if each.share), key=lambda each: -each.share)
    shares = ", ".join(f"{each.day or 'undated'} ({max(each.share, 0.01):.0%})" for each in used[:_MOST_FLIGHTS])
    more = f" and {len(used) - _MOST_FLIGHTS:,} more" if len(used) > _MOST_FLIGHTS else ""
    return f". Of {len(date.flights):,} flights, each place is from the latest that shows it: {shares}{more}"


def figures_of(changes: Changes) -> list[tuple[str, str]]:
    """For the top of a report."""
    figures = []
    for kind in KIND_COLOURS:
        if own := [each.square_metres or 0 for each in changes if each.kind == kind]:
            figures.append((f"{len(own):,}", f"{kind}, of {extent(sum(own))}" if any(own) else kind))
    compared = changes.compared.square_metres
    return (figures or [("0", "changes")]) + ([(extent(compared), "compared")] if compared else [])


def save_change_sheet(client: Client, changes: Sequence[Change], title: str, path: Path, notice: str) -> None:
    from skycaption_app.export.pictures import sheet
    from skycaption_app.export.pictures.outlines import outlined
    from skycaption_app.export.pictures.views import pictures_of

    shown = changes[: sheet.MOST_CARDS]
    drawn = {}
    for picture in pictures_of(client, _views(shown), 2 * sheet.SIDE):
        change = shown[picture.position // 2]
        sight = _sights(change)[picture.position % 2]
        rings = rings_of(sight.box, sight.outline)
        drawn[picture.position] = outlined(picture, rings, sheet.SIDE, KIND_COLOURS[change.kind])
    cards = []
    for position, (change, row) in enumerate(zip(shown, rows_of(shown, flat=False), strict=True)):
        size = f", {extent(change.square_metres)}" if change.square_metres else ""
        verdict = sheet.Text(results.match_label(row) + size, sheet.GOOD if change.match >= 0.5 else sheet.WARNING)
        dates = " -> ".join(
            f"{each.time:%Y-%m-%d}" if each.time else Path(each.source).name for each in _sights(change)
        )
        pictures = [drawn.get(2 * position), drawn.get(2 * position + 1)]
        texts = [sheet.Text(_what(row)), verdict]
        cards.append(sheet.Card(pictures, f"{position + 1}. {dates}", _middle(row).strip(), texts))
    sheet.draw_cards(cards, title, path, notice)
    say(f"Drew {'them' if len(shown) == len(changes) else f'the first {len(shown)}'} in {path}")


def _sights(change: Change) -> tuple[Sight, Sight]:
    return change.before, change.after


def _views(changes: Iterable[Change]) -> "list[View]":
    """Before and after for each, which show the same ground whatever their resolutions."""
    from skycaption_app.export.pictures.views import View

    return [
        View(sight.source, sight.namespace, window, sight.item)
        for change in changes
        for sight, window in zip(_sights(change), same_ground(change.before.outline, change.after.outline), strict=True)
    ]


def _what(row: results.Row) -> str:
    was, now = (row[date]["shows"] for date in _DATES)
    if not was:
        return str(row["kind"])
    return f"{was} -> {now}" if was != now else f"{now}, altered"


def _middle(row: results.Row) -> str:
    if not row["footprint"]:
        return ""
    from shapely.geometry import shape

    point = shape(row["footprint"]).representative_point()
    return f"  {point.x:.6f},{point.y:.6f}"
