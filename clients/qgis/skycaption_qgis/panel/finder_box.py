"""The part of the panel that marks things on the map, and loads and saves a finder."""

from __future__ import annotations

from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QCheckBox, QGroupBox, QMessageBox, QPushButton, QVBoxLayout

from ..map.areas import geometry_of
from ..map.overlay import NO, YES, Figure, Overlay
from ..map.pointer import Pointer
from ..work.wording import counted
from .teacher import Teacher
from .widgets import file_to_open, file_to_save, plain_label, side_by_side

_FILES = "Finders (*.finder *.json);;All files (*)"
_HOW = "Click a thing for yes, or draw round it. Right-click a wrong one for no. Five of yes make a good start."


class FinderBox(QGroupBox):
    cleared = pyqtSignal()

    def __init__(self, canvas: QgsMapCanvas, teacher: Teacher) -> None:
        super().__init__("Teach a finder")
        self._canvas, self._teacher, self._overlay = canvas, teacher, Overlay(canvas)
        self.tool = Pointer(canvas)
        self.mark = QPushButton("Mark on the map", checkable=True)
        self.undo, self.new, self.load, self.save = map(QPushButton, ("Undo", "New", "Load…", "Save…"))
        self.state = plain_label()
        self.use = QCheckBox("Use it for Find and Changes", enabled=False)
        column = QVBoxLayout(self)
        column.addWidget(side_by_side(self.mark, self.undo))
        column.addWidget(self.state)
        column.addWidget(self.use)
        column.addWidget(side_by_side(self.new, self.load, self.save))
        self.tool.setButton(self.mark)
        self.mark.clicked.connect(lambda on: (canvas.setMapTool if on else canvas.unsetMapTool)(self.tool))
        self.mark.toggled.connect(self._marking)
        self.undo.clicked.connect(self._undo)
        self.new.clicked.connect(self._new)
        self.load.clicked.connect(self._load)
        self.save.clicked.connect(self._save)
        teacher.changed.connect(self._show)
        teacher.replaced.connect(lambda: self.use.setChecked(True))
        self._show()

    def shut(self) -> None:
        self.tool.shut()
        self._overlay.shut()

    def may_discard(self) -> bool:
        """It asks, if answers would be lost."""
        if self._teacher.is_saved:
            return True
        buttons = QMessageBox.StandardButton
        box = QMessageBox(QMessageBox.Icon.Question, "skycaption", "", buttons.Discard | buttons.Cancel, self)
        box.setText("The finder in the panel has answers that are not saved. Discard them?")
        box.setDefaultButton(buttons.Cancel)
        box.exec()
        return bool(box.clickedButton() is box.button(buttons.Discard))

    def _show(self) -> None:
        teacher = self._teacher
        self.state.setText(self._state() if not teacher.draft.is_blank else _HOW)
        self.undo.setEnabled(bool(teacher.draft.answers))
        self.new.setEnabled(not teacher.draft.is_blank)
        self.save.setEnabled(teacher.is_usable)
        if self.use.isEnabled() != teacher.is_usable:
            self.use.setEnabled(teacher.is_usable)
            self.use.setChecked(teacher.is_usable)
        self._overlay.draw(self._figures() if self.mark.isChecked() else [])

    def _state(self) -> str:
        teacher, standing = self._teacher, self._teacher.standing
        if standing:
            counts = f"{standing['yes']:,} yes, {standing['no']:,} no"
        else:
            counts = counted(len(teacher.draft.answers), "answer")
        if not teacher.is_usable:
            doing = "It needs a yes before it can learn."
        else:
            doing = "Learning…" if teacher.is_learning else teacher.quality
        return f"{teacher.draft.title}: {counts}{'' if teacher.is_saved else ', not saved'}. {doing}".strip()

    def _figures(self) -> list[Figure]:
        standing = self._teacher.standing
        marked = [(row, YES) for row in standing.get("confirmed", ())]
        marked += [(row, NO) for row in standing.get("rejected", ())]
        figures = [
            Figure(geometry_of(row["footprint"]).centroid(), colour) for row, colour in marked if row["footprint"]
        ]
        # An area is not listed as confirmed, so what was drawn stays in view.
        waiting = self._teacher.unreviewed
        for answer in self._teacher.draft.answers:
            for mark in answer.marks:
                if "geometry" in mark and (answer in waiting or mark["geometry"]["type"] != "Point"):
                    figures.append(Figure(geometry_of(mark["geometry"]), YES if mark["answer"] == "yes" else NO))
        return figures

    def _marking(self, on: bool) -> None:
        if on and not (self._teacher.standing or self._teacher.draft.is_blank):
            self._teacher.review()
        self._show()

    def _undo(self) -> None:
        self._teacher.take_back(self._teacher.draft.answers[-1], learning=self.mark.isChecked())

    def _new(self) -> None:
        if self.may_discard():
            self._teacher.start("")
            self.cleared.emit()

    def _load(self) -> None:
        if self.may_discard() and (path := file_to_open(self, "Load a finder", _FILES)):
            self._teacher.load(path)

    def _save(self) -> None:
        draft = self._teacher.draft
        if path := file_to_save(self, "Save the finder", draft.name or draft.title, "finder", _FILES):
            self._teacher.save(path)
