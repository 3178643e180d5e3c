"""Reads the places of things again from their files, enlarged, to confirm, split and outline them."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import shapely

from skycaption import limits
from skycaption.client.sources import open_as_indexed
from skycaption.client.things import TILES_A_WINDOW, Things, is_worth_a_look
from skycaption.common.v1 import archive_pb2
from skycaption.common.v1.things_pb2 import Look, Seen, Thing
from skycaption.errors import InvalidInputError, NotFoundError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.imagery import MAX_TILE_SIDE, Window
from skycaption.imagery.overlap import overlap
from skycaption.ingest.report import Progress
from skycaption.rpc import wire

# The things that a window is read for take up at most this share of its side.
_MOST_OF_WINDOW = 0.7
# A thing at which nothing can be outlined keeps this share of its odds.
_UNSEEN = 0.15


def looked_closer(
    stub: GatewayServiceStub,
    namespace: str,
    rate: float,
    request: pb.FindRequest,
    found: Iterable[Thing],
    result: Things,
    progress: Progress | None,
) -> Iterator[Thing]:
    """What a closer look makes of the things. `rate` is how many tiles are indexed in a second."""
    by_source: dict[tuple[str, str], list[Thing]] = defaultdict(list)
    for thing in found:
        by_source[thing.namespace, thing.source].append(thing)
    plans = {source: plan(own) for (owner, source), own in by_source.items() if owner == namespace}
    count, progress = sum(map(len, plans.values())), progress or Progress()
    progress.planned(sum(map(bool, plans.values())), count, count * TILES_A_WINDOW / rate)
    unread, outlined, others = 0, list[Thing](), list[Thing]()
    for (owner, source), things in by_source.items():
        wanted = any(map(is_worth_a_look, things))
        seen = _look(stub, request, things, plans[source], progress) if wanted and owner == namespace else None
        unread += wanted and seen is None
        replaced = {name for each in seen or () for name in each.replaced}
        outlined += (thing for each in seen or () for thing in each.things)
        looked_at = {each.id for window in (plans[source] if seen else ()) for each in _inside(things, window)}
        for thing in (each for each in things if each.id not in replaced):
            if thing.id in looked_at:
                thing.match = round(_UNSEEN * thing.match / (_UNSEEN * thing.match + 1 - thing.match), 4)
            others.append(thing)
    if unread:
        result.notes.append(
            f"{unread:,} of the sources could not be read again, as they are uploads, changed or out of reach. "
            "Their things are as the index has them."
        )
    yield from each_once(outlined)
    yield from others


def plan(things: Sequence[Thing]) -> list[Window]:
    """Few windows, each of a tile's size or more, that between them hold one source's things that are worth it."""
    left = sorted(filter(is_worth_a_look, things), key=lambda thing: (-thing.match, thing.id))
    windows = []
    while left:
        first, side = left[0], _side(left[0])
        near, own = (each for each in left if _side(each) == side and _apart(each, first) < side), list[Thing]()
        for thing in sorted(near, key=lambda each: _apart(each, first)):
            if np.ptp([(each.x, each.y) for each in (*own, thing)], axis=0).max() <= _MOST_OF_WINDOW * side:
                own.append(thing)
        points, held = np.array([(each.x, each.y) for each in own]), {each.id for each in own}
        x, y = ((points.min(0) + points.max(0) - side) // 2).astype(int).tolist()
        windows.append(Window(x, y, side, side))
        left = [thing for thing in left if thing.id not in held]
    return windows


def each_once(things: Iterable[Thing]) -> Iterator[Thing]:
    """The likeliest of those that several windows, or overlapping sheets of one day, show."""
    planes: dict[Hashable, list[tuple[Thing, Any]]] = defaultdict(list)
    for thing in sorted(things, key=lambda each: (-each.match, each.id)):
        place, placed = thing.place, thing.HasField("longitude") and not thing.place.approximate
        plane = (place.HasField("time"), place.time.ToDatetime().date()) if placed else thing.source
        planes[plane].append((thing, shapely.from_geojson(place.footprint if placed else thing.outline).convex_hull))
    for own in planes.values():
        tree, hidden = shapely.STRtree([hull for _, hull in own]), set()
        for position, (thing, hull) in enumerate(own):
            if position not in hidden:
                near = tree.query(hull)
                hidden.update(near[overlap(hull, tree.geometries[near])].tolist())
                yield thing


def _look(
    stub: GatewayServiceStub,
    request: pb.FindRequest,
    things: Sequence[Thing],
    windows: Sequence[Window],
    progress: Progress,
) -> list[Seen] | None:
    """None if the things' source cannot be read."""
    seen: list[Seen] = []
    try:
        with open_as_indexed(stub, things[0].source, things[0].namespace) as reader:
            for window in windows:
                at = window.moved_into(Window(0, 0, *reader.size))
                look = Look(
                    window=archive_pb2.Window(x=at.x, y=at.y, width=at.width, height=at.height),
                    pixels=wire.pack_pixels(reader.picture(at, MAX_TILE_SIDE)),
                    things=sorted(_inside(things, at), key=lambda each: -each.match)[: limits.THINGS_A_LOOK],
                )
                asked = pb.LookCloserRequest(text=request.text, filter=request.filter, look=look)
                asked.finder.MergeFrom(request.finder)
                seen.append(stub.LookCloser(asked).seen)
                progress.advanced(1, captioned=True)
    except (InvalidInputError, NotFoundError):
        progress.advanced(len(windows) - len(seen), captioned=False)
        return None
    return seen


def _inside(things: Sequence[Thing], at: Window) -> list[Thing]:
    return [each for each in things if 0 <= each.x - at.x <= at.width and 0 <= each.y - at.y <= at.height]


def _side(thing: Thing) -> int:
    """A tile's, doubled until the thing fits."""
    side = thing.tile_side
    while max(thing.box.width, thing.box.height) > _MOST_OF_WINDOW * side:
        side *= 2
    return side


def _apart(thing: Thing, other: Thing) -> float:
    return math.hypot(thing.x - other.x, thing.y - other.y)
