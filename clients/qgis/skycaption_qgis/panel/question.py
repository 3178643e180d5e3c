"""The part of the panel that says what to look for, where and when."""

from __future__ import annotations

from qgis.gui import QgisInterface
from qgis.PyQt.QtWidgets import QComboBox, QFormLayout, QLineEdit, QWidget

from ..map import areas
from ..server.api import Json
from .server_row import ServerRow
from .widgets import day_box

_VIEW, _SELECTION, _EVERYWHERE = "The map view", "The selected polygons", "The whole archive"
_SAMPLED = "The sampled ground"


class Question(QWidget):
    def __init__(self, iface: QgisInterface) -> None:
        super().__init__()
        self._iface = iface
        self._sampled: Json | None = None
        self._has_dates = True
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
        self.where.currentIndexChanged.connect(lambda: self.ask_dates(self._has_dates))

    @property
    def text(self) -> str:
        return str(self.words.text().strip())

    def ask_dates(self, wanted: bool) -> None:
        self._has_dates = wanted
        for box in (self.since, self.until):
            box.setEnabled(wanted and self.where.currentText() != _SAMPLED)

    def offer_sampled(self, narrowed: Json | None) -> None:
        """An estimate holds only for the very filter of its sample, which no other view of the map gives again."""
        if narrowed is self._sampled:
            return
        self._sampled = narrowed
        if (index := self.where.findText(_SAMPLED)) >= 0:
            if index == self.where.currentIndex():
                self.where.setCurrentText(_VIEW)
            self.where.removeItem(index)
        if narrowed is not None:
            self.where.addItem(_SAMPLED)
            self.where.setCurrentText(_SAMPLED)

    def _period(self) -> str:
        """The dates as a span, or nothing."""
        ends = [
            box.date().toString("yyyy-MM-dd") if box.isEnabled() and not box.isNull() else ""
            for box in (self.since, self.until)
        ]
        return "..".join(ends) if any(ends) else ""

    def dates(self) -> Json:
        """As a filter."""
        if self._sampled and self._has_dates and self.where.currentText() == _SAMPLED:
            return {"when": self._sampled.get("when", "")}
        return {"when": self._period()}

    def narrowed(self) -> tuple[Json, list[str]]:
        """The API's filter, and what the user should know of it."""
        where = self.where.currentText()
        if where == _SAMPLED:
            return {**(self._sampled or {}), **self.dates()}, []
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
