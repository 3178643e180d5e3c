"""Which part of a source shows a result best. It needs only the standard library."""

from collections.abc import Sequence
from dataclasses import astuple
from itertools import pairwise
from typing import TypeAlias

from skycaption.imagery.types import Geometry, Window

Ring: TypeAlias = Sequence[Sequence[float]]


def around(box: Window, least_side: int = 96) -> Window:
    """A square that shows the box with some of its surroundings."""
    longer = max(box.width, box.height)
    side = max(least_side, longer + min(longer, least_side))
    return Window(box.x - (side - box.width) // 2, box.y - (side - box.height) // 2, side, side)


def same_ground(before: Geometry, after: Geometry) -> list[Window]:
    """Squares round one outline as two sources have it, which show the same ground whatever their resolutions."""
    later_side, later_area = around(_bounds(after)).width, _area(after)
    squares = []
    for outline in (before, after):
        side, box = max(1, round(later_side * (_area(outline) / later_area) ** 0.5)), _bounds(outline)
        squares.append(
            Window(round(box.x + (box.width - side) / 2), round(box.y + (box.height - side) / 2), side, side)
        )
    return squares


def shown_by_both(squares: Sequence[Window], tiles: Sequence[Window]) -> list[Window]:
    """What `same_ground` gave, cut to the ground that both dates' tiles hold. If that is a sliver, each to its own."""
    parts = [square.moved_into(tile) for square, tile in zip(squares, tiles, strict=True)]
    # Their edges, as shares of the square.
    lefts, tops, rights, bottoms = zip(
        *(
            [each / at.width for each in (x - at.x, y - at.y, x + width - at.x, y + height - at.y)]
            for at, (x, y, width, height) in zip(squares, map(astuple, parts), strict=True)
        ),
        strict=True,
    )
    left, top = max(lefts), max(tops)
    width, height = min(rights) - left, min(bottoms) - top
    if min(width, height) * squares[0].width < parts[0].width / 3:
        return parts
    return [
        Window(*map(round, (at.x + left * at.width, at.y + top * at.width, width * at.width, height * at.width)))
        for at in squares
    ]


def rings_of(box: Window, outline: Geometry | None = None) -> list[Ring]:
    """Those of the outline, which is in the source's pixels, or else the box's."""
    if outline:
        return [ring for polygon in _polygons(outline) for ring in polygon]
    right, bottom = box.x + box.width, box.y + box.height
    return [[(box.x, box.y), (right, box.y), (right, bottom), (box.x, bottom), (box.x, box.y)]]


def _polygons(outline: Geometry) -> list[list[Ring]]:
    return [outline["coordinates"]] if outline["type"] == "Polygon" else list(outline["coordinates"])


def _bounds(outline: Geometry) -> Window:
    across, down = zip(*(point for polygon in _polygons(outline) for point in polygon[0]), strict=True)
    left, top = round(min(across)), round(min(down))
    return Window(left, top, round(max(across)) - left, round(max(down)) - top)


def _area(outline: Geometry) -> float:
    """With its holes filled."""
    rings = (polygon[0] for polygon in _polygons(outline))
    return sum(abs(sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in pairwise(ring))) for ring in rings) / 2
