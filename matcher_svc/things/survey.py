"""What the first page of a search for things tells: its ground, and the things that a person has confirmed there."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import shapely
from numpy.typing import NDArray

from matcher_svc.catalog.database import Database
from matcher_svc.catalog.read import places
from matcher_svc.grid.outlines import ground_text
from matcher_svc.grid.planes import Plane
from matcher_svc.grid.tiles import PlacedTile
from matcher_svc.things.ground import Ground
from matcher_svc.things.placing import Placing, areas_of
from skycaption.common.v1.things_pb2 import Searched, Thing
from skycaption.errors import InvalidInputError
from skycaption.layers.lessons import source_hash
from skycaption.layers.sameness import distinct
from skycaption.matcher.v1 import matcher_pb2 as pb

_PARTIAL_NAMED = 20


def survey(request: pb.SurveyRequest, ground: Ground, database: Database) -> pb.SurveyResponse:
    sought = request.sought
    if sought.areas and not sought.items.keys:
        _require_imagery_in(sought, database)
    square_metres = round(ground.coverage.square_metres(areas_of(sought)), 1)
    reply = pb.SurveyResponse(
        searched=Searched(square_metres=square_metres, tiles=len(ground.tiles), days=ground.days()),
        notes=ground.notes(),
        partial=ground.partial()[:_PARTIAL_NAMED],
        confirmed=() if sought.query.extended else _confirmed(sought, ground, database),
    )
    if request.with_ground:
        reply.searched.ground = ground_text(ground.coverage.shown(database), areas_of(sought))
    if request.detecting:
        reply.windows = round(sum(region.windows() for region in ground.blocks.regions))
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


def _confirmed(sought: pb.Sought, ground: Ground, database: Database) -> Iterator[Thing]:
    """Each "yes" once, from the smallest tile that holds it."""
    tiles, placing, keys = ground.tiles, Placing(sought), set[int]()
    by_name = defaultdict(list)
    for key, row in ground.sources.items():
        by_name[row.content_hash].append(key)
        by_name[source_hash(row.id)].append(key)
    for lesson in sought.lessons:
        own = np.isin(tiles.sources, by_name[lesson.content_hash] + by_name[lesson.source_hash])
        for mark in (mark for mark in lesson.marks if mark.yes):
            holding = own & _hold(tiles.pixels, mark.x, mark.y)
            keys.update(tiles.keys[holding if holding.any() else _hold(tiles.degrees, mark.longitude, mark.latitude)])
    rows = places.places_by_key(database, map(int, keys)).values()
    done, by_day = set[int](), defaultdict(list)
    for tile in map(PlacedTile, sorted(rows, key=lambda row: (row.width * row.height, row.key))):
        plane = Plane(tile, [tile], on_earth=False, bounded=False)
        for mark, shape in placing.answers.near(tile):
            point = shapely.Point(mark.x, mark.y)
            point = point if shape.intersects(point) else shape.point_on_surface()
            if mark.yes and shape.area and id(mark) not in done and plane.outlines[0].intersects(point):
                done.add(id(mark))
                for thing in placing.object(
                    plane, shape, point, 0, 1, ground.superseded([tile.row.key]), outlined=True
                ):
                    thing.confirmed = True
                    by_day[thing.place.time.ToDatetime().date() if tile.is_exact else thing.id].append(thing)
    for things in by_day.values():
        # One object may have been marked on each of two sheets that overlap.
        shapes = [shapely.from_geojson(each.place.footprint or each.outline) for each in things]
        for first, *others in distinct(shapes):
            yield from (things[at] for at in (first, *others) if things[at].source == things[first].source)


def _hold(bounds: NDArray[np.float64], x: float, y: float) -> NDArray[np.bool_]:
    return np.asarray(((bounds[:, :2] <= (x, y)) & (bounds[:, 2:] >= (x, y))).all(1))
