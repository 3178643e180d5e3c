"""The compiled search of one segment.

Each row has a ceiling that its score cannot exceed. A row is dropped as soon as its ceiling is under the bar, which is
the worst of the best k scores so far. Ceilings come down in steps of rising cost: the inverted index and the int8
vectors and cells for all rows, then dual floors for each bag, then the exact cosine, then exact transport bag by bag.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index import simd
from matcher_svc.index.compiled import inline, kernel, signed, single
from matcher_svc.index.heaps import WAITING, keep, push, ranks_before, replace_first
from matcher_svc.index.segment import Items
from matcher_svc.index.simd import WIDE
from matcher_svc.index.vectors.cells import best_cell
from matcher_svc.index.vectors.images import cosine
from matcher_svc.index.wmd.captions import Captions
from matcher_svc.index.wmd.distance import SLACK, Scratch, forget_bags, item_distance
from matcher_svc.index.wmd.postings import emphasised_saving, row_saving
from matcher_svc.index.wmd.sentence import Sentence


class Goal(NamedTuple):
    """What a search asks for, and what it has found."""

    sentence: Sentence
    weight: float
    vector: NDArray[np.float64]  # Empty if the query has none.
    cell_vector: NDArray[np.float64]  # Likewise.
    offset: float
    halves: NDArray[np.float32]
    min_score: float  # Finite, so that a ceiling of -inf never reaches the bar.
    marks: NDArray[Any]  # Two `SCORED` records: the end of the previous page, and room for a new match.
    best: NDArray[Any]  # A heap of k `SCORED` records. Unfilled ones score -inf.


class Rows(NamedTuple):
    """The parts of a segment that ranking reads."""

    items: Items
    captions: Captions
    bits: NDArray[np.uint16]
    cells: NDArray[np.int8]
    inverted: bool  # Whether `fill_savings` has been run for them.


class Ceilings(NamedTuple):
    """Room for the rows of one segment at a time."""

    cosines: NDArray[np.float32]
    scores: NDArray[np.float32]  # The inverted index's savings at first. Later, -inf marks a row that is dealt with.
    blocks: NDArray[Any]  # A heap of blocks of `WIDE` rows, by their highest ceiling.
    finalists: NDArray[Any]  # A heap of rows.

    @classmethod
    def of_size(cls, rows: int) -> "Ceilings":
        cosines, scores = np.empty(rows + WIDE, np.float32), np.empty(rows + WIDE, np.float32)
        return cls(cosines, scores, np.empty(rows // WIDE + 1, WAITING), np.empty(rows, WAITING))


@kernel
def rank(rows: Rows, goal: Goal, ceilings: Ceilings, scratch: Scratch) -> None:
    """Brings `goal.best` up to date with a segment's live rows. A goal with a vector needs their cosine ceilings.

    The most promising rows go first, in order, to raise the bar. The rest are then swept in the order of memory.
    """
    forget_bags(scratch, rows.captions)
    if rows.inverted:
        _fill_row_savings(rows.captions, goal, ceilings, scratch.savings)
    blocks, finalists = _first_ceilings(rows.items.alive, goal, ceilings, rows.inverted), ceilings.finalists
    sweep = False
    while blocks and ceilings.blocks[0]["ceiling"] >= _bar(goal):
        waiting = _shortlist(rows, goal, ceilings, scratch, blocks, sweep)
        while waiting and finalists[0]["ceiling"] >= _bar(goal):
            _score(rows, goal, scratch, signed(finalists[0]["number"]))
            waiting -= 1
            replace_first(finalists, waiting, finalists[waiting]["ceiling"], signed(finalists[waiting]["number"]))
        if sweep:
            break
        sweep = goal.best[0]["score"] > -np.inf


@inline
def _bar(goal: Goal) -> float:
    bar: float = max(goal.best[0]["score"], goal.min_score)
    return bar


@inline
def _fill_row_savings(captions: Captions, goal: Goal, ceilings: Ceilings, savings: NDArray[np.float32]) -> None:
    rows = len(captions.generated)
    if len(captions.bags) == rows:
        for row in range(rows):
            saving = savings[captions.bags[row]]
            ceilings.scores[row] = saving if captions.generated[row] else emphasised_saving(goal.sentence, saving)
        return
    # A row whose cosine falls short even with the segment's best bag is out whatever its own bags save.
    most = simd.wide(0.0)
    for first in range(0, len(captions.bag_starts) - 1, WIDE):
        most = simd.maximum(most, simd.wide_at(savings, first))
    saving = emphasised_saving(goal.sentence, simd.greatest(most))
    least_distance = goal.sentence.baseline - saving - 2 * SLACK * goal.sentence.diameter
    needed = _bar(goal) + goal.weight * least_distance
    for row in range(rows):
        hopeless = len(goal.vector) > 0 and ceilings.cosines[row] < needed
        ceilings.scores[row] = single(0.0) if hopeless else row_saving(captions, savings, row, goal.sentence)


@inline
def _first_ceilings(alive: NDArray[np.bool_], goal: Goal, ceilings: Ceilings, inverted: bool) -> int:
    """Gives each row its first ceiling, queues the blocks that reach the bar, and returns how many they are."""
    rows, size, bar, slack = len(alive), 0, _bar(goal), SLACK * goal.sentence.diameter
    for first in range(0, rows, WIDE):
        scores = simd.wide(0.0)
        if inverted:
            scores = (simd.wide_at(ceilings.scores, first) - (goal.sentence.baseline - slack)) * goal.weight
        if len(goal.vector):
            scores += simd.wide_at(ceilings.cosines, first)
        if first + WIDE <= rows:
            scores = simd.where_less(simd.wide_at(alive, first), 1.0, -np.inf, scores)
        else:
            simd.store(ceilings.scores, first, scores)
            for row in range(first, first + WIDE):
                if row >= rows or not alive[row]:
                    ceilings.scores[row] = -np.inf
            scores = simd.wide_at(ceilings.scores, first)
        simd.store(ceilings.scores, first, scores)
        if simd.bits_at_least(scores, bar):
            push(ceilings.blocks, size, simd.greatest(scores), first)
            size += 1
    return size


@inline
def _shortlist(rows: Rows, goal: Goal, ceilings: Ceilings, scratch: Scratch, blocks: int, sweep: bool) -> int:
    """Lowers the ceilings of the best few rows, or of all if `sweep`. Queues and counts those still at the bar."""
    bar, count, waiting, row = _bar(goal), len(rows.items.keys), 0, -1
    for _ in range(count if sweep else 2 * len(goal.best) + 16):
        row = _next_reaching(ceilings.scores, row + 1, count, bar) if sweep else _take_best(ceilings, blocks, bar)
        if row < 0:
            break
        ceiling = ceilings.cosines[row] if len(goal.vector) else 0.0
        if goal.weight > 0.0:
            enough = (ceiling - bar) / goal.weight
            floor = item_distance(goal.sentence, rows.captions, row, scratch, rows.inverted, enough, False)
            ceiling -= goal.weight * floor
        if ceiling >= bar:
            push(ceilings.finalists, waiting, ceiling, row)
            waiting += 1
    return waiting


@inline
def _take_best(ceilings: Ceilings, blocks: int, bar: float) -> int:
    """Removes and returns the row with the highest first ceiling, or -1 if none reaches the bar."""
    first, highest = signed(ceilings.blocks[0]["number"]), ceilings.blocks[0]["ceiling"]
    if highest < bar:
        return -1
    row = _next_reaching(ceilings.scores, first, first + WIDE, highest)
    ceilings.scores[row] = -np.inf
    replace_first(ceilings.blocks, blocks, simd.greatest(simd.wide_at(ceilings.scores, first)), first)
    return row


@inline
def _next_reaching(scores: NDArray[np.float32], row: int, rows: int, bar: float) -> int:
    """The first row from this one whose ceiling reaches the bar, or -1."""
    first, skipped = row & -WIDE, row & (WIDE - 1)
    while first < rows:
        reached = simd.bits_at_least(simd.wide_at(scores, first), bar) >> skipped << skipped
        if reached:
            return first + simd.lowest_bit(reached)
        first, skipped = first + WIDE, 0
    return -1


@inline
def _score(rows: Rows, goal: Goal, scratch: Scratch, row: int) -> None:
    """Scores a row exactly and keeps it if it is among the best, unless it falls under the bar on the way."""
    items, captions, bits, cells, inverted = rows
    match = goal.marks[1]
    match["cosine"] = (
        cosine(bits, row, goal.halves, goal.vector) + best_cell(cells, row, goal.cell_vector) + goal.offset
    )
    match["wmd"] = 0.0
    if goal.weight > 0.0:
        # The margin keeps rounding from losing a tie.
        gap = match["cosine"] - _bar(goal) + 1e-12 * abs(match["cosine"])
        match["wmd"] = item_distance(goal.sentence, captions, row, scratch, inverted, gap / goal.weight, True)
    match["score"] = match["cosine"] - goal.weight * match["wmd"]
    match["key"], match["high"], match["low"] = items.keys[row], items.ids[row, 0], items.ids[row, 1]
    if match["score"] >= goal.min_score and ranks_before(goal.marks[0], match):
        keep(goal.best, match)
