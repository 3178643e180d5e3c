"""The index as the matcher sees it."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index import snapshot
from matcher_svc.index.records import ID_BYTES, Entry, Result, Scope, Untested
from matcher_svc.index.scopes import narrowed
from matcher_svc.index.search import all_scores, search
from matcher_svc.index.state import State
from matcher_svc.index.wmd.costs import word_costs
from matcher_svc.index.wmd.solver import transport
from skycaption.values import Bag, Query, Vector, WordVectors


class Index:
    """Exact top-k search over items that can be added and removed. One thread may write while any number search."""

    def __init__(self, state: State | None = None) -> None:
        self._state = state or State()

    @property
    def revision(self) -> int:
        return self._state.revision

    def __len__(self) -> int:
        return sum(segment.live for segment in self._state.segments)

    def apply(
        self, revision: int, words: WordVectors, removed_sources: Iterable[int], entries: Iterable[Entry]
    ) -> None:
        """Learns the new words, removes the items of those sources, then adds the entries, all as one step.

        Entries are read in batches, so a generator keeps a bulk load small. If this raises, nothing has changed.
        """
        self._state = self._state.changed(revision, words, removed_sources, entries)

    def narrowed(self, scope: Scope) -> tuple["Index", Untested]:
        """An index of the items that pass now, which later changes to this one leave alone."""
        state, untested = narrowed(self._state, scope)
        return Index(state), untested

    def search(
        self,
        query: Query,
        k: int,
        *,
        only: NDArray[np.int64] | None = None,
        after: tuple[float, bytes] | None = None,
        min_score: float | None = None,
    ) -> Result:
        """The k items with the highest score, as `Query` defines it, ties by id.

        `only` holds the keys to choose from, `after` is the last score and id of the previous page, and
        `min_score` is the least score to return. A score depends on the query and that item alone, to the last bit.
        """
        state = self._state
        return Result(state.revision, *search(state.segments, state.vocabulary, query, k, only, after, min_score))

    def scores(self, query: Query) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """The key of every item, in order, and its score."""
        state = self._state
        return all_scores(state.segments, state.vocabulary, query)

    @classmethod
    def warm(cls) -> None:
        """Compiles or loads every kernel now, so that no later change or search waits for that."""
        word, index = {"word": np.ones(1, np.float32)}, cls()
        bag = Bag(("word",), np.ones(1))
        index.apply(1, word, [], [Entry(1, 1, bytes(ID_BYTES), np.ones(1, np.float16), (bag,))])
        index.search(Query(bag, word, np.ones(1, np.float32), 1.0, offset=1.0), 1, only=np.ones(1, np.int64))
        index.narrowed(Scope(areas=(np.zeros((2, 2)),)))
        transport(np.ones(1), np.ones(1), word_costs([word["word"]], [word["word"]]))

    def word_vectors(self, words: Iterable[str]) -> dict[str, Vector]:
        """The vectors of those words that the index knows."""
        return self._state.vocabulary.known(words)

    def save(self, path: Path, tag: str) -> None:
        """Writes a snapshot in one atomic step. `tag` names what it was derived from. Raises OSError on failure."""
        snapshot.write(self._state, path, tag)

    @classmethod
    def load(cls, path: Path, tag: str) -> "Index | None":
        """Maps a snapshot into memory. None if it is missing or damaged, or has another layout or tag."""
        state = snapshot.read(path, tag)
        return None if state is None else cls(state)
