"""A finder's marks as shapes in their source's pixels, and the pictures that it keeps of them."""

import hashlib
import math
from collections.abc import Iterable
from io import BytesIO
from typing import Any

import shapely
from PIL import Image

from skycaption.common.v1.archive_pb2 import Window
from skycaption.common.v1.things_pb2 import Lesson, Mark, Thing
from skycaption.errors import InvalidInputError

SLACK_PIXELS = 3.0
"""Two bare points this near are one place."""

DOT_PIXELS = 6.0
"""For areas, a bare point marks the ground within this many of a window's pixels."""

_LONGEST_SIDE = 896
# All of a finder's pictures together, so that it fits in one call.
_MOST_PIXELS = 60e6


def lesson_side(lessons: int) -> int:
    """The longest that a picture may be, in a finder that has so many."""
    return min(_LONGEST_SIDE, math.floor(math.sqrt(_MOST_PIXELS / max(lessons, 1))))


def jpeg_of(picture: Image.Image, quality: int = 85) -> bytes:
    jpeg = BytesIO()
    picture.save(jpeg, "JPEG", quality=quality)
    return jpeg.getvalue()


def picture_of(lesson: Lesson) -> Image.Image:
    try:
        picture = Image.open(BytesIO(lesson.jpeg), formats=["JPEG"])
        if max(picture.size) <= 4 * _LONGEST_SIDE:
            return picture.convert("RGB")
    except (OSError, Image.DecompressionBombError):
        pass
    raise InvalidInputError(
        "One of the finder's pictures is missing or damaged. Give the whole finder, as it was saved."
    )


def shape_of(mark: Mark) -> Any:
    """Its outline, as it was drawn or else traced. Failing that its box, or its point."""
    if mark.outline or mark.traced:
        return shapely.from_geojson(mark.outline or mark.traced)
    return box_of(mark) if mark.width else shapely.Point(mark.x, mark.y)


def shape_of_thing(thing: Thing) -> Any:
    """In its source's pixels: its outline, or failing that its box."""
    if thing.outline:
        return shapely.make_valid(shapely.from_geojson(thing.outline, on_invalid="ignore") or shapely.Polygon())
    box = thing.box
    return shapely.box(box.x, box.y, box.x + box.width, box.y + box.height)


def box_of(mark: Mark) -> Any:
    """The one that it was given, or else the one round its shape."""
    if not mark.width:
        return shape_of(mark).envelope
    across, down = mark.width / 2, mark.height / 2
    return shapely.box(mark.x - across, mark.y - down, mark.x + across, mark.y + down)


def marked_ground(marks: Iterable[tuple[Mark, Any]], radius: float) -> list[tuple[Mark, Any]]:
    """What marks with those shapes say about areas. Where two overlap the smaller holds, and comes later.

    A checked shape is a "no" under them all, unless a bare "yes" in it leaves open how far that reaches.
    """
    given = list(marks)
    points = [shape for mark, shape in given if mark.yes and not shape.area]
    ground = [
        (mark, shapely.make_valid(shape) if shape.area else shape.buffer(radius))
        for mark, shape in given
        if not (mark.checked and shapely.intersects(shape, points).any())
    ]
    return sorted(ground, key=lambda each: (not each[0].checked, -each[1].area))


def view_of(lesson: Lesson) -> Window:
    return lesson.view if lesson.HasField("view") else lesson.window


def source_hash(source: str) -> str:
    return hashlib.sha256(source.encode()).hexdigest()[:32]


def imagery_of(lesson: Lesson) -> str:
    """Equal for the lessons of one source and of its copies."""
    return lesson.content_hash or lesson.source_hash


def surroundings(lesson: Lesson, marks: list[Mark]) -> Window:
    """The tile with half a tile round it, and room round each marked thing. It may pass the source's far edges."""
    at = lesson.window
    shapes = [shapely.box(at.x, at.y, at.x + at.width, at.y + at.height), *(box_of(m) for m in marks if m.yes)]
    grown = [each.buffer((each.length / 4) / 2, join_style="mitre") for each in shapes]
    left, top, right, bottom = shapely.total_bounds(grown).clip(0).round().astype(int).tolist()
    return Window(x=left, y=top, width=right - left, height=bottom - top)
