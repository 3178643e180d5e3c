"""Scores the tiles that pass a filter, to tell which are worth reading."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from matcher_svc.catalog.database import Database
from matcher_svc.live import LiveIndex
from matcher_svc.search.filtering import filtered
from skycaption.matcher.v1 import matcher_pb2 as pb
from skycaption.rpc import wire


def shortlist(request: pb.ShortlistRequest, database: Database, live: LiveIndex) -> pb.ShortlistResponse:
    among = filtered(request.filter, database, live)
    reply = pb.ShortlistResponse(
        shard=live.shard.index, shards=live.shard.count, left_out=among.left_out, revision=among.revision
    )
    keys, scores = among.index.scores(wire.unpack_query(request.query))
    reply.items.key_steps.extend(np.diff(keys, prepend=0).tolist())
    reply.items.key_scores.extend(scores.tolist())
    return reply


def joined(shortlists: Sequence[pb.ShortlistResponse]) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Each of their keys once and in order, and its score."""
    keys = np.concatenate([np.fromiter(each.items.key_steps, np.int64).cumsum() for each in shortlists])
    scores = np.concatenate([np.fromiter(each.items.key_scores, np.float32) for each in shortlists])
    keys, first = np.unique(keys, return_index=True)
    return keys, scores[first]
