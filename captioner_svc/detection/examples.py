"""A finder's pictures as windows for the detector, with its marks where they lie in those."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import shapely
from PIL import Image

from captioner_svc.detection.augmenting import Boxes, View, recoloured
from skycaption.common.v1.things_pb2 import Lesson, Mark, Size
from skycaption.layers.lessons import box_of, imagery_of, picture_of, view_of
from skycaption.model.detection import LONGEST_LENGTH, SCALE_STEP, WINDOW, first_zoom, lengths_in_pixels
from skycaption.values import Pixels

_MARGIN = 40


@dataclass(frozen=True)
class Sheet:
    """A lesson's picture. `marks` are all those of its source, as its neighbours' show in it too."""

    lesson: Lesson
    marks: Sequence[Mark]

    @cached_property
    def picture(self) -> Image.Image:
        return picture_of(self.lesson)

    @cached_property
    def scale(self) -> float:
        """How many of the picture's pixels one of the source's is."""
        return self.picture.width / view_of(self.lesson).width

    def in_picture(self, points: Any) -> Any:
        view = view_of(self.lesson)
        return (np.asarray(points, np.float64) - (view.x, view.y)) * self.scale

    def in_source(self, points: Any) -> Any:
        view = view_of(self.lesson)
        return points / self.scale + (view.x, view.y)


class Example(NamedTuple):
    sheet: Sheet
    view: View
    pixels: Pixels

    def boxes(self, marks: Sequence[Mark]) -> Boxes:
        """In the window's pixels. That of a bare point has no area."""
        corners = np.reshape([box_of(mark).bounds for mark in marks], (-1, 2))
        return self.view.moved(self.sheet.in_picture(corners))

    def shape(self, shape: Any) -> Any:
        return shapely.transform(shape, lambda points: self.view.placed(self.sheet.in_picture(points)))

    @property
    def bounds(self) -> Boxes:
        """The part of the window that has the picture."""
        return self.view.moved(np.array([0, 0, *self.sheet.picture.size], np.float32)).clip(0, WINDOW)


def sheets_of(lessons: Sequence[Lesson]) -> list[Sheet]:
    marks = defaultdict[str, list[Mark]](list)
    for lesson in lessons:
        marks[imagery_of(lesson)] += lesson.marks
    return [Sheet(lesson, marks[imagery_of(lesson)]) for lesson in lessons]


def covering(sheet: Sheet, marks: Sequence[Mark], size: Size, round: int = 0) -> Iterator[tuple[Example, list[Mark]]]:
    """Few windows that between them show each of the marks, with those that each is for.

    After the first round they are turned, and vary in scale and colour. A mark gets the same ones in each teaching.
    """
    tile, left = sheet.lesson.window, list(marks)
    finest = first_zoom(lengths_in_pixels(size, sheet.lesson.pixel_metres), max(tile.width, tile.height))
    while left:
        first, zoom = left[0], finest
        while first.yes and zoom * length_of(first) > LONGEST_LENGTH:
            zoom /= SCALE_STEP
        chance = np.random.default_rng([round, int(abs(first.x)), int(abs(first.y))])
        zoom *= np.exp(chance.uniform(-0.3, 0.3)) if round else 1
        point = tuple(sheet.in_picture((first.x, first.y)))
        view = View.holding(point, sheet.picture.size, zoom / sheet.scale, WINDOW, chance)
        view = view if round else view._replace(turn=0)
        window = view.of(sheet.picture)
        places = view.placed(sheet.in_picture([(mark.x, mark.y) for mark in left]))
        held = (np.abs(places - WINDOW / 2) < WINDOW / 2 - _MARGIN).all(1) | (np.arange(len(left)) == 0)
        pixels = np.asarray(recoloured(window, chance, 0.1) if round else window)
        yield Example(sheet, view, pixels), [mark for mark, own in zip(left, held, strict=True) if own]
        left = [mark for mark, own in zip(left, held, strict=True) if not own]


def length_of(mark: Mark) -> float:
    left, top, right, bottom = box_of(mark).bounds
    return float(max(right - left, bottom - top))


def size_of(lessons: Sequence[Lesson]) -> Size:
    """That of the things that are marked "yes" and have a shape. Longer ones may be found, up to twice the longest."""
    known = [(length_of(mark), each.pixel_metres) for each in lessons for mark in each.marks if mark.yes]
    pixels, metres = [own for own, _ in known if own], [own * side for own, side in known if own * side]
    size = Size(pixels=float(np.median(pixels)), most_pixels=2 * max(pixels)) if pixels else Size()
    if metres:
        size.metres, size.most_metres = float(np.median(metres)), 2 * max(metres)
    return size
