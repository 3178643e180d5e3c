"""The matcher's part of a closer look, at a window that is not stored."""

import numpy as np
import shapely

from matcher_svc.catalog.database import Database
from matcher_svc.catalog.read import places
from matcher_svc.things.mosaic import Piece
from matcher_svc.things.outlines import points_to_outline, settle
from matcher_svc.things.reading import Reading, best_first, strengths_of
from matcher_svc.things.tiles import PlacedTile
from skycaption.common.v1.things_pb2 import Seen, Thing
from skycaption.errors import NotFoundError
from skycaption.imagery.types import Window
from skycaption.matcher.v1 import matcher_pb2 as pb
from skycaption.model.config import GroundConfig
from skycaption.rpc import wire


def choose_points(request: pb.ChoosePointsRequest, config: GroundConfig) -> pb.ChoosePointsResponse:
    strengths = strengths_of(wire.unpack_cells(request.cells), wire.unpack_thing_query(request.query), config)
    points = points_to_outline(strengths, config.closer)
    return pb.ChoosePointsResponse(points=wire.pack_vector(points.astype(np.float32)))


def see_things(request: pb.SeeThingsRequest, database: Database, config: GroundConfig) -> pb.SeeThingsResponse:
    query, earlier, at = wire.unpack_thing_query(request.query), request.look.things, request.look.window
    rows = places.places_by_id(database, list({bytes.fromhex(each.item_id) for each in earlier}))
    if lost := next((each.item_id for each in earlier if each.item_id not in rows), None):
        raise NotFoundError(f"The archive has no item {lost}. Give the things of a recent find.")
    strengths = strengths_of(wire.unpack_cells(request.cells), query, config)
    piece = Piece(Window(at.x, at.y, at.width, at.height), strengths, 0, np.eye(3))
    corner, size = np.array([at.x, at.y]), np.array([at.width, at.height])
    points = (np.array([(each.x, each.y) for each in earlier]) - corner) / size
    outlines, matches = list(map(wire.unpack_outline, request.outlines)), np.array([each.match for each in earlier])

    reading, things, replaced = Reading(query, config, 0, request.areas, request.lessons), list[Thing](), list[str]()
    for shape, match, own in settle(outlines, strengths, points, matches, config.closer):
        nearest = earlier[int(shapely.distance(shape, shapely.points(points)).argmin())]
        in_source = shapely.transform(shape, lambda unit: corner + unit * size)
        things += reading.outlined(PlacedTile(rows[nearest.item_id]), piece, in_source, match)
        replaced += [earlier[position].id for position in own]
    return pb.SeeThingsResponse(seen=Seen(things=sorted(things, key=best_first), replaced=replaced))
