"""Between a tile's pixels and the ground near it."""

from affine import Affine

from skycaption.client.records import Item
from skycaption.imagery import earth
from skycaption.imagery.outlines import corners
from skycaption.imagery.types import Geometry, Window


def to_earth(item: Item) -> Affine | None:
    """From its source's pixels to degrees. None if it has no outline, or the antimeridian cuts that."""
    if not item.footprint or item.footprint["type"] != "Polygon" or not (points := corners(item.footprint)):
        return None
    (x, y), below, beside = points
    by_shares = Affine(beside[0] - x, below[0] - x, x, beside[1] - y, below[1] - y, y)
    at = item.window
    place = by_shares @ Affine.scale(1 / at.width, 1 / at.height) @ Affine.translation(-at.x, -at.y)
    return place if place.determinant else None


def outline(window: Window, place: Affine) -> Geometry | None:
    shares = ((0, 0), (0, 1), (1, 1), (1, 0))
    return earth.polygon([place @ (window.x + x * window.width, window.y + y * window.height) for x, y in shares])
