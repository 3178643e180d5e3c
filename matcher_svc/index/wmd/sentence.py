"""The query's words, measured against every word of the vocabulary.

Any price u[i] may be taken off all of query word i's distances: that lowers the cost of every transport plan by the
same `shares . u`. The index uses each query word's mean distance to the stored captions' words. A caption is then
charged for the rare query words that it lacks, which a plain nearest-word floor overlooks.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index import simd
from matcher_svc.index.compiled import inline, kernel, signed
from matcher_svc.index.simd import WIDE
from matcher_svc.index.wmd.captions import check_shares
from matcher_svc.index.wmd.vocabulary import NO_WORDS, Vocabulary
from skycaption.errors import InvalidInputError
from skycaption.values import Bag, Emphasis, WordVectors

_BINS = 256
_BISECTIONS = 4
_USUAL_SHARE = 0.1


class Sentence(NamedTuple):
    """A query of n words against a vocabulary of v words of width d. v is padded to a multiple of `WIDE`."""

    shares: NDArray[np.float64]  # (n,)
    vectors: NDArray[np.float32]  # (n, d)
    vocabulary: NDArray[np.float32]  # (v, d)
    distances: NDArray[np.float32]  # (v / WIDE, n, WIDE), each a shade under the truth
    twins: NDArray[np.uint32]  # (v,): the first query word with the very same vector, or n
    gains: NDArray[np.float32]  # (3, v): see `_fill_gains`
    with_details: bool
    emphasis: float  # These two are the query's `Emphasis`.
    unrelated: float
    baseline: float  # A floor for the WMD of a bag whose words gain nothing.
    diameter: float  # About the greatest distance, as a scale for rounding errors.


def _blank(shares: NDArray[np.float64], vectors: NDArray[np.float32], vocabulary: Vocabulary) -> Sentence:
    blocks = len(vocabulary.blocks)
    distances = np.empty((blocks, len(shares), WIDE), np.float32)
    twins, gains = np.empty(blocks * WIDE, np.uint32), np.empty((3, blocks * WIDE), np.float32)
    return Sentence(shares, vectors, vocabulary.vectors, distances, twins, gains, False, 1.0, 0.0, 0.0, 0.0)


NO_SENTENCE = _blank(np.empty(0), np.empty((0, 0), np.float32), NO_WORDS)
"""Stands in where a query has no words, so that one compiled kernel serves every mode."""


def sentence_of(
    bag: Bag,
    word_vectors: WordVectors,
    vocabulary: Vocabulary,
    with_details: bool,
    emphasis: Emphasis,
    frequencies: NDArray[np.float32],
    coverage: float,
) -> Sentence:
    """Measures a query. The last two arguments affect only the speed of a search.

    `frequencies` gives each word's share of the postings, and `coverage` the share to read beyond the query's words.
    """
    shares = np.array(bag.weights, np.float64)
    if not bag.words or shares.shape != (len(bag.words),):
        raise InvalidInputError("The query needs at least one word, and one weight for each word.")
    listed = shares.tolist()
    check_shares(min(listed), abs(sum(listed) - 1))
    try:
        vectors = vocabulary.stack([word_vectors[word] for word in bag.words])
    except KeyError as error:
        raise InvalidInputError(f"The query word {error} has no vector.") from None
    sentence = _blank(shares, vectors, vocabulary)
    found = _measure(sentence, vocabulary.blocks, frequencies, np.zeros(len(shares)), np.zeros(_BINS), coverage)
    return Sentence(*sentence[:-5], with_details, float(emphasis.factor), float(emphasis.unrelated), *found)


@inline
def emphasised(sentence: Sentence, distance: float) -> float:
    """What a supplied bag at this distance counts as."""
    return distance - (sentence.emphasis - 1.0) * max(sentence.unrelated - distance, 0.0)


@inline
def unemphasised(sentence: Sentence, counted: float) -> float:
    return counted + (1.0 - 1.0 / sentence.emphasis) * max(sentence.unrelated - counted, 0.0)


@kernel
def _measure(
    sentence: Sentence,
    blocks: NDArray[np.float32],
    frequencies: NDArray[np.float32],
    prices: NDArray[np.float64],
    bins: NDArray[np.float64],
    coverage: float,
) -> tuple[float, float]:
    """Fills in the sentence's tables, and returns its baseline and diameter."""
    count = len(sentence.shares)
    for i in range(count):
        for at in range(sentence.vectors.shape[1]):
            prices[i] += np.float64(sentence.vectors[i, at]) ** 2
    diameter = _fill_distances(sentence, blocks, prices)

    baseline = 0.0
    for i in range(count):
        sums = simd.wide(0.0)
        for block in range(len(frequencies) // WIDE):
            distances = simd.wide_at(sentence.distances, (block * count + i) * WIDE)
            sums += distances * simd.wide_at(frequencies, block * WIDE)
        prices[i] = simd.total(sums)
        baseline += prices[i] * sentence.shares[i]
    _fill_nearest(sentence, prices)
    horizon = _horizon(sentence, frequencies, bins, coverage)
    _fill_gains(sentence, prices, horizon)
    return baseline + horizon, diameter


@inline
def _fill_distances(sentence: Sentence, blocks: NDArray[np.float32], squares: NDArray[np.float64]) -> float:
    """`sqrt(|a|^2 + |b|^2 - 2 a . b)` for two query words at a time, less the most that rounding can add to it."""
    count, width = sentence.vectors.shape
    shrink = 1 - (width + 8) * 2.0**-23
    peak = simd.wide(0.0)
    for block in range(len(blocks)):
        start = block * (width + 1) * WIDE
        for first in range(0, count, 2):
            second = min(first + 1, count - 1)
            one = other = simd.wide(0.0)
            for at in range(width):
                values = simd.wide_at(blocks, start + at * WIDE)
                one += values * sentence.vectors[first, at]
                other += values * sentence.vectors[second, at]
            lengths = simd.wide_at(blocks, start + width * WIDE)
            for i, products in ((first, one), (second, other)):
                squared = (lengths + squares[i]) * shrink - products * 2.0
                simd.store(sentence.distances, (block * count + i) * WIDE, simd.sqrt(simd.maximum(squared, 0.0)))
                peak = simd.maximum(peak, lengths + squares[i])
    return simd.greatest(simd.sqrt(peak * 2.0))


@inline
def _fill_nearest(sentence: Sentence, prices: NDArray[np.float64]) -> None:
    """Finds the twins. Puts each word's least priced distance in `gains[0]`, and its next in `gains[1]`."""
    count, size = len(sentence.shares), len(sentence.twins)
    for word in range(size):
        sentence.twins[word] = count
    for block in range(size // WIDE):
        least = second = simd.wide(np.inf)
        for i in range(count):
            distances = simd.wide_at(sentence.distances, (block * count + i) * WIDE)
            zeros = simd.bits_at_least(distances * -1.0, 0.0)
            while zeros:
                word = block * WIDE + simd.lowest_bit(zeros)
                zeros &= zeros - 1
                if word < len(sentence.vocabulary) and _same_vector(sentence, i, word):
                    sentence.twins[word] = min(sentence.twins[word], i)
            priced = distances - prices[i]
            second = simd.minimum(second, simd.maximum(least, priced))
            least = simd.minimum(least, priced)
        simd.store(sentence.gains, block * WIDE, least)
        simd.store(sentence.gains, size + block * WIDE, second)


@inline
def _same_vector(sentence: Sentence, i: int, word: int) -> bool:
    at, width = 0, sentence.vectors.shape[1]
    while at < width and sentence.vectors[i, at] == sentence.vocabulary[word, at]:
        at += 1
    return bool(at == width)


@inline
def _horizon(sentence: Sentence, frequencies: NDArray[np.float32], bins: NDArray[np.float64], coverage: float) -> float:
    """The priced distance within which lie that share of the postings, not counting the twins'."""
    low = high = simd.wide_at(sentence.gains, 0)
    for at in range(0, len(frequencies), WIDE):
        low = simd.minimum(low, simd.wide_at(sentence.gains, at))
        high = simd.maximum(high, simd.wide_at(sentence.gains, at))
    start = simd.least(low)
    density = (_BINS - 2) / (simd.greatest(high) - start + 1e-30)
    twins = 0.0
    for word in range(len(frequencies)):
        bins[signed((sentence.gains[0, word] - start) * density)] += frequencies[word]
        if sentence.twins[word] < len(sentence.shares):
            twins += frequencies[word]
    edge, covered = 0, bins[0]
    while covered < twins + coverage * (1 - twins) and edge < _BINS - 1:
        edge += 1
        covered += bins[edge]
    return float(start + edge / density)


@inline
def _fill_gains(sentence: Sentence, prices: NDArray[np.float64], horizon: float) -> None:
    """Makes `gains[:, w]` the (g, h, q) for which a share s of word w saves `g * min(s, q) + h * s` on the baseline.

    With priced distances r[i], moving s costs at least `s * min(r)`. As no query word takes more than its share, it
    also costs at least `s * t - sum(shares * max(t - r, 0))` for any t. That is tightest where the query words nearer
    than t can just hold s. Distances are cut off at the horizon, so farther words gain nothing and are never read.
    """
    gains, count, size = sentence.gains, len(sentence.shares), len(sentence.twins)
    for at in range(0, size, WIDE):
        least = simd.minimum(simd.wide_at(gains, at), horizon)
        reach, too_far = simd.minimum(simd.wide_at(gains, size + at), horizon), simd.wide(horizon)
        for _ in range(_BISECTIONS if count * _USUAL_SHARE > 2 else 0):
            middle, held = (reach + too_far) * 0.5, simd.wide(0.0)
            for i in range(count):
                priced = simd.wide_at(sentence.distances, at * count + i * WIDE) - prices[i]
                held += simd.where_less(priced, middle, sentence.shares[i], 0.0)
            reach = simd.where_less(held, _USUAL_SHARE, middle, reach)
            too_far = simd.where_less(held, _USUAL_SHARE, too_far, middle)
        saved = simd.wide(0.0)
        for i in range(count):
            priced = simd.wide_at(sentence.distances, at * count + i * WIDE) - prices[i]
            saved += simd.maximum(reach - priced, 0.0) * sentence.shares[i]
        simd.store(gains, at, reach - least)
        simd.store(gains, size + at, simd.wide(horizon) - reach)
        simd.store(gains, 2 * size + at, saved / simd.maximum(reach - least, 1e-30))
