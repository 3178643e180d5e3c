"""Word Mover's Distance from the query to an item: a quick floor, and the exact value.

Both first cancel the weight that the two sides have in common. Euclidean cost obeys the triangle inequality, so some
optimal plan leaves that weight in place. What remains is a smaller problem whose relaxations are far tighter.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index import simd
from matcher_svc.index.compiled import inline, signed, single, subroutine, unsigned
from matcher_svc.index.simd import NARROW, WIDE
from matcher_svc.index.wmd.captions import Captions, row_end
from matcher_svc.index.wmd.costs import euclidean
from matcher_svc.index.wmd.sentence import Sentence, emphasised, unemphasised
from matcher_svc.index.wmd.solver import Problem, solve

SLACK = 1e-4
"""Floors are worked out in float32, so may be too high, though by far less than this share of the diameter."""

_FEWEST_SLOTS, _MOST_SLOTS = 255, 32767
_MEMO = np.dtype([("bag", np.int32), ("exact", np.bool_), ("value", np.float64)], align=True)


class Remainder(NamedTuple):
    """What is left of a query and a bag of up to m words after cancelling. p is room for the query's n words."""

    uncancelled: NDArray[np.float32]  # (n + 1,): the last is the empty share of words that have no twin
    query_words: NDArray[np.uint32]  # (p,)
    query_shares: NDArray[np.float32]  # (p,)
    query_prices: NDArray[np.float32]  # (p,)
    words: NDArray[np.uint32]  # (m,)
    shares: NDArray[np.float32]  # (m,)
    costs: NDArray[np.float32]  # (m, p)


