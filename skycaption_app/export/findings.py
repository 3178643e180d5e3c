"""What `find` or `changes` gave, in the one form that its pictures and its report are made from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import shapely
from shapely.geometry import shape

from skycaption import Filter, Zones
from skycaption.client.queries import shown_name
from skycaption.client.results.cards import KIND_COLOURS, YELLOW
from skycaption.imagery.types import Geometry
from skycaption_app.export.layers import Layer
from skycaption_app.export.results import Row

DATES = ("before", "after")
DOUBTFUL = "#ff9ee0"


class Outline(NamedTuple):
    """Of one thing or change in WGS84, with the source that shows it on each date."""

    shape: Any
    colour: str
    sources: Sequence[str] = ()


@dataclass(frozen=True)
class Findings:
    """`rows` gives those of the JSON output, best first. `imagery` has a filter for each date that was looked at.

    `days` are those of the imagery that was used, if known.
    `doubtful` are the footprints of the doubtful things, as GeoJSON text.
    """

    layer: Layer
    rows: Callable[[], Iterable[Row]]
    imagery: Sequence[Filter]
    days: Sequence[date] = ()
    are_areas: bool = False
    ground: Geometry | None = None
    zones: Zones | None = None
    doubtful: Callable[[], Iterable[str]] = tuple
    figures: Sequence[tuple[str, str]] = ()
    """More totals for the top of a report, each with what it counts."""

    @property
    def are_changes(self) -> bool:
        return len(self.imagery) == len(DATES)

    @cached_property
    def outlines(self) -> list[Outline]:
        """One for each row."""
        return list(map(outline_of, self.rows()))

    @cached_property
    def members(self) -> list[Outline]:
        """By the positions that a zone has them under."""
        return self.outlines + [Outline(shapely.from_geojson(each or None), DOUBTFUL) for each in self.doubtful()]


def outline_of(row: Row) -> Outline:
    footprint = shape(row["footprint"]) if row["footprint"] else None
    return Outline(
        footprint, KIND_COLOURS.get(row.get("kind", ""), YELLOW), [each["source"] for each in sights_of(row)]
    )


def file_name(source: str) -> str:
    """What is sent on names no folders, and has no credentials."""
    return Path(shown_name(source)).name


def sights_of(row: Row) -> list[Row]:
    """The fields of each date that shows it, whether a change has them nested or as columns."""
    if "source" in row:
        return [row]
    return [
        row.get(when) or {name.removeprefix(f"{when}_"): value for name, value in row.items() if name.startswith(when)}
        for when in DATES
    ]
