"""A sampled square while a person corrects it."""

from __future__ import annotations

from dataclasses import dataclass

from qgis.core import QgsGeometry
from qgis.PyQt.QtGui import QTransform

from ..map.areas import geometry_of, json_of, polygons_in
from ..server.api import Json
from .drafts import Answer


@dataclass(eq=False)
class Entry:
    """Something in the square, in WGS84. Its `answer` is empty while a doubtful thing is left out.

    `thing` is None for one that the person drew.
    """

    shape: QgsGeometry
    answer: str
    thing: Json | None = None
    is_listed: bool = False


class Square:
    def __init__(self, drawn: Json, *, of_objects: bool) -> None:
        self.drawn, self.of_objects, self.frame = drawn, of_objects, geometry_of(drawn["footprint"])
        self.entries = [Entry(geometry_of(each["footprint"]), "yes", each, True) for each in drawn["things"]]
        if of_objects:
            self.entries += [Entry(geometry_of(each["footprint"]), "", each) for each in drawn["doubtful"]]
        self.beside = [geometry_of(each["footprint"]) for each in drawn["beside"]]

    @property
    def listed(self) -> list[Entry]:
        return [each for each in self.entries if each.is_listed]

    def correct(self, shape: QgsGeometry, reach: float, *, is_other: bool) -> str:
        """By a click or a drag, with the left button or the other one. If it did nothing, it says why."""
        is_click = not shape.area()
        if is_click and (entry := self._entry_at(shape, reach)):
            self.toggle(entry, "duplicate" if is_other and self.of_objects else "no")
        elif not self.of_objects:
            if is_click or not (inside := shape.intersection(self.frame)).area():
                return "Nothing was added. Hold the button down, and draw round some ground in the frame."
            self.entries.append(Entry(inside, "no" if is_other else "yes"))
        elif is_other:
            return "Nothing is listed there."
        elif not self.frame.contains(shape.centroid()):
            return "Nothing was added, as that is outside the frame."
        elif is_click and any(each.contains(shape) for each in self.beside):
            return "Nothing was added, as that one has its middle in another square."
        else:
            self.entries.append(Entry(shape, "yes"))
        return ""

    def _entry_at(self, point: QgsGeometry, reach: float) -> Entry | None:
        """The smallest that holds the point, or else the nearest within reach. A dot lies on top of an outline."""
        near = [(each.shape.distance(point), each) for each in self.entries]
        ranked = [(apart * bool(each.shape.area()), each.shape.area(), each) for apart, each in near if apart <= reach]
        return min(ranked, key=lambda each: each[:2])[2] if ranked else None

    def toggle(self, entry: Entry, wrong: str = "no") -> None:
        if not entry.thing:
            self.entries.remove(entry)
        elif entry.is_listed:
            entry.answer = "yes" if entry.answer == wrong else wrong
        else:
            entry.answer = "" if entry.answer else "yes"

    def answer(self) -> Answer:
        """A later mark replaces an earlier one, so what is wrong comes first, and what the person drew last."""
        box = self.drawn["box"]
        middle = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        marks = [{**box, **middle, "answer": "checked", "source": self.drawn["source"]}]
        for entry in sorted(self.entries, key=lambda each: each.answer == "yes"):
            marks += self._marks(entry) if entry.answer else []
        return Answer(marks, self.drawn["footprint"])

    def _marks(self, entry: Entry) -> list[Json]:
        if entry.thing and self.of_objects:
            return [mark_of(entry.thing, entry.answer)]
        shape, source = self._in_pixels(entry.shape), self.drawn["source"]
        if not self.of_objects:
            return [outlined_mark(source, part, entry.answer) for part in polygons_in(shape)]
        box = shape.boundingBox()
        size = {"width": box.width(), "height": box.height()} if shape.area() else {}
        return [{"answer": entry.answer, "source": source, "x": box.center().x(), "y": box.center().y(), **size}]

    def _in_pixels(self, shape: QgsGeometry) -> QgsGeometry:
        corner, below, _, beside = (complex(*at) for at in self.drawn["footprint"]["coordinates"][0][:4])
        box = self.drawn["box"]
        across, down = (beside - corner) / box["width"], (below - corner) / box["height"]
        # QTransform would take a pixel's area in degrees for zero, and refuse to invert it.
        area = across.real * down.imag - across.imag * down.real
        steps = (each / area for each in (down.imag, -across.imag, -down.real, across.real))
        moved = QgsGeometry(shape)
        moved.translate(-corner.real, -corner.imag)
        moved.transform(QTransform(*steps, box["x"], box["y"]))
        return moved


def mark_of(thing: Json, answer: str) -> Json:
    """For an object that was found."""
    outline = thing["outline"] if answer == "yes" else None
    return {"answer": answer, "source": thing["source"], "x": thing["x"], "y": thing["y"], "outline": outline}


def outlined_mark(source: str, outline: QgsGeometry, answer: str) -> Json:
    """For a polygon in the source's pixels."""
    point = outline.pointOnSurface().asPoint()
    return {"answer": answer, "source": source, "x": point.x(), "y": point.y(), "outline": json_of(outline)}
