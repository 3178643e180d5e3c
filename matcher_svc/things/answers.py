"""A finder's marks, where they hold."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely

from matcher_svc.grid.tiles import PlacedTile, mapped
from skycaption.common.v1.things_pb2 import Lesson, Mark
from skycaption.layers.lessons import SLACK_PIXELS, shape_of, source_hash
from skycaption.layers.sameness import middles, same

_DAY = 86_400_000_000


class Answers:
    """A mark holds in its source, in any copy of that, and on its ground that day. A "no" holds there at any date."""

    def __init__(self, lessons: Iterable[Lesson]) -> None:
        self._lessons: dict[str, list[Lesson]] = defaultdict(list)
        self._marks: dict[int, list[tuple[Mark, Any]]] = {}
        self._placed: list[tuple[Mark, Lesson]] = []
        self._held = list(lessons)
        for lesson in self._held:
            for name in filter(None, (lesson.content_hash, lesson.source_hash)):
                self._lessons[name].append(lesson)
            self._marks[id(lesson)] = own = [(mark, shape_of(mark)) for mark in lesson.marks]
            self._placed += [(mark, lesson) for mark, _ in own if mark.footprint or mark.HasField("longitude")]
        self._on_earth = shapely.STRtree([_on_earth(mark) for mark, _ in self._placed])
        self._near: dict[int, list[tuple[Mark, Any]]] = {}

    def near(self, tile: PlacedTile) -> list[tuple[Mark, Any]]:
        """Those within a tile's width of it, with their shapes in the pixels of its source."""
        if (row := tile.row).key not in self._near:
            reach = shapely.box(row.x - row.width, row.y - row.height, row.x + 2 * row.width, row.y + 2 * row.height)
            self._near[row.key] = self.within(tile, reach) if self._marks else []
        return self._near[row.key]

    def refused(self, tile: PlacedTile) -> list[Any]:
        return [shape for mark, shape in self.near(tile) if is_refusal(mark)]

    def settle(self, tile: PlacedTile, shape: Any) -> bool:
        """Whether a person has spoken for an object of that shape in the tile's source, so that a model may not."""
        near = self.near(tile)
        checked, others = ([own for mark, own in near if mark.checked is kind] for kind in (True, False))
        return bool(near) and bool(
            shapely.intersects(checked, middles(shape)).any() or same(shape, others, SLACK_PIXELS).any()
        )

    def within(self, tile: PlacedTile, reach: Any) -> list[tuple[Mark, Any]]:
        """Those that touch a box in the pixels of the tile's source."""
        row = tile.row
        lessons = (each for name in (row.content_hash, source_hash(row.source)) for each in self._lessons.get(name, ()))
        # Imagery of another day may since have taken a file's place.
        own = {id(each) for each in lessons if is_of_day(each, row.time) or not each.HasField("time")}
        found = [each for lesson in sorted(own) for each in self._marks[lesson] if reach.intersects(each[1])]
        if self._placed and tile.corners is not None:
            back = np.linalg.inv(tile.to_earth)
            for at in self._on_earth.query(shapely.transform(reach, lambda points: mapped(points, tile.to_earth))):
                mark, lesson = self._placed[at]
                holds = is_refusal(mark) or is_of_day(lesson, row.time)
                if holds and id(lesson) not in own:
                    found.append((mark, shapely.transform(self._on_earth.geometries[at], lambda p: mapped(p, back))))
        return found


def is_refusal(mark: Mark) -> bool:
    return not (mark.yes or mark.checked or mark.duplicate)


def is_of_day(lesson: Lesson, time: int | None) -> bool:
    return lesson.HasField("time") and time is not None and lesson.time.ToMicroseconds() // _DAY == time // _DAY


def _on_earth(mark: Mark) -> Any:
    return shapely.from_geojson(mark.footprint) if mark.footprint else shapely.Point(mark.longitude, mark.latitude)
