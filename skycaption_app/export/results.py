"""Writes hits or items, as they arrive, in the format asked for."""

import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, TextIO, cast

import typer

from skycaption_app.export.layers import UNNAMED, Layer
from skycaption_app.terminal import counted, plain, short_path

Row = Mapping[str, Any]

NOTHING_CLOSE = "Nothing matches well; these are the nearest"

_MOST_PAIRS = 5
_NOTICEABLE = 0.25


class RowFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    JSONL = "jsonl"
    CSV = "csv"
    GEOJSON = "geojson"
    GPKG = "gpkg"
    XLSX = "xlsx"
    HTML = "html"


class ChipFormat(StrEnum):
    PNG = "png"
    TIF = "tif"


Out = Annotated[Path | None, typer.Option("--out", "-o", metavar="FILE", help="Write to this file instead.")]
Sheet = Annotated[Path | None, typer.Option(metavar="FILE.png", help="Also draw a contact sheet.")]
Chips = Annotated[Path | None, typer.Option(metavar="DIR", help="Also save each result as an image.")]
Evidence = Annotated[
    Path | None,
    typer.Option("--chips", metavar="DIR", help="Also save a picture of each, with its outline, date and scale."),
]
By = Annotated[
    Path | None, typer.Option(metavar="POLYGONS", help="Give a row for each polygon of this layer, such as parcels.")
]
Crs = Annotated[
    str | None,
    typer.Option(metavar="CODE", help="A GeoPackage's coordinate system, as EPSG:2154. [default: --by's, or WGS84]"),
]
ChipFormats = Annotated[ChipFormat, typer.Option("--chip-format", help="A tif has its place, for a GIS.")]
Formats = Annotated[RowFormat | None, typer.Option("--format", help="How to write. [default: as --out's name says]")]


def write_rows(
    rows: Iterable[Row],
    name: str,
    output: RowFormat,
    out: Path | None,
    *,
    layer: Layer = UNNAMED,
    line: Callable[[Row], str] | None = None,
    totals: Mapping[str, Any] | None = None,
    caution: str = "",
) -> int:
    """Returns how many there were. In JSON they are under `name`, beside the `totals`.

    `line` is a row for people, and a table of those starts with the `caution`.
    """
    if output in (RowFormat.CSV, RowFormat.GEOJSON, RowFormat.GPKG, RowFormat.XLSX):
        from skycaption_app.export.geofiles import GeoFormat, write_features

        return write_features(rows, out, cast(GeoFormat, output.value), layer)
    count = 0
    with _text_file(out) as file:
        for count, row in enumerate(rows, 1):
            if output is RowFormat.TABLE:
                if count == 1 and caution:
                    typer.secho(caution, file=file, fg="yellow")
                typer.echo((line or _for_people)(row), file=file)
            elif output is RowFormat.JSONL:
                file.write(f"{json.dumps(row)}\n")
            else:
                file.write(f'{{"{name}": [\n' if count == 1 else ",\n")
                file.write(json.dumps(row))
        if output is RowFormat.JSON:
            rest = "".join(f", {json.dumps(key)}: {json.dumps(value)}" for key, value in (totals or {}).items())
            file.write(f"\n]{rest}}}\n" if count else f'{{"{name}": []{rest}}}\n')
    return count


def place_label(row: Row) -> str:
    """The file, and for a tile its window as `--window` takes it."""
    return short_path(row["source"]) + ("" if row["whole"] else "  [{x},{y},{width},{height}]".format(**row["window"]))


def caption_label(row: Row) -> str:
    return f"{row['caption']}  (unsure)" if row["unsure"] else row["caption"]


def is_weak(row: Row) -> bool:
    return row.get("matched_by") == "nothing close"


def match_label(row: Row) -> str:
    """Rounded down, so that no weak match reads as 50%."""
    return "" if row["match"] is None else f"match {math.floor(100 * row['match'])}%"


def reason(row: Row) -> str:
    """Names one partner for each word: itself, or else the one that takes most of it."""
    partners: dict[str, str] = {}
    for flow in row["flows"]:
        ours, theirs = flow["query_word"], flow["caption_word"]
        partners[ours] = theirs if ours == theirs else partners.get(ours, theirs)
    # An example image has dozens of words. Its flows come largest first.
    shown = sorted(list(partners.items())[:_MOST_PAIRS], key=lambda pair: pair[0] != pair[1])
    words = ", ".join(ours if ours == theirs else f"{ours} -> {theirs}" for ours, theirs in shown)
    if row["matched_by"] == "words":
        return f"matched: {words}"
    verdict = "matched by appearance" if row["matched_by"] == "appearance" else "a weak match"
    return f"{verdict}, and in part: {words}" if words else verdict


def movers(row: Row) -> str:
    """The example that a hit is most like, and whatever to avoid lowered it noticeably."""
    moves = sorted(row["moved_by"], key=lambda move: move["by"])
    liked = [f"most like {_short(move['name'])}" for move in moves if not move["avoided"]][-1:]
    lowered = [
        f"{move['by']:.1f} for {_short(move['name'])}"
        for move in moves
        if move["avoided"] and move["by"] <= -_NOTICEABLE
    ]
    return "; ".join(liked + lowered)


def _short(name: str) -> str:
    return name[:8] if re.fullmatch(r"[0-9a-f]{32}", name) else Path(name).name


def _for_people(row: Row) -> str:
    name, caption = typer.style(plain(place_label(row)), bold=True), plain(caption_label(row))
    if "score" not in row:
        return f"{name}  {caption}"
    site = f"  (a site of {row['hits']} tiles)" if row.get("hits", 1) > 1 else ""
    indent = " " * 13
    why = typer.style(plain(reason(row)), fg={"words": "green", "appearance": "cyan"}.get(row["matched_by"], "yellow"))
    moved = f"\n{indent}{plain(movers(row))}" if movers(row) else ""
    heading = f"{row['rank']:3} {row['score']:7.3f}  {name}{site}"
    return f"{heading}\n{match_label(row):>11}  {caption}\n{indent}{why}{_where(row)}{moved}"


def _where(row: Row) -> str:
    if not row["spots"] or is_weak(row):
        return ""
    best, *others = row["spots"]
    more = f" and {counted(len(others), 'more spot')}" if others else ""
    return f"  (at {best['x']:.0f},{best['y']:.0f}{more})"


@contextmanager
def _text_file(out: Path | None) -> Iterator[TextIO]:
    if out is None:
        yield sys.stdout
        return
    from skycaption.client.files import replacing

    with replacing(out) as draft, draft.open("w", encoding="utf-8") as file:
        yield file
