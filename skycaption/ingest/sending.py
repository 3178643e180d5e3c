"""The calls of a bulk ingest, which wait for a busy server."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from skycaption import limits
from skycaption.errors import BusyError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub

T = TypeVar("T")

CALL_BYTES = limits.MESSAGE_BYTES * 5 // 8
"""The pixels of one call. The rest is room for previews and footprints."""

_BUSY_WAITS = (0.1, 0.5, 1, 2, 5, 10, 20, 30)


def stage_tiles(stub: GatewayServiceStub, tiles: Sequence[pb.Tile]) -> int:
    """Returns the side of the model's square, or zero if no tile was captioned."""
    return max((patiently(stub.StageTiles, pb.StageTilesRequest(tiles=part)).side for part in _calls(tiles)), default=0)


def patiently(method: Callable[[Any], T], request: Any) -> T:
    """Waits out a busy server for about a minute."""
    for wait in _BUSY_WAITS:
        try:
            return method(request)
        except BusyError:
            time.sleep(wait)
    return method(request)


def _calls(tiles: Sequence[pb.Tile]) -> Iterator[Sequence[pb.Tile]]:
    start = size = 0
    for end, tile in enumerate(tiles, 1):
        size += 3 * tile.pixels.width * tile.pixels.height
        if size >= CALL_BYTES or end == len(tiles):
            yield tiles[start:end]
            start, size = end, 0
