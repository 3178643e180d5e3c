"""One search: filter, rank, thin out overlapping tiles, and explain."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from matcher_svc.catalog import changes, reading
from matcher_svc.catalog.database import Database
from matcher_svc.catalog.filters import select_items
from matcher_svc.catalog.rows import Box, Row
from matcher_svc.explain import explain
from matcher_svc.index import Match
from matcher_svc.live import LiveIndex
from matcher_svc.overlaps import Spots
from skycaption.common.v1.search_pb2 import Filter, Hit, LeftOut
from skycaption.errors import BusyError
from skycaption.runtime import metrics
from skycaption.values import Query

_ATTEMPTS = 8
_MOST_AT_ONCE = 4000


@dataclass(frozen=True, slots=True)
class Search:
    query: Query
    k: int
    filter: Filter
    after: tuple[float, bytes] | None = None
    min_score: float | None = None
    keep_overlaps: bool = False


class _OvertakenError(Exception):
    """A hit's source was changed between the ranking and the look-up of its details."""


def run(search: Search, database: Database, live: LiveIndex) -> tuple[list[Hit], LeftOut]:
    for _ in range(_ATTEMPTS):
        try:
            return _Attempt(search, database, live).run()
        except _OvertakenError:
            continue
    raise BusyError("The best hits keep being changed by other writes. Try again.")


class _Attempt:
    def __init__(self, search: Search, database: Database, live: LiveIndex) -> None:
        self._search = search
        self._database = database
        self._spots: dict[int, Spots] = {}
        self._only, self._left_out, self._filtered_at = None, LeftOut(), None
        if search.filter.ByteSize():
            with database.read() as connection:
                selection = select_items(connection, search.filter, live.shard)
                self._filtered_at = changes.head(connection).revision
            self._only, self._left_out = selection.keys, selection.left_out
        self._index = live.current()

    def run(self) -> tuple[list[Hit], LeftOut]:
        found = list(islice((pair for pair in self._ranking() if self._is_new_spot(pair[1])), self._search.k))
        return explain(self._search.query, self._index, found), self._left_out

    def _ranking(self) -> Iterator[tuple[Match, Row]]:
        """Every item that passes, best first, fetched in growing pages."""
        search, after, size = self._search, self._search.after, self._search.k
        while True:
            result = self._index.search(search.query, size, only=self._only, after=after, min_score=search.min_score)
            metrics.EXACT_SOLVES.observe(result.exact_solves)
            rows = reading.rows_by_key(self._database, (match.key for match in result.matches))
            seen = result.revision if self._filtered_at is None else min(result.revision, self._filtered_at)
            for match in result.matches:
                row = rows.get(match.key)
                if row is None or row.revision > seen or row.id != match.id:
                    raise _OvertakenError
                yield match, row
            if len(result.matches) < size:
                return
            after, size = (result.matches[-1].score, result.matches[-1].id), min(2 * size, _MOST_AT_ONCE)

    def _is_new_spot(self, row: Row) -> bool:
        if self._search.keep_overlaps or row.item_count == 1:
            return True
        if row.source_key not in self._spots:
            self._spots[row.source_key] = Spots(self._on_earlier_pages(row.source_key))
        return self._spots[row.source_key].take(Box.of(row))

    def _on_earlier_pages(self, source_key: int) -> list[Box]:
        """The source's tiles that rank ahead of this page, so that pages add up to the same list as one long page."""
        if self._search.after is None:
            return []
        score, item_id = self._search.after
        with self._database.read() as connection:
            boxes = {row.key: Box.of(row) for row in reading.windows_of(connection, source_key)}
        keys = np.fromiter(boxes, dtype=np.int64)
        if self._only is not None:
            keys = keys[np.isin(keys, self._only)]
        matches = self._index.search(self._search.query, len(boxes) or 1, only=keys, min_score=score).matches
        return [boxes[match.key] for match in matches if match.score > score or match.id <= item_id]
