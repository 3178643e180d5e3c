"""Judgments as tables with intervals.

Judges of one query or picture tend to agree, so their answers are not independent. They are averaged first, and
the intervals come from resampling the queries or pictures.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from skycaption_lab.evaluation.tables import Estimate, Table
from skycaption_lab.judging.judgments import Judgment, Marks, Preference, Scores

_ENOUGH = 10

Answers = Mapping[str, Mapping[str, Sequence[Sequence[float]]]]
"""By row of the table, and then by query or picture: each answer, as a number for each column."""


def summarise(judgments: Sequence[Judgment]) -> list[Table]:
    preferences = [each for each in judgments if isinstance(each, Preference)]
    marks = [each for each in judgments if isinstance(each, Marks)]
    return [*([_preferences(preferences)] if preferences else ()), *([_marks(marks)] if marks else ())]


def _preferences(preferences: Sequence[Preference]) -> Table:
    answers: dict[str, dict[str, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    for each in preferences:
        first, second = sorted((each.left, each.right))
        answers[f"{first} against {second}"][each.query].append([each.better == side for side in (first, None, second)])
    note = _note("Per cent of queries.", preferences, answers, "Queries")
    return Table(
        "Rankings side by side", note, _rows(answers, ["first better", "no difference", "second better"]), True
    )


def _marks(marks: Sequence[Marks]) -> Table:
    answers: dict[str, dict[str, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    for each in marks:
        for system in each.systems:
            answers[system][each.identity].append(list(each.scores.model_dump().values()))
    columns = [name.replace("_", " ") for name in Scores.model_fields]
    return Table("Captions", _note("Mean ratings, from 1 to 5.", marks, answers, "Pictures"), _rows(answers, columns))


def _rows(answers: Answers, columns: Sequence[str]) -> dict[str, dict[str, Estimate]]:
    rows = {}
    for name, by_subject in sorted(answers.items()):
        means = np.array([np.mean(given, axis=0) for _, given in sorted(by_subject.items())])
        rows[name] = {column: Estimate.of(values) for column, values in zip(columns, means.T, strict=True)}
    return rows


def _note(unit: str, judgments: Sequence[Judgment], answers: Answers, subjects: str) -> str:
    fewest, most = (pick(map(len, answers.values())) for pick in (min, max))
    size = f"{fewest}" if fewest == most else f"{fewest} to {most}"
    judges = len({each.judge for each in judgments})
    note = f"{unit} Judgments: {len(judgments)}. Judges: {judges}. {subjects} a row: {size}."
    return note if fewest >= _ENOUGH else f"{note} With fewer than {_ENOUGH}, the intervals are too narrow to trust."
