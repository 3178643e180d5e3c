"""Which judgments still stand, when results were added or saved anew in the course of a study."""

from collections import defaultdict
from collections.abc import Sequence

from skycaption.imagery.storage.urls import is_url
from skycaption_lab.judging.content import likeliest
from skycaption_lab.judging.formats.unhashed import hashed
from skycaption_lab.judging.judgments import Judgment, Marks, Preference, latest
from skycaption_lab.judging.study import Comparison, Picture, Question, Rating


def distinct(judgments: Sequence[Judgment], questions: Sequence[Question]) -> list[Judgment]:
    """One for each judge and question, under whatever names its picture was rated."""
    return latest(hashed(judgments, questions))


def standing(judgments: Sequence[Judgment], questions: Sequence[Question]) -> list[Judgment]:
    """A verdict falls when its rankings change, and a rating counts for the systems that now give its caption.

    What the questions say nothing about stands, as it may have been judged on another machine.
    """
    judgments = distinct(judgments, questions)
    rated = {each.source: each.identity for each in judgments if isinstance(each, Marks)}
    comparisons = {each.key: each for each in questions if isinstance(each, Comparison)}
    captions: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for rating in (each for each in questions if isinstance(each, Rating)):
        for system in rating.systems:
            captions[_identity(rating.picture, rated)][system].add(rating.caption)
    kept: list[Judgment] = []
    for each in judgments:
        if isinstance(each, Marks):
            now = captions[each.identity]
            writers = {system for system, own in now.items() if each.caption in own}
            if systems := sorted(writers | (set(each.systems) - now.keys())):
                kept.append(each.model_copy(update={"systems": systems}))
        elif each.key not in comparisons or _is_about(each, comparisons[each.key]):
            kept.append(each)
    return kept


def _identity(picture: Picture, rated: dict[str, str]) -> str:
    """Where the file is out of reach, the judgments may tell what it was."""
    return picture.identity if picture.content or is_url(picture.source) else likeliest(picture.source, rated)


def _is_about(verdict: Preference, question: Comparison) -> bool:
    if verdict.seen and question.seen:
        return verdict.seen == question.seen
    return verdict.shown in (None, question.shown)
