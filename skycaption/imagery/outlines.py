"""From a point of a tile to the ground, by the tile's footprint alone. It needs only the standard library.

A footprint's ring starts at the tile's top left corner and runs down first, with as many points on each side. GeoJSON
wants it anticlockwise, so that of a mirrored image runs across first, and says so by one more point before its end.
"""

from collections.abc import Sequence

from skycaption.imagery.earth import LonLat
from skycaption.imagery.types import Geometry, Window

# About a centimetre.
_DECIMALS = 7


def with_mirror_mark(outline: Sequence[LonLat]) -> list[LonLat]:
    """An outline that runs down first, with the extra point if it is clockwise and so is going to be reversed."""
    (west, south), *_ = outline
    moved = [((longitude - west + 180) % 360 - 180, latitude - south) for longitude, latitude in outline]
    if sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in zip(moved, [*moved[1:], moved[0]], strict=True)) >= 0:
        return list(outline)
    return [outline[0], (west + moved[1][0] / 2, south + moved[1][1] / 2), *outline[1:]]


def corners(footprint: Geometry) -> tuple[LonLat, LonLat, LonLat] | None:
    """The top left, bottom left and top right, or None if it has no such order.

    The cut at the antimeridian loses the order, so there north is taken for the top, and longitudes go on past 180.
    """
    if footprint["type"] == "MultiPolygon":
        points = [(x % 360, y) for part in footprint["coordinates"] for x, y, *_ in part[0]]
        if max(x for x, _ in points) - min(x for x, _ in points) >= 180:
            return None
        return max(points, key=lambda p: p[1] - p[0]), min(points, key=sum), max(points, key=sum)
    if footprint["type"] != "Polygon" or len(ring := _running_down(footprint)) % 4 != 1:
        return None
    first, second, _, fourth = ((x, y) for x, y, *_ in ring[: -1 : len(ring) // 4])
    return first, second, fourth


def locate(footprint: Geometry | None, window: Window, x: float, y: float) -> LonLat | None:
    """None if the footprint is only a camera's position, or was cut at the antimeridian."""
    if not footprint or footprint["type"] != "Polygon":
        return None
    ring = _running_down(footprint)
    if len(ring) % 4 != 1 or any(abs(point[0]) == 180 for point in ring):
        return None
    points, steps = [complex(*point[:2]) for point in ring], len(ring) // 4

    def on_ring(sides: float) -> complex:
        index = max(0, min(int(sides * steps), len(points) - 2))
        return points[index] + (sides * steps - index) * (points[index + 1] - points[index])

    # A Coons patch, which follows curved edges.
    across, down = (x - window.x) / window.width, (y - window.y) / window.height
    point = (1 - across) * (on_ring(down) - (1 - down) * on_ring(0) - down * on_ring(1))
    point += across * (on_ring(3 - down) - (1 - down) * on_ring(3) - down * on_ring(2))
    point += (1 - down) * on_ring(4 - across) + down * on_ring(1 + across)
    return round(point.real, _DECIMALS), round(point.imag, _DECIMALS)


def _running_down(polygon: Geometry) -> list[list[float]]:
    ring: list[list[float]] = polygon["coordinates"][0]
    return [ring[-1], *ring[-3::-1]] if len(ring) % 4 == 2 else ring
