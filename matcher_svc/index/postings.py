"""The inverted index, which bounds every item's WMD while reading only the words near the query.

A *reading* is something an item's WMD can come from: the mean of its generated bags, or one supplied bag. WMD is
convex in the bag, so a floor for the mean bag is a floor for the mean WMD. Reading r is row r's first, and the
readings after the last row are further supplied bags.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index import lanes
from matcher_svc.index.captions import Captions, starts_of
from matcher_svc.index.compiled import all_frozen, inline, kernel, signed, single, unsigned
from matcher_svc.index.lanes import WIDE

_FULL_SHARE = 255**2
_SQUARES = np.arange(256, dtype=np.float32) ** 2
_COMMON = 16
"""A word in more than one reading in this many gets a column, which is read many times faster than a list."""


class Postings(NamedTuple):
    """Each word's shares of the readings, as the square roots of parts of `_FULL_SHARE`, rounded up.

    A common word has a column with a root for every reading. Any other word w has a list: `readings` and `roots` at
    `starts[w]:starts[w + 1]`.
    """

    common: NDArray[np.uint32]
    columns: NDArray[np.uint8]  # (common words, readings padded to `WIDE`)
    starts: NDArray[np.uint32]
    readings: NDArray[np.uint32]
    roots: NDArray[np.uint8]
    owners: NDArray[np.uint32]  # The row of each reading after the last row.
    frequencies: NDArray[np.float32]  # Each word's share of all postings, padded to `WIDE`.


def postings_of(captions: Captions) -> Postings:
    rows = len(captions.generated)
    first_ends = captions.row_starts[:-1] + np.maximum(captions.generated, 1)
    extras = captions.row_starts[1:] - first_ends
    owners = np.repeat(np.arange(rows, dtype=np.uint32), extras)
    extra_places = first_ends[owners] + np.arange(len(owners), dtype=np.uint32) - starts_of(extras)[owners]
    spans = np.array([np.append(captions.row_starts[:-1], extra_places), np.append(first_ends, extra_places + 1)])

    size = lanes.padded(int(captions.words.max()) + 1, WIDE)
    sums, counts = np.zeros(size), np.zeros(size, np.uint32)
    _invert(captions, spans, sums, counts, np.empty(0, np.uint32), np.empty(0, np.uint8))
    starts = starts_of(counts)
    readings, roots = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.uint8)
    _invert(captions, spans, sums, starts.copy(), readings, roots)

    padded = lanes.padded(spans.shape[1], WIDE)
    rare = counts <= padded // _COMMON
    common = np.flatnonzero(~rare).astype(np.uint32)
    columns = np.zeros((len(common), padded), np.uint8)
    for column, start, end in zip(columns, starts[common], starts[common + 1], strict=True):
        column[readings[start:end]] = roots[start:end]
    listed, frequencies = np.repeat(rare, counts), (counts / len(roots)).astype(np.float32)
    return all_frozen(
        Postings(common, columns, starts_of(counts * rare), readings[listed], roots[listed], owners, frequencies)
    )


@kernel
def _invert(
    captions: Captions,
    spans: NDArray[np.uint32],
    sums: NDArray[np.float64],
    cursors: NDArray[np.uint32],
    readings: NDArray[np.uint32],
    roots: NDArray[np.uint8],
) -> None:
    """Writes each posting at its word's cursor and moves that on. With no room for postings, it only counts them."""
    for reading in range(spans.shape[1]):
        first, end = spans[0, reading], spans[1, reading]
        for place in range(first, end):
            bag = captions.bags[place]
            for at in range(captions.bag_starts[bag], captions.bag_starts[bag + 1]):
                sums[captions.words[at]] += captions.weights[at]
        for place in range(first, end):
            bag = captions.bags[place]
            for at in range(captions.bag_starts[bag], captions.bag_starts[bag + 1]):
                word = captions.words[at]
                if sums[word] > 0.0:
                    if len(readings):
                        readings[cursors[word]] = reading
                        roots[cursors[word]] = min(np.ceil(np.sqrt(sums[word] / (end - first) * _FULL_SHARE)), 255.0)
                    cursors[word] += 1
                    sums[word] = 0.0


@kernel
def fill_savings(
    postings: Postings, gains: NDArray[np.float32], rows: int, near: NDArray[np.uint32], savings: NDArray[np.float32]
) -> None:
    """How far under the sentence's baseline each row's WMD may be. `near` is room for a list of columns."""
    _read_columns(postings, gains, near, savings)
    size = gains.shape[1]
    for first in range(0, len(postings.frequencies), WIDE):
        words = lanes.bits_at_least(lanes.wide_at(gains, first) + lanes.wide_at(gains, size + first), 1e-30)
        while words:
            word = first + lanes.lowest_bit(words)
            words &= words - 1
            on_part, on_all = single(gains[0, word] / _FULL_SHARE), single(gains[1, word] / _FULL_SHARE)
            part = single(gains[2, word] * _FULL_SHARE)
            for at in range(unsigned(postings.starts[word]), unsigned(postings.starts[word + 1])):
                share = _SQUARES[postings.roots[at]]
                savings[postings.readings[at]] += min(share, part) * on_part + share * on_all
    for extra in range(len(postings.owners)):
        row = postings.owners[extra]
        savings[row] = max(savings[row], savings[rows + extra])


@inline
def _read_columns(
    postings: Postings, gains: NDArray[np.float32], near: NDArray[np.uint32], savings: NDArray[np.float32]
) -> None:
    count, length = 0, postings.columns.shape[1]
    for column in range(len(postings.common)):
        near[count] = column
        count += gains[0, postings.common[column]] + gains[1, postings.common[column]] > 0
    for first in range(0, length, WIDE):
        on_parts = on_all = lanes.wide(0.0)
        for at in range(count):
            word = postings.common[near[at]]
            roots = lanes.wide_at(postings.columns, signed(near[at]) * length + first)
            shares = roots * roots
            on_parts += lanes.minimum(shares, gains[2, word] * single(_FULL_SHARE)) * gains[0, word]
            on_all += shares * gains[1, word]
        lanes.store(savings, first, (on_parts + on_all) * (1 / _FULL_SHARE))
