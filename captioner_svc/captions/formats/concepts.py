"""Things seen from above that the training captions may never name, recognised by the backbone's own text model."""

import numpy as np

from skycaption.model import Part
from skycaption.model.linalg import Matrix


class Concepts:
    def __init__(self, part: Part) -> None:
        self._names = part.lists["concepts"]
        self._vectors = part.arrays["concepts.vectors"].astype(np.float64)
        self._bias = part.arrays["concepts.bias"]

    def likeliest(self, pictures: Matrix, count: int) -> list[list[str]]:
        order = np.argsort(self._bias - pictures @ self._vectors.T, axis=1, kind="stable")
        return [[self._names[index] for index in row[:count]] for row in order]
