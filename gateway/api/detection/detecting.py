"""Takes blocks of ground through the detector: the matcher draws their windows, and places what the captioner saw."""

import hashlib
import math
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from PIL import Image

from gateway.api.backends import Backends
from skycaption import limits
from skycaption.captioner.v1.captioner_pb2 import DetectRequest
from skycaption.common.v1.encoding_pb2 import Pixels
from skycaption.common.v1.things_pb2 import Cutout, Detections, Look, Thing
from skycaption.matcher.v1 import matcher_pb2 as matcher
from skycaption.matcher.v1.matcher_pb2_grpc import MatcherServiceStub
from skycaption.model.detection import BLANK, SMALL_LENGTH, WINDOW
from skycaption.rpc import wire
from skycaption.rpc.pages import chunks
from skycaption.runtime.recent import Recent

Place: TypeAlias = Sequence[matcher.Block]
"""One block of ground, on each of its dates. They all get the same scales."""

# With their pictures, or with what was seen in them, so many fit in a request.
_MOST_SENT = 128
# Well under what the captioner lets wait.
_BATCHES_AT_ONCE = 6

_Made = TypeVar("_Made")


class Window(NamedTuple):
    block: matcher.Block
    frame: matcher.Frame

    def alone(self) -> matcher.Block:
        return matcher.Block(anchor=self.block.anchor, on_earth=self.block.on_earth, frames=[self.frame])


class Sight:
    """The detector's work on one page. Neighbouring blocks share windows, so it takes what it can from `kept`."""

    def __init__(
        self,
        backends: Backends,
        sought: matcher.Sought,
        planned: matcher.Planned,
        cutouts: Iterable[Cutout],
        kept: Recent[Detections],
    ) -> None:
        self._backends, self._cue, self._kept = backends, sought.query.cue, kept
        self._run = hashlib.sha256(planned.digest + self._cue.SerializeToString()).digest()
        self._jpegs = {_name_of(each): each.jpeg for each in cutouts}
        self._seen: dict[bytes, Detections] = {}

    def each(self, places: Sequence[Place], make: Callable[[MatcherServiceStub, int], _Made]) -> Iterator[_Made]:
        """What is made of the place at each position, once its frames are `seen`. The shards draw ahead meanwhile."""

        def finish(shard: MatcherServiceStub, position: int) -> _Made:
            place = places[position]
            for batch in _batches(self.unseen(place)):
                self._detect(shard, batch)
            finer = self._needs_finer(place)
            for block in place:
                block.frames.extend(block.finer if finer else ())
                block.ClearField("finer")
                for frame in block.frames:
                    frame.seen.CopyFrom(self._seen[self.name(Window(block, frame))])
            return make(shard, position)

        def ready() -> Iterator[int]:
            lacking = [self._lacking(_windows(place)) for place in places]
            batches = _batches({name: window for own in lacking for name, window in own.items()})
            detected = self._backends.matchers.spread(self._detect, batches, _BATCHES_AT_ONCE)
            for position, own in enumerate(lacking):
                while not all(name in self._seen for name in own):
                    next(detected)
                yield position

        return self._backends.matchers.spread(finish, ready(), _BATCHES_AT_ONCE)

    def unseen(self, place: Place) -> dict[bytes, Window]:
        """The windows that it needs next, by name. The finer ones come once the others are seen."""
        if (lacking := self._lacking(_windows(place))) or not self._needs_finer(place):
            return lacking
        return self._lacking(Window(block, frame) for block in place for frame in block.finer)

    def name(self, window: Window) -> bytes:
        block, frame = window
        jpegs = [self._jpegs.get(_name_of(each), b"") for each in frame.cutouts]
        where = struct.pack("<ddd?", frame.x, frame.y, frame.zoom, block.on_earth)
        return hashlib.sha256(b"".join([self._run, block.anchor, where, *frame.items, *jpegs])).digest()

    def _lacking(self, windows: Iterable[Window]) -> dict[bytes, Window]:
        named = {self.name(each): each for each in windows}
        self._seen.update({name: seen for name in named if (seen := self._kept.peek(name)) is not None})
        return {name: window for name, window in named.items() if name not in self._seen}

    def _needs_finer(self, place: Place) -> bool:
        if not any(block.finer for block in place):
            return False
        finest = max(each.frame.zoom for each in _windows(place))
        lengths = [
            np.ptp(wire.unpack_vector(each.ring).reshape(-1, 2), axis=0).max()
            for window in _windows(place)
            if window.frame.zoom == finest
            for each in self._seen[self.name(window)].found
            if each.match >= limits.DEFAULT_MATCH
        ]
        return bool(lengths and np.median(lengths) < SMALL_LENGTH)

    def _detect(self, shard: MatcherServiceStub, batch: Sequence[tuple[bytes, Window]]) -> None:
        blocks = [window.alone() for _, window in batch]
        for cutout in (each for block in blocks for each in block.frames[0].cutouts):
            cutout.jpeg = self._jpegs.get(_name_of(cutout), b"")
        reply = self._backends.captioner.Detect(DetectRequest(cue=self._cue, windows=drawn(shard, blocks)))
        for (name, _), seen in zip(batch, reply.windows, strict=True):
            # A copy, which does not keep the whole reply in memory.
            self._seen[name] = self._kept.put(name, Detections.FromString(seen.SerializeToString()))


