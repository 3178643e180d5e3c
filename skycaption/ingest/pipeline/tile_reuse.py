"""Tells which tiles of a source still look as they did, so that only their place and time need be stored again."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from io import BytesIO
from typing import Self

import numpy as np
from PIL import Image

from skycaption.common.v1 import archive_pb2 as archive
from skycaption.common.v1.search_pb2 import Filter
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.imagery.reader import Reader
from skycaption.imagery.types import Tile, Window
from skycaption.ingest.inventory import StoredSource
from skycaption.ingest.masks import mask_of
from skycaption.ingest.sending import patiently
from skycaption.ingest.tiles import pack_place, preview_of, unpack_window
from skycaption.rpc.pages import listed

# Of 255 levels. Another build of the JPEG encoder moves a pixel by less, and a car that came or went by more.
_MEAN_NOISE, _PEAK_NOISE = 0.5, 16


@dataclass(frozen=True, slots=True)
class Reusable:
    """The published version of a source, and the ids of its items."""

    content_hash: str
    ids: Mapping[Window, str]

    @classmethod
    def of(cls, stub: GatewayServiceStub, source: StoredSource) -> Self:
        request = pb.ListItemsRequest(filter=Filter(sources=[source.id], namespace=source.message.namespace))
        found = (item for item in listed(stub.ListItems, request, "items") if item.source == source.id)
        return cls(source.message.version.content_hash, {unpack_window(item.window): item.id for item in found})

    def only(self, windows: Iterable[Window]) -> "Reusable":
        return Reusable(self.content_hash, {window: self.ids[window] for window in windows if window in self.ids})


class TileReuse:
    """The previews and places of one block's items."""

    def __init__(self, stub: GatewayServiceStub, earlier: Reusable) -> None:
        self.content_hash = earlier.content_hash
        request = pb.GetItemsRequest(ids=earlier.ids.values(), parts=archive.ItemParts(preview=True))
        self._items = {unpack_window(item.window): item for item in patiently(stub.GetItems, request).items}

    def looks_like(self, tile: Tile, reader: Reader) -> bool:
        if not (item := self._items.get(tile.window)):
            return False
        if _are_alike(item.preview, preview_of(tile.pixels)):
            return True
        return _are_alike(item.preview, preview_of(reader.picture(tile.window, full=True)))

    def is_as_it_was(self, tile: Tile) -> bool:
        """Of one that looks like its earlier self: whether it has the same place, time and gaps too."""
        item = self._items[tile.window]
        masks = map(mask_of, (item.preview, preview_of(tile.pixels, tile.mask)))
        old, new = (np.flatnonzero(False if mask is None else ~mask) for mask in masks)
        return item.place == pack_place(tile) and np.array_equal(old, new)


def _are_alike(first: bytes, second: bytes) -> bool:
    if first == second:
        return True
    old, new = (np.asarray(Image.open(BytesIO(jpeg)), np.int16) for jpeg in (first, second))
    if old.shape != new.shape:
        return False
    difference = np.abs(old - new)
    return bool(difference.mean() < _MEAN_NOISE and difference.max() <= _PEAK_NOISE)
