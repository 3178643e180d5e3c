"""Reads doubtful and crowded places again from their files, enlarged, to confirm them and to split them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from skycaption.client.sources import open_as_indexed
from skycaption.client.things import Things, is_unsure
from skycaption.common.v1 import archive_pb2
from skycaption.common.v1.things_pb2 import Look, Thing
from skycaption.errors import InvalidInputError, NotFoundError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.imagery import MAX_TILE_SIDE, Window
from skycaption.ingest.report import Progress
from skycaption.rpc import wire
from skycaption.rpc.pages import chunks

_ENLARGED = 2
# A thing's box may take up this share of a window's side. A larger thing gets a wider window.
_MOST_OF_WINDOW = 0.7
_LOOKS_AT_ONCE = 16
# What a look that shows nothing counts as.
_UNSEEN = 0.05


@dataclass(slots=True)
class Visit:
    """A window, and the things that it is read for."""

    window: Window
    things: list[Thing] = field(default_factory=list)


def looked_closer(
    stub: GatewayServiceStub,
    namespace: str,
    rate: float,
    request: pb.FindRequest,
    found: Iterable[Thing],
    result: Things,
    progress: Progress | None,
) -> Iterator[Thing]:
    """The things, with each unsure one replaced by what a closer look makes of it. `rate` is in windows a second."""
    first, progress = Things(0), progress or Progress()
    first.add(found)
    counts = [len(plan(own)) for (owner, _), own in _by_source(first) if owner == namespace]
    progress.planned(sum(map(bool, counts)), sum(counts), sum(counts) / rate)
    unread = 0
    for (owner, source), things in _by_source(first):
        visits, seen = plan(things), None
        if visits and owner == namespace:
            seen = _look(stub, request, source, namespace, visits, progress)
        if seen is None:
            unread += bool(visits)
            yield from things
            continue
        visited = {thing.id for visit in visits for thing in visit.things}
        yield from (thing for thing in things if thing.id not in visited)
        for visit, closer in zip(visits, seen, strict=True):
            yield from fused(visit, closer, things)
    if unread:
        result.notes.append(
            f"{unread:,} of the sources could not be read again, as they are uploads, changed or out of reach. "
            "Their things are as the index has them."
        )


def plan(things: Sequence[Thing]) -> list[Visit]:
    """Few windows that between them hold each of one source's unsure things."""
    left = sorted(filter(is_unsure, things), key=lambda thing: (thing.box.y, thing.box.x, thing.id))
    visits = []
    while left:
        side = _side(left[0])
        room, own, others = side * _MOST_OF_WINDOW, [left[0]], []
        for position, thing in enumerate(left[1:], 1):
            if thing.box.y > left[0].box.y + side:
                others += left[position:]
                break
            bounds = _bounds([*own, thing])
            fits = _side(thing) == side and max(bounds.width, bounds.height) <= (side + room) / 2
            (own if fits else others).append(thing)
        bounds, left = _bounds(own), others
        x, y = bounds.x + (bounds.width - side) // 2, bounds.y + (bounds.height - side) // 2
        visits.append(Visit(Window(x, y, side, side), own))
    return visits


def fused(visit: Visit, closer: Sequence[Thing], neighbours: Sequence[Thing]) -> Iterator[Thing]:
    """Each of the visit's things as those that the closer look finds in its box, or else with its match lowered."""
    parts: dict[str, list[Thing]] = {thing.id: [] for thing in visit.things}
    for part in closer:
        holding = [thing for thing in neighbours if _holds(thing, part)]
        nearest = min(holding, key=lambda thing: math.hypot(thing.x - part.x, thing.y - part.y), default=None)
        if nearest and nearest.id in parts:
            parts[nearest.id].append(part)
    for thing in visit.things:
        for part in parts[thing.id] or [thing]:
            settled = Thing()
            settled.CopyFrom(part)
            settled.match = _together(thing.match, part.match if parts[thing.id] else _UNSEEN)
            settled.item_id, settled.tile_side = thing.item_id, thing.tile_side
            yield settled


def _look(
    stub: GatewayServiceStub,
    request: pb.FindRequest,
    source: str,
    namespace: str,
    visits: Sequence[Visit],
    progress: Progress,
) -> list[Sequence[Thing]] | None:
    """None if the source cannot be read."""
    seen: list[Sequence[Thing]] = []
    try:
        with open_as_indexed(stub, source, namespace) as reader:
            for chunk in chunks(visits, _LOOKS_AT_ONCE):
                asked = pb.LookCloserRequest(text=request.text, filter=request.filter)
                asked.finder.MergeFrom(request.finder)
                for visit in chunk:
                    at = visit.window.moved_into(Window(0, 0, *reader.size))
                    window = archive_pb2.Window(x=at.x, y=at.y, width=at.width, height=at.height)
                    pixels = wire.pack_pixels(reader.picture(at, MAX_TILE_SIDE))
                    asked.looks.append(Look(window=window, pixels=pixels, item_id=visit.things[0].item_id))
                seen += [each.things for each in stub.LookCloser(asked).seen]
                progress.advanced(len(chunk), captioned=True)
    except (InvalidInputError, NotFoundError):
        progress.advanced(len(visits) - len(seen), captioned=False)
        return None
    return seen


def _by_source(things: Things) -> Iterator[tuple[tuple[str, str], list[Thing]]]:
    return ((name, list(own)) for name, own in groupby(things.by_source(), lambda each: (each.namespace, each.source)))


def _side(thing: Thing) -> int:
    """Half a tile, doubled until the thing fits."""
    side = max(1, thing.tile_side // _ENLARGED)
    while max(thing.box.width, thing.box.height) > _MOST_OF_WINDOW * side:
        side *= 2
    return side


def _bounds(things: Sequence[Thing]) -> Window:
    left, top = min(each.box.x for each in things), min(each.box.y for each in things)
    right, bottom = (
        max(each.box.x + each.box.width for each in things),
        max(each.box.y + each.box.height for each in things),
    )
    return Window(left, top, right - left, bottom - top)


def _holds(thing: Thing, part: Thing) -> bool:
    box = thing.box
    return box.x <= part.x <= box.x + box.width and box.y <= part.y <= box.y + box.height


def _together(far: float, close: float) -> float:
    """A closer look that doubts counts half, as it may only have lost the surroundings that told what the thing is."""
    return round(max(close, math.sqrt(far * close)), 4)
