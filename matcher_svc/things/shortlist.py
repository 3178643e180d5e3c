"""Chooses the tiles that are worth reading, and tells which are too coarse to show the thing."""

import sqlalchemy as sa

from matcher_svc.catalog.database import Database
from matcher_svc.catalog.filters import Conditions, in_shard
from matcher_svc.catalog.schema import published, tiles
from matcher_svc.live import LiveIndex
from matcher_svc.search.filtering import filtered
from skycaption.common.v1.search_pb2 import Filter
from skycaption.matcher.v1 import matcher_pb2 as pb
from skycaption.rpc import wire
from skycaption.shards import Shard

_METRES_A_DEGREE = 111_200


def shortlist(request: pb.ShortlistRequest, database: Database, live: LiveIndex) -> pb.ShortlistResponse:
    among = filtered(request.filter, database, live)
    reply = pb.ShortlistResponse(shard=live.shard.index, shards=live.shard.count, left_out=among.left_out)
    if request.widest_tile_metres:
        with database.read() as connection:
            reply.too_coarse.CopyFrom(_too_coarse(connection, request.filter, live.shard, request.widest_tile_metres))
    reply.too_coarse.of = count = len(among.index)
    found = among.index.search(wire.unpack_query(request.query), max(count, 1), min_score=request.min_score)
    reply.items.keys.extend(match.key for match in found.matches)
    reply.items.scores.extend(match.score for match in found.matches)
    return reply


def _too_coarse(connection: sa.Connection, wanted: Filter, shard: Shard, widest_metres: float) -> pb.TooCoarse:
    side = (tiles.c.north - tiles.c.south) * _METRES_A_DEGREE
    # The index of bounds answers this alone, and most archives have no such tile.
    if connection.execute(sa.select(tiles.c.west).where(side > widest_metres).limit(1)).first() is None:
        return pb.TooCoarse()
    query = sa.select(sa.func.count(), sa.func.min(side), sa.func.min(side / tiles.c.height)).select_from(published)
    count, tile, pixel = connection.execute(
        query.where(side > widest_metres, *Conditions(wanted).all, *in_shard(shard))
    ).one()
    return pb.TooCoarse(items=count, tile_metres=tile, pixel_metres=pixel)
