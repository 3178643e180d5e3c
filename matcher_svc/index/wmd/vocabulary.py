"""Every word that the index has met, stored once with its vector."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index.compiled import frozen
from matcher_svc.index.simd import WIDE, padded
from skycaption.errors import InvalidInputError
from skycaption.values import Vector, WordVectors

LARGEST_VALUE = 1e12
"""Bounds are worked out in float32, where the squares of much larger inputs would overflow."""


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """Words numbered in order of arrival, and their vectors. Never changed once made."""

    numbers: Mapping[str, int]
    vectors: NDArray[np.float32]  # (words, width)
    blocks: NDArray[np.float32]  # (words / WIDE, width + 1, WIDE): the same transposed, then the squared lengths

    @classmethod
    def of(cls, words: Iterable[str], vectors: NDArray[np.float32]) -> "Vocabulary":
        count, width = vectors.shape
        rows = np.zeros((padded(count, WIDE), width + 1), np.float32)
        rows[:count, :width], rows[:count, width] = vectors, np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64)
        blocks = rows.reshape(-1, WIDE, width + 1).transpose(0, 2, 1).copy()
        return cls({word: number for number, word in enumerate(words)}, frozen(vectors), frozen(blocks))

    def extended(self, words: WordVectors) -> "Vocabulary":
        """This vocabulary and the words that it lacks."""
        new = [word for word in words if word not in self.numbers]
        if not new:
            return self
        vectors = self.stack([words[word] for word in new])
        return self.of([*self.numbers, *new], np.concatenate([self.vectors, vectors]) if self.numbers else vectors)

    def known(self, words: Iterable[str]) -> dict[str, Vector]:
        return {word: self.vectors[self.numbers[word]] for word in words if word in self.numbers}

    def stack(self, vectors: Sequence[Vector]) -> NDArray[np.float32]:
        """Word vectors as one matrix, checked to be comparable with those held here."""
        width = self.vectors.shape[1] or vectors[0].size
        if not width or {vector.shape for vector in vectors} != {(width,)}:
            raise InvalidInputError(f"Word vectors must all have {width} values. Use the archive's own model.")
        matrix = np.array(vectors, np.float32)
        if not np.abs(matrix).max() < LARGEST_VALUE:
            raise InvalidInputError("A word vector holds a value that is huge or not a number.")
        return matrix


NO_WORDS = Vocabulary.of([], np.empty((0, 0), np.float32))
