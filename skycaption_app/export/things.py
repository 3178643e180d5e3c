"""Things as lines of text, as a contact sheet and as chips."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import typer

from skycaption import Client, Thing, Things
from skycaption.client.results.closeups import around, rings_of
from skycaption_app.export import results
from skycaption_app.terminal import counted, plain, say, short_path


def rows_of(things: Iterable[Thing]) -> Iterator[results.Row]:
    return ({"rank": rank, **thing.to_json()} for rank, thing in enumerate(things, 1))


def thing_line(row: results.Row) -> str:
    place = "" if row["longitude"] is None else f"  {row['longitude']:.6f},{row['latitude']:.6f}"
    day = f"  {row['time'][:10]}" if row["time"] else ""
    size = f"  {extent(row['square_metres'])}" if row["outline"] and row["square_metres"] else ""
    name = typer.style(plain(short_path(row["source"])), bold=True)
    return f"{row['rank']:3} {results.match_label(row):>10}  {name} at {row['x']:.0f},{row['y']:.0f}{place}{day}{size}"


def extent(square_metres: float) -> str:
    return f"{square_metres:,.0f} sq m" if square_metres < 10_000 else f"{square_metres / 10_000:,.1f} ha"


def summary(things: Things) -> str:
    doubtful = f", and about {things.doubtful:,} more {'is' if things.doubtful == 1 else 'are'} doubtful"
    known = f" {things.known:,} more {'was' if things.known == 1 else 'were'} already known."
    found = f"Found {count_text(things)}{doubtful if things.doubtful else ''}."
    return f"{found}{known if things.known else ''} {_ground(things)}"


def _ground(things: Things) -> str:
    searched = things.searched
    tiles, days = counted(searched.tiles, "tile"), searched.days
    ground = f"{extent(searched.square_metres)} in {tiles}" if searched.square_metres else tiles
    if len(days) > 1:
        return f"Searched {ground}, of {len(days):,} days from {days[0]} to {days[-1]}."
    return f"Searched {ground}, of {days[0]}." if days else f"Searched {ground}."


def count_text(things: Things) -> str:
    if not things.extended:
        return counted(len(things), "thing")
    return counted(len(things), "area") + (f" of {extent(things.square_metres)} in all" if things.square_metres else "")


def figures_of(things: Things) -> list[tuple[str, str]]:
    """For the top of a report."""
    figures = [] if things.extended else [(f"{len(things):,}", "found")]
    if things.square_metres:
        figures.append((extent(things.square_metres), "found" if things.extended else "is their area"))
    if (estimate := things.estimate) and estimate.count is not None:
        figures.append((f"{estimate.count:,}", f"estimated, from {estimate.low:,} to {estimate.high:,}"))
    if estimate and estimate.square_metres is not None:
        low, high = extent(estimate.square_metres_low or 0), extent(estimate.square_metres_high or 0)
        figures.append((extent(estimate.square_metres), f"estimated, from {low} to {high}"))
    figures += [(f"{things.doubtful:,}", "more, but doubtful")] * bool(things.doubtful)
    return figures + [(extent(things.searched.square_metres), "searched")] * bool(things.searched.square_metres)


def save_thing_sheet(
    client: Client, things: Sequence[Thing], title: str, path: Path, notice: str = "", *, areas: bool
) -> None:
    from skycaption_app.export.pictures import sheet
    from skycaption_app.export.pictures.outlines import outlined
    from skycaption_app.export.pictures.views import View, pictures_of

    shown = things[: sheet.MOST_CARDS]
    views = [View(each.source, each.namespace, around(each.box), each.item) for each in shown]
    drawn = {}
    for picture in pictures_of(client, views, 2 * sheet.SIDE):
        thing = shown[picture.position]
        drawn[picture.position] = outlined(picture, rings_of(thing.box, thing.outline), sheet.SIDE, tinted=areas)
    cards = []
    for position, thing in enumerate(shown):
        size = f", {extent(thing.square_metres)}" if thing.outline and thing.square_metres else ""
        colour = sheet.GOOD if thing.match >= 0.5 else sheet.WARNING
        text = sheet.Text(results.match_label({"match": thing.match}) + size, colour)
        name = f"{position + 1}. {Path(thing.source).name}"
        cards.append(sheet.Card([drawn.get(position)], name, f"{thing.x:.0f},{thing.y:.0f}", [text]))
    sheet.draw_cards(cards, title, path, notice)
    say(f"Drew {'them' if len(shown) == len(things) else f'the first {len(shown)}'} in {path}")
