"""Word Mover's Distance from the query to an item: a quick floor, and the exact value.

Both first cancel the weight that the two sides have in common. Euclidean cost obeys the triangle inequality, so some
optimal plan leaves that weight in place. What remains is a smaller problem whose relaxations are far tighter.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index import lanes
from matcher_svc.index.captions import Captions
from matcher_svc.index.compiled import inline, signed, single, subroutine, unsigned
from matcher_svc.index.sentence import Sentence
from matcher_svc.index.solver import Problem, solve

SLACK = 1e-4
"""Floors are worked out in float32, so may be too high, though by far less than this share of the diameter."""

MEMO_SLOTS = 1024
_MEMO = np.dtype([("bag", np.int32), ("quality", np.int32), ("value", np.float64)], align=True)
_ROUGH, _FLOOR, _EXACT = range(3)


class Remainder(NamedTuple):
    """What is left of a query of p lanes and a bag of up to m words after cancelling."""

    query: NDArray[np.float32]  # (p + 1,): the last is the empty share of words that have no twin
    prices: NDArray[np.float32]  # (p,)
    words: NDArray[np.uint32]  # (m,)
    shares: NDArray[np.float32]  # (m,)


class Scratch(NamedTuple):
    """Room for the distances of one search."""

    remainder: Remainder
    problem: Problem
    memo: NDArray[Any]  # What is known of recent bags, since many items share a bag.
    solves: NDArray[np.int64]  # (1,)

    @classmethod
    def of_size(cls, p: int, m: int) -> "Scratch":
        floats = np.zeros(p + 1, np.float32), np.empty(p, np.float32)
        remainder = Remainder(*floats, np.empty(m, np.uint32), np.empty(m, np.float32))
        return cls(remainder, Problem.of_size(p, m), np.empty(MEMO_SLOTS, _MEMO), np.zeros(1, np.int64))


@inline
def forget_bags(scratch: Scratch) -> None:
    """Empties the memo, as each segment numbers its own bags."""
    for slot in range(MEMO_SLOTS):
        scratch.memo[slot]["bag"] = -1


@inline
def item_distance(
    sentence: Sentence, captions: Captions, row: int, scratch: Scratch, enough: float, exact: bool
) -> float:
    """The mean WMD over a row's generated bags, or a supplied bag's if that is less; or a floor for that.

    If the answer is above `enough`, it may be given as infinity.
    """
    slack = SLACK * sentence.diameter
    first, end = signed(captions.row_starts[row]), signed(captions.row_starts[row + 1])
    count = max(signed(captions.generated[row]), 1)
    least = np.inf
    while first < end:
        limit = (min(least, enough) + slack) * count
        place, floor = first, 0.0
        while place < first + count and floor <= limit:
            bag = signed(captions.bags[place])
            known = scratch.memo[bag & (MEMO_SLOTS - 1)]
            if known["bag"] != bag or (known["quality"] == _ROUGH and known["value"] <= limit - floor):
                known["value"] = _bag_floor(sentence, captions, bag, scratch.remainder, limit - floor)
                known["bag"], known["quality"] = bag, _ROUGH if known["value"] > limit - floor else _FLOOR
            floor += known["value"]
            place += 1
        if not exact and floor <= limit:
            least = min(least, floor / count - slack)

        place, total = first, 0.0
        while exact and place < first + count and floor <= limit:
            bag = signed(captions.bags[place])
            known = scratch.memo[bag & (MEMO_SLOTS - 1)]
            if known["bag"] != bag or known["quality"] != _EXACT:
                distance = _bag_distance(sentence, captions, bag, scratch.remainder, scratch.problem)
                scratch.solves[0] += 1
                if known["bag"] == bag:
                    floor += distance - known["value"]
                known["bag"], known["quality"], known["value"] = bag, _EXACT, distance
            total += known["value"]
            place += 1
        if place == first + count:
            least = min(least, total / count)
        first, count = first + count, 1
    return least


@inline
def _bag_floor(sentence: Sentence, captions: Captions, bag: int, left: Remainder, enough: float) -> float:
    """A floor from the dual problem: `a . u + b . v` for prices with `u[i] + v[j] <= cost[i, j]`.

    The query's prices u are the row minima of the cost, and the bag's prices v the column minima of what remains.
    Then the other way round. It stops as soon as the floor is above `enough`.
    """
    distances, padded = sentence.distances, len(sentence.lane_shares)
    for lane in range(0, padded, lanes.WIDTH):
        lanes.store(left.query, lane, lanes.load(sentence.lane_shares, lane))
    count = 0
    for at in range(unsigned(captions.bag_starts[bag]), unsigned(captions.bag_starts[bag + 1])):
        word, share = captions.words[at], single(captions.weights[at])
        twin = sentence.twins[word]
        common = min(left.query[twin], share)
        left.query[twin] -= common
        left.words[unsigned(count)], left.shares[unsigned(count)] = word, share - common
        count += share > common

    far, sums = lanes.splat(sentence.diameter), lanes.splat(0.0)
    for lane in range(0, padded, lanes.WIDTH):
        prices = far
        for j in range(count):
            prices = lanes.minimum(prices, lanes.load(distances, left.words[j] * padded + lane))
        shares = lanes.load(left.query, lane)
        sums = lanes.add(sums, lanes.multiply(prices, shares))
        # A query word with nothing left may have any price, and a low one keeps it from holding the bag's down.
        lanes.store(left.prices, lane, lanes.where_positive(shares, prices, lanes.subtract(lanes.splat(0.0), far)))
    floor = lanes.total(sums)
    if floor > enough:
        return floor

    for j in range(count):
        prices = far
        for lane in range(0, padded, lanes.WIDTH):
            costs = lanes.load(distances, left.words[j] * padded + lane)
            prices = lanes.minimum(prices, lanes.subtract(costs, lanes.load(left.prices, lane)))
        floor += left.shares[j] * lanes.least(prices)
    if floor > enough:
        return floor

    other = 0.0
    for j in range(count):
        prices = far
        for lane in range(0, padded, lanes.WIDTH):
            costs = lanes.load(distances, left.words[j] * padded + lane)
            prices = lanes.minimum(prices, lanes.where_positive(lanes.load(left.query, lane), costs, far))
        price = lanes.least(prices)
        other += left.shares[j] * price
        left.shares[j] = price
    sums = lanes.splat(0.0)
    for lane in range(0, padded, lanes.WIDTH):
        prices = far
        for j in range(count):
            costs = lanes.load(distances, left.words[j] * padded + lane)
            prices = lanes.minimum(prices, lanes.subtract(costs, lanes.splat(left.shares[j])))
        sums = lanes.add(sums, lanes.multiply(prices, lanes.load(left.query, lane)))
    return max(floor, other + lanes.total(sums))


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
                problem.cost[n, j] = _euclidean(sentence.vectors, i, sentence.vocabulary, left.words[j])
            n += 1
    return solve(problem, n, m)


@inline
def _euclidean(these: NDArray[np.float32], this: int, those: NDArray[np.float32], that: int) -> float:
    a = b = c = d = 0.0
    width = these.shape[1]
    for quad in range(width // 4):
        at = 4 * quad
        a += (np.float64(these[this, at]) - those[that, at]) ** 2
        b += (np.float64(these[this, at + 1]) - those[that, at + 1]) ** 2
        c += (np.float64(these[this, at + 2]) - those[that, at + 2]) ** 2
        d += (np.float64(these[this, at + 3]) - those[that, at + 3]) ** 2
    for at in range(width // 4 * 4, width):
        a += (np.float64(these[this, at]) - those[that, at]) ** 2
    return float(np.sqrt((a + b) + (c + d)))
