"""Comparisons from before a judgment said what was shown."""

from collections.abc import Iterable, Sequence

from skycaption_lab.judging.judgments import Judgment, Preference
from skycaption_lab.judging.study import Comparison, Question


def marked(judgments: Iterable[Judgment], questions: Sequence[Question]) -> list[Preference]:
    """Each of them again, taken to be about the rankings that are saved now, so that a later change is noticed."""
    shown = {each.key: {"shown": each.shown, "seen": each.seen} for each in questions if isinstance(each, Comparison)}
    return [
        each.model_copy(update=shown[each.key])
        for each in judgments
        if isinstance(each, Preference) and each.shown is None and each.key in shown
    ]
