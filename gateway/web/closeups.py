"""Pictures of any window of a source, put together from the stored previews, as no server opens a file."""

import base64
from dataclasses import dataclass
from io import BytesIO
from typing import Annotated

from fastapi import APIRouter, Query
from PIL import Image

from gateway.web import placing
from gateway.web.caller import Caller
from skycaption import limits
from skycaption.client.client import Client
from skycaption.client.queries import Filter
from skycaption.client.records import Item
from skycaption.errors import NotFoundError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.imagery.types import Window

_MOST_PIXELS = 640
_Edge = Annotated[int, Query(gt=-(2**31), lt=2**31)]
_Side = Annotated[int, Query(gt=0, lt=2**31)]

router = APIRouter()


@dataclass(frozen=True, slots=True)
class CloseUp:
    """`window` is what it really shows, as it is moved or cut to fit the source. `jpeg` is in base64."""

    window: Window
    jpeg: str


@router.get("/close-up")
def close_up(caller: Caller, item: str, x: _Edge, y: _Edge, side: _Side) -> CloseUp:
    """A square of the source of `item`, on or beside that tile."""
    if not (tiles := caller.get_items([item], previews=True)):
        raise NotFoundError(f"The archive has no item {item}. Take the id from a recent thing.")
    home, window = tiles[0], Window(x, y, side, side)
    if window.moved_into(home.window) != window and not home.whole:
        near = _near(caller, home, Window(x - side // 2, y - side // 2, 2 * side, 2 * side))
        window = window.moved_into(_around([each.window for each in (home, *near)]))
        seen = [each.id for each in near if _overlap(each.window, window)]
        # Of two tile sizes, the finer lies on top.
        tiles = sorted([*caller.get_items(seen, previews=True), home], key=lambda each: -each.window.width)
    else:
        window = window.moved_into(home.window)
    file = BytesIO()
    _joined(tiles, window).save(file, "JPEG", quality=90)
    return CloseUp(window, base64.b64encode(file.getvalue()).decode())


def _near(caller: Client, home: Item, reach: Window) -> list[Item]:
    """Other tiles of its source. Without a place to narrow them by, only the source's first 1,000 are looked at."""
    place = placing.to_earth(home)
    area = place and placing.outline(reach, place)
    wanted = Filter(sources=[home.source], namespace=home.namespace, areas=[area] if area else [])
    page = caller.stub.ListItems(pb.ListItemsRequest(filter=wanted.message(), page_size=limits.PAGE))
    return [Item.of(each) for each in page.items if each.source == home.source and each.id != home.id]


def _around(windows: list[Window]) -> Window:
    left, top = min(each.x for each in windows), min(each.y for each in windows)
    right, bottom = max(each.x + each.width for each in windows), max(each.y + each.height for each in windows)
    return Window(left, top, right - left, bottom - top)


def _overlap(one: Window, other: Window) -> bool:
    both = _around([one, other])
    return both.width < one.width + other.width and both.height < one.height + other.height


def _joined(tiles: list[Item], window: Window) -> Image.Image:
    previews = [(each.window, Image.open(BytesIO(each.preview))) for each in tiles if each.preview]
    finest = max((preview.width / at.width for at, preview in previews), default=1)
    scale = min(finest, _MOST_PIXELS / max(window.width, window.height))
    picture = Image.new("RGB", (max(1, round(window.width * scale)), max(1, round(window.height * scale))))
    for at, preview in previews:
        left, right = (round((edge - window.x) * scale) for edge in (at.x, at.x + at.width))
        top, bottom = (round((edge - window.y) * scale) for edge in (at.y, at.y + at.height))
        if right > left and bottom > top:
            picture.paste(preview.resize((right - left, bottom - top)), (left, top))
    return picture
