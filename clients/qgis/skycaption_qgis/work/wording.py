"""Results in words."""

from __future__ import annotations

from collections.abc import Iterator

from ..server.api import Json
from .listing import Listing


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def extent(square_metres: float) -> str:
    return f"{square_metres:,.0f} m²" if square_metres < 10_000 else f"{square_metres / 10_000:,.1f} ha"


def tally(listing: Listing) -> str:
    """Such as "7 things, and 2 more are doubtful"."""
    rows, doubtful = listing.rows, len(listing.doubtful)
    if listing.kind == "changes":
        kinds = [row["kind"] for row in rows]
        parts = ", ".join(f"{kinds.count(kind):,} {kind}" for kind in ("appeared", "vanished") if kind in kinds)
        return counted(len(rows), "change") + (f" ({parts})" if parts else "")
    if listing.is_of_objects:
        found = counted(len(rows), "thing")
    else:
        area = sum(row["square_metres"] or 0 for row in rows)
        found = counted(len(rows), "area") + (f" of {extent(area)} in all" if area else "")
    return found + (f", and {doubtful:,} more {'is' if doubtful == 1 else 'are'} doubtful" if doubtful else "")


def summary(listing: Listing) -> str:
    """Of one that is whole."""
    if listing.kind == "hits":
        count, weak = len(listing.rows), sum(hit["matched_by"] == "nothing close" for hit in listing.rows)
        if weak == count:
            return "Nothing matches well; these are the nearest." if count else "No imagery is indexed there."
        return f"Found {counted(count - weak, 'hit')}" + (f", and {weak:,} weak." if weak else ".")
    verb, name = ("Searched", "searched") if listing.kind == "things" else ("Compared", "compared")
    ground = listing.head[name]["square_metres"]
    return f"Found {tally(listing)}." + (f" {verb} {extent(ground)}." if ground else "")


def notes(listing: Listing) -> Iterator[str]:
    yield from listing.head.get("notes", ())
    for what in ("place", "time"):
        if count := listing.head.get(f"without_{what}"):
            yield f"Left out {counted(count, 'picture')} with no known {what}."
    if placeless := sum(not row["footprint"] for row in listing.rows):
        yield f"With no known place, and so only in the layer's table: {placeless:,}."


def estimate_text(estimate: Json) -> str:
    is_exact, squares, sentences = not estimate["more_squares"], counted(estimate["squares"], "checked square"), []
    if estimate["count"] is not None:
        count = "{count:,}" if is_exact else "about {count:,}, from {low:,} to {high:,}"
        sentences.append(f"The true count is {count.format(**estimate)}.")
    if estimate["square_metres"] is not None:
        area, low, high = (extent(estimate[f"square_metres{end}"] or 0) for end in ("", "_low", "_high"))
        sentences.append(f"The true area is {area if is_exact else f'about {area}, from {low} to {high}'}.")
    if is_exact:
        return " ".join([*sentences, f"That is from {squares}, which is all the ground."])
    more = f"About {estimate['more_squares']:,} more would halve the interval."
    return " ".join([*sentences, f"That is with 95% confidence, from {squares}.", more])


def quality_text(quality: Json) -> str:
    if not quality["yes"]:
        return ""
    passed = ", and passed over {passed_over} of {no} no" if quality["no"] else ""
    return ("With each held out, it found {found} of {yes} yes" + passed + ".").format(**quality)