class Scratch(NamedTuple):
    """Room for the distances of one search."""

    remainder: Remainder
    problem: Problem
    savings: NDArray[np.float32]  # For each bag of a segment, from the inverted index.
    memo: NDArray[Any]  # What is known of recent bags, since many items share a bag.
    solves: NDArray[np.int64]  # (1,)

    @classmethod
    def of_size(cls, n: int, m: int, bags: int, repeats: int) -> "Scratch":
        """For a query of n words, and segments of up to that many bags, of up to m words and used again that often."""
        slots = 1 << min(max(repeats // 16, _FEWEST_SLOTS), _MOST_SLOTS).bit_length()
        p = n + NARROW
        remainder = Remainder(
            np.zeros(n + 1, np.float32),
            np.empty(p, np.uint32),
            np.empty(p, np.float32),
            np.empty(p, np.float32),
            np.empty(m, np.uint32),
            np.empty(m, np.float32),
            np.empty((m, p), np.float32),
        )
        savings, memo = np.empty(bags, np.float32), np.empty(slots, _MEMO)
        return cls(remainder, Problem.of_size(n, m), savings, memo, np.zeros(1, np.int64))


@inline
def forget_bags(scratch: Scratch, captions: Captions) -> None:
    """Empties the memo for these captions, as each segment numbers its own bags."""
    for slot in range(min(len(scratch.memo), len(captions.bag_starts))):
        scratch.memo[slot]["bag"] = -1


@inline
def item_distance(
    sentence: Sentence, captions: Captions, row: int, scratch: Scratch, inverted: bool, enough: float, exact: bool
) -> float:
    """The mean WMD over a row's generated bags, or any one other's, emphasised, if that is less; or a floor for that.

    If the answer is above `enough`, it may be given as infinity. `inverted` says that the bags' savings are known.
    """
    slack = SLACK * sentence.diameter
    first, end = signed(captions.row_starts[row]), row_end(captions, row, sentence.with_details)
    count = max(signed(captions.generated[row]), 1)
    least, generated = np.inf, captions.generated[row] > 0
    while first < end:
        wanted = min(least, enough)
        limit = ((wanted if generated else unemphasised(sentence, wanted)) + slack) * count
        floor = _floor_of_sum(sentence, captions, first, first + count, scratch, inverted, limit)
        if floor <= limit:
            distance = floor / count - slack
            if exact:
                distance = _exact_sum(sentence, captions, first, first + count, scratch, limit - floor) / count
            least = min(least, distance if generated else emphasised(sentence, distance))
        first, count, generated = first + count, 1, False
    return least


@inline
def _floor_of_sum(
    sentence: Sentence, captions: Captions, first: int, end: int, scratch: Scratch, inverted: bool, limit: float
) -> float:
    """Starts from the inverted index's floors for a run of bags, and raises each until their sum passes the limit."""
    floor = 0.0
    for place in range(first, end if inverted else first):
        floor += sentence.baseline - scratch.savings[captions.bags[place]]
    for place in range(first, end):
        if floor > limit:
            break
        bag = signed(captions.bags[place])
        rough = sentence.baseline - scratch.savings[bag] if inverted else 0.0
        known = scratch.memo[bag & (len(scratch.memo) - 1)]
        if known["bag"] != bag:
            known["value"] = max(rough, _bag_floor(sentence, captions, bag, scratch.remainder))
            known["bag"], known["exact"] = bag, False
        floor += known["value"] - rough
    return floor


@inline
def _exact_sum(sentence: Sentence, captions: Captions, first: int, end: int, scratch: Scratch, room: float) -> float:
    """The sum of a run of bags' WMDs, or infinity as soon as they exceed their floors by more than `room` in all."""
    total = 0.0
    for place in range(first, end):
        if room < 0.0:
            return np.inf
        bag = signed(captions.bags[place])
        known = scratch.memo[bag & (len(scratch.memo) - 1)]
        if known["bag"] != bag or not known["exact"]:
            distance = _bag_distance(sentence, captions, bag, scratch.remainder, scratch.problem)
            scratch.solves[0] += 1
            if known["bag"] == bag:
                room -= distance - known["value"]
            known["bag"], known["exact"], known["value"] = bag, True, distance
        total += known["value"]
    return total


@inline
def _bag_floor(sentence: Sentence, captions: Captions, bag: int, left: Remainder) -> float:
    """A floor from the dual problem: `a . u + b . v` for prices with `u[i] + v[j] <= cost[i, j]`.

    The query's prices u are the row minima of the cost, and the bag's prices v the column minima of what remains.
    Then the other way round.
    """
    n, m = _cancel(sentence, captions, bag, left)
    stride, far = left.costs.shape[1], simd.narrow(sentence.diameter)
    sums = simd.narrow(0.0)
    for i in range(0, n, NARROW):
        prices = far
        for j in range(m):
            prices = simd.minimum(prices, simd.narrow_at(left.costs, j * stride + i))
        simd.store(left.query_prices, i, prices)
        sums += prices * simd.narrow_at(left.query_shares, i)
    floor = other = 0.0
    for j in range(m):
        after = alone = far
        for i in range(0, n, NARROW):
            costs = simd.narrow_at(left.costs, j * stride + i)
            after = simd.minimum(after, costs - simd.narrow_at(left.query_prices, i))
            alone = simd.minimum(alone, costs)
        price = simd.least(alone)
        floor += left.shares[j] * simd.least(after)
        other += left.shares[j] * price
        left.shares[j] = price
    floor += simd.total(sums)

    sums = simd.narrow(0.0)
    for i in range(0, n, NARROW):
        prices = far
        for j in range(m):
            prices = simd.minimum(prices, simd.narrow_at(left.costs, j * stride + i) - left.shares[j])
        sums += prices * simd.narrow_at(left.query_shares, i)
    return max(floor, other + simd.total(sums))


@inline
def _cancel(sentence: Sentence, captions: Captions, bag: int, left: Remainder) -> tuple[int, int]:
    """Fills in the remainder, and returns how many words of the query and of the bag are in it."""
    count = len(sentence.shares)
    for i in range(count):
        left.uncancelled[i] = sentence.shares[i]
    n = m = 0
    for at in range(unsigned(captions.bag_starts[bag]), unsigned(captions.bag_starts[bag + 1])):
        word, share = captions.words[at], single(captions.weights[at])
        twin = sentence.twins[word]
        common = min(left.uncancelled[twin], share)
        left.uncancelled[twin] -= common
        left.words[unsigned(m)], left.shares[unsigned(m)] = word, share - common
        m += share > common
    for i in range(count):
        left.query_words[unsigned(n)], left.query_shares[unsigned(n)] = i, left.uncancelled[i]
        n += left.uncancelled[i] > 0

    # Spare lanes repeat a word with no share, which changes no minimum and no sum.
    padded = (n + NARROW - 1) & -NARROW
    for i in range(n, padded):
        left.query_words[i], left.query_shares[i] = left.query_words[0], 0.0
    for j in range(m):
        block, lane = unsigned(left.words[j] // WIDE), unsigned(left.words[j] % WIDE)
        for i in range(padded):
            left.costs[j, i] = sentence.distances[block, left.query_words[i], lane]
    return n, m


@subroutine
def _bag_distance(sentence: Sentence, captions: Captions, bag: int, left: Remainder, problem: Problem) -> float:
    """The exact WMD in float64. It depends on the query and the bag alone, down to the last bit."""
    count = len(sentence.shares)
    for i in range(count):
        problem.supply[i] = sentence.shares[i]
    n = m = 0
    for at in range(captions.bag_starts[bag], captions.bag_starts[bag + 1]):
        word, share = captions.words[at], captions.weights[at]
        twin = sentence.twins[word]
        if twin < count:
            common = min(problem.supply[twin], share)
            problem.supply[twin] -= common
            share -= common
        if share > 0.0:
            left.words[m], problem.demand[m] = word, share
            m += 1
    for i in range(count):
        if problem.supply[i] > 0.0:
            problem.supply[n] = problem.supply[i]
            for j in range(m):
                problem.cost[n, j] = euclidean(sentence.vectors, i, sentence.vocabulary, left.words[j])
            n += 1
    return solve(problem, n, m)
