"""Immutable runs of items. A change makes new segments and shares the rest, so readers need no lock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index.compiled import all_frozen, frozen
from matcher_svc.index.records import ID_BYTES, Entry
from matcher_svc.index.spatial.places import Places, joined_places, places_of
from matcher_svc.index.vectors.images import Images, images_of
from matcher_svc.index.wmd.captions import Captions, captions_of, joined
from matcher_svc.index.wmd.postings import Postings, postings_of
from skycaption.errors import InvalidInputError
from skycaption.values import CELL_WIDTH

MAX_ROWS = 1 << 16
"""Small enough that a search's per-row arrays stay in the CPU's cache, and that no merge takes long."""

_GROWTH = 2


class Items(NamedTuple):
    """Who each row is. Rows are in order of key."""

    keys: NDArray[np.int64]
    sources: NDArray[np.int64]
    ids: NDArray[np.uint64]  # (rows, 2): the high and low halves, which order as the bytes do
    alive: NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Segment:
    """Up to `MAX_ROWS` items, of which `live` are not deleted."""

    items: Items
    captions: Captions
    postings: Postings
    images: Images
    cells: NDArray[np.int8]  # (rows, key cells, CELL_WIDTH)
    places: Places
    live: int
    longest_bag: int

    @classmethod
    def of(cls, entries: Sequence[Entry], numbers: Mapping[str, int], width: int) -> "Segment":
        """A segment of these entries, whose words have these numbers and whose vectors must have this width."""
        entries = sorted(entries, key=attrgetter("key"))
        if not width or any(entry.vector.shape != (width,) for entry in entries):
            raise InvalidInputError(f"Image vectors must all have {width} values. Use the archive's own model.")
        if any(entry.cells.shape != (len(entries[0].cells), CELL_WIDTH) for entry in entries):
            raise InvalidInputError("Items must all have the same number of key cells. Use the archive's own model.")
        if any(len(entry.id) != ID_BYTES for entry in entries):
            raise InvalidInputError(f"An item's id must be {ID_BYTES} bytes long.")
        items = Items(
            np.array([entry.key for entry in entries], np.int64),
            np.array([entry.source for entry in entries], np.int64),
            np.frombuffer(b"".join(entry.id for entry in entries), ">u8").astype(np.uint64).reshape(-1, 2),
            np.ones(len(entries), np.bool_),
        )
        vectors = np.array([entry.vector for entry in entries], np.float16)
        cells = np.array([entry.cells for entry in entries], np.int8)
        return cls._indexed(items, captions_of(entries, numbers), vectors.view(np.uint16), cells, places_of(entries))

    @classmethod
    def merged(cls, parts: Sequence["Segment"]) -> "Segment":
        """One segment of the parts' live items."""
        items = Items._make(map(np.concatenate, zip(*(part.items for part in parts), strict=True)))
        rows = np.flatnonzero(items.alive)
        rows = rows[np.argsort(items.keys[rows], kind="stable")]
        return cls._indexed(
            Items._make(column[rows] for column in items),
            joined([part.captions for part in parts], rows),
            np.concatenate([part.images.bits for part in parts])[rows],
            np.concatenate([part.cells for part in parts])[rows],
            joined_places([part.places for part in parts], rows),
        )

    @classmethod
    def _indexed(
        cls, items: Items, captions: Captions, bits: NDArray[np.uint16], cells: NDArray[np.int8], places: Places
    ) -> "Segment":
        longest = int(np.diff(captions.bag_starts).max())
        return cls(
            all_frozen(items),
            captions,
            postings_of(captions),
            images_of(bits),
            frozen(cells),
            places,
            len(bits),
            longest,
        )

    @property
    def rows(self) -> int:
        return len(self.items.keys)

    @property
    def bags_a_row(self) -> float:
        return len(self.captions.bags) / self.rows

    def without(self, sources: NDArray[np.int64]) -> "Segment":
        """This segment with the items of those sources marked as deleted."""
        removed = np.isin(self.items.sources, sources, kind="sort")
        return self.keeping(self.items.alive & ~removed) if removed.any() else self

    def keeping(self, alive: NDArray[np.bool_]) -> "Segment":
        return replace(self, items=self.items._replace(alive=frozen(alive)), live=int(np.count_nonzero(alive)))


def compacted(segments: Sequence[Segment]) -> tuple[Segment, ...]:
    """The same items in few segments, largest first, none of them mostly deleted.

    The smallest segments merge with the next one once they reach half its size, so an item is rewritten a
    logarithmic number of times.
    """
    waiting = sorted((segment for segment in segments if segment.live), key=attrgetter("live"))
    groups: list[list[Segment]] = []
    size = 0
    for segment in waiting:
        if groups and size * _GROWTH >= segment.live and size + segment.live <= MAX_ROWS:
            groups[-1].append(segment)
            size += segment.live
        else:
            groups.append([segment])
            size = segment.live
    done = [
        Segment.merged(group) if len(group) > 1 or 2 * group[0].live < group[0].rows else group[0] for group in groups
    ]
    return tuple(sorted(done, key=attrgetter("live"), reverse=True))
