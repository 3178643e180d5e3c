"""One search: filter, rank, locate, thin out overlapping tiles, and explain."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from matcher_svc.catalog.cells import cells_by_key
from matcher_svc.catalog.database import Database
from matcher_svc.catalog.read import reading
from matcher_svc.catalog.rows import Box
from matcher_svc.index import Match
from matcher_svc.live import LiveIndex
from matcher_svc.search import feedback
from matcher_svc.search.calibration import Calibrated, may_lead, spots_in
from matcher_svc.search.explain import Found, explain
from matcher_svc.search.filtering import filtered
from matcher_svc.search.overlaps import Listed, View
from matcher_svc.search.rankings import Cursor, Ranking, Rankings
from skycaption.common.v1.search_pb2 import Filter, Hit, LeftOut
from skycaption.errors import BusyError
from skycaption.model.linalg import sigmoid
from skycaption.values import Query

_ATTEMPTS = 8
_MOST_AT_ONCE = 4000


@dataclass(frozen=True, slots=True)
class Search:
    """`name` is the same for all the later pages of one search, and differs for any other. A first page has none."""

    query: Query
    k: int
    filter: Filter
    after: Cursor | None = None
    min_score: float | None = None
    keep_overlaps: bool = False
    rejected: tuple[bytes, ...] = ()
    name: bytes | None = None


class _OvertakenError(Exception):
    """A hit's source was changed between the ranking and the look-up of its details."""


def run(search: Search, database: Database, live: LiveIndex, rankings: Rankings) -> tuple[list[Hit], LeftOut]:
    def rank() -> Ranking:
        return Ranking(filtered(search.filter, database, live), search.query, search.min_score)

    for _ in range(_ATTEMPTS):
        ranking = rankings.get(search.name, live.current(), rank)
        try:
            return _Attempt(search, database, ranking).run()
        except _OvertakenError:
            continue
    raise BusyError("The best hits keep being changed by other writes. Try again.")


class _Attempt:
    def __init__(self, search: Search, database: Database, ranking: Ranking) -> None:
        self._search = search
        self._database = database
        self._listed: dict[int, Listed] = {}
        self._ranking = ranking
        self._index = ranking.among.index
        self._rejected = defaultdict[int, list[Box]](list)
        if search.rejected:
            with database.read() as connection:
                for row in reading.rows_by_id(connection, search.rejected):
                    self._rejected[row.source_key].append(Box.of(row))

    def run(self) -> tuple[list[Hit], LeftOut]:
        found = list(islice(filter(self._is_new, self._passing()), self._search.k))
        hits = explain(self._search.query, self._index, found, first_page=self._search.after is None)
        return hits, self._ranking.among.left_out

    def _passing(self) -> Iterator[Found]:
        """Every item that passes, best first, fetched in growing pages."""
        after, size = self._search.after, self._search.k
        while True:
            matches = self._ranking.page(after, size)
            rows = reading.rows_by_key(self._database, (match.key for match in matches))
            for match in matches:
                row = rows.get(match.key)
                if row is None or row.revision > self._ranking.among.revision or row.id != match.id:
                    raise _OvertakenError
            calibrations = self._calibrations(matches, {key: Box.of(row) for key, row in rows.items()})
            yield from (Found(match, rows[match.key], calibrations[match.key]) for match in matches)
            if len(matches) < size:
                return
            after, size = (matches[-1].score, matches[-1].id), min(2 * size, _MOST_AT_ONCE)

    def _calibrations(self, matches: Sequence[Match], boxes: Mapping[int, Box]) -> dict[int, Calibrated]:
        calibration, keys = self._search.query.calibration, [match.key for match in matches]
        if not (calibration and keys):
            return dict.fromkeys(keys, Calibrated())
        judge = calibration.judge or self._search.query
        # The ranking has already taken its penalties off these scores.
        if calibration.judge or judge.feedback:
            matches = self._index.search(judge, len(keys), only=np.array(keys)).matches
        chances = {match.key: float(sigmoid(match.score)) for match in matches}
        unspoilt, found = feedback.chances_of_none(self._index, self._search.query, keys), {}
        for key, share in zip(keys, unspoilt.tolist(), strict=True):
            chances[key] *= share
            found[key] = Calibrated(chances[key], may_lead=may_lead(chances[key], share, calibration))
        if judge.cell_vector is None:
            return found
        cells = cells_by_key(self._database, keys)
        if len(cells) < len(keys):
            raise _OvertakenError
        return {
            key: found[key]._replace(
                spots=spots_in(cells[key], boxes[key], judge.cell_vector, chances[key], calibration)
            )
            for key in keys
        }

    def _is_new(self, found: Found) -> bool:
        row = found.row
        view, rejected = View.of(Box.of(row), found.calibrated), self._rejected[row.source_key]
        if self._search.keep_overlaps or row.item_count == 1:
            return Listed(rejected=rejected).take(view)
        if row.source_key not in self._listed:
            self._listed[row.source_key] = Listed(self._on_earlier_pages(row.source_key), rejected)
        return self._listed[row.source_key].take(view)

    def _on_earlier_pages(self, source_key: int) -> list[View]:
        """The source's tiles that rank ahead of this page, so that pages add up to the same list as one long page."""
        if self._search.after is None:
            return []
        score, item_id = self._search.after
        with self._database.read() as connection:
            boxes = {row.key: Box.of(row) for row in reading.windows_of(connection, source_key)}
        keys = np.fromiter(boxes, dtype=np.int64)
        matches = feedback.ranked(self._index, self._search.query, len(boxes) or 1, only=keys, min_score=score).matches
        earlier = [match for match in matches if match.score > score or match.id <= item_id]
        return [View.of(boxes[key], calibrated) for key, calibrated in self._calibrations(earlier, boxes).items()]
