"""Which judgments still stand, when results were added or saved anew in the course of a study."""

from collections.abc import Iterable, Sequence

from skycaption_lab.judging.judgments import Judgment, Marks
from skycaption_lab.judging.study import Comparison, Question, Rating


def standing(judgments: Iterable[Judgment], questions: Sequence[Question]) -> list[Judgment]:
    """A verdict falls when its rankings change, and a rating counts for the systems that now give its caption.

    What the questions say nothing about stands, as it may have been judged on another machine.
    """
    shown = {each.key: each.shown for each in questions if isinstance(each, Comparison)}
    ratings = [each for each in questions if isinstance(each, Rating)]
    writers = {each.key: each.systems for each in ratings}
    captioned = {(system, each.picture.source) for each in ratings for system in each.systems}
    kept: list[Judgment] = []
    for each in judgments:
        if isinstance(each, Marks):
            unknown = (system for system in each.systems if (system, each.source) not in captioned)
            if systems := sorted({*writers.get(each.key, ()), *unknown}):
                kept.append(each.model_copy(update={"systems": systems}))
        elif each.shown is None or shown.get(each.key, each.shown) == each.shown:
            kept.append(each)
    return kept
