"""One comparison: cut its ground into parts, gather their outcomes, rank what changed, and tell a page of that."""

import bisect
import secrets
import threading
from itertools import islice

import numpy as np
import shapely
import sqlalchemy as sa

from matcher_svc.catalog.read.changes import head
from matcher_svc.changes.dates import Dates, choose
from matcher_svc.changes.pairing import unlike_note
from matcher_svc.changes.parts import across_seams
from matcher_svc.changes.scoring import Scorer
from matcher_svc.changes.squares import grids
from matcher_svc.grid.extents import DAY
from matcher_svc.grid.outlines import ground_text
from matcher_svc.grid.overlaps import Overlap
from matcher_svc.grid.projection import NO_DAY, Tiles, to_degrees
from matcher_svc.plans import Plan
from skycaption import limits
from skycaption.common.v1.changes_pb2 import DateUsed
from skycaption.errors import InvalidInputError
from skycaption.matcher.v1 import matcher_pb2 as pb

TILES_A_PART = 500
PARTS_A_LIST = 32

_PAGE_BYTES = limits.MESSAGE_BYTES // 2
# The model sees a thing otherwise in a tile this many times as wide.
_UNLIKE_TILES = 1.5


class Ranking(Plan):
    """Once it has the outcomes of all its parts, it has its `tally` and what each page is `told` besides changes."""

    def __init__(self, request: pb.CompareRequest, connection: sa.Connection) -> None:
        self.dates = dates = choose(connection, request.before, request.after, request.filter)
        sources = np.concatenate([dates.before.rows["source"], dates.after.rows["source"]])
        super().__init__(connection, head(connection).revision, sources, len(sources))
        self.tally, self.told = pb.Tally(), pb.CompareResponse()
        self._name, self._lock, self._notes = secrets.token_bytes(16), threading.Lock(), list[str]()
        self._parts: list[pb.Part] = []
        self._outcomes: dict[int, pb.ComparePartResponse] = {}
        self._changes: list[pb.RankedChange] = []
        room = self._overlaps = 0
        for overlap, (step, reach), blocks in grids(connection, dates.before, dates.after, on_earth=dates.on_earth):
            self._overlaps, self._notes = self._overlaps + 1, self._notes or _unlike_tiles(overlap)
            for block in blocks:
                if room <= 0:
                    self._parts.append(pb.Part(plan=self._name, number=len(self._parts), on_earth=dates.on_earth))
                    room = TILES_A_PART
                before, after = (date.keys[own].tolist() for date, own in zip(overlap.dates, block.tiles, strict=True))
                bounds, room = [*block.first.tolist(), *block.last.tolist()], room - len(before) - len(after)
                self._parts[-1].blocks.add(
                    overlap=self._overlaps, step=step, reach=reach, bounds=bounds, before=before, after=after
                )

    def keep(self, outcome: pb.ComparePartResponse) -> None:
        if outcome.plan == self._name:
            self._outcomes.setdefault(outcome.number, outcome)

    def page(self, request: pb.CompareRequest, connection: sa.Connection) -> pb.CompareResponse:
        if lacking := list(islice((part for part in self._parts if part.number not in self._outcomes), PARTS_A_LIST)):
            return pb.CompareResponse(parts=lacking, done=len(self._outcomes) / len(self._parts))
        with self._lock:
            if not self.told.HasField("compared"):
                self._finish(request, connection)
        response, size = pb.CompareResponse(), 0
        response.CopyFrom(self.told)
        start = bisect.bisect(self._changes, _rank(request.last), key=lambda each: _rank(each.rank))
        if request.HasField("last"):
            response.compared.ClearField("ground")
        for at in range(start if request.HasField("last") else 0, len(self._changes)):
            if len(response.changes) == request.page_size or size > _PAGE_BYTES:
                response.last.CopyFrom(self._changes[at - 1].rank)
                break
            response.changes.append(self._changes[at].change)
            size += response.changes[-1].ByteSize()
        return response

    def _finish(self, request: pb.CompareRequest, connection: sa.Connection) -> None:
        """In the parts' order, so that no sum hangs on which matcher was the quickest."""
        outcomes, self.tally = [self._outcomes[part.number] for part in self._parts], pb.Tally()
        for outcome in outcomes:
            self.tally.MergeFrom(outcome.tally)
        told, seams = self._summary(request), [seam for outcome in outcomes for seam in outcome.seams]
        changes = [change for outcome in outcomes for change in outcome.changes]
        changes += across_seams(seams, request, connection, on_earth=self.dates.on_earth)
        told.count = len(changes)
        told.notes.extend(() if request.tally_only else Scorer(request).notes)
        self._changes, self.told = sorted(changes, key=lambda each: _rank(each.rank)), told

    def _summary(self, request: pb.CompareRequest) -> pb.CompareResponse:
        """How much was compared, and what a person should know of that. Dates with nothing in common are refused."""
        dates, tally = self.dates, self.tally
        area, unlike = sum(tally.after.areas), sum(each.area for each in tally.unlike)
        if not (area or unlike):
            raise InvalidInputError(_why_apart(dates, touching=bool(self._overlaps)))
        told = pb.CompareResponse(compared=dates.compared)
        told.notes.extend([unlike_note(tally.unlike, unlike / (unlike + area))] if unlike else ())
        told.notes.extend(self._notes)
        compared = told.compared
        if dates.on_earth:
            compared.square_metres = round(area, 1)
        else:
            compared.pixels = round(area)
        compared.unlike_colours = round(unlike, 1)
        _tell_use(dates.before, tally.before, area, compared.before)
        _tell_use(dates.after, tally.after, area, compared.after)
        if tally.ground:
            ground = shapely.transform(shapely.union_all(shapely.from_wkb(list(tally.ground))), to_degrees)
            compared.ground = ground_text(ground, shapely.from_geojson(np.array(request.filter.areas, object)))
        return told


