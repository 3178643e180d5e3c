"""The calls of a bulk ingest, which wait for a busy server."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import filterfalse
from typing import Any, Protocol, TypeVar

from skycaption import limits
from skycaption.common.v1.encoding_pb2 import Description, Pixels
from skycaption.errors import BusyError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.ingest.tiles import add_described, is_kept

T = TypeVar("T")

CALL_BYTES = limits.MESSAGE_BYTES * 5 // 8
"""The pixels of one call. The rest is room for previews and footprints."""

_BUSY_WAITS = (0.1, 0.5, 1, 2, 5, 10, 20, 30)


class Describer(Protocol):
    """The server's model, where pixels reach it sooner than through the gateway."""

    @property
    def fingerprint(self) -> str: ...

    def describe(self, pictures: Sequence[Pixels]) -> tuple[Sequence[Description], int]:
        """Of no more pixels than one call holds. It also gives the side of the model's square."""


def stage_tiles(stub: GatewayServiceStub, tiles: Sequence[pb.Tile], describer: Describer | None = None) -> int:
    """Returns the side of the model's square, or zero if no tile was captioned."""
    sides = [
        patiently(stub.StageTiles, pb.StageTilesRequest(tiles=part)).side
        for part in _calls(list(filter(is_kept, tiles)) if describer else tiles)
    ]
    if describer:
        sides += (_stage_described(stub, part, describer) for part in _calls(list(filterfalse(is_kept, tiles))))
    return max(sides, default=0)


def patiently(method: Callable[[Any], T], request: Any) -> T:
    """Waits out a busy server for about a minute."""
    for wait in _BUSY_WAITS:
        try:
            return method(request)
        except BusyError:
            time.sleep(wait)
    return method(request)


def _stage_described(stub: GatewayServiceStub, tiles: Sequence[pb.Tile], describer: Describer) -> int:
    descriptions, side = describer.describe([tile.pixels for tile in tiles])
    request = pb.StageDescriptionsRequest(fingerprint=describer.fingerprint)
    add_described(request.tiles, tiles, descriptions)
    patiently(stub.StageDescriptions, request)
    return side


def _calls(tiles: Sequence[pb.Tile]) -> Iterator[Sequence[pb.Tile]]:
    start = size = 0
    for end, tile in enumerate(tiles, 1):
        size += 3 * tile.pixels.width * tile.pixels.height
        if size >= CALL_BYTES or end == len(tiles):
            yield tiles[start:end]
            start, size = end, 0
