"""The part of the panel that says what to look for, where and when."""

from __future__ import annotations

from qgis.gui import QgisInterface
from qgis.PyQt.QtWidgets import QComboBox, QFormLayout, QLineEdit, QWidget

from ..map import areas
from ..server.api import Json
from .server_row import ServerRow
from .widgets import day_box

_VIEW, _SELECTION, _EVERYWHERE = "The map view", "The selected polygons", "The whole archive"


class Question(QWidget):
    def __init__(self, iface: QgisInterface) -> None:
        super().__init__()
        self._iface = iface
        self.server = ServerRow()
        self.words = QLineEdit(placeholderText="swimming pool")
        self.where = QComboBox()
        self.where.addItems([_VIEW, _SELECTION, _EVERYWHERE])
        self.since, self.until = day_box(), day_box()
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow("Server", self.server)
        form.addRow("Look for", self.words)
        form.addRow("In", self.where)
        form.addRow("Taken from", self.since)
        form.addRow("Until", self.until)

    @property
    def text(self) -> str:
        return str(self.words.text().strip())

    def dates(self) -> Json:
        """As a filter. Both days are taken in, in UTC."""
        ends = (("since", self.since, 0), ("before", self.until, 1))
        return {
            name: box.date().addDays(days).toString("yyyy-MM-dd") + "T00:00:00Z"
            for name, box, days in ends
            if box.isEnabled() and not box.isNull()
        }

    def narrowed(self) -> tuple[Json, list[str]]:
        """The API's filter, and what the user should know of it."""
        where = self.where.currentText()
        if where == _EVERYWHERE:
            return self.dates(), []
        area = (
            areas.view_area(self._iface.mapCanvas())
            if where == _VIEW
            else areas.selected_area(self._iface.activeLayer())
        )
        if area is None:
            return self.dates(), ["The view reaches past the edge of the globe, so this is of the whole archive."]
        return {**self.dates(), "areas": [area]}, []