def _rank(cursor: pb.ChangeCursor) -> tuple[float, float, float]:
    return cursor.doubt, cursor.x, cursor.y


def _tell_use(tiles: Tiles, shown: pb.Shown, area: float, into: DateUsed) -> None:
    keys, areas, order = np.fromiter(shown.keys, np.int64), np.fromiter(shown.areas, float), np.argsort(tiles.keys)
    days, of_tile = np.unique(tiles.days[order], return_inverse=True)
    by_day = np.bincount(of_tile[tiles.keys[order].searchsorted(keys)], areas, len(days))
    into.items_compared = len(np.unique(keys))
    for day, own in zip(days[::-1].tolist(), by_day[::-1].tolist(), strict=True):
        flight = into.flights.add(share=round(own / (area or 1), 6))
        if day != NO_DAY:
            flight.day.FromMicroseconds(day * DAY)


def _unlike_tiles(overlap: Overlap) -> list[str]:
    sides = [date.sides for date in overlap.dates]
    if max(each.min() for each in sides) <= _UNLIKE_TILES * min(each.max() for each in sides):
        return []
    return [
        f"One date's tiles are {max(map(np.median, sides)) / min(map(np.median, sides)):.1f} times as wide as "
        "the other's, which makes false changes. Index the finer date again with the other's --tile."
    ]


def _why_apart(dates: Dates, *, touching: bool) -> str:
    if touching:
        return "The two dates have no ground in common: where they meet, one has no data or cloud. Name other dates."
    ends = [to_degrees(tiles.bounds.reshape(-1, 2)) for tiles in (dates.before, dates.after)]
    before, after = ("{:.4f},{:.4f},{:.4f},{:.4f}".format(*each.min(0), *each.max(0)) for each in ends)
    return (
        f"The two dates have no ground in common: 'before' lies within {before} and 'after' within {after} (west, "
        "south, east, north). Name dates of the same place, or check the files' georeferencing."
    )
