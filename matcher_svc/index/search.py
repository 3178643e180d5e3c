"""One search over a fixed set of segments: checks the request, runs the kernels and names the matches."""

import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index.compiled import frozen, kernel
from matcher_svc.index.heaps import SCORED
from matcher_svc.index.ranking import Ceilings, Goal, Rows, rank
from matcher_svc.index.records import ID_BYTES, Match
from matcher_svc.index.segment import Items, Segment
from matcher_svc.index.vectors.cells import add_cell_ceilings
from matcher_svc.index.vectors.images import HALVES, fill_cosine_ceilings
from matcher_svc.index.wmd.distance import Scratch
from matcher_svc.index.wmd.postings import fill_savings
from matcher_svc.index.wmd.sentence import NO_SENTENCE, sentence_of
from matcher_svc.index.wmd.vocabulary import LARGEST_VALUE, Vocabulary
from skycaption.errors import InvalidInputError
from skycaption.values import CELL_WIDTH, Query, Vector

_ID_HALVES = struct.Struct(">QQ")
_LOWEST_SCORE = float(np.finfo(np.float32).min)
_FEW_ROWS = 256
"""When a filter keeps under one row in this many, bounding each directly is quicker than the inverted index."""


def search(
    segments: Sequence[Segment],
    vocabulary: Vocabulary,
    query: Query,
    k: int,
    only: NDArray[np.int64] | None,
    after: tuple[float, bytes] | None,
    min_score: float | None,
) -> tuple[list[Match], int]:
    """The best k matches, and the number of exact solves."""
    best, solves = _best(segments, vocabulary, query, k, only, after, min_score)
    visual, verbal = query.vector is not None, query.wmd_weight > 0
    matches = [
        Match(key, _ID_HALVES.pack(high, low), score, cosine if visual else None, wmd if verbal else None)
        for score, high, low, key, cosine, wmd in best.tolist()
    ]
    matches.sort(key=lambda match: (-match.score, match.id))
    return matches, solves


