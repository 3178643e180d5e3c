"""The archive's own pictures of a place, as the map can show only one date at a time."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from urllib.parse import urlencode

from qgis.PyQt.QtCore import QPointF, Qt
from qgis.PyQt.QtGui import QPainter, QPainterPath, QPixmap, QPolygonF
from qgis.PyQt.QtWidgets import QGridLayout, QLabel, QWidget

from ..map.areas import geometry_of
from ..map.overlay import LISTED, stroke
from ..panel.widgets import plain_label
from ..server.api import Api, Json
from ..server.tasks import Runner

_SIDE = 150
_SURROUNDINGS = 2.5


class CloseUps(QWidget):
    def __init__(self, runner: Runner, count: int) -> None:
        super().__init__()
        self._runner = runner
        self.pictures = [QLabel(wordWrap=True, alignment=Qt.AlignmentFlag.AlignCenter) for _ in range(count)]
        self._days = [plain_label() for _ in range(count)]
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        for column, (picture, day) in enumerate(zip(self.pictures, self._days)):
            picture.setFixedSize(_SIDE, _SIDE)
            day.setAlignment(Qt.AlignmentFlag.AlignHCenter)
            grid.addWidget(picture, 0, column)
            grid.addWidget(day, 1, column)

    def show_sights(self, sights: list[Json]) -> None:
        """Each has an `item`, and a `box` and an `outline` in its source's pixels."""
        for picture, day, sight, name in zip(self.pictures, self._days, sights, ("Before", "After")):
            picture.setText("…")
            day.setText("\n".join([name if sights[1:] else "", (sight["time"] or "")[:10]]).strip())

        def work(api: Api) -> Iterator[tuple[QLabel, Json, Json]]:
            for picture, sight in zip(self.pictures, sights):
                box = sight["box"]
                side = round(_SURROUNDINGS * max(box["width"], box["height"]))
                corner = {"x": box["x"] + (box["width"] - side) // 2, "y": box["y"] + (box["height"] - side) // 2}
                yield picture, sight, api.call(f"close-up?{urlencode({'item': sight['item'], 'side': side, **corner})}")

        self._runner.follow(work, lambda made: self._draw(*made), lambda: None)

    def shut(self) -> None:
        self._runner.drop()

    def _draw(self, label: QLabel, sight: Json, close_up: Json) -> None:
        picture, window, side = QPixmap(), close_up["window"], round(_SIDE * self.devicePixelRatioF())
        picture.loadFromData(base64.b64decode(close_up["jpeg"]))
        picture = picture.scaled(
            side, side, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
        )
        zoom, path = picture.width() / window["width"], QPainterPath()
        for part in geometry_of(sight["outline"]).asMultiPolygon() if sight["outline"] else ():
            points = (QPointF(point.x() - window["x"], point.y() - window["y"]) * zoom for point in part[0])
            path.addPolygon(QPolygonF(list(points)))
        painter = QPainter(picture)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        stroke(painter, path, LISTED)
        painter.end()
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        label.setPixmap(picture)
