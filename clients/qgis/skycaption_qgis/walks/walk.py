"""What checking squares and stepping through results have in common."""

from __future__ import annotations

from collections.abc import Callable

from qgis.core import QgsCoordinateTransform, QgsCsException, QgsGeometry, QgsProject
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QEvent, QObject, Qt, pyqtSignal
from qgis.PyQt.QtGui import QKeySequence
from qgis.PyQt.QtWidgets import QApplication, QPushButton, QVBoxLayout, QWidget

from ..map.areas import WGS84
from ..map.layers import OURS
from ..map.overlay import Overlay
from ..map.results import Result
from ..panel.teacher import Teacher
from ..panel.widgets import AnswerButton, plain_label, side_by_side

_COMMANDS = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier | Qt.KeyboardModifier.MetaModifier


class Walk(QWidget):
    """It hides the plugin's layers, whose outlines would pass for its own, and leaves the map as it found it.

    Its keys work on the map and on this page. One that is held down counts once.
    """

    finished = pyqtSignal()

    def __init__(self, canvas: QgsMapCanvas, teacher: Teacher, result: Result) -> None:
        super().__init__()
        self.canvas, self.teacher, self.result, self.overlay = canvas, teacher, result, Overlay(canvas)
        self._keys: dict[str, Callable[[], object]] = {}
        self._view, self._tool = canvas.extent(), canvas.mapTool()
        self._hidden: set[str] = set()
        self.title, self.note, self.standing = plain_label(), plain_label(), plain_label()
        font = self.title.font()
        font.setBold(True)
        self.title.setFont(font)
        self.back = self.button("Back", self.go_back, "Backspace", "Z")
        self.finish = self.button("Finish", self.finished.emit, "Esc")
        self.column = QVBoxLayout(self)
        self.column.addWidget(self.title)
        for watched in (self, canvas):
            watched.installEventFilter(self)
        teacher.reviewed.connect(self.show_standing)
        teacher.said.connect(self.note.setText)

    def lay_out(self, *parts: QWidget) -> None:
        for part in (*parts, side_by_side(self.back, self.finish), self.note, self.standing):
            self.column.addWidget(part)
        self.column.addStretch(1)

    def button(self, text: str, action: Callable[[], object], *keys: str) -> QPushButton:
        button = AnswerButton(f"{text} ({keys[0]})")
        button.clicked.connect(lambda: action())
        self.bind(lambda: button.isEnabled() and action(), *keys)
        return button

    def bind(self, action: Callable[[], object], *keys: str) -> None:
        self._keys.update(dict.fromkeys(keys, action))

    def look_at(self, shape: QgsGeometry, times: float) -> None:
        """The view is so many times as wide as the shape."""
        project = QgsProject.instance()
        for node in project.layerTreeRoot().findLayers():
            if node.layer() and node.layer().customProperty(OURS) and node.itemVisibilityChecked():
                node.setItemVisibilityChecked(False)
                self._hidden.add(node.layerId())
        to_map = QgsCoordinateTransform(WGS84, self.canvas.mapSettings().destinationCrs(), project)
        try:
            box = to_map.transformBoundingBox(shape.boundingBox())
        except QgsCsException:
            self.note.setText("The project's CRS cannot show this place. Choose another.")
            return
        box.scale(times)
        self.canvas.setCenter(box.center()) if box.isEmpty() else self.canvas.setExtent(box)
        self.canvas.refresh()

    def go_back(self) -> None:
        raise NotImplementedError

    def show_standing(self) -> None:
        raise NotImplementedError

    def shut(self) -> None:
        self.teacher.reviewed.disconnect(self.show_standing)
        self.canvas.removeEventFilter(self)
        self.overlay.shut()
        for node in filter(None, map(QgsProject.instance().layerTreeRoot().findLayer, self._hidden)):
            node.setItemVisibilityChecked(True)
        if self._tool:
            self.canvas.setMapTool(self._tool)
        self.canvas.setExtent(self._view)
        self.canvas.refresh()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() not in (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress) or event.modifiers() & _COMMANDS:
            return False
        if QApplication.activeModalWidget() or not (action := self._keys.get(QKeySequence(event.key()).toString())):
            return False
        # Accepted, so that QGIS's own shortcut for the key stays out of it.
        event.accept()
        if event.type() == QEvent.Type.KeyPress and not event.isAutoRepeat():
            action()
        return True
