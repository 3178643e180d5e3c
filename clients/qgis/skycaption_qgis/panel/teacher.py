"""Takes a person's answers: it keeps them, has the server review them at once, and has it learn behind them."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSignal

from ..errors import PluginError
from ..map.areas import geometry_of
from ..map.results import Result
from ..server.api import Api, Json
from ..server.tasks import Runner
from ..work.drafts import Answer, Draft, Shelf
from ..work.files import read_finder, write_file
from ..work.wording import quality_text

# The server cannot give up a lesson half way, so one starts only when the hand rests.
_REST_MS = 2000


class _Taught(NamedTuple):
    answers: tuple[Answer, ...]
    finder: Json
    quality: str


class Teacher(QObject):
    """`standing` is the latest review. The `result` is the one that the answers speak of, if any."""

    changed = pyqtSignal()
    reviewed = pyqtSignal()
    answered = pyqtSignal()
    learnt = pyqtSignal()
    replaced = pyqtSignal()
    said = pyqtSignal(str)

    draft: Draft
    standing: Json
    result: Result | None
    _reviewed: tuple[Answer, ...] | None
    _taught: _Taught | None
    _waiting: Callable[[Json], object] | None
    _saving: Callable[[Json], object] | None

    def __init__(self, parent: QObject, connect: Callable[[], Api], dates: Callable[[], Json]) -> None:
        super().__init__(parent)
        self._dates = dates
        self._reviewer, self._learner, self._loader = (Runner(self, connect) for _ in range(3))
        self._shelf = Shelf(Path(QgsApplication.qgisSettingsDirPath(), "skycaption"))
        self._rest = QTimer(self, singleShot=True, interval=_REST_MS)
        self._rest.timeout.connect(self.learn)
        for runner in (self._reviewer, self._learner, self._loader):
            runner.failed.connect(self._failed)
            runner.busy.connect(lambda _: self.changed.emit())
        self._begin(self._shelf.take())
        self._saved = Draft()

    def shut(self) -> None:
        self._rest.stop()
        for runner in (self._reviewer, self._learner, self._loader):
            runner.shut()
        self._shelf.close()

    @property
    def is_saved(self) -> bool:
        return self.draft.loaded is self._saved.loaded and self.draft.answers == self._saved.answers

    @property
    def is_usable(self) -> bool:
        """Whether it can stand in for the words."""
        marks = (mark for answer in self.draft.answers for mark in answer.marks)
        return bool(self.draft.loaded) or any(mark["answer"] == "yes" for mark in marks)

    @property
    def is_learning(self) -> bool:
        return self._learner.is_busy or self._rest.isActive()

    @property
    def is_busy(self) -> bool:
        return self.is_learning or self._reviewer.is_busy or self._loader.is_busy

    @property
    def is_awaited(self) -> bool:
        return self._waiting is not None

    @property
    def is_catching_up(self) -> bool:
        """Whether the result does not show the latest answers yet."""
        return self._reviewer.is_busy and self._reviewed is not None and self._reviewed != self.draft.answers

    @property
    def unreviewed(self) -> list[Answer]:
        return [each for each in self.draft.answers if each not in (self._reviewed or ())]

    @property
    def quality(self) -> str:
        return self._taught.quality if self._taught and self._taught.answers == self.draft.answers else ""

    @property
    def finder(self) -> Json | None:
        """None while it has answers to learn."""
        rest = self._rest_to_learn()
        is_outdated = rest.loaded is self.draft.loaded and self.standing.get("needs_teaching", True)
        return None if rest.answers or is_outdated else rest.loaded

    def start(self, text: str) -> None:
        self._begin(Draft(text))
        self._changed()

    def load(self, path: Path) -> None:
        """What was there stays, unless the server takes the file."""
        dates = self._dates()

        def work(api: Api) -> tuple[Json, Json]:
            finder = read_finder(path)
            try:
                return finder, api.call("v1/review", {"finder": finder, "filter": dates})
            except PluginError as error:
                raise PluginError(f"{path.name} was not loaded. {error}") from None

        def then(read: tuple[Json, Json]) -> None:
            finder, standing = read
            self._begin(Draft(standing["text"], path.stem, finder))
            self.standing, self._reviewed = standing, ()
            self._changed()
            self.replaced.emit()

        self._loader.start(work, then)

    def save(self, path: Path) -> None:
        def write(finder: Json) -> None:
            try:
                write_file(path, (json.dumps(finder) + "\n").encode())
            except PluginError as error:
                self.said.emit(str(error))
                return
            self._saved = self.draft = replace(self.draft, name=path.stem)
            self._changed()
            self.said.emit(f"Saved {path}. It holds a small picture of each marked place.")

        self._saving = write
        self.learn()

    def follow(self, result: Result | None) -> None:
        """From now on, the answers are applied to it."""
        if result is not self.result:
            self.result, self._reviewed = result, None

    def add(self, answer: Answer, *, learning: bool) -> None:
        self._answer((*self.draft.answers, answer), learning=learning)

    def take_back(self, answer: Answer, *, learning: bool) -> None:
        if self.result:
            self.result.verdicts.pop(answer, None)
        self._answer(tuple(each for each in self.draft.answers if each is not answer), learning=learning)

    def add_sample(self, finder: Json, narrowed: Json) -> None:
        self.draft = replace(self.draft, loaded=finder, sampled=narrowed)
        self._changed()

    def when_learnt(self, then: Callable[[Json], object] | None) -> None:
        """It gives the finder, now or later. Only the latest caller waits."""
        self._waiting = then
        if then:
            self.learn()
        self.changed.emit()

    def learn(self) -> None:
        """It does the next step towards a finder, and comes back here after that."""
        self._rest.stop()
        self._is_wanted = True
        if self._reviewed != self.draft.answers and not self.finder:
            self.review()
        elif finder := self.finder:
            # What it is learning has been taken back.
            self._learner.drop()
            waiting, self._saving, self._waiting, self._is_wanted = (self._saving, self._waiting), None, None, False
            for then in filter(None, waiting):
                then(finder)
        elif not (self.is_usable or self._waiting or self._saving):
            self._is_wanted = False
        elif not self._learner.is_busy:
            draft = self.draft
            asked = {**self._rest_to_learn().asked(), "questions": 0}
            self._learner.start(lambda api: api.call("v1/teach", asked), partial(self._learn_from, draft))
        self.changed.emit()

    def review(self) -> None:
        """If one is under way, this follows it."""
        if self._reviewer.is_busy:
            return
        draft, rest, result = self.draft, self._rest_to_learn(), self.result
        is_of_things = result and result.listing.kind == "things"
        narrowed = result.listing.request["filter"] if result and is_of_things else self._dates()

        def work(api: Api) -> Json:
            for answer in (each for each in draft.answers if each.when and each.footprint):
                point = geometry_of(answer.footprint or {}).pointOnSurface().asPoint()
                answer.settle_date(api, point.x(), point.y())
            return api.call("v1/review", {**rest.asked(), "filter": narrowed, "things": things})

        things = result.near(draft.answers) if result else []
        self._reviewer.start(work, partial(self._take_review, draft, rest, result))

    def _rest_to_learn(self) -> Draft:
        """From the latest finder that was learnt, which has outlines for its points, unless some of that was undone."""
        draft, taught = self.draft, self._taught
        if not (taught and draft.starts_with(taught.answers)):
            return draft
        # Squares may have been drawn since.
        samples = {"samples": draft.loaded["samples"]} if draft.loaded and "samples" in draft.loaded else {}
        return replace(draft, loaded={**taught.finder, **samples}, answers=draft.answers[len(taught.answers) :])

    def _begin(self, draft: Draft) -> None:
        self._rest.stop()
        self.draft = self._saved = draft
        self.standing = {}
        self.result = self._reviewed = self._taught = self._waiting = self._saving = None
        self._is_wanted = False
        for runner in (self._reviewer, self._learner, self._loader):
            runner.drop()

    def _answer(self, answers: tuple[Answer, ...], *, learning: bool) -> None:
        self.draft, self._is_wanted = replace(self.draft, answers=answers), bool(self._waiting or self._saving)
        self._rest.start() if learning else self._rest.stop()
        self._changed()
        self.answered.emit()
        self.review()

    def _changed(self) -> None:
        try:
            self._shelf.clear() if self.is_saved else self._shelf.keep(self.draft)
        except PluginError as error:
            self.said.emit(f"Your answers will not outlast QGIS unless you save them. {error}")
        self.changed.emit()

    def _take_review(self, draft: Draft, rest: Draft, result: Result | None, standing: Json) -> None:
        owners = [answer for answer in rest.answers for _ in answer.marks]
        unplaced = [owners[position] for position in standing["unplaced"]]
        lost = [each for each in draft.answers if unplaced.count(each) == len(each.marks)]
        self.standing, self._reviewed = standing, tuple(each for each in draft.answers if each not in lost)
        if result and result.listing.kind == "things":
            result.standing = standing
        if lost:
            self.draft = replace(self.draft, answers=tuple(each for each in self.draft.answers if each not in lost))
        self._changed() if lost else self.changed.emit()
        self.reviewed.emit()
        if lost:
            self.said.emit("Nothing was marked there, as no imagery of those dates is indexed at that place.")
        has_learnt = bool(rest.answers and self.draft.answers and self.finder)
        if self._reviewed != self.draft.answers or result is not self.result or has_learnt:
            self._reviewed = self._reviewed if result is self.result else None
            self.review()
        elif self._is_wanted:
            self.learn()

    def _learn_from(self, draft: Draft, reply: Json) -> None:
        if self.draft.starts_with(draft.answers):
            self._taught = _Taught(draft.answers, reply["finder"], quality_text(reply["quality"]))
        is_latest, was_awaited = draft.answers == self.draft.answers, self.is_awaited
        if self._is_wanted:
            self.learn()
        if is_latest:
            self.review()
            if not was_awaited:
                self.learnt.emit()

    def _failed(self, message: str) -> None:
        self._waiting, self._saving, self._is_wanted = None, None, False
        self.changed.emit()
        self.said.emit(message)
