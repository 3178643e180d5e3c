"""Finds the tile that each mark lies in, and the stored cells of a finder's pictures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
import sqlalchemy as sa

from matcher_svc.catalog.cells import described_window, spread_tiles
from matcher_svc.catalog.filters import Conditions
from matcher_svc.catalog.read.places import PLACE_COLUMNS
from matcher_svc.catalog.rows import Box, Row
from matcher_svc.catalog.schema import items, previews, published, sources, tiles
from matcher_svc.grid.drawing import Picture, draw
from matcher_svc.grid.tiles import PlacedTile, mapped
from skycaption import limits
from skycaption.common.v1 import encoding_pb2
from skycaption.common.v1.archive_pb2 import Window
from skycaption.common.v1.things_pb2 import Lesson, Mark
from skycaption.errors import InvalidInputError
from skycaption.ingest.tiles import PREVIEW_SIDE, pack_window, unpack_window
from skycaption.layers.lessons import jpeg_of, lesson_side, shape_of, surroundings
from skycaption.layers.sameness import middles
from skycaption.matcher.v1 import matcher_pb2 as pb
from skycaption.rpc import checks, wire

_BACKGROUND_TILES = 64
_PLACES = sa.select(*PLACE_COLUMNS, items.c.source.label("source_key"), items.c.tile).select_from(published)


def place_marks(connection: sa.Connection, request: pb.PlaceMarksRequest) -> pb.PlaceMarksResponse:
    marks, conditions = request.marks, Conditions(request.filter).all
    named = {name: _sources_named(connection, name) for name in {mark.source for mark in marks} if name}
    reply, tiles_marked = pb.PlaceMarksResponse(), dict[int, tuple[PlacedTile, list[int]]]()
    for position, mark in enumerate(marks):
        found = _in_pixels(connection, mark, named.get(mark.source, []), conditions)
        found = found or _on_earth(connection, mark, named.get(mark.source, []), conditions)
        if not found:
            reply.unplaced.append(position)
            continue
        (tile, placed), row = found, found[0].row
        tiles_marked.setdefault(row.tile, (tile, []))[1].append(len(reply.lessons))
        checks.count(len(tiles_marked), limits.LESSONS, "marked tiles")
        lesson = reply.lessons.add(window=pack_window(tile.window), content_hash=row.content_hash, marks=[placed])
        lesson.source, lesson.pixel_metres = row.source, tile.pixel_metres
        if row.time is not None:
            lesson.time.FromMicroseconds(row.time)
    for tile, own in () if request.without_pictures else tiles_marked.values():
        lesson, side = reply.lessons[own[0]], lesson_side(len(tiles_marked))
        view = surroundings(lesson, [reply.lessons[at].marks[0] for at in own])
        if _illustrate(connection, lesson, tile, view, side) < 0.8 * min(side / max(view.width, view.height), 1):
            reply.wanted.add(source=tile.row.source, namespace=tile.row.namespace, window=lesson.view, side=side)
    return reply


def _illustrate(connection: sa.Connection, lesson: Lesson, tile: PlacedTile, view: Window, side: int) -> float:
    """Gives the lesson what the source has of the view. Returns the size of a source's pixel in that picture."""
    across = (tiles.c.x < view.x + view.width) & (tiles.c.x + tiles.c.width > view.x)
    down = (tiles.c.y < view.y + view.height) & (tiles.c.y + tiles.c.height > view.y)
    query = sa.select(*tiles.c["x", "y", "width", "height"], previews.c.jpeg).select_from(
        items.join(tiles).join(previews)
    )
    rows = connection.execute(
        query.where(items.c.source == tile.row.source_key, across, down).order_by(items.c.key)
    ).all()
    view.width = min(view.width, max(row.x + row.width for row in rows) - view.x)
    view.height = min(view.height, max(row.y + row.height for row in rows) - view.y)
    zoom = min(1, PREVIEW_SIDE / max(tile.window.width, tile.window.height), side / max(view.width, view.height))
    pictures = (
        Picture(row.jpeg, unpack_window(Window(**Box.of(row)._asdict())), np.eye(3))
        for row in sorted(rows, key=lambda row: -row.width)
    )
    size = max(1, round(zoom * view.width)), max(1, round(zoom * view.height))
    lesson.jpeg = jpeg_of(draw(pictures, (view.x, view.y), zoom, size))
    lesson.view.CopyFrom(view)
    return zoom


