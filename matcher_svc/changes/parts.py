"""Compares the dates in one part of the ground, which any matcher can do, and makes changes of what differs."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import shapely
import sqlalchemy as sa
from numpy.typing import NDArray

from matcher_svc.catalog.read import dated
from matcher_svc.changes.regions import Region, regions
from matcher_svc.changes.scoring import Scorer
from matcher_svc.changes.squares import SQUARE, Comparison, Grid
from matcher_svc.grid.extents import runs_of
from matcher_svc.grid.overlaps import Block, Overlap
from matcher_svc.grid.projection import Tiles, to_degrees
from matcher_svc.grid.tiles import PlacedTile
from matcher_svc.things.answers import Answers
from skycaption.common.v1.changes_pb2 import CHANGE_KIND_APPEARED
from skycaption.matcher.v1 import matcher_pb2 as pb

_REFUSED_SQUARES = 2


def compare_part(
    request: pb.ComparePartRequest, connection: sa.Connection, is_wanted: Callable[[], bool]
) -> pb.ComparePartResponse:
    asked, part, whole = request.comparison, request.part, list[Region]()
    comparison, refusals = Comparison(connection, asked, is_wanted, on_earth=part.on_earth), Answers(asked.lessons)
    reply = pb.ComparePartResponse(plan=part.plan, number=part.number)
    for each in part.blocks:
        overlap = _read(connection, each.before, each.after, on_earth=part.on_earth)
        if not all(overlap.dates):
            continue
        (first, last), (earlier, later) = np.reshape(each.bounds, (2, 2)), map(np.arange, map(len, overlap.dates))
        block, least = Block(first, last, (earlier, later)), math.log(asked.min_match / (1 - asked.min_match))
        squares = comparison.squares(overlap, block, Grid(each.step, each.reach), least)
        squares = squares[squares["kind"] == asked.kind] if asked.kind else squares
        squares = squares[~_refused(overlap, each.step, squares, refusals)] if asked.lessons else squares
        cut: list[Region] = []
        for region in regions(overlap, each.step, squares):
            at = region.squares["at"]
            (cut if ((at == first) | (at == last - 1)).any() else whole).append(region)
        if cut:
            seam = np.concatenate([region.squares for region in cut])
            for date, tiles in enumerate(overlap.dates):
                seam["tile"][:, date] = tiles.keys[seam["tile"][:, date]]
            reply.seams.add(overlap=each.overlap, step=each.step, squares=seam.tobytes())
    reply.changes.extend(_changes(whole, asked, on_earth=part.on_earth))
    reply.tally.CopyFrom(comparison.tally)
    return reply


def across_seams(
    seams: Sequence[pb.Seam], asked: pb.CompareRequest, connection: sa.Connection, *, on_earth: bool
) -> Iterator[pb.RankedChange]:
    """The changes that reach the edge of a block, each whole. The tiles of their squares are given by their keys."""
    for run in runs_of(np.array([each.overlap for each in seams])):
        squares = np.concatenate([np.frombuffer(seams[at].squares, SQUARE) for at in run])
        overlap = _read(connection, *(np.unique(keys).tolist() for keys in squares["tile"].T), on_earth=on_earth)
        for date, tiles in enumerate(overlap.dates):
            order = np.argsort(keys := tiles.keys)
            squares["tile"][:, date] = order[keys[order].searchsorted(squares["tile"][:, date])]
        yield from _changes(regions(overlap, seams[run[0]].step, squares), asked, on_earth=on_earth)


def _read(connection: sa.Connection, before: Sequence[int], after: Sequence[int], *, on_earth: bool) -> Overlap:
    earlier, later = (Tiles.of(dated.by_key(connection, keys), on_earth=on_earth) for keys in (before, after))
    return Overlap((earlier, later))


def _changes(found: Iterable[Region], asked: pb.CompareRequest, *, on_earth: bool) -> Iterator[pb.RankedChange]:
    """Those that touch the filter's areas."""
    areas, names = shapely.from_geojson(np.array(asked.filter.areas if on_earth else (), object)), Scorer(asked).names
    shapely.prepare(areas)
    for region in found:
        if all(shapely.intersects(area, _boxes(region)).any() for area in areas):
            doubt, x, y = region.rank
            yield pb.RankedChange(
                rank=pb.ChangeCursor(doubt=doubt, x=x, y=y), change=region.message(names, on_earth=on_earth)
            )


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
