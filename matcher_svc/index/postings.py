"""The inverted index, which bounds every item's WMD while reading only the words near the query.

A *reading* is something an item's WMD can come from: the mean of its generated bags, or one supplied bag. WMD is
convex in the bag, so a floor for the mean bag is a floor for the mean WMD. Reading r is row r's first, and the
readings after the last row are further supplied bags.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index.captions import Captions, starts_of
from matcher_svc.index.compiled import all_frozen, inline, kernel, single, unsigned

FULL_SHARE = 65535


class Postings(NamedTuple):
    """Word w is in `readings[starts[w]:starts[w + 1]]`, with these shares of `FULL_SHARE`, rounded up."""

    starts: NDArray[np.uint32]
    readings: NDArray[np.uint32]
    shares: NDArray[np.uint16]
    owners: NDArray[np.uint32]  # The row of each reading after the last row.


def postings_of(captions: Captions) -> Postings:
    rows = len(captions.generated)
    first_ends = captions.row_starts[:-1] + np.maximum(captions.generated, 1)
    extras = captions.row_starts[1:] - first_ends
    owners = np.repeat(np.arange(rows, dtype=np.uint32), extras)
    extra_places = first_ends[owners] + np.arange(len(owners), dtype=np.uint32) - starts_of(extras)[owners]
    spans = np.array([np.append(captions.row_starts[:-1], extra_places), np.append(first_ends, extra_places + 1)])

    size = int(captions.words.max()) + 1
    sums, counts = np.zeros(size), np.zeros(size, np.uint32)
    _invert(captions, spans, sums, counts, np.empty(0, np.uint32), np.empty(0, np.uint16))
    starts = starts_of(counts)
    readings, shares = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.uint16)
    _invert(captions, spans, sums, starts.copy(), readings, shares)
    return all_frozen(Postings(starts, readings, shares, owners))


@kernel
def _invert(
    captions: Captions,
    spans: NDArray[np.uint32],
    sums: NDArray[np.float64],
    cursors: NDArray[np.uint32],
    readings: NDArray[np.uint32],
    shares: NDArray[np.uint16],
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
                        shares[cursors[word]] = min(np.ceil(sums[word] / (end - first) * FULL_SHARE), FULL_SHARE)
                    cursors[word] += 1
                    sums[word] = 0.0


@inline
def fill_savings(
    postings: Postings, nearest: NDArray[np.float32], horizon: float, rows: int, savings: NDArray[np.float32]
) -> None:
    """Adds to `savings`, which starts at zero, so that each row's WMD is at least `horizon - savings[row]`.

    `nearest[w]` is word w's distance d1 to the nearest query word, that word's share q, and its distance d2 to the
    next. Of a share s of w, at most q moves by d1 and the rest by at least d2. Distances are cut off at the horizon,
    so farther words save nothing and are never read.
    """
    for word in range(len(postings.starts) - 1):
        if nearest[word, 0] < horizon:
            second = min(nearest[word, 2], horizon)
            on_all = single((horizon - second) / FULL_SHARE)
            on_first = single((second - nearest[word, 0]) / FULL_SHARE)
            room = single(nearest[word, 1] * FULL_SHARE)
            for at in range(unsigned(postings.starts[word]), unsigned(postings.starts[word + 1])):
                share = single(postings.shares[at])
                savings[postings.readings[at]] += share * on_all + min(share, room) * on_first
    for extra in range(len(postings.owners)):
        row = postings.owners[extra]
        savings[row] = max(savings[row], savings[rows + extra])
