"""Puts a study's questions to judges. Nothing that it shows them names a system."""

import hashlib
import threading
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal, TypeAlias

from skycaption.errors import InvalidInputError, NotFoundError, disk_errors
from skycaption_lab.judging.formats.unmarked import marked
from skycaption_lab.judging.judgments import (
    Judgment,
    Marks,
    Preference,
    Scores,
    append_judgment,
    judge_of,
    read_judgments,
)
from skycaption_lab.judging.standing import standing
from skycaption_lab.judging.study import Comparison, Picture, Question, Rating, ready_questions, state_of

Choice: TypeAlias = Literal["left", "same", "right"]


class Panel:
    """Each judge has an order of questions and of sides that is random, and the same when they come back.

    With a `folder`, results that are saved in it meanwhile become questions too. Positions then shift, so an answer
    and a step back go by a question's id.
    """

    def __init__(self, questions: Sequence[Question], log: Path, seed: int, folder: Path | None = None) -> None:
        self._log = log
        self._seed = seed
        self._folder = folder
        self._state: object = None
        self._lock = threading.RLock()
        self._pictures: list[Picture] = []
        self._asked: dict[str, Question] = {}
        # Now, and not after the first answer, if it cannot be written.
        log.touch()
        for judgment in marked(read_judgments(log), questions):
            append_judgment(log, judgment)
        self._take_up(questions)
        # For each judge, in the order in which they first answered.
        self._trails: dict[str, list[tuple[str, ...]]] = defaultdict(list)
        for judge, key in sorted(self._judged, key=lambda each: self._judged[each].time):
            self._trails[judge].append(key)

    def answered(self, judge: str) -> list[bool]:
        with self._lock, disk_errors():
            if self._folder and (state := state_of(self._folder)) != self._state:
                self._take_up(ready_questions(self._folder))
                self._state = state
            return [(judge_of(judge), question.key) in self._judged for question in self._order(judge)]

    def previous(self, judge: str, id: str | None) -> int | None:
        """The position of the question that the judge answered before this one. For an open one, it is their last."""
        with self._lock:
            trail, key = self._trails[judge_of(judge)], self._asked[id].key if id in self._asked else None
            positions = {question.key: position for position, question in enumerate(self._order(judge))}
            is_answered = (judge_of(judge), key) in self._judged and key in trail
            earlier = takewhile(lambda each: each != key, trail) if is_answered else trail
            standing_keys = [each for each in earlier if each in positions and (judge_of(judge), each) in self._judged]
            return positions[standing_keys[-1]] if standing_keys else None

    def picture(self, number: int) -> Picture:
        if not 0 <= number < len(self._pictures):
            raise NotFoundError(f"There is no picture {number}. Reload the page.")
        return self._pictures[number]

    def question(self, judge: str, position: int) -> dict[str, Any]:
        """What the page shows, with the judge's earlier answer if there is one."""
        question = self._at(judge, position)
        return {"id": self._id(question), **self._shown(judge, question)}

    def record(self, judge: str, position: int, answer: Choice | Scores, id: str | None = None) -> None:
        """With an `id`, it is an answer to the question that was shown under it, wherever that stands now."""
        with self._lock, disk_errors():
            if id and id not in self._asked:
                raise NotFoundError("That question is from an earlier run. Reload the page.")
            question = self._asked[id] if id else self._at(judge, position)
            judgment, asked = self._judgment(judge, question, answer), (judge_of(judge), question.key)
            earlier = self._judged.get(asked)
            # A pooled answer may come from a machine whose clock is ahead.
            judgment.time = (
                max(datetime.now(UTC), earlier.time + timedelta(microseconds=1)) if earlier else datetime.now(UTC)
            )
            append_judgment(self._log, judgment)
            if not earlier:
                trail = self._trails[judgment.judge]
                trail[:] = [*(key for key in trail if key != question.key), question.key]
            if self._id(question) in self._current:
                self._judged[asked] = judgment

    def _shown(self, judge: str, question: Question) -> dict[str, Any]:
        earlier = self._judged.get((judge_of(judge), question.key))
        if isinstance(question, Rating):
            scores = earlier.scores if isinstance(earlier, Marks) else None
            picture = self._numbers[question.picture]
            return {"kind": "rating", "picture": picture, "caption": question.caption, "answer": scores}
        sides = self._sides(judge, question)
        side_of: dict[str | None, str] = {question.systems[index]: side for side, index in sides.items()}
        return {
            "kind": "comparison",
            "query": None if question.example else question.query,
            "example": question.example and self._numbers[question.example],
            "answer": side_of.get(earlier.better, "same") if isinstance(earlier, Preference) else None,
            **{side: [self._numbers[picture] for picture in question.rankings[index]] for side, index in sides.items()},
        }

    def _judgment(self, judge: str, question: Question, answer: Choice | Scores) -> Judgment:
        if isinstance(question, Comparison) and isinstance(answer, str):
            names = {side: question.systems[index] for side, index in self._sides(judge, question).items()}
            return Preference(
                judge=judge,
                query=question.query,
                left=names["left"],
                right=names["right"],
                better=names.get(answer),
                shown=question.shown,
                seen=question.seen,
            )
        if isinstance(question, Rating) and isinstance(answer, Scores):
            return Marks(
                judge=judge,
                source=question.picture.source,
                content=question.picture.content,
                caption=question.caption,
                systems=list(question.systems),
                scores=answer,
            )
        raise InvalidInputError("That answer is for another kind of question. Reload the page.")

    def _take_up(self, questions: Sequence[Question]) -> None:
        # Numbered in no system's order. A number that a page has keeps its meaning.
        new = {picture for each in questions for picture in each.pictures} - set(self._pictures)
        self._pictures += sorted(new, key=self._draw)
        self._numbers = {picture: number for number, picture in enumerate(self._pictures)}
        self._judged = {(each.judge, each.key): each for each in standing(read_judgments(self._log), questions)}
        self._current = {self._id(each): each for each in questions}
        self._asked |= self._current

    def _id(self, question: Question) -> str:
        return self._draw("id", question.key, isinstance(question, Comparison) and question.seen).hex()[:16]

    def _order(self, judge: str) -> list[Question]:
        return sorted(
            self._current.values(), key=lambda each: (isinstance(each, Rating), self._draw(judge_of(judge), each.key))
        )

    def _at(self, judge: str, position: int) -> Question:
        if not 0 <= position < len(order := self._order(judge)):
            raise NotFoundError(f"There is no question {position}. Reload the page.")
        return order[position]

    def _sides(self, judge: str, question: Comparison) -> dict[str, int]:
        left = self._draw("side", judge_of(judge), question.key)[0] % 2
        return {"left": left, "right": 1 - left}

    def _draw(self, *about: object) -> bytes:
        return hashlib.sha256(repr((self._seed, about)).encode()).digest()
