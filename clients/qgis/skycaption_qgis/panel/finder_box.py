"""The part of the panel that teaches, loads and saves a finder."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from qgis.core import QgsPointXY
from qgis.gui import QgsMapCanvas
from qgis.PyQt import sip
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QCheckBox, QFileDialog, QGroupBox, QMessageBox, QPushButton, QVBoxLayout

from ..errors import PluginError
from ..map.areas import degrees_of
from ..map.marking import Marking
from ..work.finders import Draft, Mark
from .widgets import plain_label, side_by_side

_FILES = "Finders (*.finder *.json);;All files (*)"
_HOW = "Click a thing for yes, and right-click a wrong one for no. Five of yes make a good start."


class FinderBox(QGroupBox):
    marked = pyqtSignal()
    """The clicks have changed, and want teaching."""

    replaced = pyqtSignal()
    said = pyqtSignal(str)

    def __init__(self, canvas: QgsMapCanvas, words: Callable[[], str]) -> None:
        """A new finder takes the `words` that stand at its first click."""
        super().__init__("Teach a finder")
        self._canvas, self._words, self._tool = canvas, words, Marking(canvas)
        self._saved_clicks: tuple[Mark, ...] = ()
        self.mark = QPushButton("Mark on the map", checkable=True)
        self.undo, self.new, self.load, self.save = map(QPushButton, ("Undo", "New", "Load…", "Save…"))
        self.state = plain_label()
        self.use = QCheckBox("Use it for Find and Changes")
        column = QVBoxLayout(self)
        column.addWidget(side_by_side(self.mark, self.undo))
        column.addWidget(self.state)
        column.addWidget(self.use)
        column.addWidget(side_by_side(self.new, self.load, self.save))
        self._tool.setButton(self.mark)
        self._tool.clicked.connect(self._clicked)
        self.mark.clicked.connect(lambda on: (canvas.setMapTool if on else canvas.unsetMapTool)(self._tool))
        self.mark.toggled.connect(lambda: self.show_draft(self.draft))
        self.undo.clicked.connect(lambda: self._change(self.draft.clicks[:-1]))
        self.new.clicked.connect(lambda: self._replace(Draft()))
        self.load.clicked.connect(self._load)
        self.save.clicked.connect(self._save)
        self.show_draft(Draft())

    def show_draft(self, draft: Draft) -> None:
        self.draft, answers = draft, draft.answers
        counts = f"{draft.title}: {sum(answers):,} yes, {len(answers) - sum(answers):,} no. {draft.verdict}"
        self.state.setText(counts.strip() if answers else _HOW)
        self._tool.show_marks(draft.marks if self.mark.isChecked() else ())
        self.undo.setEnabled(bool(draft.clicks))
        self.new.setEnabled(bool(answers))
        self.save.setEnabled(bool(draft.taught))
        self.use.setEnabled(any(answers))
        self.use.setChecked(self.use.isChecked() and any(answers))

    def shut(self) -> None:
        self._canvas.unsetMapTool(self._tool)
        self._tool.show_marks(())
        sip.delete(self._tool)

    def _clicked(self, yes: bool, point: QgsPointXY) -> None:
        try:
            place = degrees_of(point, self._canvas.mapSettings().destinationCrs())
        except PluginError as error:
            self.said.emit(str(error))
        else:
            self._change((*self.draft.clicks, Mark(yes, *place)))

    def _change(self, clicks: tuple[Mark, ...]) -> None:
        draft = self.draft if self.draft.answers else Draft(text=self._words())
        self.show_draft(draft.with_clicks(clicks))
        self.use.setChecked(self.use.isEnabled())
        self.marked.emit()

    def _replace(self, draft: Draft) -> None:
        if self.draft.clicks not in ((), self._saved_clicks):
            buttons = QMessageBox.StandardButton
            asked = "skycaption", "Your latest marks are not saved. Discard them?", buttons.Discard | buttons.Cancel
            if QMessageBox.question(self, *asked, buttons.Cancel) != buttons.Discard:
                return
        self._saved_clicks = ()
        self.show_draft(draft)
        self.use.setChecked(self.use.isEnabled())
        self.replaced.emit()

    def _load(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Load a finder", "", _FILES)[0]:
            try:
                self._replace(Draft.read(Path(name)))
            except PluginError as error:
                self.said.emit(str(error))

    def _save(self) -> None:
        # Taken first, as answers go on arriving while the dialog is open.
        draft = self.draft
        suggested = draft.name or "".join(each if each.isalnum() else "_" for each in draft.title[:60])
        if name := QFileDialog.getSaveFileName(self, "Save the finder", f"{suggested}.finder", _FILES)[0]:
            try:
                draft.write(Path(name))
            except PluginError as error:
                self.said.emit(str(error))
            else:
                self._saved_clicks = draft.clicks
                self.show_draft(replace(self.draft, name=Path(name).stem))
                self.said.emit(f"Saved {name}. It holds a small picture of each marked place.")
