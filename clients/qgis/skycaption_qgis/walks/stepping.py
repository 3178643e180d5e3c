"""Stepping through changes or things, with a yes or a no for each."""

from __future__ import annotations

from functools import partial

from qgis.core import QgsGeometry
from qgis.gui import QgsMapCanvas

from ..map.areas import geometry_of, polygons_in
from ..map.overlay import LISTED, Figure
from ..map.results import Result
from ..panel.teacher import Teacher
from ..panel.widgets import plain_label, side_by_side
from ..server.api import Json
from ..server.tasks import Runner
from ..work.drafts import Answer
from ..work.squares import mark_of, outlined_mark
from ..work.wording import counted, extent
from .closeups import CloseUps
from .walk import Walk

_DATES = {"appeared": ("after", "before"), "vanished": ("before", "after")}


class Stepping(Walk):
    """The order is fixed at the start. Changes come best first, and things least sure first, and then the doubtful.

    Unless it `teaches`, an answer is only for this result.
    """

    def __init__(
        self, canvas: QgsMapCanvas, teacher: Teacher, result: Result, runner: Runner, *, teaches: bool
    ) -> None:
        super().__init__(canvas, teacher, result)
        self._teaches, listing = teaches, result.current()
        self._of_changes = listing.kind == "changes"
        self._rows = unchecked(result)
        self._at = 0
        self._steps: list[tuple[int, Answer | None]] = []
        self.pictures, self.asked = CloseUps(runner, 2 if self._of_changes else 1), plain_label()
        self.yes = self.button("Yes", partial(self._answer, "yes"), "Y")
        self.no = self.button("No", partial(self._answer, "no"), "N")
        self.skip = self.button("Skip", partial(self._step, None), "S")
        parts = [self.asked, self.pictures, side_by_side(self.yes, self.no, self.skip)]
        if teaches and self._of_changes:
            self.same = self.button("It is there on both dates", partial(self._answer, "same"), "B")
            parts += [self.same, plain_label("“No” says that it is no such thing at all, on any date.")]
        elif result.is_reviewed:
            self.same = self.button("The same as another one", partial(self._answer, "duplicate"), "D")
            parts.append(self.same)
        self.lay_out(*parts)
        self._show_row()
        self.show_standing()

    def go_back(self) -> None:
        self._at, answer = self._steps.pop()
        if answer:
            self.result.verdicts.pop(answer, None)
            if self._teaches:
                self.teacher.take_back(answer, learning=False)
        self._show_row()
        self.show_standing()

    def show_standing(self) -> None:
        count = counted(len(self.result.current().rows), "change" if self._of_changes else "thing")
        self.standing.setText(f"The layer has {count}. {self.result.checks()}".strip())

    def shut(self) -> None:
        self.pictures.shut()
        super().shut()

    def _answer(self, said: str) -> None:
        row = self._rows[self._at]
        answer = Answer(self._marks(row, said) if self._teaches else [], row["footprint"])
        self.result.verdicts[answer] = row, said == "yes"
        if self._teaches:
            self.teacher.add(answer, learning=False)
        self._step(answer)

    def _marks(self, row: Json, said: str) -> list[Json]:
        if not self._of_changes:
            return [
                mark_of(row, said) if self.result.is_reviewed else {**mark_of(row, said), "outline": row["outline"]}
            ]
        # A "no" holds on any date, so the date that lacks a new object gets none.
        dates = _DATES[row["kind"]][: 2 if said == "same" else 1]
        outlines = (max(polygons_in(geometry_of(row[date]["outline"])), key=QgsGeometry.area) for date in dates)
        answer = "no" if said == "no" else "yes"
        return [outlined_mark(row[date]["source"], outline, answer) for date, outline in zip(dates, outlines)]

    def _step(self, answer: Answer | None) -> None:
        self._steps.append((self._at, answer))
        # An answer for one may have spoken for a later one too.
        waiting = set(map(id, unchecked(self.result)))
        later = (at for at in range(self._at + 1, len(self._rows)) if id(self._rows[at]) in waiting)
        if (at := next(later, None)) is None:
            self.finished.emit()
            return
        self._at = at
        self._show_row()
        self.show_standing()

    def _show_row(self) -> None:
        row, listing = self._rows[self._at], self.result.listing
        self.title.setText(f"{'Change' if self._of_changes else 'Thing'} {self._at + 1} of {len(self._rows)}")
        what = f"Has this {row['kind']}?" if self._of_changes else f"Is this one of “{listing.title}”?"
        size = f", {extent(row['square_metres'])}" if row["square_metres"] else ""
        self.asked.setText(f"{what} Match {row['match']:.0%}{size}.")
        self.pictures.show_sights([row["before"], row["after"]] if self._of_changes else [row])
        self.back.setEnabled(bool(self._steps))
        self.note.clear()
        self.overlay.draw([Figure(geometry_of(row["footprint"]), LISTED)] if row["footprint"] else [])
        if row["footprint"]:
            self.look_at(geometry_of(row["footprint"]), 5 if listing.is_of_objects else 1.5)
        self.canvas.setFocus()


def unchecked(result: Result) -> list[Json]:
    listing = result.current()
    rows = listing.rows if listing.kind == "changes" else [*reversed(listing.rows), *listing.doubtful]
    return [row for row in rows if not row.get("confirmed")]
