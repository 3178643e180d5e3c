"""The map tool with which a person points at things, and draws round them."""

from __future__ import annotations

from typing import NamedTuple

from qgis.core import QgsGeometry
from qgis.gui import QgsMapCanvas, QgsMapMouseEvent, QgsMapTool
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QPoint, Qt, pyqtSignal

from ..errors import PluginError
from .areas import in_degrees, polygons_in
from .overlay import NO, YES, Figure, Overlay

_STILL_PIXELS = 6


class Gesture(NamedTuple):
    """A point or a polygon in WGS84. It is `other` with the right button or Shift. `reach` is a few pixels."""

    shape: QgsGeometry
    is_other: bool
    reach: float


class Pointer(QgsMapTool):
    """A drag draws an outline, or a box. The second click of a double click has no press, and so does nothing."""

    made = pyqtSignal(object)
    failed = pyqtSignal(str)

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__(canvas)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.draws_boxes = False
        self._trail: list[QPoint] = []
        self._is_other = False
        self._sketch = Overlay(canvas)

    def shut(self) -> None:
        self.canvas().unsetMapTool(self)
        self._sketch.shut()
        sip.delete(self)

    def canvasPressEvent(self, event: QgsMapMouseEvent) -> None:
        is_right = event.button() == Qt.MouseButton.RightButton
        if is_right or event.button() == Qt.MouseButton.LeftButton:
            self._trail = [event.originalPixelPoint()]
            self._is_other = is_right or bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        if self._trail and (event.originalPixelPoint() - self._trail[-1]).manhattanLength() >= _STILL_PIXELS:
            self._trail.append(event.originalPixelPoint())
            try:
                self._sketch.draw([Figure(self._shape(self._trail), NO if self._is_other else YES)])
            except PluginError:
                self._sketch.draw([])

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        trail, self._trail = self._trail, []
        self._sketch.draw([])
        if not trail:
            return
        try:
            here, aside = (self._shape([trail[0] + QPoint(step, 0)]) for step in (0, _STILL_PIXELS))
            shape = self._shape([*trail, event.originalPixelPoint()])
        except PluginError as error:
            self.failed.emit(str(error))
        else:
            self.made.emit(Gesture(shape, self._is_other, here.distance(aside)))

    def _shape(self, trail: list[QPoint]) -> QgsGeometry:
        """A trail that goes round nothing is a click."""
        first, last = trail[0], trail[-1]
        if self.draws_boxes:
            trail = [first, QPoint(last.x(), first.y()), last, QPoint(first.x(), last.y())]
        points, pixel = [self.toMapCoordinates(each) for each in trail], self.canvas().mapUnitsPerPixel()
        parts = polygons_in(QgsGeometry.fromPolygonXY([points]).makeValid()) if len(points) > 2 else []
        shape = max(parts, key=QgsGeometry.area, default=None)
        if shape is None or shape.area() < (_STILL_PIXELS * pixel) ** 2:
            shape = QgsGeometry.fromPointXY(points[0])
        return in_degrees(shape, self.canvas().mapSettings().destinationCrs())
