"""A finder's pictures as windows for the detector, with its marks where they lie in those."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from captioner_svc.detection.augmenting import Bounds, Boxes, View, recoloured
from skycaption.common.v1.things_pb2 import Lesson, Mark, Size
from skycaption.layers.lessons import box_of, imagery_of, picture_of, shape_of, view_of
from skycaption.model.detection import LONGEST_LENGTH, SCALE_STEP, WINDOW, first_zoom, lengths_in_pixels
from skycaption.values import Pixels

_MARGIN = 40


class Sheet:
    """All that a finder has of one source: its pictures, the coarsest first, and its marks."""

    def __init__(self, lessons: Sequence[Lesson]) -> None:
        self.marks = [mark for each in lessons for mark in each.marks]
        self.pixel_metres = max(each.pixel_metres for each in lessons)
        self.tile_side = max(lessons[0].window.width, lessons[0].window.height)
        views = map(view_of, lessons)
        bounds: list[Bounds] = [(at.x, at.y, at.x + at.width, at.y + at.height) for at in views]
        parts = zip(map(picture_of, lessons), bounds, strict=True)
        self.parts = sorted(parts, key=lambda part: part[0].width / (part[1][2] - part[1][0]))

    def bounds_near(self, point: tuple[float, float], reach: float) -> Bounds:
        """Those of the pictures that come within reach of the point."""
        boxes = shapely.box(*np.transpose([bounds for _, bounds in self.parts]))
        left, top, right, bottom = shapely.total_bounds(boxes[shapely.dwithin(boxes, shapely.Point(point), reach)])
        return left, top, right, bottom


class Example(NamedTuple):
    """`bounds` is the part of the window that has pictures."""

    sheet: Sheet
    view: View
    pixels: Pixels
    bounds: Boxes

    def boxes(self, marks: Sequence[Mark]) -> Boxes:
        """In the window's pixels. That of a bare point has no area."""
        return self.view.moved(np.array([box_of(mark).bounds for mark in marks], np.float64))

    def shape(self, mark: Mark) -> Any:
        return shapely.transform(shape_of(mark), self.view.placed)


def sheets_of(lessons: Sequence[Lesson]) -> list[Sheet]:
    by_imagery = defaultdict[str, list[Lesson]](list)
    for lesson in lessons:
        by_imagery[imagery_of(lesson)].append(lesson)
    return list(map(Sheet, by_imagery.values()))


def covering(sheet: Sheet, marks: Sequence[Mark], size: Size, round: int = 0) -> Iterator[tuple[Example, list[Mark]]]:
    """Few windows that between them show each of the marks, with those that each is for.

    After the first round they are turned, and vary in scale and colour.
    """
    finest = first_zoom(lengths_in_pixels(size, sheet.pixel_metres), sheet.tile_side)
    # From the earliest mark on, so that further marks leave most windows, and their features, as they were.
    left = list(marks)
    while left:
        point, zoom = (left[0].x, left[0].y), finest
        while left[0].yes and zoom * length_of(left[0]) > LONGEST_LENGTH:
            zoom /= SCALE_STEP
        chance = np.random.default_rng([round, *map(int, point)])
        zoom *= np.exp(chance.uniform(-0.3, 0.3)) if round else 1
        bounds = sheet.bounds_near(point, WINDOW / zoom / 2)
        view = View.holding(point, bounds, zoom, WINDOW, chance)
        view = view if round else view._replace(turn=0)
        window = view.of_parts(sheet.parts)
        shown = view.moved(np.array(bounds, np.float64))[0]
        # A mark at the edge of the pictures would be no further from it in any other window.
        low, high = (
            np.where(shown[:2] < -1, _MARGIN, -1),
            np.where(shown[2:] > WINDOW + 1, WINDOW - _MARGIN, WINDOW + 1),
        )
        places = view.placed(np.array([(mark.x, mark.y) for mark in left]))
        held = ((places >= low) & (places <= high)).all(1) | (np.arange(len(left)) == 0)
        pixels = np.asarray(recoloured(window, chance, 0.1) if round else window)
        own, left = ([mark for mark, is_in in zip(left, held, strict=True) if is_in == kind] for kind in (True, False))
        yield Example(sheet, view, pixels, shown.clip(0, WINDOW)), own


def length_of(mark: Mark) -> float:
    left, top, right, bottom = box_of(mark).bounds
    return float(max(right - left, bottom - top))


def size_of(lessons: Sequence[Lesson]) -> Size:
    """That of the things that are marked "yes" and have a shape. Longer ones may be found, up to twice the longest."""
    known = [(length_of(mark), each.pixel_metres) for each in lessons for mark in each.marks if mark.yes]
    pixels, metres = [own for own, _ in known if own], [own * side for own, side in known if own * side]
    size = Size(pixels=_small(pixels), most_pixels=2 * max(pixels)) if pixels else Size()
    if metres:
        size.metres, size.most_metres = _small(metres), 2 * max(metres)
    return size


def _small(lengths: Sequence[float]) -> float:
    """It sets the finest scale, and coarser ones find the rest. A few slivers must not multiply the work."""
    return float(max(np.percentile(lengths, 10), np.median(lengths) / 2))
