"""Word Mover's Distance between sentences that are in no archive."""

from collections.abc import Sequence

import numpy as np

from matcher_svc.index import transport
from skycaption.values import Bag, WordVectors


def distances(bag: Bag, others: Sequence[Bag], vectors: WordVectors) -> list[float]:
    ours = np.array([vectors[word] for word in bag.words], dtype=np.float64)

    def distance(other: Bag) -> float:
        theirs = np.array([vectors[word] for word in other.words], dtype=np.float64)
        return transport(bag.weights, other.weights, np.linalg.norm(ours[:, None] - theirs, axis=-1))[0]

    return list(map(distance, others))
