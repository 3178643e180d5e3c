"""Says why an item matched: which caption, and which words moved where."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from matcher_svc.catalog.rows import Row, StoredCaption, averaged_in, details_in, fill_item
from matcher_svc.index import Index, Match
from matcher_svc.index.solver import Problem, solve
from skycaption.common.v1 import search_pb2 as pb
from skycaption.text.opposites import OPPOSITES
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
    words = _Words(query.bag, query, index, found) if found and query.bag and query.wmd_weight else None
    unsupported = pb.MATCHED_BY_NOTHING_CLOSE if query.vector is None else pb.MATCHED_BY_APPEARANCE
    hits = []
    for match, row in found:
        hits.append(hit := pb.Hit(score=match.score, cosine=match.cosine, wmd=match.wmd, matched_by=unsupported))
        fill_item(hit.item, row)
        if words is None:
            hit.caption.CopyFrom(hit.item.captions[0])
            continue
        supplied = words.as_near_as(hit.wmd, row.supplied)
        detail = words.as_near_as(hit.wmd, details_in(row.captions)) if query.with_details else None
        if detail and not words.solve(detail).supports:
            detail = None
        caption = supplied or detail or words.best_covering(averaged_in(row.captions))
        hit.caption.text, hit.caption.supplied = caption["text"], bool(supplied)
        hit.caption.detail = caption is detail
        # The captioner judges a picture as a whole, and its other captions are no surer than its best.
        if not supplied and (confidence := row.captions[0].get("confidence")) is not None:
            hit.caption.confidence = confidence
        solved = words.solve(caption)
        hit.flows.extend(solved.flows)
        if solved.supports:
            hit.matched_by = pb.MATCHED_BY_WORDS
    return hits


class _Words:
    """The query's words against those of all the hits' captions."""

    def __init__(self, bag: Bag, query: Query, index: Index, found: Sequence[tuple[Match, Row]]) -> None:
        self._bag, self._weights = bag, bag.weights.tolist()
        self._solved: dict[str, _Solved] = {}
        captions = {each["text"]: each["words"] for _, row in found for each in (*row.supplied, *row.captions)}
        all_words = list(chain.from_iterable(captions.values()))
        vectors = index.word_vectors(set(all_words))
        self._columns = dict(zip(vectors, range(len(vectors)), strict=True))
        ours = np.array([query.word_vectors[word] for word in bag.words], dtype=np.float64)
        theirs = np.array(list(vectors.values()), dtype=np.float64)
        products = ours @ theirs.T
        our_norms, their_norms = np.linalg.norm(ours, axis=1)[:, None], np.linalg.norm(theirs, axis=1)
        self._cost = np.sqrt(np.maximum(our_norms**2 + their_norms**2 - 2 * products, 0))
        self._close = products > CLOSE_COSINE * our_norms * their_norms
        self._margin = _CLEARLY_BETTER * float(our_norms.mean()) * 2**0.5
        # How far the query's words are from their nearest partners in each caption.
        starts = list(accumulate(map(len, captions.values()), initial=0))[:-1]
        costs = self._cost.take(list(map(self._columns.__getitem__, all_words)), axis=1)
        self._gaps = dict(
            zip(captions, (bag.weights @ np.minimum.reduceat(costs, starts, axis=1)).tolist(), strict=True)
        )

    def as_near_as(self, distance: float, captions: Sequence[StoredCaption]) -> StoredCaption | None:
        """The first caption that is no further from the query. A gap is a floor for WMD, and spares most solves."""
        limit = distance + _ROUNDING
        near = (each for each in captions if self._gaps[each["text"]] <= limit and self.solve(each).distance <= limit)
        return next(near, None)

    def best_covering(self, captions: Sequence[StoredCaption]) -> StoredCaption:
        """The first caption in which the query's words have near partners. WMD itself would favour the shortest."""
        gaps = [self._gaps[caption["text"]] for caption in captions]
        enough = min(gaps) + self._margin
        return next(caption for caption, gap in zip(captions, gaps, strict=True) if gap <= enough)

    def solve(self, caption: StoredCaption) -> _Solved:
        if solved := self._solved.get(caption["text"]):
            return solved
        ours, theirs, weights = self._bag.words, caption["words"], caption["weights"]
        columns = [self._columns[word] for word in theirs]
        problem = Problem.of_size(len(ours), len(theirs))
        problem.supply[:], problem.demand[:], problem.cost[:] = self._weights, weights, self._cost.take(columns, axis=1)
        distance = solve(problem, len(ours), len(theirs))
        shown = [
            (share, i, j)
            for i, shares in enumerate(problem.flow.tolist())
            for j, share in enumerate(shares)
            if share > _ROUNDING and self._close[i, columns[j]] and (ours[i], theirs[j]) not in OPPOSITES
        ]
        shown.sort(key=lambda flow: -round(flow[0], 6))
        support = max(
            sum(self._weights[i] for i in {i for _, i, _ in shown}), sum(weights[j] for j in {j for _, _, j in shown})
        )
        flows = [pb.Flow(query_word=ours[i], caption_word=theirs[j], share=share) for share, i, j in shown]
        return self._solved.setdefault(
            caption["text"], _Solved(distance, flows, support >= SUPPORTING_SHARE - _ROUNDING)
        )
