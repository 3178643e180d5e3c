"""The map tool that marks places, and draws the marks."""

from __future__ import annotations

from collections.abc import Sequence

from qgis.core import QgsCsException, QgsGeometry, QgsPointXY, QgsWkbTypes
from qgis.gui import QgsMapCanvas, QgsMapMouseEvent, QgsMapTool, QgsRubberBand
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor

from ..work.finders import Mark
from .areas import WGS84


class Marking(QgsMapTool):
    """A click is a yes. One with the right button or with Shift is a no."""

    clicked = pyqtSignal(bool, QgsPointXY)

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__(canvas)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self._marks: Sequence[Mark] = ()
        self._bands: list[QgsRubberBand] = []
        canvas.destinationCrsChanged.connect(self._draw)

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        if event.button() in (Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton):
            shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            self.clicked.emit(event.button() == Qt.MouseButton.LeftButton and not shifted, event.mapPoint())

    def show_marks(self, marks: Sequence[Mark]) -> None:
        self._marks = marks
        self._draw()

    def _draw(self) -> None:
        while self._bands:
            self.canvas().scene().removeItem(self._bands.pop())
        icons = QgsRubberBand.IconType
        for yes, icon, colour in ((True, icons.ICON_CROSS, "#39ff88"), (False, icons.ICON_X, "white")):
            if places := [QgsPointXY(mark.longitude, mark.latitude) for mark in self._marks if mark.yes == yes]:
                band = QgsRubberBand(self.canvas(), QgsWkbTypes.GeometryType.PointGeometry)
                band.setIcon(icon)
                band.setIconSize(11)
                band.setWidth(2)
                band.setColor(QColor(colour))
                band.setSecondaryStrokeColor(QColor("#10161a"))
                self._bands.append(band)
                for place in places:
                    try:
                        band.addGeometry(QgsGeometry.fromPointXY(place), WGS84, False)
                    except QgsCsException:
                        # A loaded finder may be from ground that this projection cannot show.
                        continue
                band.updatePosition()
                band.update()
