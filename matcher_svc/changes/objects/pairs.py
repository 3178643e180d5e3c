"""Cuts the ground that both dates show into the detector's blocks, with the same windows on each date."""

import hashlib
from collections.abc import Callable
from functools import partial

import numpy as np
import shapely

from matcher_svc.catalog.database import Database
from matcher_svc.changes.dates import choose
from matcher_svc.changes.pages import summary
from matcher_svc.changes.squares import Comparison
from matcher_svc.grid.extents import Extents, runs_of
from matcher_svc.grid.projection import Tiles
from matcher_svc.things.blocks import Block, Blocks
from matcher_svc.things.detections import WINDOWS_A_PAGE
from matcher_svc.things.ground import Ground
from skycaption.matcher.v1 import matcher_pb2 as pb
from skycaption.runtime.recent import Recent


class Plan:
    """The comparison of cells chooses the tiles, so objects are sought on just the ground that it would compare."""

    def __init__(self, request: pb.ListBlockPairsRequest, database: Database, is_wanted: Callable[[], bool]) -> None:
        with database.read() as connection:
            dates = choose(connection, request.dates.before, request.dates.after, request.dates.filter)
            comparison = Comparison(connection, request.dates, is_wanted, on_earth=dates.on_earth)
            comparison.tally_only(dates.before, dates.after)
            told = summary(request.dates, dates, comparison)
        self._on_earth = dates.on_earth
        grounds = [
            Ground(_of_date(request.sought, tiles, used), database)
            for tiles, used in zip((dates.before, dates.after), comparison.tally.items, strict=True)
        ]
        self._before, self._after = (ground.tiles for ground in grounds)
        self._trees = [shapely.STRtree(self._boxes(ground.tiles)) for ground in grounds]
        # What has vanished leaves no trace in the later tile's score.
        later, earlier = self._trees[0].query(self._trees[1].geometries)
        np.maximum.at(self._after.scores, later, self._before.scores[earlier])
        self._blocks = Blocks(self._after, request.sought.query, database, on_earth=dates.on_earth)

        self._told = pb.ListBlockPairsResponse(compared=told.compared)
        survey = self._told.survey
        survey.notes.extend([*told.notes, *_notes(grounds)])
        survey.partial.extend(name for ground in grounds for name in ground.partial()[:2])
        survey.searched.tiles, survey.searched.square_metres = len(self._after), told.compared.square_metres
        survey.windows = 2 * round(sum(region.windows() for region in self._blocks.regions))
        survey.stored_too_coarse = self._blocks.stored_too_coarse()

    def page(self, request: pb.ListBlockPairsRequest) -> pb.ListBlockPairsResponse:
        reply = pb.ListBlockPairsResponse()

        def is_full() -> bool:
            return sum(2 * len(each.after.frames) for each in reply.pairs) >= WINDOWS_A_PAGE

        reply.CopyFrom(self._told)
        if request.HasField("after"):
            reply.compared.ClearField("ground")
            for block in self._blocks.page(request.after, reply, is_full):
                if (pair := self._pair(block)).before:
                    reply.pairs.append(pair)
        return reply

    def _pair(self, block: Block) -> pb.BlockPair:
        after, keys = self._blocks.message(block, closer=False)
        own = self._trees[1].geometries[np.searchsorted(self._after.keys, keys)]
        earlier, later = (
            tiles[np.unique(tree.query(own)[1])]
            for tiles, tree in zip((self._before, self._after), self._trees, strict=True)
        )
        pair = pb.BlockPair(after=after, other_flights=np.setdiff1d(later.keys, keys).tolist())
        windows = {(frame.x, frame.y, frame.zoom) for frame in (*after.frames, *after.finer)}
        for flight in runs_of(earlier.days):
            before, _ = self._blocks.message(Block(block.rank, block.region.over(earlier[flight])), closer=False)
            for frames in (before.frames, before.finer):
                for at in reversed(range(len(frames))):
                    if (frames[at].x, frames[at].y, frames[at].zoom) not in windows:
                        del frames[at]
            pair.before.extend([before] * bool(before.frames))
        return pair

    def _boxes(self, tiles: Extents) -> np.ndarray:
        return np.asarray(shapely.box(*(tiles.degrees if self._on_earth else tiles.pixels).T))


class Plans:
    """Keeps the latest few, as each page of a comparison needs the same one."""

    def __init__(self) -> None:
        self._recent = Recent[Plan](2)

    def page(
        self, request: pb.ListBlockPairsRequest, database: Database, is_wanted: Callable[[], bool]
    ) -> pb.ListBlockPairsResponse:
        facts = request.dates.SerializeToString(deterministic=True) + request.sought.SerializeToString()
        digest, make = hashlib.sha256(facts).digest(), partial(Plan, request, database, is_wanted)
        plan = self._recent.get(digest, make) if request.HasField("after") else self._recent.put(digest, make())
        return plan.page(request)


def _of_date(sought: pb.Sought, tiles: Tiles, used: set[int]) -> pb.Sought:
    """With the items that were compared, and their copies, of which the comparison may have taken any."""
    scores = dict(zip(sought.items.keys, sought.items.scores, strict=True))
    pictures = {row.tile for row in tiles.rows if row.key in used}
    keys = [row.key for row in tiles.rows if row.tile in pictures and row.key in scores]
    items = pb.Shortlisted(keys=keys, scores=[scores[key] for key in keys])
    return pb.Sought(query=sought.query, items=items, all_dates=True)


def _notes(grounds: list[Ground]) -> list[str]:
    before, after = (list(ground.notes()) for ground in grounds)
    return [
        *(note if note in after else f"Before: {note}" for note in before),
        *(f"After: {note}" for note in after if note not in before),
    ]