def lesson_cells(connection: sa.Connection, lessons: Sequence[Lesson]) -> pb.GetLessonCellsResponse:
    found = (described_window(connection, each.content_hash, Box.of(each.window)) for each in lessons)
    return pb.GetLessonCellsResponse(
        descriptions=[wire.pack_description(each) if each else encoding_pb2.Description() for each in found],
        background=map(wire.pack_description, spread_tiles(connection, _BACKGROUND_TILES)),
    )


def _sources_named(connection: sa.Connection, name: str) -> list[int]:
    """Those of that id, or else the one whose id ends in it."""
    query = sa.select(sources.c.key, sources.c.id).where(~sources.c.deleted)
    if rows := connection.execute(query.where(sources.c.id == name)).all():
        return [row.key for row in rows]
    ending = "/" + name.replace("\\", "/").removeprefix("./")
    rows = connection.execute(query.where(sources.c.id.endswith(ending, autoescape=True))).all()
    # LIKE ignores letter case in SQLite.
    rows = [row for row in rows if row.id.endswith(ending)]
    if len(ids := sorted({row.id for row in rows})) > 1:
        raise InvalidInputError(f"A mark's source {name!r} could be {ids[0]} or {ids[1]}. Give more of its path.")
    return [row.key for row in rows]


def _in_pixels(
    connection: sa.Connection, mark: Mark, keys: Sequence[int], conditions: Sequence[Any]
) -> tuple[PlacedTile, Mark] | None:
    if not (keys and mark.HasField("x")):
        return None
    across = (tiles.c.x <= mark.x) & (tiles.c.x + tiles.c.width >= mark.x)
    down = (tiles.c.y <= mark.y) & (tiles.c.y + tiles.c.height >= mark.y)
    rows = connection.execute(_PLACES.where(items.c.source.in_(keys), across, down, *conditions)).all()
    if not rows:
        return None
    tile = PlacedTile(min(rows, key=lambda row: _unfitness(row, mark.x, mark.y)))
    placed = Mark(yes=mark.yes, checked=mark.checked, x=mark.x, y=mark.y, outline=mark.outline, traced=mark.traced)
    placed.duplicate = mark.duplicate
    if mark.HasField("width"):
        placed.width, placed.height = mark.width, mark.height
    if tile.corners is not None:
        placed.longitude, placed.latitude = tile.on_earth(np.array([(mark.x, mark.y)]))[0].round(7).tolist()
        if (shape := shape_of(placed)).area:
            placed.footprint = shapely.to_geojson(shapely.transform(shape, lambda p: tile.on_earth(p).round(7)))
    return tile, placed


def _on_earth(
    connection: sa.Connection, mark: Mark, keys: Sequence[int], conditions: Sequence[Any]
) -> tuple[PlacedTile, Mark] | None:
    if not (mark.footprint or mark.HasField("longitude")):
        return None
    shape = shapely.from_geojson(mark.footprint) if mark.footprint else shapely.Point(mark.longitude, mark.latitude)
    point = middles(shape)
    bounds = (tiles.c.west <= point.x, tiles.c.east >= point.x, tiles.c.south <= point.y, tiles.c.north >= point.y)
    holding = []
    for tile in map(PlacedTile, connection.execute(_PLACES.where(*bounds, *conditions))):
        if tile.corners is not None:
            row, ((x, y),) = tile.row, mapped(np.array([(point.x, point.y)]), np.linalg.inv(tile.to_earth)).round(1)
            if row.x <= x <= row.x + row.width and row.y <= y <= row.y + row.height:
                order = (row.source_key not in keys, row.approximate, -(row.time or 0), _unfitness(row, x, y))
                holding.append((order, tile, x, y))
    if not holding:
        return None
    _, tile, x, y = min(holding, key=lambda each: each[0])
    placed = Mark(yes=mark.yes, x=x, y=y, longitude=point.x, latitude=point.y, footprint=mark.footprint)
    placed.checked, placed.duplicate = mark.checked, mark.duplicate
    if mark.footprint:
        back = np.linalg.inv(tile.to_earth)
        placed.outline = shapely.to_geojson(shapely.transform(shape, lambda points: mapped(points, back).round(1)))
    return tile, placed


def _unfitness(row: Row, x: float, y: float) -> tuple[float, ...]:
    """The smallest tile is best, and of those the one in which the point is furthest from an edge."""
    return row.width * row.height, -min(x - row.x, row.x + row.width - x, y - row.y, row.y + row.height - y), row.key
