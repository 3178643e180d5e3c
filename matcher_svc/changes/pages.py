"""One request: compare the dates, rank what changed, and tell a page of it."""

import bisect
import hashlib
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import shapely
import sqlalchemy as sa
from numpy.typing import NDArray

from matcher_svc.catalog.read.changes import head
from matcher_svc.changes.dates import Dates, choose
from matcher_svc.changes.regions import Region, regions
from matcher_svc.changes.squares import Comparison, Tally
from matcher_svc.grid.extents import DAY, runs_of
from matcher_svc.grid.outlines import ground_text
from matcher_svc.grid.overlaps import Overlap
from matcher_svc.grid.projection import NO_DAY, to_degrees
from matcher_svc.grid.tiles import PlacedTile
from matcher_svc.things.answers import Answers
from skycaption import limits
from skycaption.common.v1.changes_pb2 import CHANGE_KIND_APPEARED, Compared
from skycaption.errors import InvalidInputError
from skycaption.matcher.v1 import matcher_pb2 as pb
from skycaption.runtime.recent import Recent

_PAGE_BYTES = limits.MESSAGE_BYTES // 2
# The model sees a thing otherwise in a tile this many times as wide.
_UNLIKE_TILES = 1.5
_REFUSED_SQUARES = 2


class Ranking(NamedTuple):
    """All the changes of a request, best first, and what each page tells besides."""

    regions: list[Region]
    told: pb.CompareResponse
    names: list[str]
    on_earth: bool

    def page(self, request: pb.CompareRequest) -> pb.CompareResponse:
        response, last, size = pb.CompareResponse(), request.last, 0
        response.CopyFrom(self.told)
        start = bisect.bisect(self.regions, (last.doubt, last.x, last.y), key=lambda each: each.rank)
        for region in self.regions[start if request.HasField("last") else 0 :]:
            response.changes.append(region.message(self.names, on_earth=self.on_earth))
            size += response.changes[-1].ByteSize()
            if (len(response.changes) == request.page_size or size > _PAGE_BYTES) and region is not self.regions[-1]:
                response.last.doubt, response.last.x, response.last.y = region.rank
                break
        return response


class Comparisons:
    """Keeps the latest few that have a next page, until the archive is written to."""

    def __init__(self) -> None:
        self._recent = Recent[Ranking](2)

    def page(
        self, connection: sa.Connection, request: pb.CompareRequest, is_wanted: Callable[[], bool]
    ) -> pb.CompareResponse:
        facts, make = pb.CompareRequest(), partial(compare, connection, request, is_wanted)
        facts.CopyFrom(request)
        for name in ("last", "page_size", "with_ground"):
            facts.ClearField(name)
        digest = hashlib.sha256(facts.SerializeToString(deterministic=True) + repr(head(connection)).encode()).digest()
        ranking = self._recent.get(digest, make) if request.HasField("last") else make()
        if (response := ranking.page(request)).HasField("last"):
            ranking.told.compared.ClearField("ground")
            self._recent.put(digest, ranking)
        return response


def compare(connection: sa.Connection, request: pb.CompareRequest, is_wanted: Callable[[], bool]) -> Ranking:
    dates = choose(connection, request.before, request.after, request.filter)
    comparison = Comparison(connection, request, is_wanted, on_earth=dates.on_earth)
    refusals, found = Answers(request.lessons), list[Region]()
    for overlap, step, changed in comparison.changed(dates.before, dates.after, request.min_match):
        squares = changed[changed["kind"] == request.kind] if request.kind else changed
        found += regions(
            overlap, step, squares[~_refused(overlap, step, squares, refusals)] if request.lessons else squares
        )
    response = summary(request, dates, comparison)
    for area in shapely.from_geojson(list(request.filter.areas)) if dates.on_earth and request.filter.areas else ():
        shapely.prepare(area)
        found = [region for region in found if shapely.intersects(area, _boxes(region)).any()]

    response.count = len(found)
    response.notes.extend(comparison.scorer.notes)
    return Ranking(sorted(found, key=lambda each: each.rank), response, comparison.scorer.names, dates.on_earth)


