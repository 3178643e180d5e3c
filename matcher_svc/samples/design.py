"""Draws squares with unequal chances, and estimates a total from those that were checked.

As in DISCount (Perez, Maji and Sheldon 2024), a detector's counts decide where people look. As in active measurement
(arXiv 2507.01372), each draw keeps the detector's counts as they then were, and the draws' estimates are averaged with
weights that no answer can move. So the answers may teach the detector, and bias nothing.
"""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Values: TypeAlias = NDArray[np.float64]

# These were chosen on the made-up ground of benchmarks/detection/estimates.py.
_BY_GROUND = 0.5
_UNSEEN_THINGS, _UNSEEN_OF_A_CLUMP, _UNSEEN_OF_THE_MISSES = 0.1, 0.05, 0.25
_UNSEEN_FALSE = 0.5
# With the others it gives the rule of three, where nothing was seen.
_UNSEEN_IF_NONE = 0.4
# A little under a half, as two draws tell less than one of their size.
_HALVED = 0.46


@dataclass(frozen=True, slots=True)
class Draw:
    """`drawn` squares from `among` so many, in all of which the detector expected `in_all`.

    The arrays are of the first of them, as far as they were checked.
    """

    among: int
    drawn: int
    in_all: float
    chances: Values
    expected: Values
    seen: Values

    @property
    def stand_for(self) -> Values:
        """How many squares each stands for, itself included."""
        return self.drawn / len(self.seen) / self.chances

    @property
    def errors(self) -> Values:
        return (self.seen - self.expected) * self.stand_for

    def variance(self) -> float:
        """By the differences between neighbours in the order of the draw, plus the cost of stopping early."""
        free = np.flatnonzero(self.chances < 1)
        own = (self.errors * np.sqrt(1 - self.chances))[free[np.argsort(self.expected[free], kind="stable")]]
        done = len(self.seen) / self.drawn
        early = _spread(self.errors, self.errors - self.errors.mean())
        return done * _spread(own, np.diff(own) / math.sqrt(2)) + (1 - done) * early


class Interval(NamedTuple):
    """About so many `more` squares would halve it."""

    total: float
    low: float
    high: float
    more: int


def chances_of(expected: Values, ground: Values, count: int) -> Values:
    """They sum to `count`. Half goes by each square's ground, so that none has no chance.

    The rest goes by the root of what is expected there, which is how a count's error grows.
    """
    if count >= len(expected):
        return np.ones(len(expected))
    likely = np.sqrt(expected)
    weights = _BY_GROUND * ground / ground.sum() + (1 - _BY_GROUND) * likely / (likely.sum() or 1)
    certain = np.zeros(len(weights), np.bool_)
    while True:
        chances = np.where(certain, 1, weights * (count - certain.sum()) / weights[~certain].sum())
        if chances.max() <= 1:
            return chances
        certain = chances >= 1


def draw(expected: Values, chances: Values, random: np.random.Generator) -> NDArray[np.intp]:
    """Systematically, from the emptiest square to the fullest, so that each level has its share. Then shuffled."""
    order = np.lexsort([random.random(len(expected)), expected])
    ends = np.cumsum(chances[order])
    points = random.random() + np.arange(round(ends[-1]))
    return random.permutation(order[np.searchsorted(ends[:-1], points, "right")])


def estimate(draws: Sequence[Draw], one: float = 1.0) -> Interval:
    """The total with its 95% interval, where `one` thing adds about so much to it.

    A draw's estimate is what was seen in the earlier ones, plus what the detector expected in the rest, plus the
    Horvitz-Thompson estimate of its error there.
    """
    seen, squares, totals, weights = 0.0, 0, [], []
    for each in draws:
        totals.append(seen + each.in_all + each.errors.sum())
        seen, squares = seen + float(each.seen.sum()), squares + len(each.seen)
        if len(each.seen) == each.among:
            return Interval(seen, seen, seen, 0)
        # Later draws have a better detector, and less ground left.
        weights.append(len(each.seen) * math.sqrt(squares) / (each.among * (each.among - len(each.seen))))
    shares = np.array(weights) / sum(weights)
    total, variance = max(float(shares @ totals), seen), float(shares**2 @ [each.variance() for each in draws])
    # How many others a square stands for: one of the sample, and one of the ground.
    others = sum(share * (each.stand_for - 1).sum() for share, each in zip(shares, draws, strict=True)) / squares
    of_ground = shares**2 @ [np.average(each.stand_for - 1, weights=each.stand_for) for each in draws]
    false = _UNSEEN_FALSE * (total - seen + one * others) / (seen / one + 1)
    steps, among = np.array([false, of_ground * _unseen_miss(draws, one)]), draws[0].among

    def reaches(count: int) -> Values:
        """Down and up, were so many squares checked.

        As in Wilson's interval, the variance is taken at the interval's end. It grows by a step for each unit.
        """
        left = (1 / count - 1 / among) / (1 / squares - 1 / among)
        times = stdtrit(max(count - len(draws), 1), 0.975) ** 2 * left
        return np.asarray(times * steps / 2 + np.sqrt((times * steps / 2) ** 2 + times * variance))

    down, up = reaches(squares).tolist()
    more = bisect.bisect(range(squares, among), False, key=lambda count: reaches(count).sum() <= _HALVED * (down + up))
    return Interval(total, max(seen, total - down), total + up, more)


def _unseen_miss(draws: Sequence[Draw], one: float) -> float:
    """How large a miss the squares may have passed by. A few squares often show none, and misses come in clumps."""
    seen, expected = (np.concatenate([getattr(each, name) for each in draws]) for name in ("seen", "expected"))
    clump = max(seen @ seen / (seen.sum() or 1), one)
    missed = ((seen - expected).clip(0).sum() + one) / (seen.sum() + one)
    things = max(_UNSEEN_THINGS, _UNSEEN_IF_NONE * one / (seen.sum() + one))
    return float(things * one + clump * (_UNSEEN_OF_A_CLUMP + _UNSEEN_OF_THE_MISSES * missed))


def _spread(values: Values, deviations: Values) -> float:
    """The variance of the values' sum. A lone one has only its own size to go by."""
    count = len(values)
    return float(deviations @ deviations * count / (count - 1) if count > 1 else values @ values)
