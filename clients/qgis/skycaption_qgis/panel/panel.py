"""The panel: it starts the work that is asked for, and puts the results on the map."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from qgis.core import QgsApplication, QgsProject, QgsVectorLayer
from qgis.gui import QgisInterface
from qgis.PyQt.QtWidgets import (
    QDockWidget,
    QFrame,
    QLineEdit,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QSpinBox,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from ..errors import PluginError
from ..map.layers import add_on_top, make_layers
from ..server.api import Api, Json
from ..server.tasks import Runner
from ..work import asking
from ..work.finders import Draft
from .finder_box import FinderBox
from .question import Question
from .widgets import form_of, match_box, plain_label, side_by_side

_Ask = Callable[[Api, str, Json, Json], asking.Found]
"""From a title, the text or finder that is wanted, and a filter."""


class _Result(NamedTuple):
    layers: list[QgsVectorLayer]
    summary: list[str]
    draft: Draft | None


class Panel(QDockWidget):
    def __init__(self, iface: QgisInterface) -> None:
        super().__init__("skycaption", objectName="skycaption")
        self._iface, self._runner = iface, Runner(self)
        self._previews: list[str] = []
        self.question = Question(iface)
        self.finder = FinderBox(iface.mapCanvas(), lambda: self.question.text)
        self.find_match, self.changes_match = match_box(), match_box()
        self.hits = QSpinBox(minimum=1, maximum=asking.MOST_HITS, value=30)
        self.before, self.after = QLineEdit(placeholderText="2021..2022"), QLineEdit(placeholderText="2024-05")
        self.tabs, self.go = QTabWidget(), QPushButton("Find")
        self.tabs.addTab(form_of(("", plain_label("Every one of a kind.")), ("Least match", self.find_match)), "Find")
        self.tabs.addTab(
            form_of(("", plain_label("The tiles that fit a sentence best.")), ("Hits", self.hits)), "Search"
        )
        dates = ("Before", self.before), ("After", self.after)
        self.tabs.addTab(form_of(*dates, ("Least match", self.changes_match)), "Changes")
        self.cancel, self.message = QPushButton("Cancel"), plain_label()
        self._working = side_by_side(QProgressBar(maximum=0, textVisible=False), self.cancel)
        self._working.hide()

        column = QVBoxLayout(content := QWidget())
        for part in (self.question, self.tabs, self.go, self.finder, self._working, self.message):
            column.addWidget(part)
        column.addStretch(1)
        self.setWidget(QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame))
        self.widget().setWidget(content)
        self.widget().setMinimumWidth(content.minimumSizeHint().width() + 20)

        self.tabs.currentChanged.connect(self._tab_chosen)
        for signal in (self.go.clicked, *(box.returnPressed for box in (self.question.words, self.before, self.after))):
            signal.connect(lambda: self._attempt((self._find, self._search, self._changes)[self.tabs.currentIndex()]))
        self.question.words.textEdited.connect(lambda: self.finder.use.setChecked(False))
        self.cancel.clicked.connect(self._runner.cancel)
        self._runner.busy.connect(self._working.setVisible)
        self._runner.failed.connect(self.message.setText)
        self.finder.said.connect(self.message.setText)
        self.finder.marked.connect(lambda: self._attempt(self._teach))
        self.finder.replaced.connect(self._finder_replaced)

    def shut(self) -> None:
        self._runner.shut()
        self.finder.shut()

    def _tab_chosen(self, index: int) -> None:
        name = self.tabs.tabText(index)
        self.go.setText(name.replace("Changes", "Compare"))
        for box in (self.question.since, self.question.until):
            box.setEnabled(name != "Changes")

    def _finder_replaced(self) -> None:
        self._runner.drop()
        self._previews = []
        self.message.clear()
        self.question.words.setText(self.finder.draft.text)

    def _attempt(self, action: Callable[[], None]) -> None:
        self._runner.drop()
        self.message.clear()
        try:
            action()
        except PluginError as error:
            self.message.setText(str(error))

    def _search(self) -> None:
        if not self.question.text:
            raise PluginError("Say what to look for, such as 'boats in a harbour'.")
        count = self.hits.value()
        self._start(lambda api, text, _, narrowed: asking.search(api, text, narrowed, count), None)

    def _find(self) -> None:
        if not (self.question.text or self._finder_in_use):
            raise PluginError("Say what to look for, such as 'swimming pool', or teach a finder.")
        self._start(partial(asking.find, min_match=self.find_match.value() / 100), self._finder_in_use)

    def _changes(self) -> None:
        dates = {"before": self.before.text().strip(), "after": self.after.text().strip()}
        if not all(dates.values()):
            raise PluginError("Give both dates: each a year, a month such as 2024-05, a day, or a span.")
        self._start(
            partial(asking.changes, min_match=self.changes_match.value() / 100, dates=dates), self._finder_in_use
        )

    def _teach(self) -> None:
        if not self._finder_in_use:
            self._remove_previews()
            raise PluginError("To go on, click on one of the things that you want.")
        ask = partial(asking.find, min_match=self.find_match.value() / 100, with_doubtful=True)
        self._start(ask, self._finder_in_use, is_preview=True)

    @property
    def _finder_in_use(self) -> Draft | None:
        return self.finder.draft if self.finder.use.isChecked() else None

    def _start(self, ask: _Ask, draft: Draft | None, *, is_preview: bool = False) -> None:
        """A draft stands in for the words, and is taught first if it has new clicks."""
        text, dates = self.question.text, self.question.dates()
        narrowed, notes = self.question.narrowed()

        def work(api: Api) -> _Result:
            taught = draft if not draft or draft.taught else draft.teach(api, dates)
            wanted = {"finder": taught.taught} if taught else {"text": text}
            found = ask(api, taught.title if taught else text, wanted, narrowed)
            layers = make_layers(found)
            for layer in layers:
                layer.moveToThread(QgsApplication.instance().thread())
            if draft and taught and len(taught.clicks) < len(draft.clicks):
                notes.append("A click on ground that is not indexed was left out.")
            if placeless := sum(not row["footprint"] for row in found.rows):
                notes.append(f"With no known place, and so only in the layer's table: {placeless:,}.")
            return _Result(layers, found.summary + notes, taught if taught is not draft else None)

        self._runner.start(
            draft.title if draft else text, self.question.server.api(), work, partial(self._show, is_preview)
        )

    def _show(self, is_preview: bool, result: _Result) -> None:
        """A preview takes the place of the last one."""
        # The chosen layer may hold the polygons that the next question is asked of.
        chosen = self._iface.activeLayer()
        chosen_id = chosen.id() if chosen else ""
        if result.draft:
            self.finder.show_draft(result.draft)
        for layer in result.layers:
            layer.setName(f"{layer.name()} (as you teach)" if is_preview else layer.name())
            add_on_top(layer)
        if is_preview:
            self._remove_previews()
            self._previews = [layer.id() for layer in result.layers]
        if chosen := QgsProject.instance().mapLayer(chosen_id):
            self._iface.setActiveLayer(chosen)
        self.message.setText(" ".join(result.summary))

    def _remove_previews(self) -> None:
        QgsProject.instance().removeMapLayers(self._previews)
        self._previews = []
        self._iface.mapCanvas().refresh()
