"""Several sentences as one distribution over words."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from skycaption.values import Bag


def mixture(bags: Sequence[Bag], weights: Sequence[float]) -> Bag:
    """Each bag has its weight's share of the whole. At least one weight must be positive."""
    shares: dict[str, float] = defaultdict(float)
    total = sum(weights)
    for bag, weight in zip(bags, weights, strict=True):
        for word, share in zip(bag.words, bag.weights.tolist(), strict=True):
            shares[word] += share * weight / total
    words = tuple(sorted(word for word, share in shares.items() if share))
    return Bag(words, np.array([shares[word] for word in words]))
