"""Every word that the index has met, stored once with its vector."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index.compiled import frozen
from skycaption.errors import InvalidInputError
from skycaption.values import Vector, WordVectors


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """Words numbered in order of arrival, and their vectors, of shape (words, width). Never changed once made."""

    numbers: Mapping[str, int] = field(default_factory=dict)
    vectors: NDArray[np.float32] = field(default_factory=lambda: frozen(np.empty((0, 0), np.float32)))

    def extended(self, words: WordVectors) -> "Vocabulary":
        """This vocabulary and the words that it lacks."""
        new = [word for word in words if word not in self.numbers]
        if not new:
            return self
        vectors = self.stack([words[word] for word in new])
        numbers = {**self.numbers, **{word: number for number, word in enumerate(new, len(self.numbers))}}
        return Vocabulary(numbers, frozen(np.concatenate([self.vectors, vectors]) if self.numbers else vectors))

    def known(self, words: Iterable[str]) -> dict[str, Vector]:
        return {word: self.vectors[self.numbers[word]] for word in words if word in self.numbers}

    def stack(self, vectors: Sequence[Vector]) -> NDArray[np.float32]:
        """Word vectors as one matrix, checked to be comparable with those held here."""
        width = self.vectors.shape[1] or vectors[0].size
        if not width or any(vector.shape != (width,) for vector in vectors):
            raise InvalidInputError(f"Word vectors must all have {width} values. Use the archive's own model.")
        matrix = np.array(vectors, np.float32)
        # Squared distances are taken in float32, and must not overflow.
        if not np.abs(matrix).max() < 1e12:
            raise InvalidInputError("A word vector holds a value that is huge or not a number.")
        return matrix
