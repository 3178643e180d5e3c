"""The captions of a run of items, as flat arrays in which equal bags are stored once."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from matcher_svc.index.compiled import all_frozen, inline, kernel, signed
from matcher_svc.index.records import Entry
from skycaption.errors import InvalidInputError

_SUM_TOLERANCE = 1e-6


class Captions(NamedTuple):
    """Row r has the bags `bags[row_starts[r]:row_starts[r + 1]]`: `generated[r]` generated ones, supplied ones, and
    last `details[r]` details.

    Bag b has the words and weights at `bag_starts[b]:bag_starts[b + 1]`.
    """

    row_starts: NDArray[np.uint32]
    generated: NDArray[np.uint32]
    details: NDArray[np.uint32]
    bags: NDArray[np.uint32]
    bag_starts: NDArray[np.uint32]
    words: NDArray[np.uint32]
    weights: NDArray[np.float64]


def captions_of(entries: Sequence[Entry], numbers: Mapping[str, int]) -> Captions:
    """The entries' bags, with each word replaced by its number."""
    if not all(entry.generated or entry.supplied for entry in entries):
        raise InvalidInputError("Every item needs at least one caption.")
    # Callers often share one object between items, and its words need looking up only once.
    used = [bag for entry in entries for bag in entry.bags]
    identities = np.fromiter(map(id, used), np.uintp, len(used))
    _, firsts, places = np.unique(identities, return_index=True, return_inverse=True)
    bags = [used[first] for first in firsts.tolist()]
    sentences, shares = [bag.words for bag in bags], [bag.weights for bag in bags]
    lengths = list(map(len, sentences))
    if not all(lengths) or lengths != list(map(len, shares)):
        raise InvalidInputError("Every caption needs at least one word, and one weight for each word.")
    try:
        words = np.fromiter(map(numbers.__getitem__, chain.from_iterable(sentences)), np.uint32, sum(lengths))
    except KeyError as error:
        raise InvalidInputError(f"The caption word {error} has no vector.") from None
    weights, bag_starts = np.concatenate(shares, dtype=np.float64), starts_of(lengths)
    check_shares(weights.min(), np.abs(np.add.reduceat(weights, bag_starts[:-1]) - 1).max())
    generated = np.array([len(entry.generated) for entry in entries], np.uint32)
    details = np.array([len(entry.details) for entry in entries], np.uint32)
    row_starts = starts_of([len(entry.bags) for entry in entries])
    return _distinct(Captions(row_starts, generated, details, places.astype(np.uint32), bag_starts, words, weights))


@inline
def row_end(captions: Captions, row: int, with_details: bool) -> int:
    """Where the bags of a row that count for a query end."""
    return signed(captions.row_starts[row + 1]) - (0 if with_details else signed(captions.details[row]))


def check_shares(smallest: float, sum_error: float) -> None:
    """Refuses weights that are no distribution, as the bounds would not hold for them."""
    if not (smallest >= 0 and sum_error < _SUM_TOLERANCE):
        raise InvalidInputError("The weights of a sentence's words must be positive and sum to one.")


def joined(parts: Sequence[Captions], rows: NDArray[np.intp]) -> Captions:
    """The chosen rows of the parts laid end to end."""
    offsets = starts_of([len(part.bag_starts) - 1 for part in parts])
    bags = np.concatenate([part.bags + offset for part, offset in zip(parts, offsets, strict=False)])
    row_starts, places = spans(starts_of(np.concatenate([np.diff(part.row_starts) for part in parts])), rows)
    return _distinct(
        Captions(
            row_starts,
            np.concatenate([part.generated for part in parts])[rows],
            np.concatenate([part.details for part in parts])[rows],
            bags[places],
            starts_of(np.concatenate([np.diff(part.bag_starts) for part in parts])),
            np.concatenate([part.words for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )
    )


def starts_of(lengths: ArrayLike) -> NDArray[np.uint32]:
    """Where runs of these lengths start when laid end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.uint32)


def spans(starts: NDArray[np.uint32], chosen: NDArray[np.intp]) -> tuple[NDArray[np.uint32], NDArray[np.intp]]:
    """New starts for the chosen runs, and the old place of each of their elements."""
    lengths = np.diff(starts)[chosen]
    new_starts = starts_of(lengths)
    return new_starts, np.repeat(starts[chosen].astype(np.intp) - new_starts[:-1], lengths) + np.arange(new_starts[-1])


def _distinct(captions: Captions) -> Captions:
    """The same captions without repeated or unused bags, the rest in order of first use."""
    row_starts, generated, details, bags, bag_starts, words, weights = captions
    slots = np.full(1 << (2 * len(bags)).bit_length(), -1, np.intp)
    kept = np.empty(len(bags), np.intp)
    count = _renumber(bags, bag_starts, words, weights.view(np.int64), slots, kept)
    bag_starts, places = spans(bag_starts, kept[:count])
    return all_frozen(Captions(row_starts, generated, details, bags, bag_starts, words[places], weights[places]))


@kernel
def _renumber(
    bags: NDArray[np.uint32],
    starts: NDArray[np.uint32],
    words: NDArray[np.uint32],
    weight_bits: NDArray[np.int64],
    slots: NDArray[np.intp],
    kept: NDArray[np.intp],
) -> int:
    """Gives equal bags one new number, through the hash table `slots`. `kept` gets each new number's old one."""
    count, mask = 0, len(slots) - 1
    for place in range(len(bags)):
        bag = bags[place]
        digest = 0
        for at in range(starts[bag], starts[bag + 1]):
            digest = (digest + words[at] + weight_bits[at]) * 0x2545F4914F6CDD1D
            digest ^= digest >> 29
        slot = digest & mask
        while slots[slot] >= 0 and not _equal(starts, words, weight_bits, bag, kept[slots[slot]]):
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            slots[slot], kept[count] = count, bag
            count += 1
        bags[place] = slots[slot]
    return count


@inline
def _equal(
    starts: NDArray[np.uint32], words: NDArray[np.uint32], weight_bits: NDArray[np.int64], one: int, other: int
) -> bool:
    at, there = signed(starts[one]), signed(starts[other])
    if starts[one + 1] - at != starts[other + 1] - there:
        return False
    while at < starts[one + 1] and words[at] == words[there] and weight_bits[at] == weight_bits[there]:
        at += 1
        there += 1
    return bool(at == starts[one + 1])
