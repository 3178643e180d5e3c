"""The archive's own imagery as squares of a web map, drawn from the stored previews."""

import math
from http import HTTPStatus
from io import BytesIO
from typing import Annotated

from affine import Affine
from fastapi import APIRouter, Path, Response
from fastapi.openapi.models import Example
from PIL import Image

from gateway.web import placing, requests
from gateway.web.caller import Caller, KeyFirstRoute
from skycaption import limits
from skycaption.client.results.records import Item
from skycaption.errors import InvalidInputError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.imagery.earth import LonLat
from skycaption.imagery.outlines import corners
from skycaption.imagery.types import Geometry

SIDE = 512
MOST_ITEMS = limits.PAGE
_DEEPEST_ZOOM = 24
_LEAST_PIXELS = 2
_WORLD = {"example": Example(value=0)}

router = APIRouter(route_class=KeyFirstRoute, tags=["archive"])


@router.get(
    "/map/{z}/{x}/{y}",
    summary="Draw a square of a web map from the previews",
    response_class=Response,
    responses={200: {"content": {"image/webp": {}}}, 204: {"description": "Nothing to draw, or too much"}},
)
def map_square(
    caller: Caller,
    z: Annotated[int, Path(ge=0, le=_DEEPEST_ZOOM, openapi_examples=_WORLD)],
    x: Annotated[int, Path(openapi_examples=_WORLD)],
    y: Annotated[int, Path(openapi_examples=_WORLD)],
    since: requests.Time = None,
    before: requests.Time = None,
    when: str = "",
) -> Response:
    """An XYZ tile in Web Mercator, 512 px wide. It is empty if over 1,000 items touch it."""
    if not 0 <= min(x, y) <= max(x, y) < 2**z:
        raise InvalidInputError(f"At zoom {z}, x and y are from 0 to {2**z - 1:,}.")
    wanted = requests.Filter(areas=[_area(z, x, y)], since=since, before=before, when=when).narrowed()
    page = caller.stub.ListItems(pb.ListItemsRequest(filter=wanted.message(), page_size=MOST_ITEMS))
    items = [] if page.next_page_token else list(map(Item.of, page.items))
    laid = sorted(
        ((item, place) for item in items if (place := _placement(item, z, x, y))),
        key=lambda each: placing.height(*each),
    )
    if not laid:
        return Response(status_code=HTTPStatus.NO_CONTENT)
    previews = {item.id: item.preview for item in caller.get_items([item.id for item, _ in laid], previews=True)}
    square = Image.new("RGBA", (SIDE, SIDE))
    for item, place in laid:
        if preview := previews.get(item.id):
            placing.draw(square, preview, place)
    file = BytesIO()
    square.save(file, "WEBP", quality=85, method=0)
    return Response(file.getvalue(), media_type="image/webp")


def _area(z: int, x: int, y: int) -> Geometry:
    west, east = (360 * column / 2**z - 180 for column in (x, x + 1))
    north, south = (math.degrees(math.atan(math.sinh(math.pi * (1 - 2 * row / 2**z)))) for row in (y, y + 1))
    ring = [(west, south), (east, south), (east, north), (west, north), (west, south)]
    return {"type": "Polygon", "coordinates": [ring]}


def _placement(item: Item, z: int, x: int, y: int) -> Affine | None:
    """From shares of a preview's width and height to the square's pixels. None if it would not be seen or known."""
    if not item.footprint or (item.approximate and item.footprint["type"] != "Polygon"):
        return None
    if not (points := corners(item.footprint)):
        return None
    middle = (points[1][0] + points[2][0]) / 2
    shift = 360 * round((360 * (x + 0.5) / 2**z - 180 - middle) / 360)

    def pixel(point: LonLat) -> complex:
        down = 0.5 - math.asinh(math.tan(math.radians(max(-89, min(89, point[1]))))) / math.tau
        return SIDE * complex((point[0] + shift + 180) / 360 * 2**z - x, down * 2**z - y)

    origin, below, beside = map(pixel, points)
    across, down = beside - origin, below - origin
    place = Affine(across.real, down.real, origin.real, across.imag, down.imag, origin.imag)
    return place if abs(place.determinant) >= _LEAST_PIXELS**2 else None
