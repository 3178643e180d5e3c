"""Sorts tiles into groups that must be read together, as a thing may lie across them."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.sparse import coo_array

from matcher_svc.grid.extents import Extents, linked
from skycaption.matcher.v1.matcher_pb2 import GroupCursor

SPAN = 16
"""A group is cut into squares of this many tiles a side, so that the work and the memory for each are bounded."""

Rank: TypeAlias = tuple[float, int, int]
"""The lower it is, the sooner a part of the ground is read."""

# Sheets that meet on the ground part by a rounding error in degrees, or by a pixel that neither has.
_GAP = 0.02
_SOURCES_APART = 2.0**33
# Tiles this many times larger than a group's smallest are read on a coarser grid of their own.
_COARSER = 4.5


@dataclass(frozen=True, slots=True)
class Group:
    """Keys of items. The `core` tiles own the things in them, and the `halo` is their other neighbours.

    All parts of one group are laid out in the pixels of the `anchor` tile, so that they agree where they meet.
    `on_earth` says that they are of several sources.
    """

    core: list[int]
    halo: list[int]
    anchor: int
    on_earth: bool
    coarseness: float
    rank: Rank


def rank_of(cursor: GroupCursor) -> Rank:
    return -cursor.score, cursor.key, cursor.part


def cursor_of(rank: Rank) -> GroupCursor:
    return GroupCursor(score=-rank[0], key=rank[1], part=rank[2])


def touching(bounds: NDArray[np.float64], others: NDArray[np.float64], gap: float = _GAP) -> NDArray[np.intp]:
    """Pairs of positions, in the bounds and in the others, that are at most that share of the first's height apart."""
    grown = bounds + gap * (bounds[:, 3:] - bounds[:, 1:2]) * [-1, -1, 1, 1]
    pairs: NDArray[np.intp] = shapely.STRtree(shapely.box(*others.T)).query(shapely.box(*grown.T))
    return pairs


def by_block(spans: NDArray[np.integer]) -> dict[tuple[int, int], list[int]]:
    """The tiles that reach each block, in order. A tile's span is its first column and row of blocks, and its last."""
    members: dict[tuple[int, int], list[int]] = defaultdict(list)
    for tile, (left, top, right, bottom) in enumerate(spans.tolist()):
        for block in product(range(left, right + 1), range(top, bottom + 1)):
            members[block].append(tile)
    return members


def regions_of(tiles: Extents) -> list[NDArray[np.intp]]:
    """The positions of the tiles that hang together: in one source, or on the ground on one day."""
    return linked(*_neighbours(tiles), len(tiles)) if len(tiles) else []


def groups_of(tiles: Extents) -> list[Group]:
    """Best first."""
    if not len(tiles):
        return []
    groups, keys, best, (one, other) = [], tiles.keys, tiles.scores, _neighbours(tiles)
    neighbours = coo_array((np.ones(len(one), np.bool_), (one, other)), shape=(len(tiles),) * 2).tocsr()
    for members in linked(one, other, len(tiles)):
        if len(members) == 1:
            key = int(keys[members[0]])
            groups.append(Group([key], [], key, False, 1.0, (-float(best[members[0]]), key, 0)))
            continue
        on_earth = bool(np.ptp(tiles.sources[members]))
        for core, anchor, coarseness in _squares(members, (tiles.degrees if on_earth else tiles.pixels)[members]):
            halo = np.setdiff1d(neighbours[core].indices, core) if len(core) < len(members) else core[:0]
            first = core[best[core].argmax()]
            rank = (-float(best[first]), int(keys[first]), 0)
            groups.append(
                Group(keys[core].tolist(), keys[halo].tolist(), int(keys[anchor]), on_earth, coarseness, rank)
            )
    return sorted(groups, key=lambda group: group.rank)


def _neighbours(tiles: Extents) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each pair of them, both ways round."""
    by_source = np.unique(tiles.sources, return_inverse=True)[1][:, None] * [0, _SOURCES_APART, 0, _SOURCES_APART]
    pairs = [touching(apart := tiles.pixels + by_source, apart)]
    for day in np.unique(tiles.days[tiles.exact]):
        of_day = np.flatnonzero(tiles.exact & (tiles.days == day))
        if np.ptp(tiles.sources[of_day]):
            pairs.append(of_day[touching(tiles.degrees[of_day], tiles.degrees[of_day])])
    one, other = np.hstack([*pairs, *(each[::-1] for each in pairs)])
    return one, other


def _squares(members: NDArray[np.intp], bounds: NDArray[np.float64]) -> Iterator[tuple[NDArray[np.intp], int, float]]:
    """The members square by square, each with the group's smallest tile and how many times larger its own are."""
    sides = bounds[:, 2:] - bounds[:, :2]
    sizes = np.sqrt(sides.prod(1))
    # Rounded, so that the choice among tiles of one size does not hang on their last digits.
    smallest = int(np.round(sizes / sizes.min(), 1).argmin())
    coarseness = _COARSER ** np.floor(np.log(sizes / sizes.min()) / math.log(_COARSER))
    centres = (bounds[:, :2] + bounds[:, 2:]) / 2 - bounds[:, :2].min(0)
    squares = np.column_stack([coarseness, centres // (SPAN * sides[smallest] * coarseness[:, None])])
    if (squares == squares[0]).all():
        yield members, int(members[smallest]), 1.0
        return
    distinct, which = np.unique(squares, axis=0, return_inverse=True)
    for number, square in enumerate(distinct):
        yield members[which == number], int(members[smallest]), float(square[0])
