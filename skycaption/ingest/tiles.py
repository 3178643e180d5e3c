"""Tiles as they travel to the gateway."""

import hashlib
import json
from collections.abc import Iterable
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skycaption.common.v1 import archive_pb2
from skycaption.common.v1.encoding_pb2 import Description
from skycaption.gateway.v1 import gateway_pb2
from skycaption.imagery.types import READER_VERSION, Tile, Window
from skycaption.rpc import wire
from skycaption.values import Pixels, is_one_colour

PREVIEW_SIDE = 224
_PREVIEW_QUALITY = 75


def version_hash(content: str, *, bands: str | None, reader: int = READER_VERSION) -> str:
    """Tile size is left out: it only chooses windows, and a window looks the same whichever grid chose it."""
    return hashlib.sha256(f"{content};v{reader};size=auto;overlap=auto;bands={bands or 'auto'}".encode()).hexdigest()


def pack_window(window: Window) -> archive_pb2.Window:
    return archive_pb2.Window(x=window.x, y=window.y, width=window.width, height=window.height)


def unpack_window(message: archive_pb2.Window) -> Window:
    return Window(message.x, message.y, message.width, message.height)


def pack_place(tile: Tile) -> archive_pb2.Place:
    place = archive_pb2.Place(
        footprint=json.dumps(tile.footprint) if tile.footprint else "", approximate=tile.approximate
    )
    if tile.time:
        place.time.FromDatetime(tile.time)
    return place


def pack_tile(
    tile: Tile, content_hash: str, image_size: tuple[int, int], *, kept_from: str = "", side: int = 0
) -> gateway_pb2.Tile:
    """A tile that looks as it did under the content hash `kept_from` names that after its own, and has no pixels.

    One that is larger than the model's square of `side` is squeezed into it here, just as the captioner would.
    """
    pixels = tile.pixels if kept_from else _squeezed(tile.pixels, side)
    height, width, _ = tile.pixels.shape
    is_preview = width == height and side == PREVIEW_SIDE
    return gateway_pb2.Tile(
        content_hash=f"{content_hash}:{kept_from}" if kept_from else content_hash,
        window=pack_window(tile.window),
        whole=tile.window == Window(0, 0, *image_size),
        place=pack_place(tile),
        pixels=None if kept_from else wire.pack_pixels(pixels),
        preview=preview_of(pixels if is_preview else tile.pixels, tile.mask),
    )


def add_described(
    to: Any, tiles: Iterable[gateway_pb2.Tile | gateway_pb2.DescribedTile], descriptions: Iterable[Description]
) -> None:
    """To a request's list of the gateway's or the matcher's described tiles. Made apart, each would be copied twice."""
    for tile, description in zip(tiles, descriptions, strict=True):
        added = to.add(content_hash=tile.content_hash, whole=tile.whole, preview=tile.preview)
        added.window.CopyFrom(tile.window)
        added.place.CopyFrom(tile.place)
        added.description.CopyFrom(description)


def is_kept(tile: gateway_pb2.Tile) -> bool:
    return ":" in tile.content_hash and not tile.HasField("pixels")


def split_hashes(text: str) -> tuple[str, str]:
    """A kept tile's own content hash, and the one that it is kept from."""
    own, _, earlier = text.partition(":")
    return own, earlier


def preview_of(pixels: Pixels, mask: NDArray[np.bool_] | None = None) -> bytes:
    from PIL import Image

    from skycaption.ingest.masks import mask_comment

    image = Image.fromarray(pixels)
    image.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
    jpeg = BytesIO()
    image.save(jpeg, "JPEG", quality=_PREVIEW_QUALITY, comment=None if mask is None else mask_comment(mask, image.size))
    return jpeg.getvalue()


def _squeezed(pixels: Pixels, side: int) -> Pixels:
    from PIL import Image

    height, width, _ = pixels.shape
    if not 0 < side**2 < width * height:
        return pixels
    square = np.asarray(Image.fromarray(pixels).resize((side, side), Image.Resampling.BICUBIC))
    # The captioner calls a picture of one colour blank, which this one may not have been.
    return pixels if is_one_colour(square) else square