def summary(request: pb.CompareRequest, dates: Dates, comparison: Comparison) -> pb.CompareResponse:
    """How much was compared, and what a person should know of that. Dates with nothing in common are refused."""
    tally = comparison.tally
    if not (tally.area or tally.unlike_colours):
        raise InvalidInputError(_why_apart(dates, touching=bool(comparison.overlaps)))
    response = pb.CompareResponse(compared=_compared(dates, tally))
    if tally.ground:
        ground = shapely.transform(shapely.union_all(tally.ground), to_degrees)
        response.compared.ground = ground_text(ground, shapely.from_geojson(np.array(request.filter.areas, object)))
    if tally.unlike_colours:
        response.notes.append(comparison.pairing.note(tally.unlike_colours / (tally.unlike_colours + tally.area)))
    response.notes.extend(_unlike_tiles(comparison.overlaps))
    return response


def _boxes(region: Region) -> NDArray[np.object_]:
    corners = [to_degrees((region.squares["at"] + corner) * region.step).T for corner in ((0, 1), (1, 0))]
    boxes: NDArray[np.object_] = shapely.box(*corners[0], *corners[1])
    return boxes


def _refused(overlap: Overlap, step: float, squares: NDArray[np.void], refusals: Answers) -> NDArray[np.bool_]:
    """The squares at a place marked "no", on the date that is said to have the thing."""
    refused = np.zeros(len(squares), np.bool_)
    for date, tiles in enumerate(overlap.dates):
        own = np.flatnonzero((squares["kind"] == CHANGE_KIND_APPEARED) == date)
        for members in (own[run] for run in runs_of(squares["tile"][own, date])):
            row = tiles.rows[home := squares["tile"][members[0], date]]
            if shapes := refusals.refused(PlacedTile(row)):
                middles = step * (squares["at"][members] + 0.5 + (0 if date else squares["shift"][members]))
                reach = _REFUSED_SQUARES * step * math.sqrt(row.width * row.height) / tiles[np.array([home])].sides[0]
                refused[members] = shapely.dwithin(
                    shapely.union_all(shapes), shapely.points(tiles.in_source(home, middles)), reach
                )
    return refused


def _compared(dates: Dates, tally: Tally) -> Compared:
    compared = dates.compared
    if dates.on_earth:
        compared.square_metres = round(tally.area, 1)
    else:
        compared.pixels = round(tally.area)
    compared.unlike_colours = round(tally.unlike_colours, 1)
    both = zip((compared.before, compared.after), (dates.before, dates.after), tally.by_day, tally.items, strict=True)
    for used, tiles, by_day, items in both:
        used.items_compared = len(items)
        for day in np.unique(tiles.days)[::-1].tolist():
            flight = used.flights.add(share=round(by_day[day] / (tally.area or 1), 6))
            if day != NO_DAY:
                flight.day.FromMicroseconds(day * DAY)
    return compared


def _unlike_tiles(common: Sequence[Overlap]) -> list[str]:
    for overlap in common:
        sides = [date.sides for date in overlap.dates]
        if max(each.min() for each in sides) > _UNLIKE_TILES * min(each.max() for each in sides):
            return [
                f"One date's tiles are {max(map(np.median, sides)) / min(map(np.median, sides)):.1f} times as wide as "
                "the other's, which makes false changes. Index the finer date again with the other's --tile."
            ]
    return []


def _why_apart(dates: Dates, *, touching: bool) -> str:
    if touching:
        return "The two dates have no ground in common: where they meet, one has no data or cloud. Name other dates."
    ends = [to_degrees(tiles.bounds.reshape(-1, 2)) for tiles in (dates.before, dates.after)]
    before, after = ("{:.4f},{:.4f},{:.4f},{:.4f}".format(*each.min(0), *each.max(0)) for each in ends)
    return (
        f"The two dates have no ground in common: 'before' lies within {before} and 'after' within {after} (west, "
        "south, east, north). Name dates of the same place, or check the files' georeferencing."
    )
