"""Tells which tiles of a source still look as they did, so that only their place and time need be stored again."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np
from PIL import Image

from skycaption.common.v1 import archive_pb2 as archive
from skycaption.common.v1.search_pb2 import Filter
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.imagery.types import Tile, Window
from skycaption.ingest.stored import StoredSource
from skycaption.ingest.tiles import pack_place, preview_of, unpack_window
from skycaption.rpc.pages import listed

_PREVIEWS_AT_ONCE = 64
# Of 255 levels. Another build of the JPEG encoder moves a pixel by less, and a car that came or went by more.
_MEAN_NOISE, _PEAK_NOISE = 0.5, 16


class Earlier:
    """The published tiles of a source. It is asked about `windows` in their order."""

    def __init__(self, stub: GatewayServiceStub, source: StoredSource, windows: Sequence[Window]) -> None:
        self.content_hash = source.message.version.content_hash
        self._stub = stub
        request = pb.ListItemsRequest(filter=Filter(sources=[source.id], namespace=source.message.namespace))
        found = (item for item in listed(stub.ListItems, request, "items") if item.source == source.id)
        self._ids = {unpack_window(item.window): item.id for item in found}
        self._order = [window for window in windows if window in self._ids]
        self._positions = {window: position for position, window in enumerate(self._order)}
        self._fetched: dict[Window, archive.Item] = {}
        self._as_they_were = 0
        self._any_other = False

    @property
    def is_unaltered(self) -> bool:
        """Whether the tiles that it was asked about are all of its own, each with the same look, place and time."""
        return not self._any_other and self._as_they_were == len(self._ids)

    def looks_like(self, tile: Tile) -> bool:
        item = self._item(tile.window)
        alike = item is not None and _are_alike(item.preview, preview_of(tile.pixels))
        if item is not None and alike and item.place == pack_place(tile):
            self._as_they_were += 1
        else:
            self._any_other = True
        return alike

    def _item(self, window: Window) -> archive.Item | None:
        if window in self._positions and window not in self._fetched:
            start = self._positions[window]
            ids = [self._ids[each] for each in self._order[start : start + _PREVIEWS_AT_ONCE]]
            items = self._stub.GetItems(pb.GetItemsRequest(ids=ids, parts=archive.ItemParts(preview=True))).items
            self._fetched = {unpack_window(item.window): item for item in items}
        return self._fetched.get(window)


def _are_alike(first: bytes, second: bytes) -> bool:
    if first == second:
        return True
    old, new = (np.asarray(Image.open(BytesIO(jpeg)), np.int16) for jpeg in (first, second))
    if old.shape != new.shape:
        return False
    difference = np.abs(old - new)
    return bool(difference.mean() < _MEAN_NOISE and difference.max() <= _PEAK_NOISE)
