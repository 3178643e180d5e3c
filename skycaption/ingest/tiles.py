"""Tiles as they travel to the gateway."""

import hashlib
import json

from skycaption.common.v1 import archive_pb2
from skycaption.gateway.v1 import gateway_pb2
from skycaption.imagery.types import Tile, Tiling, Window
from skycaption.rpc import wire


def version_hash(content: str, *, bands: str | None) -> str:
    """Tile size is left out: it only chooses windows, and a window looks the same whichever grid chose it."""
    return hashlib.sha256(f"{content};{Tiling(bands=bands).key}".encode()).hexdigest()


def pack_window(window: Window) -> archive_pb2.Window:
    return archive_pb2.Window(x=window.x, y=window.y, width=window.width, height=window.height)


def unpack_window(message: archive_pb2.Window) -> Window:
    return Window(message.x, message.y, message.width, message.height)


def pack_tile(tile: Tile, content_hash: str, image_size: tuple[int, int]) -> gateway_pb2.Tile:
    place = archive_pb2.Place(
        footprint=json.dumps(tile.footprint) if tile.footprint else "", approximate=tile.approximate
    )
    if tile.time:
        place.time.FromDatetime(tile.time)
    return gateway_pb2.Tile(
        content_hash=content_hash,
        window=pack_window(tile.window),
        whole=tile.window == Window(0, 0, *image_size),
        place=place,
        pixels=wire.pack_pixels(tile.pixels),
    )
