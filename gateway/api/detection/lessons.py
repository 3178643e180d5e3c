"""Keeps a finder's marks: one lesson for each tile, and for each place the latest answer."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from PIL import Image

from skycaption.common.v1.things_pb2 import Cutout, Finder, Lesson, Mark, Thing
from skycaption.layers.lessons import (
    SLACK_PIXELS,
    imagery_of,
    jpeg_of,
    lesson_side,
    picture_of,
    shape_of,
    source_hash,
    view_of,
)
from skycaption.layers.sameness import same

# A shape that covers this much of its tile marks ground, and not an object.
_WIDE = 0.2
_REDRAWN = 0.9


class Given(NamedTuple):
    """`marks` are those of the lessons, the earliest first."""

    lessons: list[Lesson]
    marks: list[tuple[Lesson, Mark]]


def in_order(given: Sequence[Lesson], cutouts: Iterable[Cutout] = (), *, pictured: bool = True) -> Given:
    """Each tile gets the fullest of its pictures, and a source keeps only its file's name."""
    read = {(each.source, each.window.SerializeToString()): each.jpeg for each in cutouts if each.jpeg}
    lessons, marks = dict[tuple[str, bytes], Lesson](), []
    for lesson in given:
        lesson.source_hash = lesson.source_hash or source_hash(lesson.source)
    # A source that is indexed again can get another content hash.
    hashes = {each.source_hash: each for each in given if each.content_hash}
    for lesson in given:
        if (latest := hashes.get(lesson.source_hash)) and (lesson.time == latest.time or not lesson.HasField("time")):
            lesson.content_hash = latest.content_hash
        jpeg = read.get((lesson.source, lesson.view.SerializeToString()), lesson.jpeg)
        own = lessons.setdefault((imagery_of(lesson), lesson.window.SerializeToString()), Lesson(window=lesson.window))
        own.source, own.content_hash = _file_name(lesson.source), lesson.content_hash
        own.source_hash = lesson.source_hash
        own.pixel_metres = own.pixel_metres or lesson.pixel_metres
        if lesson.HasField("time"):
            own.time.CopyFrom(lesson.time)
        if len(jpeg) > len(own.jpeg):
            own.jpeg = jpeg
            own.view.CopyFrom(view_of(lesson))
        for mark in lesson.marks:
            own.marks.append(mark)
            marks.append((own, own.marks[-1]))
    for lesson in lessons.values() if pictured else ():
        if max((picture := picture_of(lesson)).size) > (side := lesson_side(len(lessons))):
            picture.thumbnail((side * 3 // 4,) * 2)
            lesson.jpeg = jpeg_of(picture)
    return Given(list(lessons.values()), marks)


def latest(given: Given, *, extended: bool = False) -> list[Lesson]:
    """Without the marks that a later one at the same place replaces. Only the same square replaces a checked one."""
    by_imagery: dict[tuple[str, bool], list[Mark]] = defaultdict(list)
    for lesson, mark in given.marks:
        if extended and mark.traced:
            # An area that a person agreed to is as good as one that they drew.
            mark.outline, mark.traced = mark.outline or mark.traced, ""
        by_imagery[imagery_of(lesson), mark.checked].append(mark)
    replaced = set()
    for (_, checked), marks in by_imagery.items():
        shapes = np.array([shape_of(mark) for mark in marks], object)
        for one, other in shapely.STRtree(shapes).query(shapes, "dwithin", SLACK_PIXELS).T.tolist():
            if one < other and (
                shapes[other].equals(shapes[one]) if checked else _at_one_place(marks[one], marks[other], extended)
            ):
                replaced.add(id(marks[one]))
    kept = defaultdict[int, list[Mark]](list)
    for lesson, mark in given.marks:
        kept[id(lesson)] += [] if id(mark) in replaced else [Mark.FromString(mark.SerializeToString())]
    for lesson in given.lessons:
        lesson.ClearField("marks")
        lesson.marks.extend(kept[id(lesson)])
    return [lesson for lesson in given.lessons if lesson.marks]


def _at_one_place(earlier: Mark, later: Mark, extended: bool) -> bool:
    """A model's outline may take in a neighbour, so it alone does not make two marks one: a point must lie in it."""
    if earlier.duplicate or later.duplicate:
        return math.dist((earlier.x, earlier.y), (later.x, later.y)) <= SLACK_PIXELS
    if extended and earlier.outline:
        # A point or shape that is drawn over a part of an area corrects that part.
        first, second = shapely.make_valid([shape_of(earlier), shape_of(later)])
        return bool(first.intersection(second).area >= _REDRAWN * first.area)
    one, other = (shape_of(m) if m.outline or m.width else shapely.Point(m.x, m.y) for m in (earlier, later))
    if same(one, [other], SLACK_PIXELS)[0]:
        return True
    if earlier.yes and later.yes:
        return bool(same(shape_of(earlier), [other])[0] and same(one, [shape_of(later)])[0])
    return bool(same(shape_of(earlier), [shape_of(later)])[0])


def to_learn(lessons: Sequence[Lesson]) -> Finder:
    """Without the duplicates, which lie on true things and are yet no "yes"."""
    copies = Finder(lessons=lessons).lessons
    for copy, lesson in zip(copies, lessons, strict=True):
        copy.ClearField("marks")
        copy.marks.extend(mark for mark in lesson.marks if not mark.duplicate)
    return Finder(lessons=[each for each in copies if each.marks])


def are_wide(lessons: Sequence[Lesson], most_metres: float) -> bool:
    """Whether most "yes" are large polygons, and too long for one thing of the kind that is named."""

    def is_wide(lesson: Lesson, mark: Mark) -> bool:
        if not mark.outline:
            return False
        outline, tile = shapely.from_geojson(mark.outline), lesson.window
        metres = 2 * shapely.minimum_bounding_radius(outline) * lesson.pixel_metres
        return bool(outline.area >= _WIDE * tile.width * tile.height and not 0 < metres <= most_metres)

    return bool(np.mean([is_wide(each, mark) for each in lessons for mark in each.marks if mark.yes]) >= 0.5)


def has_mark(finder: Finder, area: Thing) -> bool:
    own = (mark for each in finder.lessons if each.source_hash == source_hash(area.source) for mark in each.marks)
    outline = shapely.from_geojson(area.outline)
    return any(shapely.contains_xy(outline, mark.x, mark.y) for mark in own)


def tile_of(lesson: Lesson) -> Image.Image:
    """The tile's own part of the picture."""
    picture, view, at = picture_of(lesson), view_of(lesson), lesson.window
    corners = np.array([at.x, at.y, at.x + at.width, at.y + at.height]) - [view.x, view.y] * 2
    left, top, right, bottom = (corners * picture.width / view.width).clip(0, picture.size * 2).round().tolist()
    return picture.crop((left, top, max(right, left + 1), max(bottom, top + 1)))


def _file_name(source: str) -> str:
    return re.split(r"[/\\]", source)[-1]
