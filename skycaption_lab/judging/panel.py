"""Puts a study's questions to judges. Nothing that it shows them names a system."""

import hashlib
import threading
from collections.abc import Sequence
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
from skycaption_lab.judging.study import Comparison, Picture, Question, Rating

Choice: TypeAlias = Literal["left", "same", "right"]


class Panel:
    """Each judge has an order of questions and of sides that is random, and the same when they come back."""

    def __init__(self, questions: Sequence[Question], log: Path, seed: int) -> None:
        self._questions = questions
        self._log = log
        self._seed = seed
        self._lock = threading.Lock()
        # Now, and not after the first answer, if it cannot be written.
        log.touch()
        for judgment in marked(read_judgments(log), questions):
            append_judgment(log, judgment)
        self._judged = {(each.judge, each.key): each for each in standing(read_judgments(log), questions)}
        # Numbered in no system's order.
        self._pictures = sorted({picture for each in questions for picture in each.pictures}, key=self._draw)
        self._numbers = {picture: number for number, picture in enumerate(self._pictures)}

    def answered(self, judge: str) -> list[bool]:
        return [(judge_of(judge), question.key) in self._judged for question in self._order(judge)]

    def picture(self, number: int) -> Picture:
        if not 0 <= number < len(self._pictures):
            raise NotFoundError(f"There is no picture {number}. Reload the page.")
        return self._pictures[number]

    def question(self, judge: str, position: int) -> dict[str, Any]:
        """What the page shows, with the judge's earlier answer if there is one."""
        question = self._at(judge, position)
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

    def record(self, judge: str, position: int, answer: Choice | Scores) -> None:
        question = self._at(judge, position)
        judgment: Judgment
        if isinstance(question, Comparison) and isinstance(answer, str):
            names = {side: question.systems[index] for side, index in self._sides(judge, question).items()}
            left, right = names["left"], names["right"]
            judgment = Preference(
                judge=judge,
                query=question.query,
                left=left,
                right=right,
                better=names.get(answer),
                shown=question.shown,
            )
        elif isinstance(question, Rating) and isinstance(answer, Scores):
            source, systems = question.picture.source, list(question.systems)
            judgment = Marks(judge=judge, source=source, caption=question.caption, systems=systems, scores=answer)
        else:
            raise InvalidInputError("That answer is for another kind of question. Reload the page.")
        with self._lock, disk_errors():
            append_judgment(self._log, judgment)
            self._judged[judgment.judge, question.key] = judgment

    def _order(self, judge: str) -> list[Question]:
        return sorted(
            self._questions, key=lambda each: (isinstance(each, Rating), self._draw(judge_of(judge), each.key))
        )

    def _at(self, judge: str, position: int) -> Question:
        if not 0 <= position < len(self._questions):
            raise NotFoundError(f"There is no question {position}. Reload the page.")
        return self._order(judge)[position]

    def _sides(self, judge: str, question: Comparison) -> dict[str, int]:
        left = self._draw("side", judge_of(judge), question.key)[0] % 2
        return {"left": left, "right": 1 - left}

    def _draw(self, *about: object) -> bytes:
        return hashlib.sha256(repr((self._seed, about)).encode()).digest()
