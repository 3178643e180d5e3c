"""The query's words, and their distances to every word of the vocabulary."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index import lanes
from matcher_svc.index.captions import check_shares
from matcher_svc.index.compiled import inline, kernel, single
from matcher_svc.index.postings import Postings
from matcher_svc.index.vocabulary import Vocabulary
from skycaption.errors import InvalidInputError
from skycaption.values import Bag, WordVectors

_BINS = 256
COVERAGE = 0.2
"""The share of the postings of other words than the query's own that a search reads."""


class Sentence(NamedTuple):
    """A query of n words, padded to p lanes, against a vocabulary of v words of width d."""

    shares: NDArray[np.float64]  # (n,)
    vectors: NDArray[np.float32]  # (n, d)
    vocabulary: NDArray[np.float32]  # (v, d)
    lane_shares: NDArray[np.float32]  # (p,)
    distances: NDArray[np.float32]  # (v, p)
    nearest: NDArray[np.float32]  # (v, 3): the least distance, that query word's share, and the next distance
    twins: NDArray[np.uint32]  # (v,): the query word with the very same vector, or p
    horizon: float  # Words farther than this from the query are not looked up in the inverted index.
    diameter: float  # No distance is greater.


def _blank(shares: NDArray[np.float64], vectors: NDArray[np.float32], vocabulary: NDArray[np.float32]) -> Sentence:
    size, padded = len(vocabulary), lanes.padded(len(shares))
    tables = np.empty((size, padded), np.float32), np.empty((size, 3), np.float32), np.empty(size, np.uint32)
    return Sentence(shares, vectors, vocabulary, np.zeros(padded, np.float32), *tables, 0.0, 0.0)


NO_SENTENCE = _blank(np.empty(0), np.empty((0, 0), np.float32), Vocabulary().vectors)
"""Stands in where a query has no words, so that one compiled kernel serves every mode."""


def sentence_of(bag: Bag, word_vectors: WordVectors, vocabulary: Vocabulary, sample: Postings) -> Sentence:
    """Measures a query against the vocabulary. `sample` tells how common each word is."""
    shares = np.array(bag.weights, np.float64)
    if not bag.words or shares.shape != (len(bag.words),):
        raise InvalidInputError("The query needs at least one word, and one weight for each word.")
    listed = shares.tolist()
    check_shares(min(listed), abs(sum(listed) - 1))
    try:
        vectors = vocabulary.stack([word_vectors[word] for word in bag.words])
    except KeyError as error:
        raise InvalidInputError(f"The query word {error} has no vector.") from None

    sentence = _blank(shares, vectors, vocabulary.vectors)
    columns = np.empty((vectors.shape[1], len(sentence.lane_shares)), np.float32)
    horizon, diameter = _measure(sentence, columns, sample.starts, np.zeros(_BINS), COVERAGE)
    return sentence._replace(horizon=horizon, diameter=diameter)


@kernel
def _measure(
    sentence: Sentence,
    columns: NDArray[np.float32],
    starts: NDArray[np.uint32],
    bins: NDArray[np.float64],
    coverage: float,
) -> tuple[float, float]:
    """Fills in the sentence's tables, and returns its horizon and diameter."""
    count = len(sentence.shares)
    for lane in range(columns.shape[1]):
        if lane < count:
            sentence.lane_shares[lane] = sentence.shares[lane]
        for at in range(len(columns)):
            columns[at, lane] = sentence.vectors[min(lane, count - 1), at]
    diameter = _fill_distances(sentence.vocabulary, columns, sentence.distances)
    _fill_nearest(sentence)

    total = 0.0
    for word in range(len(starts) - 1):
        if sentence.nearest[word, 0] > 0:
            postings = starts[word + 1] - starts[word]
            bins[int(sentence.nearest[word, 0] / diameter * (_BINS - 1))] += postings
            total += postings
    edge, covered = 0, bins[0]
    while covered < coverage * total:
        edge += 1
        covered += bins[edge]
    return diameter * edge / (_BINS - 1), diameter


@inline
def _fill_distances(words: NDArray[np.float32], columns: NDArray[np.float32], distances: NDArray[np.float32]) -> float:
    """Euclidean distances from four words at a time to eight query words at a time. Returns the greatest."""
    width, padded = columns.shape
    last = len(words) - 1
    peak = lanes.splat(0.0)
    for first in range(0, len(words), 4):
        second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
        for lane in range(0, padded, lanes.WIDTH):
            a = b = c = d = lanes.splat(0.0)
            for at in range(width):
                query = lanes.load(columns, at * padded + lane)
                a = _add_square(a, query, words[first, at])
                b = _add_square(b, query, words[second, at])
                c = _add_square(c, query, words[third, at])
                d = _add_square(d, query, words[fourth, at])
            lanes.store(distances, first * padded + lane, lanes.sqrt(a))
            lanes.store(distances, second * padded + lane, lanes.sqrt(b))
            lanes.store(distances, third * padded + lane, lanes.sqrt(c))
            lanes.store(distances, fourth * padded + lane, lanes.sqrt(d))
            peak = lanes.maximum(peak, lanes.maximum(lanes.maximum(a, b), lanes.maximum(c, d)))
    return float(lanes.greatest(lanes.sqrt(peak)))


@inline
def _add_square(sums: lanes.Lanes, query: lanes.Lanes, value: float) -> lanes.Lanes:
    difference = lanes.subtract(query, lanes.splat(value))
    return lanes.add(sums, lanes.multiply(difference, difference))


@inline
def _fill_nearest(sentence: Sentence) -> None:
    distances = sentence.distances
    for word in range(len(distances)):
        closest, least, second = 0, distances[word, 0], single(np.inf)
        for lane in range(1, len(sentence.shares)):
            distance = distances[word, lane]
            closest = lane if distance < least else closest
            second = min(second, max(least, distance))
            least = min(least, distance)
        sentence.nearest[word, 0] = least
        sentence.nearest[word, 1] = sentence.shares[closest]
        sentence.nearest[word, 2] = second
        twin = least == 0
        if twin:
            for at in range(sentence.vectors.shape[1]):
                twin &= sentence.vectors[closest, at] == sentence.vocabulary[word, at]
        sentence.twins[word] = closest if twin else distances.shape[1]
