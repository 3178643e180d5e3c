"""A page of things from stored tiles."""

from collections.abc import Mapping, Sequence

import numpy as np

from matcher_svc.catalog.cells import cells_by_key
from matcher_svc.catalog.database import Database
from matcher_svc.catalog.read import places
from matcher_svc.things.groups import Group, groups_of
from matcher_svc.things.mosaic import Piece
from matcher_svc.things.reading import Reading, best_first
from matcher_svc.things.tiles import PlacedTile
from skycaption import limits
from skycaption.common.v1.things_pb2 import Thing
from skycaption.matcher.v1 import matcher_pb2 as pb
from skycaption.model.config import GroundConfig
from skycaption.rpc import wire

TILES_A_PAGE = 4000

_TILES_AT_ONCE = 200
_PAGE_BYTES = limits.MESSAGE_BYTES // 8
_SAME = np.eye(3)


def find_things(request: pb.FindThingsRequest, database: Database, config: GroundConfig) -> pb.FindThingsResponse:
    least = min(request.min_match, limits.DEFAULT_DOUBTFUL)
    reading = Reading(wire.unpack_thing_query(request.query), config, least, request.areas, request.lessons)
    scores = dict(zip(request.items.keys, request.items.scores, strict=True))
    rows = places.extents(database, scores)
    groups = groups_of(rows, [scores[row[0]] for row in rows])
    if request.HasField("after"):
        groups = [group for group in groups if group.rank > (-request.after.score, request.after.key)]

    things: list[Thing] = []
    done = tiles = size = doubtful = 0
    while done < len(groups) and tiles < TILES_A_PAGE and size < _PAGE_BYTES:
        batch, keys = [], set[int]()
        while done < len(groups) and len(keys) < min(_TILES_AT_ONCE, TILES_A_PAGE):
            batch.append(groups[done])
            keys.update(batch[-1].core, batch[-1].halo, [batch[-1].anchor])
            done += 1
        tiles += len(keys)
        for thing in _things_of(batch, keys, scores, database, reading):
            if thing.match >= request.min_match:
                things.append(thing)
                size += thing.ByteSize()
            elif thing.match >= limits.DEFAULT_DOUBTFUL:
                doubtful += 1
    last = pb.GroupCursor(score=-groups[done - 1].rank[0], key=groups[done - 1].rank[1]) if done < len(groups) else None
    return pb.FindThingsResponse(things=sorted(things, key=best_first), doubtful=doubtful, last=last)


def _things_of(
    groups: Sequence[Group], keys: set[int], scores: Mapping[int, float], database: Database, reading: Reading
) -> list[Thing]:
    strengths = {key: reading.strengths(cells) for key, cells in cells_by_key(database, keys).items()}
    # What has been removed since the list was made is left out.
    tiles = {key: PlacedTile(row) for key, row in places.places_by_key(database, strengths).items()}
    things: list[Thing] = []
    for group in groups:
        core = [key for key in group.core if key in tiles]
        if not core:
            continue
        members = core + [key for key in group.halo if key in tiles]
        anchor = tiles.get(group.anchor, tiles[core[0]])
        back = np.linalg.inv(anchor.to_earth) if group.on_earth else _SAME
        pieces = [
            Piece(
                tiles[key].window, strengths[key], scores[key], tiles[key].to_earth @ back if group.on_earth else _SAME
            )
            for key in members
        ]
        cell = group.coarseness * np.array([anchor.window.width, anchor.window.height]) / len(pieces[0].strengths)
        things += reading.things([tiles[key] for key in members], pieces, len(core), cell)
    return things
