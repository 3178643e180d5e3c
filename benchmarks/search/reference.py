"""The answers that the index must give, from POT. None of this shares code with the index."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index import Entry, Match
from skycaption.values import Query, WordVectors

TOLERANCE = 1e-6
_CHUNK = 10_000


class Reference:
    """Scores entries by the definition. They must have no supplied captions."""

    def __init__(self, entries: Sequence[Entry], vectors: WordVectors) -> None:
        self._entries = entries
        self._rows = {entry.key: row for row, entry in enumerate(entries)}
        self._numbers = {word: number for number, word in enumerate(vectors)}
        self._vectors = np.array(list(vectors.values()), np.float64)
        bags = {id(bag): bag for entry in entries for bag in entry.bags}
        places = {identity: place for place, identity in enumerate(bags)}
        self._words = np.array([self._numbers[word] for bag in bags.values() for word in bag.words])
        self._weights = np.concatenate([bag.weights for bag in bags.values()])
        self._bag_starts = np.cumsum([0, *(len(bag.words) for bag in bags.values())])[:-1]
        self._bags = np.array([places[id(bag)] for entry in entries for bag in entry.generated])
        self._row_starts = np.cumsum([0, *(len(entry.generated) for entry in entries)])
        self._details = np.array([places[id(bag)] for entry in entries for bag in entry.details], np.intp)
        self._detail_rows = np.repeat(np.arange(len(entries)), [len(entry.details) for entry in entries])

    def agrees(self, query: Query, matches: Sequence[Match], k: int, *, exhaustive: bool = False) -> bool:
        """Whether the matches have POT's scores, and those are the best k.

        If not `exhaustive`, POT skips the items that Kusner's relaxed bound puts under the last match.
        """
        costs = np.empty((0, len(self._vectors)))
        ceilings = cosines = self._cosines(query)
        if query.bag is not None and query.wmd_weight:
            costs = np.array([np.linalg.norm(self._vectors - query.word_vectors[w], axis=1) for w in query.bag.words])
            ceilings = cosines - query.wmd_weight * self._relaxed(query.bag.weights, costs, query.with_details)
        rows = (
            range(len(ceilings)) if exhaustive else np.flatnonzero(ceilings >= matches[-1].score - TOLERANCE).tolist()
        )
        scores = {row: cosines[row] - query.wmd_weight * self._distance(query, costs, row) for row in rows}
        best = sorted(scores.values(), reverse=True)[:k]
        return len({match.key for match in matches}) == len(matches) == len(best) == k and all(
            abs(match.score - top) < TOLERANCE
            and abs(match.score - scores.get(self._rows[match.key], np.inf)) < TOLERANCE
            for match, top in zip(matches, best, strict=True)
        )

    def _cosines(self, query: Query) -> NDArray[np.float64]:
        if query.vector is None:
            return np.zeros(len(self._entries))
        chunks = (self._entries[at : at + _CHUNK] for at in range(0, len(self._entries), _CHUNK))
        scores = []
        for chunk in chunks:
            scores.append(np.array([entry.vector for entry in chunk], np.float64) @ query.vector + query.offset)
            if query.cell_vector is not None:
                scores[-1] += (np.array([entry.cells for entry in chunk], np.float64) @ query.cell_vector).max(1)
        return np.concatenate(scores)

    def _relaxed(
        self, shares: NDArray[np.float64], costs: NDArray[np.float64], with_details: bool
    ) -> NDArray[np.float64]:
        outward = np.add.reduceat(costs.min(axis=0)[self._words] * self._weights, self._bag_starts)
        inward = shares @ np.array([np.minimum.reduceat(row[self._words], self._bag_starts) for row in costs])
        floors = np.maximum(outward, inward)
        means: NDArray[np.float64] = np.add.reduceat(floors[self._bags], self._row_starts[:-1]) / np.diff(
            self._row_starts
        )
        if with_details:
            np.minimum.at(means, self._detail_rows, floors[self._details])
        return means

    def _distance(self, query: Query, costs: NDArray[np.float64], row: int) -> float:
        import ot

        if query.bag is None or not query.wmd_weight:
            return 0.0
        entry, distances = self._entries[row], []
        for bag in entry.bags if query.with_details else entry.generated:
            cost = costs.take([self._numbers[word] for word in bag.words], axis=1)
            plan = ot.emd(query.bag.weights, bag.weights, cost, center_dual=False, check_marginals=False)
            distances.append((plan * cost).sum())
        return float(min([np.mean(distances[: len(entry.generated)]), *distances[len(entry.generated) :]]))
