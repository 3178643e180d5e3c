"""Draws the squares that a person is to check."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from matcher_svc.catalog.database import Database
from matcher_svc.samples import design
from matcher_svc.samples.checking import Checking, box_of
from matcher_svc.samples.sheets import Sheet, sheets_of
from matcher_svc.samples.squares import Cell, Squares, cut
from matcher_svc.things.ground import Ground
from skycaption.common.v1.archive_pb2 import Window
from skycaption.common.v1.things_pb2 import Amount, Found, ListedSquare, Sample, Square
from skycaption.errors import InvalidInputError
from skycaption.matcher.v1 import matcher_pb2 as pb
from skycaption.model.detection import lengths_in_pixels

# A square is seen at a glance: so many things long, within so many pixels, and with about so many things in it.
_LENGTHS = 3, 16
_PIXELS = 48, 896
_CROWD = 12
_UNKNOWN_LENGTH = 24
_AREAS_SIDE = 224
# Small ground is cut finer, until it has this many squares for each that is asked for.
_CHOICE = 3


def draw_squares(request: pb.DrawSquaresRequest, ground: Ground, database: Database) -> pb.DrawSquaresResponse:
    """Unchecked squares of earlier draws come first, so that asking again is no way to choose among samples."""
    checking, reply = Checking(request.sought, request.samples, ground, database), pb.DrawSquaresResponse()
    if checking.extended and not checking.has_scale:
        raise InvalidInputError("Some of the imagery has no scale, so it has no area. Sample imagery that has a place.")
    drawn = enumerate(zip(checking.squares, checking.cells, strict=True), 1)
    listed = [(number, square, cell) for number, (square, cell) in drawn if not checking.is_checked(cell)]
    if (more := request.squares - len(listed)) > 0 and (new := _new(request, checking, ground, database, more)):
        sample, cells = new
        reply.sample.CopyFrom(sample)
        listed += zip(range(len(checking.squares) + 1, 2**32), sample.squares, cells, strict=False)
    del listed[request.squares :]
    # A square of an earlier draw is told by its source's name of today.
    reply.squares.extend(
        ListedSquare(number=number, square=_square(cell, square.chance, square.expected))
        for number, square, cell in listed
    )
    whole = Squares([Cell(cell.box, cell.tile) for *_, cell in listed], checking.origins)
    if checking.extended:
        for at, thing, piece in whole.areas(request.found):
            reply.squares[at].things.append(thing)
            reply.squares[at].pieces.append(shapely.to_geojson(shapely.orient_polygons(piece)))
    else:
        for at, thing in whole.objects(request.found):
            reply.squares[at].things.append(thing)
    return reply


def _new(
    request: pb.DrawSquaresRequest, checking: Checking, ground: Ground, database: Database, count: int
) -> tuple[Sample, list[Cell]] | None:
    """None if every square has been drawn."""
    if not (sheets := [each for each in sheets_of(ground, request.sought, database) if each.inside.area]):
        raise InvalidInputError("There is no imagery to sample. Index some, or widen the filter.")
    earlier = checking.samples
    side, margin = (earlier[0].side, earlier[0].margin) if earlier else _cut(request, sheets)
    taken = {(each.content_hash, box_of(each.window).bounds) for each in checking.squares}
    cells = [cell for sheet in sheets for cell in cut(sheet, side, margin)]
    if not (cells := [each for each in cells if (each.tile.row.content_hash, each.bounds) not in taken]):
        return None
    amounts = Squares(cells, checking.origins).amounts(request.found, extended=checking.extended)
    expected = amounts[:, int(checking.extended)]
    chances = design.chances_of(expected, shapely.area([each.part for each in cells]), count)
    sample = Sample(ground=checking.fingerprint, extended=checking.extended, side=side, margin=margin, among=len(cells))
    sample.expected.count, sample.expected.square_metres = amounts.sum(0).tolist()
    chosen = []
    for at in design.draw(expected, chances, np.random.default_rng()).tolist():
        part, tile = cells[at]
        chosen.append(Cell(part, checking.tile_at(tile.row.content_hash, part.centroid)))
        amount = Amount(count=amounts[at, 0], square_metres=amounts[at, 1])
        sample.squares.append(_square(chosen[-1], chances[at], amount))
    return sample, chosen


def _cut(request: pb.DrawSquaresRequest, sheets: Sequence[Sheet]) -> tuple[int, int]:
    """The squares' side, and the margin round the areas: an object need only touch those."""
    query, pixel_metres = request.sought.query, float(np.median([each.anchors[0].pixel_metres for each in sheets]))
    length, _ = lengths_in_pixels(query.size, pixel_metres) or (_UNKNOWN_LENGTH, 0)
    pixels = sum(each.inside.area for each in sheets)
    if query.extended:
        return side_for(_AREAS_SIDE / _LENGTHS[1], pixels, request.squares, []), 0
    return side_for(length, pixels, request.squares, request.found), round(length)


def side_for(length: float, pixels: float, count: int, found: Sequence[Found]) -> int:
    """For so many squares, of ground that has so many pixels, and things of that length."""
    least, side = (float(np.clip(times * length, *_PIXELS)) for times in _LENGTHS)
    side = min(side, math.sqrt(pixels / (_CHOICE * count)))
    while side > least and _crowd(found, side) > _CROWD:
        side *= 0.9
    return round(max(side, least))


def _crowd(found: Sequence[Found], side: float) -> float:
    """How many things there are in a thing's square, on average."""
    counts: list[NDArray[Any]] = [np.zeros(0)]
    for each in (each for each in found if each.x):
        cells = np.unique(np.column_stack([each.x, each.y]) // side, axis=0, return_inverse=True)[1].ravel()
        counts.append(np.bincount(cells, each.match))
    every = np.concatenate(counts)
    return float(every @ every / (every.sum() or 1))


def _square(cell: Cell, chance: float, expected: Amount) -> Square:
    row, (left, top, right, bottom) = cell.tile.row, cell.bounds
    square = Square(
        source=row.source,
        namespace=row.namespace,
        content_hash=row.content_hash,
        window=Window(x=left, y=top, width=right - left, height=bottom - top),
        part="" if cell.part.equals(cell.box) else shapely.to_geojson(cell.part),
        item_id=row.id.hex(),
        chance=chance,
        expected=expected,
    )
    if footprint := cell.on_earth(cell.box):
        square.place.footprint = shapely.to_geojson(shapely.transform(footprint, lambda points: points.round(7)))
        square.place.approximate = row.approximate
    if row.time is not None:
        square.place.time.FromMicroseconds(row.time)
    return square
