"""Sorts tiles into groups that must be read together, as a thing may lie across them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from matcher_svc.grid.boxes import touching
from matcher_svc.grid.extents import Extents, linked, runs_of
from skycaption.matcher.v1.matcher_pb2 import GroupCursor, Reached

SPAN = 16
"""A group is cut into squares of this many tiles a side, so that the work and the memory for each are bounded."""

Rank: TypeAlias = tuple[float, int, int]
"""The lower it is, the sooner a part of the ground is read."""

_SOURCES_APART = 2.0**33
# Tiles this many times larger than a group's smallest are read on a coarser grid of their own.
_COARSER = 4.5


@dataclass(frozen=True, slots=True)
class Group:
    """Positions of tiles. The `core` tiles own the things in them, and the `halo` is their other neighbours.

    All parts of one group are laid out in the pixels of the `anchor` tile, so that they agree where they meet.
    `on_earth` says that they are of several sources.
    """

    core: NDArray[np.intp]
    halo: NDArray[np.intp]
    anchor: int
    on_earth: bool
    coarseness: float
    rank: Rank


def rank_of(cursor: GroupCursor) -> Rank:
    return -cursor.score, cursor.key, cursor.part


def reached(rank: Rank, done: int, count: int) -> Reached:
    """With the part of that rank, `done` of so many parts are read."""
    last = GroupCursor(score=-rank[0], key=rank[1], part=rank[2]) if done < count else None
    return Reached(last=last, done=done / count)


def regions_of(tiles: Extents) -> list[NDArray[np.intp]]:
    """The positions of the tiles that hang together: in one source, or on the ground on one day."""
    return linked(*_neighbours(tiles), len(tiles)) if len(tiles) else []


def groups_of(tiles: Extents) -> list[Group]:
    """Best first."""
    if not len(tiles):
        return []
    groups, keys, best, (one, other) = [], tiles.keys, tiles.scores, _neighbours(tiles)
    neighbours = coo_array((np.ones(len(one), np.bool_), (one, other)), shape=(len(tiles),) * 2).tocsr()
    neighbours += neighbours.T
    for members in linked(one, other, len(tiles)):
        on_earth = len(members) > 1 and bool(np.ptp(tiles.sources[members]))
        for core, anchor, coarseness in _squares(members, (tiles.degrees if on_earth else tiles.pixels)[members]):
            halo = np.setdiff1d(neighbours[core].indices, core) if len(core) < len(members) else core[:0]
            first = core[best[core].argmax()]
            groups.append(Group(core, halo, anchor, on_earth, coarseness, (-float(best[first]), int(keys[first]), 0)))
    return sorted(groups, key=lambda group: group.rank)


def _neighbours(tiles: Extents) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Each pair of them, at least one way round."""
    by_source = np.unique(tiles.sources, return_inverse=True)[1][:, None] * [0, _SOURCES_APART, 0, _SOURCES_APART]
    pairs, exact = [touching(apart := tiles.pixels + by_source, apart)], np.flatnonzero(tiles.exact).astype(np.int32)
    for of_day in (exact[run] for run in runs_of(tiles.days[exact])):
        if np.ptp(tiles.sources[of_day]):
            near = of_day[touching(degrees := tiles.degrees[of_day], degrees)]
            pairs.append(near[:, tiles.sources[near[0]] != tiles.sources[near[1]]])
    one, other = np.hstack(pairs)
    return one, other


def _squares(members: NDArray[np.intp], bounds: NDArray[np.float64]) -> Iterator[tuple[NDArray[np.intp], int, float]]:
    """The members square by square, each with the group's smallest tile and how many times larger its own are."""
    if len(members) == 1:
        yield members, int(members[0]), 1.0
        return
    sides = bounds[:, 2:] - bounds[:, :2]
    sizes = np.sqrt(sides.prod(1))
    # Rounded, so that the choice among tiles of one size does not hang on their last digits.
    smallest = int(np.round(sizes / sizes.min(), 1).argmin())
    coarseness = _COARSER ** np.floor(np.log(sizes / sizes.min()) / math.log(_COARSER))
    centres = (bounds[:, :2] + bounds[:, 2:]) / 2 - bounds[:, :2].min(0)
    squares = np.column_stack([coarseness, centres // (SPAN * sides[smallest] * coarseness[:, None])])
    for run in runs_of(squares):
        yield members[run], int(members[smallest]), float(coarseness[run[0]])