def drawn(shard: MatcherServiceStub, blocks: Iterable[matcher.Block]) -> Iterator[Pixels]:
    """Their frames. Those that follow one another on one plane are drawn in one call."""
    for (anchor, on_earth), own in groupby(blocks, lambda block: (block.anchor, block.on_earth)):
        joined = matcher.Block(anchor=anchor, on_earth=on_earth, frames=[each for one in own for each in one.frames])
        yield from shard.DrawWindows(matcher.DrawWindowsRequest(block=joined)).windows


def fitting(places: Sequence[Place], *, every_window: bool = False) -> Sequence[Place]:
    """The first few, for which a caller can send the cutouts, or what it saw in every window. There is always one."""
    sent: set[object] = set()
    for count, place in enumerate(places):
        frames = ((block.anchor, frame) for block in place for frame in (*block.frames, *block.finer))
        sent.update([(anchor, each.x, each.y, each.zoom) for anchor, each in frames] if every_window else ())
        sent.update(() if every_window else map(_name_of, wanted([place])))
        if count and len(sent) > _MOST_SENT:
            return places[:count]
    return places


def wanted(places: Iterable[Place]) -> Iterable[Cutout]:
    return {_name_of(each): each for place in places for _, frame in _windows(place) for each in frame.cutouts}.values()


def items_in(block: matcher.Block) -> set[str]:
    """The ids of those in its first scale's windows. Coarser ones reach far past their block."""
    return {id.hex() for frame in block.frames if frame.zoom == block.frames[0].zoom for id in frame.items}


def things_of_look(backends: Backends, sought: matcher.Sought, look: Look) -> Sequence[Thing]:
    at, window = look.window, Image.new("RGB", (WINDOW, WINDOW), (BLANK,) * 3)
    zoom = WINDOW / max(at.width, at.height)
    size = max(1, round(zoom * at.width)), max(1, round(zoom * at.height))
    window.paste(Image.fromarray(wire.unpack_pixels(look.pixels)).resize(size))
    asked = DetectRequest(cue=sought.query.cue, windows=[wire.pack_pixels(np.asarray(window))])
    items = [bytes.fromhex(each.item_id) for each in look.things]
    frame = matcher.Frame(x=at.x, y=at.y, zoom=zoom, items=items, seen=backends.captioner.Detect(asked).windows[0])
    return placed(backends.matchers.any, sought, matcher.Block(anchor=items[0], frames=[frame]))


def placed(shard: MatcherServiceStub, sought: matcher.Sought, block: matcher.Block) -> Sequence[Thing]:
    asked = matcher.PlaceThingsRequest(block=block)
    asked.sought.query.size.CopyFrom(sought.query.size)
    asked.sought.query.extended = sought.query.extended
    asked.sought.MergeFrom(matcher.Sought(areas=sought.areas, lessons=sought.lessons, min_match=sought.min_match))
    return shard.PlaceThings(asked).things


def _windows(place: Place) -> Iterator[Window]:
    return (Window(block, frame) for block in place for frame in block.frames)


def _batches(windows: dict[bytes, Window]) -> Iterator[list[tuple[bytes, Window]]]:
    """As few as there can be, and of one size."""
    count = math.ceil(len(windows) / limits.WINDOWS_PER_CALL)
    return chunks(windows.items(), math.ceil(len(windows) / max(count, 1)))


def _name_of(cutout: Cutout) -> tuple[str, str, bytes, int]:
    return cutout.source, cutout.namespace, cutout.window.SerializeToString(), cutout.side
