"""Ranks ahead of the page that was asked for, so that paging to the end takes time in proportion to the hits.

A search from a cursor must score every hit before the cursor again. So each one fetches twice as many as the last, and
the pages in between are cut from those.
"""

import threading
from bisect import bisect_right
from collections.abc import Callable
from typing import TypeAlias

from matcher_svc.index import Index, Match
from matcher_svc.search import feedback
from matcher_svc.search.filtering import Filtered
from skycaption.runtime import metrics
from skycaption.values import Query

Cursor: TypeAlias = tuple[float, bytes]

MOST_AHEAD = 128_000
"""About 35 MB."""

_KEPT = 4


class Ranking:
    """One query's matches among what passes one filter. Any number of threads may read it."""

    def __init__(self, among: Filtered, query: Query, min_score: float | None) -> None:
        self.among = among
        self._query, self._min_score = query, min_score
        # A cursor, the matches that follow it, and whether they are all that do.
        self._fetched: tuple[Cursor | None, list[Match], bool] = None, [], False

    def page(self, after: Cursor | None, size: int) -> list[Match]:
        start, matches, complete = self._fetched
        if _order(start) <= _order(after):
            first = bisect_right(matches, _order(after), key=lambda match: _order((match.score, match.id)))
            if complete or first + size <= len(matches):
                return matches[first : first + size]
        ahead = max(size, min(2 * len(matches), MOST_AHEAD))
        result = feedback.ranked(self.among.index, self._query, ahead, after=after, min_score=self._min_score)
        metrics.EXACT_SOLVES.observe(result.exact_solves)
        self._fetched = after, result.matches, len(result.matches) < ahead
        return result.matches[:size]


class Rankings:
    """Those of the few searches that were last paged through. Any write to the archive ends them all."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[bytes, tuple[Index, Ranking]] = {}

    def get(self, name: bytes | None, current: Index, make: Callable[[], Ranking]) -> Ranking:
        """With no name, a new one that is not kept. Most searches end at their first page."""
        with self._lock:
            # A restore repeats revisions, but it also replaces the index.
            self._kept = {
                each: (index, ranking)
                for each, (index, ranking) in self._kept.items()
                if index is current and ranking.among.revision == current.revision
            }
            kept = self._kept.pop(name, None) if name else None
        ranking = kept[1] if kept else make()
        if name:
            with self._lock:
                self._kept = dict([*self._kept.items(), (name, (current, ranking))][-_KEPT:])
        return ranking


def _order(cursor: Cursor | None) -> tuple[()] | Cursor:
    return () if cursor is None else (-cursor[0], cursor[1])
