"""Says why an item matched: which caption, and which words moved where."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from matcher_svc.catalog.rows import Row, StoredCaption, caption_message, item_message
from matcher_svc.index import Index, Match, transport
from skycaption.common.v1 import search_pb2 as pb
from skycaption.values import Query

CLOSE_COSINE = 0.5
"""Transport must move every word somewhere. Between words less alike than this, a flow explains nothing."""

SUPPORTING_SHARE = 0.5
"""Words support a hit if words that carry this share of the query, or of the caption, have a close partner."""

_ROUNDING = 1e-9


class _Solved(NamedTuple):
    distance: float
    plan: NDArray[np.float64]
    columns: list[int]


class Explainer:
    """Explains the hits of one query. A caption that several hits share is solved once."""

    def __init__(self, query: Query, index: Index, rows: Sequence[Row]) -> None:
        self._query = query
        self._bag = query.bag if query.wmd_weight else None
        self._solved: dict[str, _Solved] = {}
        if self._bag is None or not rows:
            return
        words = {word for row in rows for caption in (*row.supplied, *row.captions) for word in caption["words"]}
        vectors = index.word_vectors(words)
        self._columns = {word: column for column, word in enumerate(vectors)}
        ours = np.array([query.word_vectors[word] for word in self._bag.words], dtype=np.float64)
        theirs = np.array(list(vectors.values()), dtype=np.float64)
        products = ours @ theirs.T
        our_norms, their_norms = np.linalg.norm(ours, axis=1)[:, None], np.linalg.norm(theirs, axis=1)
        self._cost = np.sqrt(np.maximum(our_norms**2 + their_norms**2 - 2 * products, 0))
        self._close = products > CLOSE_COSINE * our_norms * their_norms

    def hit(self, match: Match, row: Row) -> pb.Hit:
        hit = pb.Hit(item=item_message(row), score=match.score, cosine=match.cosine, wmd=match.wmd)
        if self._bag is None:
            hit.caption.CopyFrom(hit.item.captions[0])
            hit.matched_by = pb.MATCHED_BY_APPEARANCE
            return hit

        # The caption shown is the supplied one that gave the item its distance, or else the closest generated one.
        caption = min(row.supplied, key=self._distance, default=None)
        supplied = caption is not None and self._distance(caption) <= np.mean([*map(self._distance, row.captions)])
        if caption is None or not supplied:
            caption = min(row.captions, key=self._distance)
        hit.caption.CopyFrom(caption_message(caption, supplied=bool(supplied)))

        _, plan, columns = self._solved[caption["text"]]
        shown = (plan > _ROUNDING) & self._close[:, columns]
        pairs = sorted(zip(*shown.nonzero(), strict=True), key=lambda pair: -round(float(plan[pair]), 9))
        for i, j in pairs:
            hit.flows.add(query_word=self._bag.words[i], caption_word=caption["words"][j], share=plan[i, j])
        support = max(plan[shown.any(axis=1)].sum(), plan[:, shown.any(axis=0)].sum())
        if support >= SUPPORTING_SHARE - _ROUNDING:
            hit.matched_by = pb.MATCHED_BY_WORDS
        else:
            hit.matched_by = pb.MATCHED_BY_NOTHING_CLOSE if self._query.vector is None else pb.MATCHED_BY_APPEARANCE
        return hit

    def _distance(self, caption: StoredCaption) -> float:
        assert self._bag is not None
        if (solved := self._solved.get(caption["text"])) is None:
            columns = [self._columns[word] for word in caption["words"]]
            distance, plan = transport(
                self._bag.weights, np.array(caption["weights"]), self._cost.take(columns, axis=1)
            )
            solved = self._solved[caption["text"]] = _Solved(distance, plan, columns)
        # Rounded, so that of two equally close captions the earlier, better one is shown on every machine.
        return round(solved.distance, 6)