def all_scores(
    segments: Sequence[Segment], vocabulary: Vocabulary, query: Query
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Each segment is ranked by itself, which keeps the heap in the processor's cache."""
    parts = (_best([each], vocabulary, query, each.rows, None, None, None)[0] for each in segments)
    scored = np.concatenate([np.empty(0, SCORED), *parts])
    order = np.argsort(scored["key"])
    return scored["key"][order], scored["score"][order]


def _best(
    segments: Sequence[Segment],
    vocabulary: Vocabulary,
    query: Query,
    k: int,
    only: NDArray[np.int64] | None,
    after: tuple[float, bytes] | None,
    min_score: float | None,
) -> tuple[NDArray[Any], int]:
    _check(query, k, after, min_score)
    if not segments:
        return np.empty(0, SCORED), 0
    goal = _goal(segments, vocabulary, query, k, after, min_score)
    ceilings = Ceilings.of_size(max(segment.rows for segment in segments))
    scratch = Scratch.of_size(
        len(goal.sentence.shares),
        max(segment.longest_bag for segment in segments),
        max(segment.postings.columns.shape[1] for segment in segments),
        len(segments[0].captions.bags) - len(segments[0].captions.bag_starts),
    )
    wanted = None if only is None else np.sort(np.asarray(only, np.int64))

    for segment in segments:
        items, count = (segment.items, segment.live) if wanted is None else _filtered(segment.items, wanted)
        if not count:
            continue
        if query.vector is not None:
            scaled = np.zeros(segment.images.codes.shape[1], np.int16)
            fill_cosine_ceilings(segment.images, items.alive, goal.vector, scaled, ceilings.cosines)
            if len(goal.cell_vector) or goal.offset:
                scaled = np.zeros(CELL_WIDTH, np.int16)
                add_cell_ceilings(segment.cells, items.alive, goal.cell_vector, goal.offset, scaled, ceilings.cosines)
        inverted = goal.weight > 0 and count * _FEW_ROWS > segment.rows
        if inverted:
            fill_savings(segment.postings, goal.sentence.gains, scratch.savings)
        rank(Rows(items, segment.captions, segment.images.bits, segment.cells, inverted), goal, ceilings, scratch)
    return goal.best[goal.best["score"] > -math.inf], int(scratch.solves[0])


def _check(query: Query, k: int, after: tuple[float, bytes] | None, min_score: float | None) -> None:
    if k < 1:
        raise InvalidInputError(f"The number of results must be at least 1, not {k}.")
    if not 0 <= query.wmd_weight < LARGEST_VALUE:
        raise InvalidInputError(f"The weight of WMD must be zero or a modest positive number, not {query.wmd_weight}.")
    if query.wmd_weight and query.bag is None:
        raise InvalidInputError("Ranking by WMD needs a query with words.")
    if query.vector is None and (query.offset or query.cell_vector is not None):
        raise InvalidInputError("Only a query with a vector can have an offset or a part for cells.")
    if not (1 <= query.emphasis.factor < LARGEST_VALUE and 0 <= query.emphasis.unrelated < LARGEST_VALUE):
        raise InvalidInputError("The emphasis on supplied captions must be a modest factor of at least 1.")
    if not abs(query.offset) < LARGEST_VALUE:
        raise InvalidInputError(f"The query's offset must be a modest number, not {query.offset}.")
    if after is not None and (math.isnan(after[0]) or len(after[1]) != ID_BYTES):
        raise InvalidInputError("The page token is damaged. Start again from the first page.")
    if min_score is not None and math.isnan(min_score):
        raise InvalidInputError("The least score must be a number.")


def _goal(
    segments: Sequence[Segment],
    vocabulary: Vocabulary,
    query: Query,
    k: int,
    after: tuple[float, bytes] | None,
    min_score: float | None,
) -> Goal:
    vector, cell_vector = (
        _checked(query.vector, len(segments[0].images.centre)),
        _checked(query.cell_vector, CELL_WIDTH),
    )
    sentence = NO_SENTENCE
    if query.bag is not None and query.wmd_weight:
        coverage = _coverage(len(query.bag.words), 1 if query.vector is not None else segments[0].bags_a_row)
        sentence = sentence_of(
            query.bag,
            query.word_vectors,
            vocabulary,
            query.with_details,
            query.emphasis,
            segments[0].postings.frequencies,
            coverage,
        )

    marks = np.zeros(2, SCORED)
    marks[0] = (math.inf, 0, 0, 0, 0, 0) if after is None else (after[0], *_ID_HALVES.unpack(after[1]), 0, 0, 0)
    best = np.zeros(min(k, sum(segment.live for segment in segments)), SCORED)
    best["score"] = -math.inf
    lowest = _LOWEST_SCORE if min_score is None else max(float(min_score), _LOWEST_SCORE)
    return Goal(
        sentence, float(query.wmd_weight), vector, cell_vector, float(query.offset), HALVES, lowest, marks, best
    )


def _checked(given: Vector | None, width: int) -> NDArray[np.float64]:
    if given is None:
        return np.empty(0)
    vector = np.array(given, np.float64)
    if vector.shape != (width,) or not np.abs(vector).max() < LARGEST_VALUE:
        raise InvalidInputError(f"The query's vector must be {width} finite values. Use the archive's own model.")
    return vector


def _coverage(words: int, bags_a_row: float) -> float:
    """How much of the inverted index to read. A tighter floor pays when each row that it lets through costs more."""
    return min(max(0.015 * words * bags_a_row, 0.15), 0.9)


def _filtered(items: Items, wanted: NDArray[np.int64]) -> tuple[Items, int]:
    """The items with only those of the sorted keys left alive, and how many they are."""
    allowed = np.zeros(len(items.keys), np.bool_)
    _mark(items.keys, items.alive, wanted[wanted.searchsorted(items.keys[0]) :], allowed)
    return items._replace(alive=frozen(allowed)), int(np.count_nonzero(allowed))


@kernel
def _mark(
    keys: NDArray[np.int64], alive: NDArray[np.bool_], wanted: NDArray[np.int64], allowed: NDArray[np.bool_]
) -> None:
    row = at = 0
    while row < len(keys) and at < len(wanted):
        if wanted[at] < keys[row]:
            at += 1
        else:
            allowed[row] = wanted[at] == keys[row] and alive[row]
            row += 1
