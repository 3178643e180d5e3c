"""Says why an item matched: which caption, and which words moved where."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from matcher_svc.catalog.rows import Row, StoredCaption, item_message
from matcher_svc.index import Index, Match, transport
from skycaption.common.v1 import search_pb2 as pb
from skycaption.values import Bag, Query

CLOSE_COSINE = 0.35
"""Transport must move every word somewhere. Between words less alike than this, a flow explains nothing."""

SUPPORTING_SHARE = 0.5
"""Words support a hit if words that carry this share of the query, or of the caption, have a close partner."""

# A later caption is shown in place of the captioner's best only if it covers the query better by this much, as a
# share of the usual distance between words.
_CLEARLY_BETTER = 0.08
_ROUNDING = 1e-6


class _Solved(NamedTuple):
    distance: float
    flows: list[pb.Flow]
    supports: bool


def explain(query: Query, index: Index, found: Sequence[tuple[Match, Row]]) -> list[pb.Hit]:
    hits = [pb.Hit(item=item_message(row), score=m.score, cosine=m.cosine, wmd=m.wmd) for m, row in found]
    words = _Words(query.bag, query, index, found) if found and query.bag and query.wmd_weight else None
    for hit, (_, row) in zip(hits, found, strict=True):
        hit.caption.CopyFrom(hit.item.captions[0])
        hit.matched_by = pb.MATCHED_BY_NOTHING_CLOSE if query.vector is None else pb.MATCHED_BY_APPEARANCE
        if words is None:
            continue
        caption = next((each for each in row.supplied if words.solve(each).distance <= hit.wmd + _ROUNDING), None)
        hit.caption.Clear()
        hit.caption.supplied = caption is not None
        if caption is None:
            caption = words.best_covering(row.captions)
            # The captioner judges a picture as a whole, and its other captions are no surer than its best.
            if (confidence := row.captions[0].get("confidence")) is not None:
                hit.caption.confidence = confidence
        hit.caption.text = caption["text"]
        solved = words.solve(caption)
        hit.flows.extend(solved.flows)
        if solved.supports:
            hit.matched_by = pb.MATCHED_BY_WORDS
    return hits


class _Words:
    """The query's words against those of all the hits' captions."""

    def __init__(self, bag: Bag, query: Query, index: Index, found: Sequence[tuple[Match, Row]]) -> None:
        self._bag = bag
        self._solved: dict[str, _Solved] = {}
        captions = (caption for _, row in found for caption in (*row.supplied, *row.captions))
        vectors = index.word_vectors({word for caption in captions for word in caption["words"]})
        self._columns = {word: column for column, word in enumerate(vectors)}
        ours = np.array([query.word_vectors[word] for word in bag.words], dtype=np.float64)
        theirs = np.array(list(vectors.values()), dtype=np.float64)
        products = ours @ theirs.T
        our_norms, their_norms = np.linalg.norm(ours, axis=1)[:, None], np.linalg.norm(theirs, axis=1)
        self._cost = np.sqrt(np.maximum(our_norms**2 + their_norms**2 - 2 * products, 0))
        self._close = products > CLOSE_COSINE * our_norms * their_norms
        self._margin = _CLEARLY_BETTER * float(our_norms.mean()) * np.sqrt(2)

    def best_covering(self, captions: Sequence[StoredCaption]) -> StoredCaption:
        """The first caption in which the query's words have near partners. WMD itself would favour the shortest."""
        columns = [self._columns[word] for caption in captions for word in caption["words"]]
        starts = np.cumsum([0, *(len(caption["words"]) for caption in captions[:-1])])
        gaps = self._bag.weights @ np.minimum.reduceat(self._cost[:, columns], starts, axis=1)
        return captions[int(np.argmax(gaps <= gaps.min() + self._margin))]

    def solve(self, caption: StoredCaption) -> _Solved:
        if caption["text"] not in self._solved:
            words = caption["words"]
            columns = [self._columns[word] for word in words]
            distance, plan = transport(
                self._bag.weights, np.array(caption["weights"]), self._cost.take(columns, axis=1)
            )
            shown = (plan > _ROUNDING) & self._close[:, columns]
            flows = [
                pb.Flow(query_word=self._bag.words[i], caption_word=words[j], share=float(plan[i, j]))
                for i, j in zip(*shown.nonzero(), strict=True)
            ]
            flows.sort(key=lambda flow: -round(flow.share, 6))
            support = max(plan[shown.any(axis=1)].sum(), plan[:, shown.any(axis=0)].sum())
            self._solved[caption["text"]] = _Solved(distance, flows, support >= SUPPORTING_SHARE - _ROUNDING)
        return self._solved[caption["text"]]
