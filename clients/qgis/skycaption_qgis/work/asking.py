"""Search, find and changes: from what is asked to all the rows of the answer. They block."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ..server.api import Api, Json

MOST_HITS = 1000
DOUBTFUL = 0.2


@dataclass(frozen=True)
class Found:
    """The rows are best first, with the columns of an exported layer. `about` is how they were made."""

    title: str
    rows: list[Json]
    coloured_by: str
    about: Json
    summary: list[str]


def search(api: Api, text: str, narrowed: Json, count: int) -> Found:
    about, hits = _about(api, text), []
    for page in api.pages("search", {"text": text, "filter": narrowed, "k": count}):
        hits += page["hits"]
        if len(hits) >= count:
            break
    hits = hits[:count]
    weak = sum(hit["matched_by"] == "nothing close" for hit in hits)
    summary = [f"Found {_counted(len(hits) - weak, 'hit')}" + (f", and {weak:,} weak." if weak else ".")]
    if weak == len(hits):
        summary = ["Nothing matches well; these are the nearest." if hits else "No imagery is indexed there."]
    return Found(text, _ranked(hits), "match", about, summary + page.get("notes", []) + _left_out(page))


def find(api: Api, title: str, wanted: Json, narrowed: Json, min_match: float, *, with_doubtful: bool = False) -> Found:
    """`wanted` has a text or a finder."""
    least = min(min_match, DOUBTFUL) if with_doubtful else min_match
    about = {**_about(api, title), "min_match": least}
    pages = list(api.pages("find", {**wanted, "filter": narrowed, "min_match": least}))
    things = sorted((thing for page in pages for thing in page["things"]), key=lambda thing: -thing["match"])
    likely = [thing for thing in things if thing["match"] >= min_match]
    summary = [f"Found {_counted(len(likely), 'area' if pages[0]['extended'] else 'thing')}."]
    if doubtful := len(things) - len(likely) + sum(page["doubtful"] for page in pages):
        advice = "Mark them yes or no." if with_doubtful else f"A least match of {DOUBTFUL:.0%} shows them."
        summary.append(f"{doubtful:,} more {'is' if doubtful == 1 else 'are'} doubtful. {advice}")
    return Found(title, _ranked(things), "match", about, summary + pages[0]["notes"] + _left_out(pages[0]))


def changes(api: Api, title: str, wanted: Json, narrowed: Json, min_match: float, dates: dict[str, str]) -> Found:
    """`dates` has a "before" and an "after"."""
    about = {**_about(api, title), "min_match": min_match, **dates}
    asked = {**wanted, **dates, "filter": narrowed, "min_match": min_match, "in_parts": True}
    pages = list(api.pages("changes", asked))
    rows = _ranked(sorted((change for page in pages for change in page["changes"]), key=lambda each: -each["match"]))
    for row in rows:
        for date in dates:
            row.update({f"{date}_{name}": value for name, value in row.pop(date).items() if name != "outline"})
    ground = pages[0]["compared"]["square_metres"]
    compared = f" in the {ground / 10_000:,.1f} ha that both dates show" if ground else ""
    summary = [f"Found {_counted(len(rows), 'change')}{compared}.", *pages[0]["notes"]]
    return Found(f"{title or 'changes'} from {dates['before']} to {dates['after']}", rows, "kind", about, summary)


def _about(api: Api, query: str) -> Json:
    status = api.call("status")
    return {"query": query, "model": status["model"], "fingerprint": status["fingerprint"]}


def _ranked(rows: Iterable[Json]) -> list[Json]:
    return [{"rank": rank, **row} for rank, row in enumerate(rows, 1)]


def _left_out(page: Json) -> list[str]:
    lacking = ((page["without_place"], "place"), (page["without_time"], "time"))
    return [f"Left out {_counted(count, 'picture')} with no known {what}." for count, what in lacking if count]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
