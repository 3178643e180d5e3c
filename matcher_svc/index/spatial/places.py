"""Where and when each row was taken, and a tree of boxes that finds the footprints that touch an area."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index.compiled import all_frozen, inline, kernel, signed, subroutine
from matcher_svc.index.records import Entry, Outline
from matcher_svc.index.spatial.outlines import TERMS, Point, meet, passes_west, side
from matcher_svc.index.wmd.captions import spans, starts_of

NO_TIME = np.iinfo(np.int64).min

_BITS = 2
_CHILDREN = 1 << _BITS


class Places(NamedTuple):
    """Row r's outline is `points[starts[r]:starts[r + 1]]`.

    Node n of level l bounds `4 ** l` footprints from `order[n * 4 ** l]` on, and is `boxes[levels[l] + n]`.
    """

    times: NDArray[np.int64]
    placed: NDArray[np.bool_]
    starts: NDArray[np.uint32]
    points: Outline
    order: NDArray[np.uint32]
    boxes: NDArray[np.float64]  # (nodes, 4): west, south, east and north
    levels: NDArray[np.uint32]


def places_of(entries: Sequence[Entry]) -> Places:
    return _with_tree(
        np.array([NO_TIME if entry.time is None else entry.time for entry in entries], np.int64),
        starts_of([len(entry.outline) for entry in entries]),
        np.concatenate([entry.outline for entry in entries]),
    )


def joined_places(parts: Sequence[Places], rows: NDArray[np.intp]) -> Places:
    """Those rows of the parts laid end to end."""
    starts, chosen = spans(starts_of(np.concatenate([np.diff(part.starts) for part in parts])), rows)
    times, points = np.concatenate([part.times for part in parts]), np.concatenate([part.points for part in parts])
    return _with_tree(times[rows], starts, points[chosen])


def touching(places: Places, edges: NDArray[np.float64]) -> NDArray[np.bool_]:
    """For each row, whether its footprint shares a point with the area that has those edges."""
    found = np.zeros(len(places.times), np.bool_)
    kept = np.empty((len(places.levels), len(edges)), np.uint32)
    kept[-1] = np.arange(len(edges))
    _mark_touching(places, edges, kept, np.full(len(kept), len(edges)), np.empty(TERMS), found)
    return found


def _with_tree(times: NDArray[np.int64], starts: NDArray[np.uint32], points: Outline) -> Places:
    placed = np.diff(starts) > 0
    rows = np.flatnonzero(placed)
    own = np.hstack([end.reduceat(points, starts[rows].astype(np.intp)) for end in (np.fmin, np.fmax)])
    order = _near_together(own[:, :2] + own[:, 2:])
    boxes = [own[order]]
    while len(last := boxes[-1]) > 1:
        firsts = np.arange(0, len(last), _CHILDREN)
        boxes.append(np.hstack([np.minimum.reduceat(last[:, :2], firsts), np.maximum.reduceat(last[:, 2:], firsts)]))
    tree = rows[order].astype(np.uint32), np.concatenate(boxes), starts_of(list(map(len, boxes)))
    return all_frozen(Places(times, placed, starts, points, *tree))


def _near_together(centres: NDArray[np.float64]) -> NDArray[np.intp]:
    """An order in which each node's children are strips of it, by turns upright and level."""
    ranks = np.argsort(np.argsort(centres, axis=0), axis=0)
    order = positions = np.arange(len(centres))
    for level in range(-(-(len(centres) - 1).bit_length() // _BITS), 0, -1):
        order = order[np.argsort((positions >> _BITS * level) * len(centres) + ranks[order, level % 2])]
    return order


@kernel
def _mark_touching(
    places: Places,
    edges: NDArray[np.float64],
    kept: NDArray[np.uint32],
    counts: NDArray[np.int64],
    terms: NDArray[np.float64],
    found: NDArray[np.bool_],
) -> None:
    """A node that no edge enters is all inside the area or all outside it, so only those on the border are opened.

    `kept[l, :counts[l]]` are the edges that matter to the open node of level l. The last row starts with them all.
    """
    top = len(kept) - 2
    at, level = 0, top
    while at < len(places.order):
        box = places.boxes[places.levels[level] + (at >> _BITS * level)]
        counts[level], entered = _keep(edges, kept[level + 1, : counts[level + 1]], box, kept[level], terms)
        if entered and level:
            level -= 1
            continue
        own, end = kept[level, : counts[level]], at + (1 << _BITS * level)
        if entered:
            row = signed(places.order[at])
            found[row] = _touches(places.points[places.starts[row] : places.starts[row + 1]], edges, own, terms)
        elif _holds(edges, own, (box[0], box[1]), terms):
            for position in range(at, min(end, len(places.order))):
                found[places.order[position]] = True
        at = end
        while level < top and at % (_CHILDREN << _BITS * level) == 0:
            level += 1


@inline
def _keep(
    edges: NDArray[np.float64],
    offered: NDArray[np.uint32],
    box: NDArray[np.float64],
    kept: NDArray[np.uint32],
    terms: NDArray[np.float64],
) -> tuple[int, bool]:
    """Keeps the edges that may lie in the box or due west of it. Says how many they are, and whether any enters it."""
    west, south, east, north = box[0], box[1], box[2], box[3]
    count, entered = 0, False
    for edge in offered:
        a, b = _ends(edges, edge)
        if max(a[1], b[1]) >= south and min(a[1], b[1]) <= north and min(a[0], b[0]) <= east:
            kept[count] = edge
            count += 1
            if not entered and max(a[0], b[0]) >= west:
                # The two corners that are furthest from its line.
                low, high = (east, west) if (b[0] > a[0]) == (b[1] > a[1]) else (west, east)
                entered = side(a, b, (low, south), terms) * side(a, b, (high, north), terms) <= 0
    return count, entered


@subroutine
def _touches(outline: Outline, edges: NDArray[np.float64], own: NDArray[np.uint32], terms: NDArray[np.float64]) -> bool:
    """Two shapes touch if their edges do, or else if a ring of one lies within the other."""
    for edge in own:
        (a, b), within = _ends(edges, edge), False
        for at in range(len(outline) - 1):
            c, d = (outline[at, 0], outline[at, 1]), (outline[at + 1, 0], outline[at + 1, 1])
            if not np.isnan(c[0] + d[0]):
                if meet(a, b, c, d, terms):
                    return True
                within ^= passes_west(c, d, a, terms)
        if within:
            return True
    for at in range(len(outline)):
        if (at == 0 or np.isnan(outline[at - 1, 0])) and _holds(edges, own, (outline[at, 0], outline[at, 1]), terms):
            return True
    return False


@inline
def _holds(edges: NDArray[np.float64], own: NDArray[np.uint32], point: Point, terms: NDArray[np.float64]) -> bool:
    """Whether a point that is on no edge is inside the area."""
    inside = False
    for edge in own:
        a, b = _ends(edges, edge)
        inside ^= passes_west(a, b, point, terms)
    return inside


@inline
def _ends(edges: NDArray[np.float64], edge: int) -> tuple[Point, Point]:
    return (edges[edge, 0], edges[edge, 1]), (edges[edge, 2], edges[edge, 3])
