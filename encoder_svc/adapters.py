"""Small networks that turn a query's vector towards the pictures that the training captions say it wants.

Only the query changes, so stored vectors stay the backbone's own. NumPy runs them, as they need no torch.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from encoder_svc.lexicon import Lexicon
from skycaption.model import Part
from skycaption.model.examples import unit
from skycaption.values import Vector

OUTPUT_SCALE = 0.1

# All text vectors share a direction that favours a few pictures, whatever the words.
_TEXT_CENTRING = 0.4


def terms_of(tokens: Sequence[str]) -> list[str]:
    """Words, and pairs of neighbours, which tell "red roof" from "red" and "roof"."""
    return [*tokens, *map(" ".join, pairwise(tokens))]


def gist(lexicon: Lexicon, tokens: Sequence[str]) -> Vector:
    """The weighted mean of a sentence's word vectors, through which the adapter reads words that it never saw."""
    bag = lexicon.bag(tokens)
    return unit(bag.weights @ np.stack([lexicon.vector(word) for word in bag.words]))


def _widen(arrays: Mapping[str, NDArray[np.floating]]) -> dict[str, NDArray[np.float32]]:
    return {name: array.astype(np.float32) for name, array in arrays.items()}


def _head(weights: Mapping[str, NDArray[np.float32]], features: Vector) -> Vector:
    hidden = np.maximum(weights["head.hidden.weight"] @ features + weights["head.hidden.bias"], 0)
    output = weights["head.output.weight"] @ hidden + weights["head.direct.weight"] @ features
    vector: Vector = OUTPUT_SCALE * weights["projection"] @ output
    return vector


class TextAdapter:
    def __init__(self, part: Part, lexicon: Lexicon, backbone_logits: float) -> None:
        self._backbone_logits = backbone_logits
        self._lexicon = lexicon
        self._terms = {term: row for row, term in enumerate(part.lists["terms"], start=1)}
        self._weights = _widen(part.under("text"))
        self._paraphrase = _widen(part.under("paraphrase"))

    def adapt(self, tokens: Sequence[str], vector: Vector) -> Vector:
        """The query's unit vector, from its words and the backbone's unit vector of them."""
        adapted, trust = self.from_words(tokens)
        if paraphrase := self._paraphrase:
            guess = unit(vector - paraphrase["centre"]) @ paraphrase["weight"] + paraphrase["bias"]
            adapted += (1 - trust) * guess
        return unit(self._backbone_logits * unit(vector - _TEXT_CENTRING * self._weights["text_centre"]) + adapted)

    def from_words(self, tokens: Sequence[str]) -> tuple[Vector, float]:
        """What the words alone add to the query, already scaled by how far they are trusted, and that trust."""
        weights = self._weights
        words = [known for token in tokens for known in self._lexicon.respell(token) or (token,)]
        rows = [self._terms[term] for term in terms_of(words) if term in self._terms]
        features = weights["terms.weight"][rows].sum(0) * 2 / len(words) ** 0.5
        features += 4 * weights["gist.weight"] @ gist(self._lexicon, words)
        trust = self._trust(words)
        return trust * _head(weights, features), trust

    def _trust(self, words: Sequence[str]) -> float:
        """The share of the query that the training captions cover. Beyond them, the backbone knows better."""
        bag = self._lexicon.bag(words)
        uses = np.array([self._lexicon.uses(word) for word in bag.words])
        return min(1.0, 0.15 + float(bag.weights @ (uses / (uses + 3))))


class ImageAdapter:
    def __init__(self, part: Part, backbone_logits: float) -> None:
        self._backbone_logits = backbone_logits
        self._weights = _widen(part.under("image"))

    def adapt(self, vector: Vector, trust: float) -> Vector:
        """The query's unit vector. With no trust it is the picture's own."""
        weights = self._weights
        centred = vector - weights["centre"]
        # Whitening brings out what is particular to this picture, so that the picture itself still comes first.
        particular = unit(weights["precision"] @ centred)
        adapted = unit(_head(weights, centred @ weights["projection"]) + self._backbone_logits * particular)
        return unit(trust * adapted + (1 - trust) * vector)
