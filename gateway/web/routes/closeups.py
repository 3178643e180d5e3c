"""Pictures of any window of a source, put together from the stored previews, as no server opens a file."""

import base64
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from io import BytesIO
from typing import Annotated

from affine import Affine
from fastapi import APIRouter, Query
from PIL import Image

from gateway.web import placing
from gateway.web.caller import Caller
from skycaption import limits
from skycaption.client.client import Client
from skycaption.client.queries import Filter
from skycaption.client.results.records import Item
from skycaption.errors import NotFoundError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.imagery.types import Window

_Edge = Annotated[int, Query(gt=-(2**31), lt=2**31)]
_Side = Annotated[int, Query(gt=0, lt=2**31)]
_Pixels = Annotated[int, Query(gt=0, le=1280)]
_Laid = tuple[Item, Affine]

router = APIRouter()


@dataclass(frozen=True, slots=True)
class CloseUp:
    """`window` is what it really shows, as it is moved or cut to fit the imagery. `jpeg` is in base64."""

    window: Window
    jpeg: str


@router.get("/close-up")
def close_up(caller: Caller, item: str, x: _Edge, y: _Edge, side: _Side, pixels: _Pixels = 640) -> CloseUp:
    """A square in the pixels of the source of `item`, on or beside that tile. It is at most so many `pixels` a side."""
    if not (found := caller.get_items([item], previews=True)):
        raise NotFoundError(f"The archive has no item {item}. Take the id from a recent thing.")
    home, window = found[0], Window(x, y, side, side)
    near = [] if window.moved_into(home.window) == window else _near(caller, home, window)
    window = window.moved_into(_around([placing.to_pixels(home.window), *(place for _, place in near)]))
    near = sorted((each for each in near if _overlaps(each[1], window)), key=lambda each: placing.height(*each))
    previews = {each.id: each.preview for each in caller.get_items([each.id for each, _ in near], previews=True)}

    finest = Image.open(BytesIO(home.preview or b"")).width / home.window.width
    scale = min(finest, pixels / max(window.width, window.height))
    picture = Image.new("RGB", (max(1, round(window.width * scale)), max(1, round(window.height * scale))))
    to_picture = Affine.scale(*picture.size) @ ~placing.to_pixels(window)
    for tile, place in (*near, (home, placing.to_pixels(home.window))):
        if preview := previews.get(tile.id, tile.preview):
            placing.draw(picture, preview, to_picture @ place)
    file = BytesIO()
    picture.save(file, "JPEG", quality=90)
    return CloseUp(window, base64.b64encode(file.getvalue()).decode())


def _near(caller: Client, home: Item, window: Window) -> list[_Laid]:
    """Other tiles of its source, and of that day's sheets beside it. Each comes with its place in those pixels."""
    reach = Window(window.x - window.width // 2, window.y - window.height // 2, 2 * window.width, 2 * window.height)
    ground = None if home.approximate else placing.to_earth(home)
    if ground and (area := placing.outline(reach, home)):
        start = home.time and datetime.combine(home.time, time(), home.time.tzinfo)
        wanted = Filter(areas=[area], since=start, before=start and start + timedelta(days=1))
    else:
        # With no place to narrow them by, a very large source's later tiles are not reached.
        wanted = Filter(sources=[home.source], namespace=home.namespace)
    page = caller.stub.ListItems(pb.ListItemsRequest(filter=wanted.message(), page_size=limits.PAGE))
    laid = []
    for tile in (Item.of(each) for each in page.items if each.id != home.id):
        if (tile.source, tile.namespace) == (home.source, home.namespace):
            laid.append((tile, placing.to_pixels(tile.window)))
        elif ground and not tile.approximate and bool(tile.time) == bool(home.time) and (own := placing.to_earth(tile)):
            laid.append((tile, placing.to_pixels(home.window) @ ~ground @ own))
    return laid


def _around(places: list[Affine]) -> Window:
    xs, ys = zip(*(place @ corner for place in places for corner in placing.CORNERS), strict=True)
    left, top = round(min(xs)), round(min(ys))
    return Window(left, top, round(max(xs)) - left, round(max(ys)) - top)


def _overlaps(place: Affine, window: Window) -> bool:
    own, both = _around([place]), _around([place, placing.to_pixels(window)])
    return both.width < own.width + window.width and both.height < own.height + window.height
