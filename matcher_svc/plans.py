"""Keeps what was planned for a `find` or a `changes`, so that its later pages do not go over all the ground again."""

import threading
import time
from collections import OrderedDict
from typing import TypeVar

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from matcher_svc.catalog.read import changes
from skycaption.shards import Shard

MOST_PLANS = 16

# Past this many tiles in all, plans go as soon as they are idle. One that is in use stays, or it might never end.
_MOST_TILES, _IDLE_SECONDS = 2_000_000, 60


class Plan:
    """It was made from so many `tiles` of those sources, as they were at that revision."""

    def __init__(self, connection: sa.Connection, revision: int, sources: NDArray[np.int64], tiles: int) -> None:
        self.revision, self._position = revision, changes.position_at(connection, revision)
        self._sources, self.size, self.used = np.unique(sources), tiles, 0.0

    def holds(self, connection: sa.Connection, *, fresh: bool) -> bool:
        """It is `fresh` if nothing at all has been written since."""
        if changes.head(connection) == self._position:
            return True
        if fresh or changes.position_at(connection, self.revision) != self._position:
            return False
        return not np.isin(list(changes.changed_sources(connection, self.revision, Shard())), self._sources).any()


_Plan = TypeVar("_Plan", bound=Plan)


class Plans:
    """The latest few, by name. Any can be made again, so nothing but time is lost with one."""

    def __init__(self) -> None:
        self._kept, self._lock = OrderedDict[bytes, Plan](), threading.Lock()

    def get(self, name: bytes, kind: type[_Plan], connection: sa.Connection, *, fresh: bool = False) -> _Plan | None:
        """One that is out of date is dropped, so that the caller's next call cannot take it for its own."""
        plan = self._kept.get(name)
        if isinstance(plan, kind) and plan.holds(connection, fresh=fresh):
            return self.put(name, plan)
        with self._lock:
            if self._kept.get(name) is plan:
                self._kept.pop(name, None)
        return None

    def put(self, name: bytes, plan: _Plan) -> _Plan:
        with self._lock:
            self._kept[name], plan.used = plan, time.monotonic()
            self._kept.move_to_end(name)
            while len(self._kept) > MOST_PLANS or (
                sum(each.size for each in self._kept.values()) > _MOST_TILES
                and plan.used - next(iter(self._kept.values())).used > _IDLE_SECONDS
            ):
                self._kept.popitem(last=False)
        return plan
