"""Checking a sample, square by square."""

from __future__ import annotations

from functools import partial
from pathlib import PurePosixPath

from qgis.gui import QgsMapCanvas

from ..map.overlay import BESIDE, DOUBTFUL, FRAME, LISTED, NO, YES, Figure
from ..map.pointer import Gesture, Pointer
from ..map.results import Result
from ..panel.teacher import Teacher
from ..panel.widgets import plain_label, side_by_side
from ..server.api import Json
from ..work.drafts import Answer
from ..work.squares import Square
from ..work.wording import counted, estimate_text
from .walk import Walk

_OBJECTS = (
    "Count what has its middle in the blue frame.\n\n"
    "• Wrong: click it, or press its number.\n"
    "• Listed twice: right-click one of the two.\n"
    "• Missed: click it, or drag a box round it.\n\n"
    "Another click takes that back. Dashed white ones are doubtful, and count only if you click them. Pink ones belong "
    "to other squares."
)
_AREAS = (
    "Correct what is inside the blue frame.\n\n"
    "• All wrong: click it, or press its number.\n"
    "• Partly wrong: draw round that part with the right button.\n"
    "• Missed: draw round it with the left button.\n\n"
    "Another click takes that back."
)


class Sampling(Walk):
    """There is no way to skip a square, as that would bias the estimate."""

    def __init__(self, canvas: QgsMapCanvas, teacher: Teacher, result: Result, drawn: list[Json]) -> None:
        super().__init__(canvas, teacher, result)
        of_objects = result.listing.is_of_objects
        self._squares = [Square(each, of_objects=of_objects) for each in drawn]
        self._answers: list[Answer] = []
        self._pointer = Pointer(canvas)
        self._pointer.draws_boxes = of_objects
        self._pointer.made.connect(self._correct)
        self._pointer.failed.connect(self.note.setText)
        self.here = plain_label()
        self.next = self.button("Next", self._go_on, "Enter", "Return")
        self.recentre = self.button("Recentre", self._show_square, "Home")
        for number in range(1, 10):
            self.bind(partial(self._toggle_listed, number), str(number))
        self.lay_out(self.here, plain_label(_OBJECTS if of_objects else _AREAS), side_by_side(self.next, self.recentre))
        self._show_square()
        self.show_standing()

    @property
    def square(self) -> Square:
        return self._squares[len(self._answers)]

    def go_back(self) -> None:
        self.teacher.take_back(self._answers.pop(), learning=False)
        self._show_square()

    def show_standing(self) -> None:
        estimate = self.result.current().head.get("estimate")
        self.standing.setText(estimate_text(estimate) if estimate else "The estimate comes after the first square.")

    def shut(self) -> None:
        self._pointer.shut()
        super().shut()

    def _go_on(self) -> None:
        self._answers.append(self.square.answer())
        self.teacher.add(self._answers[-1], learning=False)
        if len(self._answers) == len(self._squares):
            self.finished.emit()
        else:
            self._show_square()

    def _show_square(self) -> None:
        self.title.setText(f"Square {len(self._answers) + 1} of {len(self._squares)}")
        self.back.setEnabled(bool(self._answers))
        self._draw("")
        self.look_at(self.square.frame, 1.3)
        self.canvas.setMapTool(self._pointer)
        self.canvas.setFocus()

    def _toggle_listed(self, number: int) -> None:
        for entry in self.square.listed[number - 1 : number]:
            self.square.toggle(entry)
            self._draw("")

    def _correct(self, gesture: Gesture) -> None:
        self._draw(self.square.correct(gesture.shape, gesture.reach, is_other=gesture.is_other))

    def _draw(self, note: str) -> None:
        square = self.square
        figures = [Figure(square.frame, FRAME), *(Figure(each, BESIDE) for each in square.beside)]
        for number, entry in enumerate(square.entries, 1):
            colour = {"yes": LISTED if entry.is_listed else YES, "": DOUBTFUL}.get(entry.answer, NO)
            label = "twice" if entry.answer == "duplicate" else str(number) if entry.is_listed and number < 10 else ""
            figures.append(Figure(entry.shape, colour, label))
        self.overlay.draw(figures)
        count, drawn = sum(each.answer == "yes" for each in square.entries), square.drawn
        imagery = PurePosixPath(drawn["source"].replace("\\", "/")).name + (
            f", {drawn['time'][:10]}" if drawn["time"] else ""
        )
        self.here.setText(f"{counted(count, 'thing' if square.of_objects else 'area')} here, in {imagery}")
        self.note.setText(note)
