"""Takes blocks of ground through the detector: the matcher draws their windows, and places what the captioner saw."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from PIL import Image

from gateway.api.backends import Backends
from skycaption import limits
from skycaption.captioner.v1.captioner_pb2 import DetectRequest
from skycaption.common.v1.things_pb2 import Cutout, Look, Thing
from skycaption.matcher.v1 import matcher_pb2 as matcher
from skycaption.model.detection import BLANK, SMALL_LENGTH, WINDOW
from skycaption.rpc import wire
from skycaption.rpc.pages import chunks

_WINDOWS_AT_ONCE = 16


def blocks_after(
    backends: Backends, sought: matcher.Sought, after: matcher.GroupCursor, *, closer: bool
) -> matcher.ListBlocksResponse:
    return backends.matchers.any.ListBlocks(matcher.ListBlocksRequest(sought=sought, after=after, closer=closer))


def wanted(blocks: Iterable[matcher.Block]) -> Iterable[Cutout]:
    return {name_of(each): each for block in blocks for frame in block.frames for each in frame.cutouts}.values()


def items_in(blocks: Iterable[matcher.Block]) -> list[str]:
    """The ids of those in the finest windows. Coarser ones reach far past their block."""
    finest = (frame for block in blocks for frame in block.frames if frame.zoom == block.frames[0].zoom)
    return sorted({id.hex() for frame in finest for id in frame.items})


def name_of(cutout: Cutout) -> tuple[str, str, bytes, int]:
    return cutout.source, cutout.namespace, cutout.window.SerializeToString(), cutout.side


def things_in(
    backends: Backends, sought: matcher.Sought, blocks: Sequence[matcher.Block], cutouts: Iterable[Cutout]
) -> Iterator[Thing]:
    look_at(backends, sought, [[block] for block in blocks], cutouts)
    for block in blocks:
        yield from _placed(backends, sought, block)


def look_at(
    backends: Backends, sought: matcher.Sought, places: Sequence[Sequence[matcher.Block]], cutouts: Iterable[Cutout]
) -> None:
    """Fills in what is `seen`. The blocks of a place are its dates, which all get the same scales."""
    jpegs = {name_of(each): each.jpeg for each in cutouts}
    _detect(backends, sought, [(block, frame) for own in places for block in own for frame in block.frames], jpegs)
    for blocks in places:
        if any(each.finer for each in blocks) and _has_small_things(blocks):
            _detect(backends, sought, [(block, frame) for block in blocks for frame in block.finer], jpegs)
            for block in blocks:
                block.frames.extend(block.finer)
        for block in blocks:
            block.ClearField("finer")


def things_of_look(backends: Backends, sought: matcher.Sought, look: Look) -> Sequence[Thing]:
    at, window = look.window, Image.new("RGB", (WINDOW, WINDOW), (BLANK,) * 3)
    zoom = WINDOW / max(at.width, at.height)
    size = max(1, round(zoom * at.width)), max(1, round(zoom * at.height))
    window.paste(Image.fromarray(wire.unpack_pixels(look.pixels)).resize(size))
    asked = DetectRequest(cue=sought.query.cue, windows=[wire.pack_pixels(np.asarray(window))])
    items = [bytes.fromhex(each.item_id) for each in look.things]
    frame = matcher.Frame(x=at.x, y=at.y, zoom=zoom, items=items, seen=backends.captioner.Detect(asked).windows[0])
    return _placed(backends, sought, matcher.Block(anchor=items[0], frames=[frame]))


def _detect(
    backends: Backends,
    sought: matcher.Sought,
    frames: Sequence[tuple[matcher.Block, matcher.Frame]],
    jpegs: dict[tuple[str, str, bytes, int], bytes],
) -> None:
    """Fills in what is `seen` in each frame."""
    for some in chunks(frames, _WINDOWS_AT_ONCE):
        asked = DetectRequest(cue=sought.query.cue)
        for block, frame in some:
            alone = matcher.Block(anchor=block.anchor, on_earth=block.on_earth, frames=[frame])
            for cutout in alone.frames[0].cutouts:
                cutout.jpeg = jpegs.get(name_of(cutout), b"")
            asked.windows.extend(backends.matchers.any.DrawWindows(matcher.DrawWindowsRequest(block=alone)).windows)
        for (_, frame), seen in zip(some, backends.captioner.Detect(asked).windows, strict=True):
            frame.seen.CopyFrom(seen)


def _has_small_things(blocks: Sequence[matcher.Block]) -> bool:
    frames = [frame for block in blocks for frame in block.frames]
    finest = max(frame.zoom for frame in frames)
    lengths = [
        np.ptp(wire.unpack_vector(each.ring).reshape(-1, 2), axis=0).max()
        for frame in frames
        for each in frame.seen.found
        if frame.zoom == finest and each.match >= limits.DEFAULT_MATCH
    ]
    return bool(lengths and np.median(lengths) < SMALL_LENGTH)


def _placed(backends: Backends, sought: matcher.Sought, block: matcher.Block) -> Sequence[Thing]:
    asked = matcher.PlaceThingsRequest(block=block)
    asked.sought.query.size.CopyFrom(sought.query.size)
    asked.sought.query.extended = sought.query.extended
    asked.sought.MergeFrom(matcher.Sought(areas=sought.areas, lessons=sought.lessons, min_match=sought.min_match))
    return backends.matchers.any.PlaceThings(asked).things
