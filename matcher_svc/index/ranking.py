"""The compiled search of one segment.

Each row has a ceiling that its score cannot exceed. A row is dropped as soon as its ceiling is under the bar, which is
the worst of the best k scores so far. Ceilings come down in steps of rising cost: the inverted index and the int8
vectors for all rows, then dual floors for each bag, then the exact cosine, then exact transport bag by bag.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index import lanes
from matcher_svc.index.captions import Captions
from matcher_svc.index.compiled import inline, kernel, signed, single
from matcher_svc.index.heaps import WAITING, keep, push, ranks_before, replace_first
from matcher_svc.index.images import cosine
from matcher_svc.index.postings import Postings, fill_savings
from matcher_svc.index.segment import Items
from matcher_svc.index.sentence import Sentence
from matcher_svc.index.wmd import SLACK, Scratch, forget_bags, item_distance

_BLOCK = 8 * lanes.WIDTH


class Goal(NamedTuple):
    """What a search asks for, and what it has found."""

    sentence: Sentence
    weight: float
    vector: NDArray[np.float64]  # Empty if the query has none.
    halves: NDArray[np.float32]
    min_score: float  # Finite, so that a ceiling of -inf never reaches the bar.
    marks: NDArray[Any]  # Two `SCORED` records: the end of the previous page, and room for a new match.
    best: NDArray[Any]  # A heap of k `SCORED` records. Unfilled ones score -inf.


class Ceilings(NamedTuple):
    """Room for the rows of one segment at a time."""

    cosines: NDArray[np.float32]
    scores: NDArray[np.float32]  # Padded to whole blocks. -inf marks a row that needs no more thought.
    blocks: NDArray[Any]  # A heap of blocks of rows, by their highest ceiling.
    finalists: NDArray[Any]  # A heap of rows.

    @classmethod
    def of_size(cls, rows: int, readings: int) -> "Ceilings":
        scores = np.empty(readings + _BLOCK, np.float32)
        return cls(np.empty(rows, np.float32), scores, np.empty(rows // _BLOCK + 1, WAITING), np.empty(rows, WAITING))


@kernel
def fill_score_ceilings(
    postings: Postings, allowed: NDArray[np.bool_], goal: Goal, ceilings: Ceilings, inverted: bool
) -> None:
    """Gives each allowed row its first ceiling, from that of its cosine and, if `inverted`, the inverted index."""
    rows, sentence, scores = len(allowed), goal.sentence, ceilings.scores
    for reading in range(rows + len(postings.owners)):
        scores[reading] = 0.0
    if inverted:
        fill_savings(postings, sentence.nearest, sentence.horizon, rows, scores)
    weight, start = single(goal.weight), single(sentence.horizon * inverted - SLACK * sentence.diameter)
    for row in range(rows):
        ceiling = weight * (scores[row] - start)
        scores[row] = ceiling if allowed[row] else single(-np.inf)
    if len(goal.vector):
        for row in range(rows):
            ceiling = scores[row] + ceilings.cosines[row]
            scores[row] = ceiling if allowed[row] else single(-np.inf)
    for row in range(rows, rows + _BLOCK):
        scores[row] = -np.inf


@kernel
def rank(
    items: Items, captions: Captions, bits: NDArray[np.uint16], goal: Goal, ceilings: Ceilings, scratch: Scratch
) -> None:
    """Brings `goal.best` up to date with this segment's rows.

    The most promising rows go first, in order, to raise the bar. The rest are then swept in the order of memory.
    """
    _, scores, blocks, finalists = ceilings
    forget_bags(scratch)
    rows, size = len(items.keys), 0
    for block in range(-(-rows // _BLOCK)):
        peak = _peak(scores, block)
        if peak >= _bar(goal):
            push(blocks, size, peak, block)
            size += 1

    sweeping = False
    while size and blocks[0]["ceiling"] >= _bar(goal):
        bar = _bar(goal)
        waiting, row, seeds = 0, -1, 4 * len(goal.best) + 32
        while sweeping or (seeds > 0 and blocks[0]["ceiling"] >= bar):
            if sweeping:
                row = _next_reaching(scores, row + 1, rows, bar)
                if row < 0:
                    size = 0
                    break
            else:
                row = _next_reaching(scores, signed(blocks[0]["number"]) * _BLOCK, rows, blocks[0]["ceiling"])
                scores[row] = -np.inf
                replace_first(blocks, size, _peak(scores, row // _BLOCK), row // _BLOCK)
                seeds -= 1
            ceiling = ceilings.cosines[row] if len(goal.vector) else 0.0
            if goal.weight > 0.0:
                enough = (ceiling - bar) / goal.weight
                ceiling -= goal.weight * item_distance(goal.sentence, captions, row, scratch, enough, False)
            if ceiling >= bar:
                push(finalists, waiting, ceiling, row)
                waiting += 1

        while waiting and finalists[0]["ceiling"] >= _bar(goal):
            _score(items, captions, bits, goal, scratch, signed(finalists[0]["number"]))
            waiting -= 1
            replace_first(finalists, waiting, finalists[waiting]["ceiling"], signed(finalists[waiting]["number"]))
        sweeping = goal.best[0]["score"] > -np.inf


@inline
def _bar(goal: Goal) -> float:
    bar: float = max(goal.best[0]["score"], goal.min_score)
    return bar


@inline
def _peak(scores: NDArray[np.float32], block: int) -> float:
    peak = lanes.load(scores, block * _BLOCK)
    for at in range(lanes.WIDTH, _BLOCK, lanes.WIDTH):
        peak = lanes.maximum(peak, lanes.load(scores, block * _BLOCK + at))
    return lanes.greatest(peak)


@inline
def _next_reaching(scores: NDArray[np.float32], row: int, rows: int, bar: float) -> int:
    """The first row from this one whose ceiling reaches the bar, or -1."""
    while row < rows:
        reached = lanes.reaching(lanes.load(scores, row), lanes.splat(bar))
        if reached:
            return row + lanes.trailing_zeros(reached)
        row += lanes.WIDTH
    return -1


@inline
def _score(items: Items, captions: Captions, bits: NDArray[np.uint16], goal: Goal, scratch: Scratch, row: int) -> None:
    """Scores a row exactly and keeps it if it is among the best, unless it falls under the bar on the way."""
    match = goal.marks[1]
    match["cosine"] = cosine(bits, row, goal.halves, goal.vector)
    match["wmd"] = 0.0
    if goal.weight > 0.0:
        # The margin keeps rounding from losing a tie.
        gap = match["cosine"] - _bar(goal) + 1e-12 * abs(match["cosine"])
        match["wmd"] = item_distance(goal.sentence, captions, row, scratch, gap / goal.weight, True)
    match["score"] = match["cosine"] - goal.weight * match["wmd"]
    match["key"], match["high"], match["low"] = items.keys[row], items.ids[row, 0], items.ids[row, 1]
    if match["score"] >= goal.min_score and ranks_before(goal.marks[0], match):
        keep(goal.best, match)
