"""The matcher: one archive, opened on first use."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING

import sqlalchemy as sa

from matcher_svc.catalog.database import Database, Write
from matcher_svc.opening import open_catalog
from matcher_svc.settings import MatcherSettings
from skycaption.common.v1.search_pb2 import Hit, LeftOut
from skycaption.errors import SkycaptionError, UnreachableError
from skycaption.matcher.v1 import matcher_pb2 as pb
from skycaption.runtime.lazy import Lazy
from skycaption.shards import Shard

if TYPE_CHECKING:
    from matcher_svc.live import LiveIndex
    from matcher_svc.plans import Plans
    from matcher_svc.search.rankings import Rankings
    from matcher_svc.search.search import Search
    from matcher_svc.things.ground import Ground

_log = logging.getLogger(__name__)
_DATABASE_WAIT_SECONDS = 2
# A process that wrote this many times, or published this many tiles, leaves a snapshot, though it never searched.
_SNAPSHOT_AFTER_WRITES, _SNAPSHOT_AFTER_TILES = 20, 2000


class Matcher:
    """Reading needs the archive to exist. Planning and writing make it. Only a search loads the index."""

    def __init__(self, settings: MatcherSettings) -> None:
        self._settings = settings
        self.shard = Shard.parse(settings.shard)
        self._database = Lazy(lambda: open_catalog(settings))
        self._live = Lazy(self._load)
        self._rankings = Lazy(_new_rankings)
        self._plans = Lazy(_new_plans)
        self._writes = self.published_tiles = 0

    @property
    def traits(self) -> int:
        """How many of a stored vector's last numbers are not the backbone's."""
        return self._settings.model_folder.config.traits

    def read(self, *, create: bool = False) -> AbstractContextManager[sa.Connection]:
        return (self._database.get() if create else self._existing()).read()

    @contextmanager
    def write(self, *, create: bool = True) -> Iterator[Write]:
        with (self._database.get() if create else self._existing()).write() as write:
            yield write
        self._writes += 1

    def search(self, search: "Search") -> tuple[list[Hit], LeftOut]:
        from matcher_svc.search.search import run

        return run(search, self._existing(), self._live.get(), self._rankings.get())

    def shortlist(self, request: pb.ShortlistRequest) -> pb.ShortlistResponse:
        from matcher_svc.things.shortlist import shortlist

        return shortlist(request, self._existing(), self._live.get())

    def survey(self, request: pb.SurveyRequest) -> pb.SurveyResponse:
        from matcher_svc.samples.checking import add_estimate
        from matcher_svc.things.survey import survey

        ground = self._ground(request.sought)
        reply = survey(request, ground, self._existing())
        if request.samples:
            add_estimate(request, ground, self._existing(), reply)
        return reply

    def draw_squares(self, request: pb.DrawSquaresRequest) -> pb.DrawSquaresResponse:
        from matcher_svc.samples.drawing import draw_squares

        ground = self._ground(request.sought)
        return draw_squares(request, ground, self._existing())

    def list_groups(self, request: pb.ListGroupsRequest) -> pb.ListGroupsResponse:
        from matcher_svc.things.pages import list_groups

        return list_groups(request, self._ground(request.sought))

    def find_things(self, request: pb.FindThingsRequest) -> pb.FindThingsResponse:
        from matcher_svc.things.pages import find_things

        return find_things(request, self._existing())

    def list_blocks(self, request: pb.ListBlocksRequest) -> pb.ListBlocksResponse:
        from matcher_svc.things.detections import list_blocks

        return list_blocks(request, self._ground(request.sought))

    def draw_windows(self, request: pb.DrawWindowsRequest) -> pb.DrawWindowsResponse:
        from matcher_svc.things.detections import draw_windows

        return draw_windows(request.block, self._existing())

    def place_things(self, request: pb.PlaceThingsRequest) -> pb.PlaceThingsResponse:
        from matcher_svc.things.detections import place_things

        return place_things(request, self._existing())

    def compare(self, request: pb.CompareRequest) -> pb.CompareResponse:
        from matcher_svc.changes.pages import Ranking

        with self.read() as connection:
            kept = self._plans.get().get(request.name, Ranking, connection, fresh=request.fresh)
            return (kept or self._plans.get().put(request.name, Ranking(request, connection))).page(request, connection)

    def compare_part(self, request: pb.ComparePartRequest, is_wanted: Callable[[], bool]) -> pb.ComparePartResponse:
        from matcher_svc.changes.parts import compare_part

        with self.read() as connection:
            return compare_part(request, connection, is_wanted)

    def keep_part(self, request: pb.KeepPartRequest) -> pb.KeepPartResponse:
        from matcher_svc.changes.pages import Ranking

        with self.read() as connection:
            if ranking := self._plans.get().get(request.name, Ranking, connection):
                ranking.keep(request.outcome)
        return pb.KeepPartResponse()

    def list_block_pairs(self, request: pb.ListBlockPairsRequest) -> pb.ListBlockPairsResponse:
        from matcher_svc.changes.objects.pairs import list_block_pairs

        return list_block_pairs(request, self._plans.get(), self._existing())

    def compare_objects(
        self, request: pb.CompareObjectsRequest, is_wanted: Callable[[], bool]
    ) -> pb.CompareObjectsResponse:
        from matcher_svc.changes.objects.comparing import compare_objects

        return compare_objects(request, self._existing(), is_wanted)

    def warm(self) -> None:
        """Waits for a database that is still starting."""
        from matcher_svc.index import Index

        Index.warm()
        while True:
            try:
                self._live.get().current()
                return
            except UnreachableError as error:
                _log.warning("%s", error)
                time.sleep(_DATABASE_WAIT_SECONDS)

    def close(self) -> None:
        if self._writes >= _SNAPSHOT_AFTER_WRITES or self.published_tiles >= _SNAPSHOT_AFTER_TILES:
            with suppress(SkycaptionError):
                self._live.get().current()
        if self._live.loaded:
            self._live.loaded.close()
        if self._database.loaded:
            self._database.loaded.close()

    def _existing(self) -> Database:
        if not self._database.loaded:
            self._settings.catalog.require()
        return self._database.get()

    def _ground(self, sought: pb.Sought) -> "Ground":
        from matcher_svc.things.ground import ground_of

        return ground_of(sought, self._plans.get(), self._existing())

    def _load(self) -> "LiveIndex":
        from matcher_svc.live import LiveIndex

        return LiveIndex(self._database.get(), self._settings.catalog.folder.snapshots, self.shard)


def _new_plans() -> "Plans":
    from matcher_svc.plans import Plans

    return Plans()


def _new_rankings() -> "Rankings":
    from matcher_svc.search.rankings import Rankings

    return Rankings()
