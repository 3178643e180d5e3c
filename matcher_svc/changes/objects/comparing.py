"""From what the detector saw in a block on both dates to the objects that appeared or vanished."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely.affinity import scale, translate

from matcher_svc.catalog.database import Database
from matcher_svc.catalog.read import dated
from matcher_svc.changes.objects.looks import BOXES_AROUND, Cells, Pictures
from matcher_svc.changes.objects.scoring import FAINTEST, Rivals, Sighting, chance
from matcher_svc.changes.squares import Comparison
from matcher_svc.grid.planes import Plane
from matcher_svc.grid.projection import Tiles, day_of
from matcher_svc.grid.tiles import mapped
from matcher_svc.things.detections import objects_in, owns, plane_of, stored_pictures
from matcher_svc.things.ground import LEAST_PIXELS
from matcher_svc.things.placing import Placing
from skycaption.common.v1.changes_pb2 import CHANGE_KIND_APPEARED, CHANGE_KIND_VANISHED, Change, Sight
from skycaption.common.v1.things_pb2 import Thing
from skycaption.ingest.tiles import PREVIEW_SIDE
from skycaption.layers.lessons import SLACK_PIXELS
from skycaption.layers.sameness import distinct, middles
from skycaption.matcher.v1 import matcher_pb2 as pb

_KINDS = CHANGE_KIND_VANISHED, CHANGE_KIND_APPEARED
# In pixels of the finest window: room for the dates' error of place, and for the tiles' own edges.
_MARGIN = 64
_COARSER = 1.5


class _Flight(NamedTuple):
    """What one flight shows of the block, on the plane that all share."""

    day: int
    plane: Plane
    seen: list[Sighting]


def compare_objects(
    request: pb.CompareObjectsRequest, database: Database, is_wanted: Callable[[], bool]
) -> pb.CompareObjectsResponse:
    pair, least, placing = request.pair, request.dates.min_match, Placing(request.sought)
    dates = [
        [each for block in blocks if (each := _flight(block, request, placing, database))]
        for blocks in (pair.before, [pair.after])
    ]
    candidates = [
        (date, flight, each)
        for date, kind in enumerate(_KINDS)
        if all(dates) and request.dates.kind in (0, kind)
        for flight in dates[date]
        for each in flight.seen
        if each.match >= least and owns(pair.after, middles(each.shape))
    ]
    if not candidates:
        return pb.CompareObjectsResponse()
    zoom = max(frame.zoom for frame in pair.after.frames)
    reach = 2 * BOXES_AROUND + 1
    shapes = [shapely.box(*pair.after.bounds), *(scale(each.shape, reach, reach) for *_, each in candidates)]
    ground = shapely.box(*shapely.total_bounds(shapes)).buffer(_MARGIN / zoom, join_style="mitre")
    cells, pictures = _looks(request, dates, ground, database, is_wanted)
    # Each date's place is brought to the later date's.
    moves = -pictures.shift, np.zeros(2)
    rivals = [
        {
            flight.day: Rivals(
                [each._replace(shape=translate(each.shape, *move)) for each in flight.seen], SLACK_PIXELS / zoom
            )
            for flight in flights
        }
        for flights, move in zip(dates, moves, strict=True)
    ]

    changes: list[Change] = []
    for date, flight, (own, match) in candidates:
        shape, other = translate(own, *moves[date]), 1 - date
        look = cells.of(shape)
        if not look or look.days[date] != flight.day or look.days[other] not in rivals[other]:
            continue
        rival = rivals[other][look.days[other]].of(shape)
        # Most objects are plainly there on both dates, and need no closer look.
        if 1 - rival >= least and (found := chance(match, rival, look.odds, pictures.likeness(shape))) >= least:
            (plane,) = (each.plane for each in dates[other] if each.day == look.days[other])
            views = (flight.plane, own), (plane, translate(shape, *-moves[other]))
            changes += _change(date, found, views, placing, on_earth=pair.after.on_earth)
    return pb.CompareObjectsResponse(changes=sorted(changes, key=lambda each: -each.match))


def _flight(block: pb.Block, request: pb.CompareObjectsRequest, placing: Placing, database: Database) -> _Flight | None:
    """A person's answers overrule the detector, as they do in `find`."""
    plane, answers = plane_of(block, database), placing.answers
    if not plane.tiles:
        return None
    confirmed = [
        shapely.transform(shape, lambda points, to=to: mapped(points, to))
        for tile, to in zip(plane.tiles, plane.to_plane, strict=True)
        for mark, shape in answers.near(tile)
        if mark.yes and shape.area
    ]
    seen = [Sighting(confirmed[first], 1) for first, *_ in distinct(confirmed)]
    for shape, match in objects_in(block, plane, request.sought.query.size, min(FAINTEST, request.dates.min_match)):
        if not (request.sought.lessons and placing.is_settled(plane, shape, plane.home(middles(shape))[0])):
            seen.append(Sighting(shape, match))
    return _Flight(day_of(plane.tiles[0].row), plane, seen)


