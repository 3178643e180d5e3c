"""Sorts tiles into groups that must be read together, as a thing may lie across them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from matcher_svc.catalog.rows import Row

SPAN = 16
"""A group is cut into squares of this many tiles a side, so that the work and the memory for each are bounded."""

_DAY = 86_400_000_000
# Sheets that meet on the ground part by a rounding error in degrees, or by a pixel that neither has.
_GAP = 0.02
_SOURCES_APART = 2.0**33
# Tiles this many times larger than a group's smallest are read on a coarser grid of their own.
_COARSER = 4.5


@dataclass(frozen=True, slots=True)
class Group:
    """Keys of items. The `core` tiles own the things in them, and the `halo` is their other neighbours.

    All parts of one group are laid out in the pixels of the `anchor` tile, so that they agree where they meet.
    `on_earth` says that they are of several sources. The lower the `rank`, the sooner it is read.
    """

    core: list[int]
    halo: list[int]
    anchor: int
    on_earth: bool
    coarseness: float
    rank: tuple[float, int]


def groups_of(rows: Sequence[Row], scores: Sequence[float]) -> list[Group]:
    """Best first. The rows are those of `places.extents`, in the order of their keys."""
    if not rows:
        return []
    table = np.array([tuple(row) for row in rows], np.float64)
    keys, sources, days = table[:, 0].astype(np.int64), table[:, 1], np.nan_to_num(table[:, 2] // _DAY, nan=np.inf)
    pixels = np.hstack([table[:, 4:6], table[:, 4:6] + table[:, 6:8]])
    degrees = table[:, 8:12]
    # Not a camera's position or an estimate, which is metres out, and not cut at the antimeridian.
    exact = (table[:, 3] == 0) & (degrees[:, 3] > degrees[:, 1]) & (degrees[:, 2] - degrees[:, 0] < 180)
    exact &= ~np.isin(sources, sources[~exact])

    by_source = np.unique(sources, return_inverse=True)[1][:, None] * [0, _SOURCES_APART, 0, _SOURCES_APART]
    pairs = [_touching(pixels + by_source, np.arange(len(keys)))]
    for day in np.unique(days[exact]):
        rows_of_day = np.flatnonzero(exact & (days == day))
        if np.ptp(sources[rows_of_day]):
            pairs.append(_touching(degrees, rows_of_day))
    one, other = np.hstack(pairs)
    neighbours = coo_array((np.ones(len(one), np.bool_), (one, other)), shape=(len(keys),) * 2).tocsr()
    labels = connected_components(neighbours, directed=False)[1]

    groups, order, best = [], np.argsort(labels, kind="stable"), np.asarray(scores)
    for members in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
        if len(members) == 1:
            key = int(keys[members[0]])
            groups.append(Group([key], [], key, False, 1.0, (-float(best[members[0]]), key)))
            continue
        on_earth = bool(np.ptp(sources[members]))
        for core, anchor, coarseness in _squares(members, (degrees if on_earth else pixels)[members]):
            halo = np.setdiff1d(neighbours[core].indices, core) if len(core) < len(members) else core[:0]
            first = core[best[core].argmax()]
            rank = (-float(best[first]), int(keys[first]))
            groups.append(
                Group(keys[core].tolist(), keys[halo].tolist(), int(keys[anchor]), on_earth, coarseness, rank)
            )
    return sorted(groups, key=lambda group: group.rank)


def _touching(bounds: NDArray[np.float64], rows: NDArray[np.intp]) -> NDArray[np.intp]:
    own = bounds[rows]
    grown = own + _GAP * (own[:, 3:] - own[:, 1:2]) * [-1, -1, 1, 1]
    pairs = rows[shapely.STRtree(shapely.box(*own.T)).query(shapely.box(*grown.T))]
    return np.hstack([pairs, pairs[::-1]])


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
