"""The inverted index, which bounds every bag's WMD while reading only the words near the query."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index import simd
from matcher_svc.index.compiled import all_frozen, inline, kernel, single, unsigned
from matcher_svc.index.simd import WIDE
from matcher_svc.index.wmd.captions import Captions, row_end, starts_of
from matcher_svc.index.wmd.distance import SLACK
from matcher_svc.index.wmd.sentence import Sentence, emphasised

_FULL_SHARE = 255**2
_SQUARES = np.arange(256, dtype=np.float32) ** 2
_COMMON = 16
"""A word in more than one bag in this many gets a column, which is then quicker to read than a list."""


class Postings(NamedTuple):
    """Each word's share of each bag, in one byte: `sqrt(share * _FULL_SHARE)`, rounded up.

    A common word has a column with a place for every bag. Any other word w has a list: `bags` and `roots` at
    `starts[w]:starts[w + 1]`.
    """

    common: NDArray[np.uint32]
    columns: NDArray[np.uint8]  # (common words, bags padded to `WIDE`)
    starts: NDArray[np.uint32]
    bags: NDArray[np.uint32]
    roots: NDArray[np.uint8]
    frequencies: NDArray[np.float32]  # Each word's share of all postings, padded to `WIDE`.


def postings_of(captions: Captions) -> Postings:
    words, lengths = captions.words, np.diff(captions.bag_starts)
    size = simd.padded(int(words.max()) + 1, WIDE)
    counts = np.bincount(words, minlength=size)
    # NumPy sorts 16-bit keys by radix, in linear time.
    order = np.argsort(words.astype(np.uint16) if size <= 1 << 16 else words, kind="stable")
    bags = np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)[order]
    roots = np.ceil(np.sqrt(captions.weights * _FULL_SHARE)).clip(max=255).astype(np.uint8)[order]

    padded = simd.padded(len(lengths), WIDE)
    rare = counts <= padded // _COMMON
    common, listed = np.flatnonzero(~rare).astype(np.uint32), np.repeat(rare, counts)
    columns = np.zeros((len(common), padded), np.uint8)
    columns[np.repeat(np.arange(len(common)), counts[common]), bags[~listed]] = roots[~listed]
    frequencies = (counts / len(words)).astype(np.float32)
    return all_frozen(Postings(common, columns, starts_of(counts * rare), bags[listed], roots[listed], frequencies))


@kernel
def fill_savings(postings: Postings, gains: NDArray[np.float32], savings: NDArray[np.float32]) -> None:
    """Works out how far under the sentence's baseline the WMD of each bag may be."""
    for first in range(0, postings.columns.shape[1], WIDE):
        simd.store(savings, first, simd.wide(0.0))
    for column in range(len(postings.common)):
        _add_column(postings.columns, column, _rates(gains, postings.common[column]), savings)
    for first in range(0, len(postings.frequencies), WIDE):
        near = simd.bits_at_least(simd.wide_at(gains, first) + simd.wide_at(gains, gains.shape[1] + first), 1e-30)
        while near:
            word = first + simd.lowest_bit(near)
            near &= near - 1
            _add_list(postings, word, _rates(gains, word), savings)


@inline
def _rates(gains: NDArray[np.float32], word: int) -> tuple[float, float, float]:
    """The word's g, h and q, for shares counted in parts of `_FULL_SHARE`."""
    on_part, on_all = single(gains[0, word] / _FULL_SHARE), single(gains[1, word] / _FULL_SHARE)
    return on_part, on_all, single(gains[2, word] * _FULL_SHARE)


@inline
def _add_column(
    columns: NDArray[np.uint8], column: int, rates: tuple[float, float, float], savings: NDArray[np.float32]
) -> None:
    on_part, on_all, part = rates
    length = columns.shape[1]
    for first in range(0, length if on_part + on_all > 0 else 0, WIDE):
        roots = simd.wide_at(columns, column * length + first)
        shares, saved = roots * roots, simd.wide_at(savings, first)
        simd.store(savings, first, saved + shares * on_all + simd.minimum(shares, part) * on_part)


@inline
def _add_list(postings: Postings, word: int, rates: tuple[float, float, float], savings: NDArray[np.float32]) -> None:
    on_part, on_all, part = rates
    for at in range(unsigned(postings.starts[word]), unsigned(postings.starts[word + 1])):
        share = _SQUARES[postings.roots[at]]
        savings[postings.bags[at]] += share * on_all + min(share, part) * on_part


@inline
def row_saving(captions: Captions, savings: NDArray[np.float32], row: int, sentence: Sentence) -> float:
    """The mean saving of a row's generated bags, or any one other's, emphasised, if that is more."""
    place, end = unsigned(captions.row_starts[row]), unsigned(row_end(captions, row, sentence.with_details))
    middle, total = place + captions.generated[row], single(0.0)
    while place < middle:
        total += savings[captions.bags[place]]
        place += unsigned(1)
    most = total / single(max(captions.generated[row], 1))
    while place < end:
        most = max(most, emphasised_saving(sentence, savings[captions.bags[place]]))
        place += unsigned(1)
    return most


@inline
def emphasised_saving(sentence: Sentence, saving: float) -> float:
    floor = sentence.baseline - saving - SLACK * sentence.diameter
    return single(saving + floor - emphasised(sentence, floor))
