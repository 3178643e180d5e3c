"""The imagery of a piece of ground, joined from all the sources that show it."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
from affine import Affine
from PIL import Image

from gateway.web import placing
from skycaption import Client, Filter, Item, Window
from skycaption.client.sources import OpenSources
from skycaption.imagery.storage.urls import is_url
from skycaption_app.export.evidence.extents import Extent
from skycaption_app.export.pictures.views import else_previews

BLANK = "#3d444d"

_MOST_ITEMS, _MOST_PREVIEWS = 50_000, 5000
# For more tiles than this, a server is not asked again for what the archive has well enough.
_MOST_FROM_SERVER = 64
# A source that adds less of the picture than this only fills seams.
_NOTICEABLE = 0.002


class Backdrop(NamedTuple):
    """`is_stored` says that the archive's small pictures stand in for files that are out of reach."""

    image: Image.Image
    days: list[date]
    sources: list[str]
    is_stored: bool


class Backdrops:
    """Unless it `reads_files`, it opens nothing but the archive. With `days`, no other day's imagery is drawn."""

    def __init__(self, client: Client, days: Collection[date], *, reads_files: bool) -> None:
        self.client, self.reads_files, self._days = client, reads_files, frozenset(days)
        self._namespace = client.namespace if reads_files else None
        self._sources, self._told = OpenSources(client.stub), set[str]()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._sources.close()

    def of(self, extent: Extent, narrowed: Filter, first: Collection[str] = ()) -> Backdrop:
        """The `first` sources lie on top, and then the latest."""
        by_source: dict[tuple[str, str], list[tuple[Item, Affine]]] = defaultdict(list)
        for item in islice(self.client.items(replace(narrowed, areas=[extent.area])), _MOST_ITEMS):
            is_wanted = not (item.time and self._days) or item.time.date() in self._days
            if is_wanted and (place := placing.to_earth(item)):
                by_source[item.namespace, item.source].append((item, extent.to_pixels @ place))
        ranked = sorted(by_source.values(), key=lambda own: (own[0][0].source in first, placing.height(*own[0])))
        canvas, shown, is_stored, left = Image.new("RGBA", extent.size), [], False, _MOST_PREVIEWS
        while ranked and (blank := _blank_share(canvas)):
            tiles, layer = ranked.pop(), Image.new("RGBA", extent.size)
            if not (from_file := self._from_file(layer, tiles)) and (left := left - len(tiles)) >= 0:
                self._from_previews(layer, tiles)
            canvas = Image.alpha_composite(layer, canvas)
            if blank - _blank_share(canvas) > _NOTICEABLE:
                shown.append(tiles[0][0])
                is_stored |= not from_file
        image = Image.alpha_composite(Image.new("RGBA", extent.size, BLANK), canvas).convert("RGB")
        days = sorted({item.time.date() for item in shown if item.time})
        return Backdrop(image, days, [item.source for item in shown], is_stored)

    def _from_previews(self, layer: Image.Image, tiles: Sequence[tuple[Item, Affine]]) -> None:
        places = {item.id: place for item, place in tiles}
        for item in self.client.get_items(places, previews=True):
            if item.preview:
                placing.draw(layer, item.preview, places[item.id])

    def _from_file(self, layer: Image.Image, tiles: Sequence[tuple[Item, Affine]]) -> bool:
        item = tiles[0][0]
        if item.namespace != self._namespace or (is_url(item.source) and len(tiles) > _MOST_FROM_SERVER):
            return False
        with else_previews(item.source, self._told):
            reader, to_canvas = self._sources.reader(item.source, item.namespace), _fitted(tiles)
            corners = np.array([~to_canvas @ (x * layer.width, y * layer.height) for x, y in placing.CORNERS])
            low, high = (
                np.floor(corners.min(0) - 2).clip(0, reader.size),
                np.ceil(corners.max(0) + 2).clip(0, reader.size),
            )
            window = Window(*map(int, (*low, *(high - low))))
            if window.width and window.height:
                side = math.ceil(max(window.width, window.height) * math.sqrt(abs(to_canvas.determinant)))
                picture = Image.fromarray(reader.picture(window, side))
                placing.lay(layer, picture, to_canvas @ placing.to_pixels(window), Image.Resampling.BICUBIC)
            return True
        return False


def _fitted(tiles: Sequence[tuple[Item, Affine]]) -> Affine:
    """From the source's pixels to the canvas."""
    spread = tiles[:: 1 + len(tiles) // 50]
    pixels = [(*(placing.to_pixels(item.window) @ corner), 1) for item, _ in spread for corner in placing.CORNERS]
    points = [place @ corner for _, place in spread for corner in placing.CORNERS]
    return Affine(*np.linalg.lstsq(np.array(pixels), np.array(points))[0].T.ravel())


def _blank_share(canvas: Image.Image) -> float:
    return canvas.getchannel("A").histogram()[0] / (canvas.width * canvas.height)