def _looks(
    request: pb.CompareObjectsRequest,
    dates: Sequence[Sequence[_Flight]],
    ground: Any,
    database: Database,
    is_wanted: Callable[[], bool],
) -> tuple[Cells, Pictures]:
    on_earth, anchor = request.pair.after.on_earth, dates[1][0].plane.anchor
    near = [
        [(each.plane, np.flatnonzero(shapely.intersects(each.plane.outlines, ground)).tolist()) for each in flights]
        for flights in dates
    ]
    keys = [[plane.tiles[at].row.key for plane, own in flights for at in own] for flights in near]
    keys[1] += request.pair.other_flights
    with database.read() as connection:
        before, after = (Tiles.of(dated.by_key(connection, own), on_earth=on_earth) for own in keys)
        comparison = Comparison(connection, request.dates, is_wanted, on_earth=on_earth)
        cells = Cells(comparison, before, after, anchor.to_earth if on_earth else None)
    stored = [[each for plane, own in flights for each in stored_pictures(plane, own, database)] for flights in near]
    # Detail that only one date has would set them apart.
    zoom = min(max((_detail(plane, at) for plane, own in flights for at in own), default=1) for flights in near)
    return cells, Pictures(stored, np.array(ground.bounds), zoom, anchor.pixel_metres if on_earth else 0)


def _pixel(plane: Plane, tile: int) -> float:
    """The side of a pixel of the tile's source, on the plane."""
    return math.sqrt(abs(np.linalg.det(plane.to_plane[tile])))


def _detail(plane: Plane, tile: int) -> float:
    """How many pixels of the tile's stored picture there are to one of the plane."""
    window = plane.tiles[tile].window
    return min(PREVIEW_SIDE / max(window.width, window.height), 1) / _pixel(plane, tile)


def _change(
    date: int, match: float, views: Sequence[tuple[Plane, Any]], placing: Placing, *, on_earth: bool
) -> Iterator[Change]:
    """`views` has the object on its own `date`, and then its place on the other."""
    (plane, shape), (other_plane, other_shape) = views
    point, other_point = middles(shape), middles(other_shape)
    (home, _), (other_home, _) = plane.home(point), other_plane.home(other_point)
    (left, top, right, bottom), pixel = shape.bounds, _pixel(other_plane, other_home)
    if pixel > _COARSER * _pixel(plane, home) and max(right - left, bottom - top) < LEAST_PIXELS * pixel:
        # The other date is too coarse to have shown it.
        return
    (place,) = Placing(pb.Sought()).object(other_plane, other_shape, other_point, other_home, 0, None, outlined=True)
    for thing in placing.object(plane, shape, point, home, match, None, outlined=True):
        before, after = map(_sight, (place, thing) if date else (thing, place))
        change = Change(kind=_KINDS[date], match=thing.match, before=before, after=after)
        if on_earth:
            change.footprint, change.square_metres = thing.place.footprint, thing.square_metres
        yield change


def _sight(thing: Thing) -> Sight:
    time = thing.place.time if thing.place.HasField("time") else None
    return Sight(
        source=thing.source,
        namespace=thing.namespace,
        box=thing.box,
        outline=thing.outline,
        time=time,
        item_id=thing.item_id,
    )
