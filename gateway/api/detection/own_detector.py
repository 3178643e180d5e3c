"""For a caller that runs the detector itself, as Ray's workers do. What it saw counts for its own page alone."""

import math
from collections.abc import Iterable, Sequence
from io import BytesIO

import numpy as np
from google.protobuf.message import DecodeError
from PIL import Image

from gateway.api.backends import Backends
from gateway.api.detection import detecting
from skycaption import limits
from skycaption.common.v1.things_pb2 import Detections
from skycaption.errors import InvalidInputError, ModelError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.matcher.v1 import matcher_pb2 as matcher
from skycaption.model.detection import WINDOW
from skycaption.rpc import checks
from skycaption.runtime.recent import Recent

_MOST_SEEN, _MOST_OBJECTS, _MOST_ITEMS = 4096, 1000, 20_000
_LEAST_ZOOM, _MOST_ZOOM, _FURTHEST = 1e-6, 100, 1e12
_CORNER_BYTES = 8


def check(backends: Backends, request: pb.FindRequest) -> None:
    if request.own_detector and not (request.reads_files and not request.quick):
        raise InvalidInputError("A detector of your own goes with 'reads_files', and not with 'quick'.")
    if request.own_detector not in ("", backends.detector_fingerprint):
        raise ModelError(
            f"The server runs the detector {backends.detector_fingerprint}, and the workers would get another. Use the "
            "server's release, and its SKYCAPTION_FIND_DETECTOR if it has one."
        )


def kept_of(seen: Sequence[pb.SeenWindow], *, extended: bool) -> Recent[Detections]:
    checks.count(seen, _MOST_SEEN, "seen windows")
    kept = Recent[Detections](_MOST_SEEN)
    for each in seen:
        if not (_has_chances(each.seen) if extended else _has_outlines(each.seen)):
            raise InvalidInputError("What was seen in a window is damaged. Send it as the detector gave it.")
        kept.put(each.name, each.seen)
    return kept


def unseen(sight: detecting.Sight, places: Iterable[detecting.Place]) -> list[pb.UnseenWindow]:
    windows = {name: window for place in places for name, window in sight.unseen(place).items()}
    return [
        pb.UnseenWindow(name=name, place=window.alone().SerializeToString(), cutouts=window.frame.cutouts)
        for name, window in windows.items()
    ]


def draw_windows(backends: Backends, request: pb.DrawWindowsRequest) -> pb.DrawWindowsResponse:
    checks.count(request.windows, limits.WINDOWS_PER_CALL, "windows")
    (windows,) = backends.matchers.spread(
        lambda shard, blocks: list(detecting.drawn(shard, blocks)), [list(map(_block_of, request.windows))]
    )
    return pb.DrawWindowsResponse(windows=windows)


def _block_of(window: pb.UnseenWindow) -> matcher.Block:
    try:
        block = matcher.Block.FromString(window.place)
        (frame,) = block.frames
    except (DecodeError, ValueError):
        block, frame = matcher.Block(), matcher.Frame()
    is_near = math.hypot(frame.x, frame.y) < _FURTHEST and len(frame.items) <= _MOST_ITEMS
    if not (is_near and _LEAST_ZOOM < frame.zoom < _MOST_ZOOM):
        raise InvalidInputError("A window's place is damaged. Send it as Find gave it.")
    frame.ClearField("cutouts")
    frame.cutouts.extend(each for each in window.cutouts if each.window.width and each.window.height)
    return block


def _has_outlines(seen: Detections) -> bool:
    return len(seen.found) <= _MOST_OBJECTS and all(
        0 <= each.match <= 1
        and len(each.ring) >= 4 * _CORNER_BYTES
        and len(each.ring) % _CORNER_BYTES == 0
        and (abs(np.frombuffer(each.ring, "<f4")) < 100 * WINDOW).all()
        for each in seen.found
    )


def _has_chances(seen: Detections) -> bool:
    try:
        image = Image.open(BytesIO(seen.chances), formats=["PNG"])
        return (image.mode, image.size) == ("L", (WINDOW, WINDOW)) and bool(image.load())
    except (OSError, SyntaxError, Image.DecompressionBombError):
        return False
