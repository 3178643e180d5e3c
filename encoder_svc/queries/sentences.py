"""How a text adapter reads a sentence's words. NumPy runs it, as it needs no torch."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from encoder_svc.words.lexicon import Lexicon
from skycaption.model import Part
from skycaption.model.linalg import Matrix, unit
from skycaption.values import Vector

Weights: TypeAlias = Mapping[str, Matrix]


def terms_of(tokens: Sequence[str]) -> list[str]:
    """Words, and pairs of neighbours, which tell "red roof" from "red" and "roof"."""
    return [*tokens, *map(" ".join, pairwise(tokens))]


def gist(lexicon: Lexicon, tokens: Sequence[str]) -> Vector:
    """The weighted mean of a sentence's word vectors, through which the adapter reads words that it never saw."""
    bag = lexicon.bag(tokens)
    return unit(bag.weights @ np.stack([lexicon.vector(word) for word in bag.words]))


def weights_under(part: Part, prefix: str) -> Weights:
    return {name: array.astype(np.float32) for name, array in part.under(prefix).items()}


def run_head(weights: Weights, features: Vector) -> Vector:
    hidden = np.maximum(weights["head.hidden.weight"] @ features + weights["head.hidden.bias"], 0)
    output: Vector = weights["head.output.weight"] @ hidden + weights["head.direct.weight"] @ features
    return output


class SentenceReader:
    def __init__(self, part: Part, lexicon: Lexicon) -> None:
        self.weights = weights_under(part, "text")
        self.lexicon = lexicon
        self._terms = {term: row for row, term in enumerate(part.lists["terms"], start=1)}

    def read(self, tokens: Sequence[str]) -> Vector:
        """The network's output for the words."""
        words = self._respelt(tokens)
        rows = [self._terms[term] for term in terms_of(words) if term in self._terms]
        features = self.weights["terms.weight"][rows].sum(0) * 2 / len(words) ** 0.5
        return run_head(self.weights, features + 4 * self.weights["gist.weight"] @ gist(self.lexicon, words))

    def coverage(self, tokens: Sequence[str], half_known: float) -> float:
        """The share of the words that the captions cover. A word said of `half_known` pictures counts half."""
        bag = self.lexicon.bag(self._respelt(tokens))
        uses = np.array([self.lexicon.uses(word) for word in bag.words])
        return float(bag.weights @ (uses / (uses + half_known)))

    def _respelt(self, tokens: Sequence[str]) -> list[str]:
        return [known for token in tokens for known in self.lexicon.respell(token) or (token,)]
