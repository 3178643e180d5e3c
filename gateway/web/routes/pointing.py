"""What lies under a click on the map, so that the page can teach with it as with any thing that was found."""

from typing import Annotated

from fastapi import APIRouter, Query

from gateway.web import placing, replies, requests
from gateway.web.caller import Caller
from skycaption import limits
from skycaption.client.results.records import Item
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.imagery import earth
from skycaption.imagery.types import Window

# Two cells, as the least thing that is usually found.
_SHARE_OF_TILE = 1 / 7

router = APIRouter()


class Pointed(replies.Thing):
    tile_side: int


@router.get("/thing-at")
def thing_at(
    caller: Caller,
    longitude: Annotated[float, Query(ge=-180, le=180)],
    latitude: Annotated[float, Query(ge=-90, le=90)],
    when: str = "",
) -> Pointed | None:
    """In the tile that the map shows there. Its size is not known."""
    nearby = earth.polygon([earth.moved((longitude, latitude), *step) for step in ((1, 0), (0, 1), (-1, 0), (0, -1))])
    wanted = requests.Filter(areas=[nearby] if nearby else [], when=when).narrowed()
    page = caller.stub.ListItems(pb.ListItemsRequest(filter=wanted.message(), page_size=limits.PAGE))
    placed = [(item, place) for item in map(Item.of, page.items) if (place := placing.to_earth(item))]
    for item, place in sorted(placed, key=lambda each: placing.height(*each), reverse=True):
        at = item.window
        x, y = (round(each, 1) for each in placing.to_pixels(at) @ ~place @ (longitude, latitude))
        if at.x <= x < at.x + at.width and at.y <= y < at.y + at.height:
            side = max(1, round(_SHARE_OF_TILE * max(at.width, at.height)))
            box = Window(round(x - side / 2), round(y - side / 2), side, side)
            return Pointed(
                id=f"{item.id}@{x},{y}",
                source=item.source,
                x=x,
                y=y,
                box=box,
                match=1,
                footprint=placing.outline(box, item),
                time=item.time.isoformat() if item.time else None,
                longitude=round(longitude, 7),
                latitude=round(latitude, 7),
                square_metres=None,
                approximate=item.approximate,
                outline=None,
                namespace=item.namespace,
                item=item.id,
                tile_side=max(at.width, at.height),
            )
    return None
