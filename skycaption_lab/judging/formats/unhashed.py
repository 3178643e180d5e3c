"""Ratings from before a judgment held its picture's content."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from skycaption_lab.judging.content import content_of, likeliest
from skycaption_lab.judging.judgments import Judgment, Marks
from skycaption_lab.judging.study import Question, Rating


def hashed(judgments: Sequence[Judgment], questions: Iterable[Question]) -> list[Judgment]:
    """Each with the content of its file or, if that has moved, of the picture of like name that has its caption."""
    by_caption: dict[str, dict[str, str]] = defaultdict(dict)
    for question in questions:
        if isinstance(question, Rating) and question.picture.content:
            by_caption[question.caption][question.picture.source] = question.picture.content
    for each in judgments:
        if isinstance(each, Marks) and each.content:
            by_caption[each.caption][each.source] = each.content
    contents: dict[str, str] = {}
    for each in judgments:
        if (
            isinstance(each, Marks)
            and not (each.content or contents.get(each.source))
            and Path(each.source).is_absolute()
        ):
            contents[each.source] = content_of(Path(each.source)) or likeliest(each.source, by_caption[each.caption])
    return [
        each.model_copy(update={"content": contents.get(each.source, "")})
        if isinstance(each, Marks) and not each.content
        else each
        for each in judgments
    ]
