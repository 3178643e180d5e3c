"""Word Mover's Distance between sentences that are in no archive."""

from collections.abc import Sequence

from matcher_svc.index import transport, word_costs
from skycaption.values import Bag, WordVectors


def distances(bag: Bag, others: Sequence[Bag], vectors: WordVectors) -> list[float]:
    ours = [vectors[word] for word in bag.words]

    def distance(other: Bag) -> float:
        return transport(bag.weights, other.weights, word_costs(ours, [vectors[word] for word in other.words]))[0]

    return list(map(distance, others))
