"""What training works on: captioned pictures, as the backbone sees them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Matrix: TypeAlias = NDArray[np.float32]
"""Vectors, one a row."""

Sentence: TypeAlias = tuple[str, ...]

Report: TypeAlias = Callable[[int, int, str], None]
"""Told how many steps are done, of how many, and a note."""

Stages: TypeAlias = Callable[[str], Report]
"""Given the name of a stage of work, returns where to report on it."""

_MOST_CLUSTERS = 256
_PICTURES_PER_CLUSTER = 8


def unreported(_stage: str) -> Report:
    return lambda _done, _total, _note: None


@dataclass(frozen=True, slots=True)
class Looks:
    """What the backbone sees in pictures: their unit vectors, and their textures, of no width if none are read."""

    vectors: Matrix
    textures: Matrix

    @classmethod
    def of_vectors(cls, vectors: Matrix) -> "Looks":
        return cls(vectors, vectors[:, :0])

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: slice | list[int]) -> "Looks":
        return Looks(self.vectors[rows], self.textures[rows])


@dataclass(frozen=True, slots=True)
class Examples:
    """Pictures' looks, and for each picture its distinct captions as words."""

    looks: Looks
    captions: Sequence[Sequence[Sentence]]

    @property
    def vectors(self) -> Matrix:
        return self.looks.vectors

    def pairs(self) -> tuple[NDArray[np.int64], list[Sentence]]:
        """Every caption, and the row of its picture."""
        rows = [row for row, captions in enumerate(self.captions) for _ in captions]
        return np.array(rows, dtype=np.int64), [caption for captions in self.captions for caption in captions]


def unit(vectors: NDArray[np.floating]) -> Matrix:
    """Vectors scaled to length one along the last axis. A zero vector stays zero."""
    wide = vectors.astype(np.float32)
    scaled: Matrix = wide / np.maximum(np.linalg.norm(wide, axis=-1, keepdims=True), np.float32(1e-12))
    return scaled


def whitening(vectors: Matrix, size: int, power: float) -> Matrix:
    """A projection of centred vectors onto their first `size` principal axes, with a mean variance of one.

    Each axis is divided by its deviation to the given power: 0 keeps the proportions, and 1 evens them out.
    """
    variances, axes = np.linalg.eigh(np.cov(vectors, rowvar=False, bias=True))
    variances, axes = variances[::-1][:size].clip(0), axes[:, ::-1][:, :size]
    # With fewer pictures than dimensions the last axes are empty, and must not be blown up.
    scales = (variances + 1e-4 * variances[0] + 1e-12) ** (-power / 2)
    projection: Matrix = (axes * scales / np.sqrt(np.mean(variances * scales**2) + 1e-6)).astype(np.float32)
    return projection


def clusters(vectors: Matrix, rng: np.random.Generator) -> tuple[Matrix, list[NDArray[np.int64]]]:
    """Spherical k-means: the centres, and the rows in each cluster."""
    count = min(_MOST_CLUSTERS, 1 + len(vectors) // _PICTURES_PER_CLUSTER)
    centres = vectors[rng.choice(len(vectors), count, replace=False)]
    for _ in range(10):
        nearest = (vectors @ centres.T).argmax(1)
        members = [np.flatnonzero(nearest == cluster) for cluster in np.unique(nearest)]
        centres = unit(np.stack([vectors[rows].sum(0) for rows in members]))
    return centres, members


def word_profiles(examples: Examples, size: int, least: int) -> tuple[list[str], Matrix, NDArray[np.int64]]:
    """What each word looks like: the mean whitened vector of the pictures that it describes, and their number.

    Means are shrunk towards zero, so a rare word, or one that is said of all kinds of picture, has a short vector.
    """
    pictures: dict[str, list[int]] = defaultdict(list)
    for row, captions in enumerate(examples.captions):
        for word in {word for caption in captions for word in caption}:
            pictures[word].append(row)
    least = min(least, max(map(len, pictures.values())))
    words = sorted(word for word, rows in pictures.items() if len(rows) >= least)
    whitened = (examples.vectors - examples.vectors.mean(0)) @ whitening(examples.vectors, size, power=0.7)
    profiles = np.stack([whitened[pictures[word]].sum(0) / (len(pictures[word]) + 10) for word in words])
    return words, profiles, np.array([len(pictures[word]) for word in words])
