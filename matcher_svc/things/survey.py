"""What the first page of a search for things tells: its ground, and the things that a person has confirmed there."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from matcher_svc.catalog.database import Database
from matcher_svc.catalog.read import places
from matcher_svc.grid.boxes import meet
from matcher_svc.grid.planes import Plane
from matcher_svc.grid.tiles import PlacedTile
from matcher_svc.things.answers import Answers
from matcher_svc.things.ground import Ground
from matcher_svc.things.placing import Placing, areas_of
from skycaption.common.v1.things_pb2 import Searched, Thing
from skycaption.errors import InvalidInputError
from skycaption.layers.lessons import shape_of_thing, source_hash
from skycaption.layers.sameness import distinct, middles
from skycaption.matcher.v1 import matcher_pb2 as pb

_PARTIAL_NAMED = 20
# Half the side of a bare point's box, as a share of its tile.
_NOMINAL = 1 / 28


def survey(request: pb.SurveyRequest, ground: Ground, database: Database) -> pb.SurveyResponse:
    sought = request.sought
    if sought.areas and not ground.size:
        _require_imagery_in(sought, database)
    reply = pb.SurveyResponse(
        searched=Searched(square_metres=ground.square_metres, tiles=len(ground.tiles), days=ground.days()),
        planned=ground.planned,
        notes=ground.notes(),
        partial=ground.partial()[:_PARTIAL_NAMED],
        confirmed=() if sought.query.extended else _marked(sought, ground, database, yes=True),
        rejected=_marked(sought, ground, database, yes=False) if request.with_rejected else (),
        answered=_answered(sought, request.earlier, database) if request.earlier else (),
    )
    if request.with_ground:
        reply.searched.ground = ground.outline
    if request.detecting:
        reply.windows = ground.blocks.windows
        reply.stored_too_coarse = ground.blocks.stored_too_coarse()
    return reply


def _require_imagery_in(sought: pb.Sought, database: Database) -> None:
    """An archive that has some there, which another part of the filter rules out, is not at fault."""
    if (imagery := places.bounds(database)) is None or all(places.touches(database, each) for each in areas_of(sought)):
        return
    west, south, east, north = imagery
    raise InvalidInputError(
        f"The area touches no imagery. The archive's lies from longitude {west:.4f} to {east:.4f}, and from latitude "
        f"{south:.4f} to {north:.4f}. Check the area's coordinate system, and that its longitude comes first."
    )


def _answered(sought: pb.Sought, things: Sequence[Thing], database: Database) -> Iterator[int]:
    rows = places.places_by_id(database, {bytes.fromhex(each.item_id) for each in things})
    tiles, answers = {row.id.hex(): PlacedTile(row) for row in rows}, Answers(sought.lessons)
    for position, thing in enumerate(things):
        if not (tile := tiles.get(thing.item_id)):
            continue
        shape = shape_of_thing(thing)
        if sought.query.extended:
            inside = (mark.yes and shape.intersects(middles(own)) for mark, own in answers.within(tile, shape.envelope))
            yield from [position] * any(inside)
        elif answers.settle(tile, shape):
            yield position


def _marked(sought: pb.Sought, ground: Ground, database: Database, *, yes: bool) -> Iterator[Thing]:
    """Each "yes", or else each "no", once, from the smallest tile that holds it."""
    tiles, placing, keys = ground.tiles, Placing(sought), set[int]()
    by_name = defaultdict(list)
    for key, row in ground.sources.items():
        by_name[row.content_hash].append(key)
        by_name[source_hash(row.id)].append(key)
    for lesson in sought.lessons:
        own = tiles[np.flatnonzero(np.isin(tiles.sources, by_name[lesson.content_hash] + by_name[lesson.source_hash]))]
        for mark in (mark for mark in lesson.marks if mark.yes == yes):
            holding = own.keys[meet(own.pixels, np.array([mark.x, mark.y] * 2))]
            place = np.array([mark.longitude, mark.latitude] * 2)
            keys.update(holding if len(holding) else tiles.keys[meet(tiles.degrees, place)])
    rows = places.places_by_key(database, map(int, keys)).values()
    done, by_day = set[int](), defaultdict(list)
    for tile in map(PlacedTile, sorted(rows, key=lambda row: (row.width * row.height, row.key))):
        plane = Plane(tile, [tile], on_earth=False, bounded=False)
        for mark, shape in placing.answers.near(tile):
            point = shapely.Point(mark.x, mark.y)
            point = point if shape.intersects(point) else shape.point_on_surface()
            if mark.yes == yes and not mark.checked and id(mark) not in done and plane.outlines[0].intersects(point):
                done.add(id(mark))
                drawn = shape if shape.area else point.buffer(_NOMINAL * tile.row.width, cap_style="square")
                superseded = ground.superseded([tile.row.key])
                for thing in placing.object(plane, drawn, point, 0, float(yes), superseded, outlined=drawn is shape):
                    thing.confirmed = yes
                    by_day[thing.place.time.ToDatetime().date() if tile.is_exact else thing.id].append(thing)
    for things in by_day.values():
        # One object may have been marked on each of two sheets that overlap.
        shapes = [shapely.from_geojson(each.place.footprint or each.outline) for each in things]
        for first, *others in distinct(shapes):
            yield from (things[at] for at in (first, *others) if things[at].source == things[first].source)
