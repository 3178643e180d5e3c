"""What training works on: captioned pictures, as the backbone sees them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from skycaption.model.linalg import Matrix, whitening
from skycaption.text.tokeniser import Sentence
from skycaption.values import Cells


@dataclass(frozen=True, slots=True)
class Embeddings:
    """What the backbone sees in pictures: unit vectors, textures, of no width if none are read, and cells, if kept."""

    vectors: Matrix
    textures: Matrix
    cells: Sequence[Cells] = ()

    @classmethod
    def of_vectors(cls, vectors: Matrix) -> "Embeddings":
        return cls(vectors, vectors[:, :0])

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: slice | list[int]) -> "Embeddings":
        cells = [self.cells[row] for row in np.arange(len(self))[rows]] if self.cells else ()
        return Embeddings(self.vectors[rows], self.textures[rows], cells)


@dataclass(frozen=True, slots=True)
class CaptionedImages:
    """Pictures' embeddings, and for each picture its distinct captions as words."""

    embeddings: Embeddings
    captions: Sequence[Sequence[Sentence]]

    @property
    def vectors(self) -> Matrix:
        return self.embeddings.vectors

    def pairs(self) -> tuple[NDArray[np.int64], list[Sentence]]:
        """Every caption, and the row of its picture."""
        rows = [row for row, captions in enumerate(self.captions) for _ in captions]
        return np.array(rows, dtype=np.int64), [caption for captions in self.captions for caption in captions]


def word_profiles(examples: CaptionedImages, size: int, least: int) -> tuple[list[str], Matrix, NDArray[np.int64]]:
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
