"""The panel: it starts the work that is asked for, and puts the results on the map."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from qgis.core import QgsProject
from qgis.gui import QgisInterface
from qgis.PyQt.QtWidgets import QDockWidget, QFrame, QPushButton, QScrollArea, QVBoxLayout, QWidget

from ..errors import PluginError
from ..map.areas import geometry_of, json_of
from ..map.pointer import Gesture
from ..map.results import Result
from ..server.api import Api, Json
from ..server.tasks import Runner
from ..walks.sampling import Sampling
from ..walks.stepping import Stepping, unchecked
from ..walks.walk import Walk
from ..work import wording
from ..work.drafts import Answer
from ..work.listing import Listing
from .finder_box import FinderBox
from .progress import Progress
from .question import Question
from .result_box import ResultBox
from .tabs import Tabs
from .teacher import Teacher
from .widgets import plain_label


class Panel(QDockWidget):
    def __init__(self, iface: QgisInterface) -> None:
        super().__init__("skycaption", objectName="skycaption")
        self._iface, self.question, self.tabs = iface, Question(iface), Tabs()
        self._runner = Runner(self, self.question.server.api)
        self.teacher = Teacher(self, self.question.server.api, self.question.dates)
        self.result: Result | None = None
        self.walk: Walk | None = None
        self._preview: Result | None = None
        self._notes: list[str] = []
        self._told = ""
        self.go, self.progress, self.message = QPushButton("Find"), Progress(), plain_label()
        self.results, self.finder = ResultBox(self._runner), FinderBox(iface.mapCanvas(), self.teacher)
        self._lay_out()

        self.tabs.currentChanged.connect(self._tab_chosen)
        for signal in (self.go.clicked, self.question.words.returnPressed, self.tabs.entered):
            signal.connect(lambda: self._attempt(self._ask))
        self.question.words.textEdited.connect(self._words_edited)
        self.progress.stop.clicked.connect(self._stop)
        self.progress.resume.clicked.connect(lambda: self._attempt(self._go_on))
        self._runner.busy.connect(self._show_progress)
        self._runner.failed.connect(self._tell)
        self.results.said.connect(self._tell)
        self.results.tabled.connect(iface.showAttributeTable)
        self.results.step.clicked.connect(lambda: self._attempt(self._step_through))
        self.results.sample.clicked.connect(lambda: self._attempt(self._draw_sample))
        self.finder.tool.made.connect(self._marked)
        self.finder.tool.failed.connect(self._say)
        self.finder.cleared.connect(self._finder_replaced)
        self.teacher.replaced.connect(self._finder_replaced)
        self.teacher.said.connect(self._tell)
        self.teacher.answered.connect(lambda: self._tell(""))
        self.teacher.changed.connect(self._teacher_changed)
        self.teacher.reviewed.connect(self._reviewed)
        self.teacher.learnt.connect(self._learnt)
        QgsProject.instance().cleared.connect(self._forget_result)
        self.question.words.setText(self.teacher.draft.text)
        self._teacher_changed()

    def shut(self) -> None:
        self._end_walk()
        self._runner.shut()
        self.teacher.shut()
        self.finder.shut()
        QgsProject.instance().cleared.disconnect(self._forget_result)

    def _lay_out(self) -> None:
        column = QVBoxLayout(main := QWidget())
        column.setContentsMargins(0, 0, 0, 0)
        for part in (self.question, self.tabs, self.go, self.progress, self.message, self.results, self.finder):
            column.addWidget(part)
        column.addStretch(1)
        self._main, self._pages = main, QVBoxLayout(content := QWidget())
        self._pages.addWidget(main)
        self.setWidget(QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame))
        self.widget().setWidget(content)
        self.widget().setMinimumWidth(max(content.minimumSizeHint().width() + 20, 350))

    def _tab_chosen(self) -> None:
        self.go.setText({"things": "Find", "hits": "Search", "changes": "Compare"}[self.tabs.kind])
        self.question.ask_dates(self.tabs.kind != "changes")

    def _words_edited(self) -> None:
        self.finder.use.setChecked(self.teacher.is_usable and self.question.text == self.teacher.draft.text)

    def _say(self, text: str) -> None:
        self.message.setText(text)
        self._show_progress()

    def _tell(self, text: str) -> None:
        """It stays above the result until the user does something else."""
        self._told = text
        if text or not self.teacher.result:
            self._say(text)

    def _show_progress(self) -> None:
        listing = self.result.listing if self.result else None
        is_busy = self._runner.is_busy or self.teacher.is_awaited
        self.progress.show_state(listing.done if listing and listing.token else None, is_busy=is_busy)
        self.results.setEnabled(not (is_busy or self.teacher.is_catching_up))

    def _attempt(self, action: Callable[[], None], *, by_user: bool = True) -> None:
        self._runner.drop()
        self.teacher.when_learnt(None)
        self._told = "" if by_user else self._told
        try:
            action()
        except PluginError as error:
            self._say(str(error))

    def _stop(self) -> None:
        self._runner.drop()
        self.teacher.when_learnt(None)
        if self.result and self.result.listing.token:
            listing = self.result.current()
            self._say(f"Stopped at {listing.done:.0%}, with {wording.tally(listing)}. That is no count of it all.")
        else:
            self._say("Stopped." + " The first look is no count." * bool(self.result and self.result.first_look))

    # Asking

    def _ask(self, *, is_preview: bool = False) -> None:
        kind = "things" if is_preview else self.tabs.kind
        uses_finder = kind != "hits" and self.finder.use.isChecked()
        text, draft = self.question.text, self.teacher.draft
        settings = self.tabs.settings(kind, text, has_finder=uses_finder)
        narrowed, notes = self.question.narrowed()

        def begin(finder: Json | None) -> None:
            asked = {**settings, "filter": narrowed, **({"finder": finder} if finder else {"text": text})}
            listing = Listing.of(kind, draft.title, asked, draft.name) if finder else Listing.of(kind, text, asked)
            listing.title += " as you teach" * is_preview
            self._begin(Result(listing, draft.identity if finder else None), notes, is_preview=is_preview)

        if uses_finder:
            self._say("Learning from your answers…")
            self.teacher.when_learnt(begin)
        else:
            begin(None)

    def _begin(self, result: Result, notes: list[str], *, is_preview: bool) -> None:
        """While a person marks, each preview takes the place of the last. Other results may have taken hours."""
        with self._keeping_the_chosen_layer():
            if self.result:
                self.result.drop_first_look()
            if is_preview and self._preview:
                self._preview.remove()
            if is_preview and self.result and self._is_the_finders(self.result):
                self.result.hide()
        self._preview = result if is_preview else self._preview
        self.result, self._notes = result, notes
        self.teacher.follow(None)
        self.results.offer(None)
        self._say("Taking a first look…" if result.listing.kind == "things" and not is_preview else "Working…")
        self._follow(result, with_first_look=result.listing.kind == "things" and not is_preview)

    def _go_on(self) -> None:
        if self.result:
            self._follow(self.result, with_first_look=False)

    def _follow(self, result: Result, *, with_first_look: bool) -> None:
        def work(api: Api) -> Iterator[Callable[[], None]]:
            if with_first_look:
                rough = Listing("things", "", {**result.listing.request, "quick": True, "with_ground": False})
                for page in rough.pages(api):
                    result.listing.about.update(rough.about)
                    yield partial(result.first_look.extend, page["things"])
            for page in result.listing.pages(api):
                yield partial(result.add, page)

        def each(step: Callable[[], None]) -> None:
            step()
            self._show_result()

        def then() -> None:
            if self._is_the_finders(result) and not self.teacher.draft.is_blank:
                self.teacher.follow(result)
                self.teacher.review()

        self._runner.follow(work, each, then)

    def _show_result(self) -> None:
        if not (result := self.result):
            return
        with self._keeping_the_chosen_layer():
            result.draw()
        self.results.offer(result)
        rough = f"A first look suggests {len(result.first_look):,}"
        if result.listing.is_whole:
            self._say("\n\n".join(filter(None, [self._told, result.text(), *self._notes])))
        elif not result.listing.head:
            self._say(f"{rough}. The detector is now going over the ground.")
        elif self._runner.is_busy:
            more = f" {rough} more in the rest." if result.first_look else ""
            self._say(f"So far: {wording.tally(result.listing)}.{more}")

    @contextmanager
    def _keeping_the_chosen_layer(self) -> Iterator[None]:
        """It may hold the polygons that the next question is asked of."""
        chosen = self._iface.activeLayer()
        chosen_id = chosen.id() if chosen else ""
        yield
        if chosen := QgsProject.instance().mapLayer(chosen_id):
            self._iface.setActiveLayer(chosen)
        self._iface.mapCanvas().refresh()

    def _forget_result(self) -> None:
        self._end_walk()
        self._runner.drop()
        self.result = self._preview = None
        self.teacher.follow(None)
        self.results.offer(None)
        self._say("")

    # Teaching

    def _is_the_finders(self, result: Result) -> bool:
        """Whether the answers in the panel are about the same kind of thing."""
        draft, listing = self.teacher.draft, result.listing
        if result.origin:
            return result.origin is draft.identity
        return listing.kind != "hits" and bool(draft.text) and listing.words == draft.text

    def _marked(self, gesture: Gesture) -> None:
        if self.teacher.draft.is_blank:
            self.teacher.start(self.question.text)
        self._runner.drop()
        result, place = self.result, json_of(gesture.shape)
        areas = result.listing.request["filter"].get("areas", ()) if result else ()
        holds = all(geometry_of(area).intersects(gesture.shape) for area in areas)
        is_followed = result and holds and result.listing.kind == "things" and self._is_the_finders(result)
        self.teacher.follow(result if is_followed else None)
        mark = {"answer": "no" if gesture.is_other else "yes", "geometry": place}
        self.question.words.setText(self.teacher.draft.text)
        self.teacher.add(Answer([mark], place, self.question.dates()["when"]), learning=True)
        self.finder.use.setChecked(self.teacher.is_usable)

    def _teacher_changed(self) -> None:
        self.question.words.setPlaceholderText("" if self.teacher.is_usable else "swimming pool")
        self.question.offer_sampled(self.teacher.draft.sampled)
        self._show_progress()

    def _reviewed(self) -> None:
        if self.teacher.result is self.result and not self.walk:
            self._show_result()

    def _learnt(self) -> None:
        if self.finder.mark.isChecked() and self.finder.use.isChecked():
            self._attempt(partial(self._ask, is_preview=True), by_user=False)

    def _finder_replaced(self) -> None:
        self._runner.drop()
        self._preview = None
        self.question.words.setText(self.teacher.draft.text)
        self._tell("")

    # Walks

    def _teach_from(self, result: Result) -> bool:
        """Makes the panel's finder that of the result. False if the user would rather keep the one that is there."""
        if not self._is_the_finders(result):
            if result.origin:
                raise PluginError("This was found by a finder that is no longer in the panel. Ask again.")
            if not self.finder.may_discard():
                return False
            self.teacher.start(result.listing.words)
        self.teacher.follow(result)
        return True

    def _step_through(self) -> None:
        if not (result := self.result):
            return
        if not unchecked(result):
            raise PluginError(f"{result.text()}\n\nNone is left to check.")
        teaches = result.listing.kind == "things" or result.listing.is_of_objects
        if not teaches or self._teach_from(result):
            self._start_walk(Stepping(self._iface.mapCanvas(), self.teacher, result, self._runner, teaches=teaches))

    def _draw_sample(self) -> None:
        if not ((result := self.result) and self._teach_from(result)):
            return
        listing = result.current()
        asked = {
            **self.teacher.draft.asked(),
            "filter": listing.request["filter"],
            "things": [*listing.rows, *listing.doubtful],
            "extended": not listing.is_of_objects,
            "squares": self.results.squares.value(),
        }

        def then(drawn: Json) -> None:
            if not all(square["footprint"] for square in drawn["squares"]):
                self._say("Some of this imagery has no place on the map. Choose an area, or check it on the web page.")
            elif not drawn["squares"]:
                self._say(f"All of this ground is checked.\n\n{result.text()}")
            else:
                self.teacher.add_sample(drawn["finder"], listing.request["filter"])
                self._start_walk(Sampling(self._iface.mapCanvas(), self.teacher, result, drawn["squares"]))

        self._say("Drawing squares…")
        self._runner.start(lambda api: api.call("v1/sample", asked), then)

    def _start_walk(self, walk: Walk) -> None:
        self.walk = walk
        if self.finder.mark.isChecked():
            self._iface.mapCanvas().unsetMapTool(self.finder.tool)
        self._main.hide()
        self._pages.addWidget(walk)
        self._runner.failed.connect(walk.note.setText)
        walk.finished.connect(self._finish_walk)

    def _finish_walk(self) -> None:
        self._end_walk()
        self._show_result()
        if self.teacher.result is self.result and self.teacher.draft.answers:
            self.teacher.learn()

    def _end_walk(self) -> None:
        if walk := self.walk:
            self.walk = None
            walk.shut()
            walk.hide()
            walk.deleteLater()
            self._main.show()
