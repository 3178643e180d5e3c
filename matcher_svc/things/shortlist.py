"""Scores the tiles that pass a filter, to tell which are worth reading."""

from matcher_svc.catalog.database import Database
from matcher_svc.live import LiveIndex
from matcher_svc.search.filtering import filtered
from skycaption.matcher.v1 import matcher_pb2 as pb
from skycaption.rpc import wire


def shortlist(request: pb.ShortlistRequest, database: Database, live: LiveIndex) -> pb.ShortlistResponse:
    among = filtered(request.filter, database, live)
    reply = pb.ShortlistResponse(shard=live.shard.index, shards=live.shard.count, left_out=among.left_out)
    found = among.index.search(wire.unpack_query(request.query), max(len(among.index), 1))
    reply.items.keys.extend(match.key for match in found.matches)
    reply.items.scores.extend(match.score for match in found.matches)
    return reply
