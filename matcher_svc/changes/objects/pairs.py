"""Cuts the ground that both dates show into the detector's blocks, with the same windows on each date."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from matcher_svc.catalog.database import Database
from matcher_svc.changes.pages import Ranking
from matcher_svc.grid.boxes import Boxes, touching
from matcher_svc.grid.extents import runs_of
from matcher_svc.grid.projection import Tiles
from matcher_svc.plans import Plan, Plans
from matcher_svc.things.blocks import Block, Blocks
from matcher_svc.things.detections import WINDOWS_A_PAGE
from matcher_svc.things.ground import Ground
from matcher_svc.things.shortlist import joined
from skycaption.errors import NotFoundError
from skycaption.matcher.v1 import matcher_pb2 as pb


def list_block_pairs(request: pb.ListBlockPairsRequest, plans: Plans, database: Database) -> pb.ListBlockPairsResponse:
    sought = request.sought
    with database.read() as connection:
        pairs = plans.get(sought.name, _Pairs, connection, fresh=sought.fresh)
        ranking = None if pairs else plans.get(request.dates.name, Ranking, connection)
    if ranking and ranking.told.HasField("compared") and sought.shortlists:
        pairs = plans.put(sought.name, _Pairs(sought, ranking, database))
    if not pairs:
        raise NotFoundError("The matcher has no plan for this comparison. Send it the tally and the shortlists.")
    return pairs.page(request)


class _Pairs(Plan):
    """The comparison of cells chooses the tiles, so objects are sought on just the ground that it would compare."""

    def __init__(self, sought: pb.Sought, ranking: Ranking, database: Database) -> None:
        dates, told, (keys, scores) = ranking.dates, ranking.told, joined(sought.shortlists)
        both = np.concatenate([dates.before.rows["source"], dates.after.rows["source"]])
        with database.read() as connection:
            super().__init__(connection, ranking.revision, both, len(both))
        each_date = pb.Sought(query=sought.query, shortlists=sought.shortlists, all_dates=True)
        used = (
            np.isin(keys, _with_copies(*each))
            for each in ((dates.before, ranking.tally.before), (dates.after, ranking.tally.after))
        )
        grounds = [Ground(each_date, keys[own], scores[own], database) for own in used]
        self._before, self._after = (ground.tiles for ground in grounds)
        self._boxes = [Boxes(each.tiles.degrees if dates.on_earth else each.tiles.pixels) for each in grounds]
        # What has vanished leaves no trace in the later tile's score.
        later, earlier = touching(self._boxes[1].bounds, self._boxes[0].bounds, 0)
        np.maximum.at(self._after.scores, later, self._before.scores[earlier])
        planned = pb.Planned(digest=hashlib.sha256(b"".join(ground.planned.digest for ground in grounds)).digest())
        self._blocks = Blocks(self._after, sought.query, planned, database, on_earth=dates.on_earth)

        self._told = pb.ListBlockPairsResponse(compared=told.compared, planned=planned)
        survey = self._told.survey
        survey.notes.extend([*told.notes, *_notes(grounds)])
        survey.partial.extend(name for ground in grounds for name in ground.partial()[:2])
        survey.searched.tiles, survey.searched.square_metres = len(self._after), told.compared.square_metres
        survey.windows, survey.stored_too_coarse = 2 * self._blocks.windows, self._blocks.stored_too_coarse()

    def page(self, request: pb.ListBlockPairsRequest) -> pb.ListBlockPairsResponse:
        reply = pb.ListBlockPairsResponse()

        def is_full() -> bool:
            return sum(2 * len(each.after.frames) for each in reply.pairs) >= WINDOWS_A_PAGE

        reply.CopyFrom(self._told)
        if request.HasField("after"):
            reply.compared.ClearField("ground")
            for block in self._blocks.page(request.after, reply, is_full):
                reply.pairs.append(self._pair(block))
        return reply

    def _pair(self, block: Block) -> pb.BlockPair:
        after, keys = self._blocks.message(block, closer=False)
        own = self._boxes[1].bounds[np.searchsorted(self._after.keys, keys)]
        earlier, later = self._before[self._boxes[0].meeting(own)], self._after[self._boxes[1].meeting(own)]
        pair = pb.BlockPair(after=after, other_flights=np.setdiff1d(later.keys, keys).tolist())
        windows = {(frame.x, frame.y, frame.zoom) for frame in (*after.frames, *after.finer)}
        for flight in runs_of(earlier.days):
            before, _ = self._blocks.message(block._replace(region=block.region.over(earlier[flight])), closer=False)
            for frames in (before.frames, before.finer):
                for at in reversed(range(len(frames))):
                    if (frames[at].x, frames[at].y, frames[at].zoom) not in windows:
                        del frames[at]
            pair.before.extend([before] * bool(before.frames))
        return pair


def _with_copies(tiles: Tiles, shown: pb.Shown) -> NDArray[np.int64]:
    """The keys of the items that were compared, and of their copies, of which the comparison may have taken any."""
    pictures = tiles.rows["tile"]
    return tiles.keys[np.isin(pictures, pictures[np.isin(tiles.keys, np.fromiter(shown.keys, np.int64))])]


def _notes(grounds: list[Ground]) -> list[str]:
    before, after = (list(ground.notes()) for ground in grounds)
    return [
        *(note if note in after else f"Before: {note}" for note in before),
        *(f"After: {note}" for note in after if note not in before),
    ]
