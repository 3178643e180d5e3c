"""Where a tile lies on the ground, and laying its preview there."""

import math
from datetime import UTC, datetime
from io import BytesIO

from affine import Affine
from PIL import Image, ImageChops, ImageFilter

from skycaption.client.results.records import Item
from skycaption.imagery import earth
from skycaption.imagery.outlines import corners
from skycaption.imagery.types import Geometry, Window

CORNERS = ((0, 0), (0, 1), (1, 1), (1, 0))

# Ground that a tile does not cover is black, give or take the noise of JPEG.
_BLACK = 6
_SHADOW_SHARE = 1 / 28
_UNDATED = datetime.min.replace(tzinfo=UTC)


def to_pixels(window: Window) -> Affine:
    """From shares of its width and height to its source's pixels."""
    return Affine(window.width, 0, window.x, 0, window.height, window.y)


def to_earth(item: Item) -> Affine | None:
    """From shares of its width and height to degrees. None if it has no outline, or the antimeridian cuts that."""
    if not item.footprint or item.footprint["type"] != "Polygon" or not (points := corners(item.footprint)):
        return None
    (x, y), below, beside = points
    place = Affine(beside[0] - x, below[0] - x, x, beside[1] - y, below[1] - y, y)
    return place if place.determinant else None


def outline(window: Window, item: Item) -> Geometry | None:
    """The ground of a window of the item's source, on or near the item."""
    if (place := to_earth(item)) is None:
        return None
    return earth.polygon([place @ ~to_pixels(item.window) @ to_pixels(window) @ corner for corner in CORNERS])


def height(item: Item, place: Affine) -> tuple[datetime, float, str]:
    """The latest lies on top, and of one date the finest."""
    return item.time or _UNDATED, -abs(place.determinant), item.id


def draw(square: Image.Image, jpeg: bytes, place: Affine) -> None:
    """`place` goes from shares of the preview's width and height to the square's pixels."""
    preview = Image.open(BytesIO(jpeg))
    # A transform skips pixels where it shrinks, so the preview is reduced first.
    preview.thumbnail((math.ceil(math.hypot(place.a, place.d)), math.ceil(math.hypot(place.b, place.e))))
    lay(square, preview, place, Image.Resampling.BILINEAR)


def lay(square: Image.Image, preview: Image.Image, place: Affine, resampling: Image.Resampling) -> None:
    xs, ys = zip(*(place @ corner for corner in CORNERS), strict=True)
    left, top = (max(0, math.floor(min(values))) for values in (xs, ys))
    right, bottom = min(square.width, math.ceil(max(xs))), min(square.height, math.ceil(max(ys)))
    if left >= right or top >= bottom:
        return
    back = Affine.scale(*preview.size) @ ~place @ Affine.translation(left, top)
    size = (right - left, bottom - top)
    picture = preview.convert("RGB")
    picture, shown = (
        each.transform(size, Image.Transform.AFFINE, back[:6], resampling) for each in (picture, _covered(picture))
    )
    square.paste(picture, (left, top), shown.point(lambda level: 255 * (level > 127)))


def _covered(picture: Image.Image) -> Image.Image:
    """A mask of all but the black, in which narrow black, such as a shadow, is closed up."""
    red, green, blue = picture.split()
    mask = ImageChops.lighter(ImageChops.lighter(red, green), blue).point(lambda level: 255 * (level > _BLACK))
    if not mask.histogram()[0]:
        return mask
    blur = ImageFilter.BoxBlur(round(_SHADOW_SHARE / 2 * picture.width))
    return mask.filter(blur).point(lambda level: 255 * (level > 0)).filter(blur).point(lambda level: level // 255 * 255)
