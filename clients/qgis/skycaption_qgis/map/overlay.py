"""What the plugin draws over the map while a person answers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from qgis.core import QgsCoordinateTransform, QgsCsException, QgsGeometry, QgsProject
from qgis.gui import QgsMapCanvas, QgsMapCanvasItem
from qgis.PyQt.QtCore import QPointF, QRectF, Qt
from qgis.PyQt.QtGui import QColor, QFont, QPainter, QPainterPath, QPen, QPolygonF

from .areas import WGS84

YES, NO, LISTED, DOUBTFUL, BESIDE, FRAME = "#39ff88", "#ff4d6d", "#ffd60a", "#ffffff", "#ff8ad8", "#35d6ff"
_EDGE = "#10161a"
_ARM = 6


class Figure(NamedTuple):
    """A shape in WGS84. A point is a plus, or a cross if it is a "no". All that is outside a `FRAME` is dimmed."""

    shape: QgsGeometry
    colour: str
    label: str = ""


def stroke(painter: QPainter, path: QPainterPath, colour: str) -> None:
    """With a dark edge, which shows on any imagery."""
    is_faint = colour in (DOUBTFUL, BESIDE)
    painter.strokePath(path, QPen(QColor(_EDGE), 2.5 if is_faint else 4))
    line = Qt.PenStyle.DashLine if is_faint else Qt.PenStyle.SolidLine
    painter.strokePath(path, QPen(QColor(colour), 1.5 if is_faint else 2, line))


class Overlay(QgsMapCanvasItem):
    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self.figures: Sequence[Figure] = ()
        self._paths: list[tuple[Figure, QPainterPath]] = []
        self._view = QRectF()

    def draw(self, figures: Sequence[Figure]) -> None:
        self.figures = figures
        self.updatePosition()

    def shut(self) -> None:
        self._canvas.scene().removeItem(self)

    def boundingRect(self) -> QRectF:
        return self._view

    def updatePosition(self) -> None:
        """QGIS calls it whenever the view has changed."""
        self.prepareGeometryChange()
        self._view = QRectF(self._canvas.rect())
        to_map = QgsCoordinateTransform(WGS84, self._canvas.mapSettings().destinationCrs(), QgsProject.instance())
        self._paths = []
        for figure in self.figures:
            shape = QgsGeometry(figure.shape)
            try:
                shape.transform(to_map)
            except QgsCsException:
                # A loaded finder may be from ground that this projection cannot show.
                continue
            if shape.boundingBoxIntersects(self._canvas.mapSettings().visibleExtent()):
                self._paths.append((figure, self._path(shape, figure.colour)))
        self.update()

    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for figure, path in self._paths:
            if figure.colour == FRAME:
                outside = QPainterPath(path)
                outside.addRect(self._view)
                painter.fillPath(outside, QColor(0, 0, 0, 70))
            stroke(painter, path, figure.colour)
        for figure, path in self._paths:
            if figure.label:
                text, font, box = QPainterPath(), QFont(self._canvas.font()), path.boundingRect()
                font.setBold(True)
                text.addText(QPointF(box.center().x() - 4 * len(figure.label), box.top() - 5), font, figure.label)
                painter.strokePath(text, QPen(QColor(_EDGE), 3))
                painter.fillPath(text, QColor("white"))

    def _path(self, shape: QgsGeometry, colour: str) -> QPainterPath:
        path = QPainterPath()
        if shape.area():
            for part in shape.asMultiPolygon() if shape.isMultipart() else [shape.asPolygon()]:
                for ring in part:
                    path.addPolygon(QPolygonF([self.toCanvasCoordinates(point) for point in ring]))
        if colour == NO or not shape.area():
            middle = self.toCanvasCoordinates(shape.boundingBox().center())
            for x, y in ((1, 1), (1, -1)) if colour == NO else ((1, 0), (0, 1)):
                path.moveTo(middle - QPointF(x, y) * _ARM)
                path.lineTo(middle + QPointF(x, y) * _ARM)
        return path
