"""The three kinds of question, each with its own settings."""

from __future__ import annotations

from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QCheckBox, QLineEdit, QSpinBox, QTabWidget

from ..errors import PluginError
from ..server.api import Json
from ..work.listing import Kind
from .widgets import form_of, match_box, plain_label

_KINDS: tuple[Kind, ...] = ("things", "hits", "changes")


class Tabs(QTabWidget):
    entered = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.find_match, self.changes_match = match_box(), match_box()
        self.length = QLineEdit(placeholderText="as usual, or such as 4m")
        self.hits = QSpinBox(minimum=1, maximum=1000, value=30)
        self.before, self.after = QLineEdit(placeholderText="2021..2022"), QLineEdit(placeholderText="2024-05")
        self.addTab(
            form_of(("", plain_label("Every one of a kind.")), ("Least match", self.find_match), ("Size", self.length)),
            "Find",
        )
        self.addTab(form_of(("", plain_label("The tiles that fit a sentence best.")), ("Hits", self.hits)), "Search")
        self.as_areas = QCheckBox("Only a first look, as areas")
        dates = ("Before", self.before), ("After", self.after)
        self.addTab(form_of(*dates, ("Least match", self.changes_match), ("", self.as_areas)), "Changes")
        for box in (self.length, self.before, self.after):
            box.returnPressed.connect(self.entered)

    @property
    def kind(self) -> Kind:
        return _KINDS[int(self.currentIndex())]

    def settings(self, kind: Kind, text: str, *, has_finder: bool) -> Json:
        """As a part of a request."""
        if kind == "hits":
            if not text:
                raise PluginError("Say what to look for, such as 'boats in a harbour'.")
            settings: Json = {"k": self.hits.value()}
        elif kind == "things":
            if not (text or has_finder):
                raise PluginError("Say what to look for, such as 'swimming pool', or teach a finder.")
            settings = {"min_match": self.find_match.value() / 100, "size": self.length.text().strip() or None}
        else:
            settings = {"before": self.before.text().strip(), "after": self.after.text().strip()}
            if not all(settings.values()):
                raise PluginError("Give both dates: each a year, a month such as 2024-05, a day, or a span.")
            settings["min_match"] = self.changes_match.value() / 100
            settings["shape"] = "areas" if self.as_areas.isChecked() else None
        return settings
