"""Which of a query's words move to which of a caption's."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from matcher_svc.index import Index, word_costs
from matcher_svc.index.wmd.solver import Problem, solve
from skycaption.text.opposites import OPPOSITES
from skycaption.values import Bag, WordVectors

CLOSE_COSINE = 0.35
"""Transport must move every word somewhere. Between words less alike than this, a flow explains nothing."""

SAME_COSINE = 0.7
"""Words this alike name one thing, as "planes" and "airplanes" do."""

ROUNDING = 1e-6


class Flow(NamedTuple):
    """A share of the query that moves between two close words."""

    query_word: str
    caption_word: str
    share: float
    same: bool


class Transport(NamedTuple):
    """A caption's distance from the query, and its flows, the largest first."""

    distance: float
    flows: list[Flow]


class Words:
    """A query's words against those of all the hits' captions."""

    def __init__(self, bag: Bag, own_vectors: WordVectors, index: Index, words: Iterable[str]) -> None:
        self.bag = bag
        vectors = index.word_vectors(set(words))
        self._columns = {word: column for column, word in enumerate(vectors)}
        ours, theirs = [own_vectors[word] for word in bag.words], list(vectors.values())
        self._cost = word_costs(ours, theirs)
        origin = [np.zeros_like(ours[0])]
        our_norms, their_norms = word_costs(ours, origin), word_costs(origin, theirs)
        products = (our_norms**2 + their_norms**2 - self._cost**2) / 2
        self._cosines = products / np.maximum(our_norms * their_norms, 1e-300)
        self.usual_distance = float(our_norms.mean()) * 2**0.5

    def gap(self, words: Sequence[str]) -> float:
        """How far the query's words are from their nearest partners among these. It is a floor for WMD."""
        return float(self.bag.weights @ self._cost[:, self._at(words)].min(1))

    def share_in(self, words: Sequence[str]) -> float:
        """The share of the query whose words are among these, or have their like there."""
        return float(self.bag.weights @ (self._cosines[:, self._at(words)].max(1) >= SAME_COSINE))

    def transport(self, to: Bag) -> Transport:
        ours, theirs, columns = self.bag.words, to.words, self._at(to.words)
        problem = Problem.of_size(len(ours), len(theirs))
        problem.supply[:], problem.demand[:], problem.cost[:] = self.bag.weights, to.weights, self._cost[:, columns]
        distance = solve(problem, len(ours), len(theirs))
        cosines = self._cosines[:, columns].tolist()
        flows = [
            Flow(ours[i], theirs[j], share, cosines[i][j] >= SAME_COSINE)
            for i, shares in enumerate(problem.flow.tolist())
            for j, share in enumerate(shares)
            if share > ROUNDING and cosines[i][j] > CLOSE_COSINE and (ours[i], theirs[j]) not in OPPOSITES
        ]
        return Transport(distance, sorted(flows, key=lambda flow: -round(flow.share, 6)))

    def _at(self, words: Sequence[str]) -> list[int]:
        return [self._columns[word] for word in words]
