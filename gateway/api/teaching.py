"""Teaching: place the marks, get their pictures' cells, learn, and choose what to ask next."""

import math
from collections.abc import Iterable, Sequence

from gateway.api import examples, finding
from gateway.api.backends import Backends
from skycaption import limits
from skycaption.common.v1.encoding_pb2 import Description
from skycaption.common.v1.search_pb2 import Filter
from skycaption.common.v1.things_pb2 import Finder, Lesson, Mark, Thing
from skycaption.encoder.v1.encoder_pb2 import LearnRequest
from skycaption.errors import InvalidInputError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.matcher.v1 import matcher_pb2 as matcher
from skycaption.rpc import checks
from skycaption.rpc.pages import chunks

_PICTURES_AT_ONCE = 32
# Two marks this near, as a share of their picture's side, are answers for one place.
_SAME_PLACE = 1 / 20


def teach(backends: Backends, request: pb.TeachRequest) -> pb.TeachResponse:
    backends.require_cells()
    checks.count(request.questions, limits.QUESTIONS, "questions")
    checks.search_filter(request.filter)
    checks.lessons([*request.finder.lessons, *request.lessons])
    checks.marks(request.marks)
    text = request.text.strip() or request.finder.text
    words = checks.sentence(text, "finder's text") if text else ""
    placed = backends.matchers.any.PlaceMarks(matcher.PlaceMarksRequest(marks=request.marks, filter=request.filter))
    finder = Finder(text=text, lessons=_joined(request.finder.lessons, [*placed.lessons, *request.lessons]))
    checks.lessons(finder.lessons)
    if not any(mark.yes for lesson in finder.lessons for mark in lesson.marks):
        lost = f" {len(placed.unplaced):,} of the marks lie in no indexed tile: check their sources and places."
        raise InvalidInputError(f"A finder needs at least one place marked 'yes'.{lost if placed.unplaced else ''}")
    lessons = finding.without_pictures(finder)
    stored = backends.matchers.any.GetLessonCells(matcher.GetLessonCellsRequest(lessons=lessons))
    descriptions = _described(backends, finder, stored.descriptions)
    reply = backends.encoder.Learn(
        LearnRequest(text=words, lessons=lessons, descriptions=descriptions, background=stored.background)
    )
    finder.learnt.CopyFrom(reply.learnt)
    questions = _questions(backends, finder, request.filter, request.questions) if request.questions else []
    return pb.TeachResponse(finder=finder, quality=reply.quality, questions=questions, unplaced=placed.unplaced)


def _joined(earlier: Iterable[Lesson], later: Iterable[Lesson]) -> list[Lesson]:
    """One lesson a picture, in which a later mark replaces an earlier one at its place."""
    lessons: dict[tuple[str, bytes], Lesson] = {}
    for is_new, lesson in [*((False, each) for each in earlier), *((True, each) for each in later)]:
        name = lesson.content_hash or lesson.source
        own = lessons.setdefault(
            (name, lesson.window.SerializeToString()),
            Lesson(source=lesson.source, window=lesson.window, jpeg=lesson.jpeg, content_hash=lesson.content_hash),
        )
        alike = [each for each in lessons.values() if each.source == lesson.source or each is own] if is_new else []
        for mark in lesson.marks:
            for other in alike:
                for position in reversed(range(len(other.marks))):
                    if _at_one_place(mark, other.marks[position], lesson):
                        del other.marks[position]
            own.marks.append(mark)
    return [lesson for lesson in lessons.values() if lesson.marks]


def _at_one_place(mark: Mark, other: Mark, lesson: Lesson) -> bool:
    return math.hypot(mark.x - other.x, mark.y - other.y) <= _SAME_PLACE * min(
        lesson.window.width, lesson.window.height
    )


def _described(backends: Backends, finder: Finder, stored: Sequence[Description]) -> list[Description]:
    """The archive's own where it has them, as making them again takes as long as indexing them."""
    described = list(stored)
    for positions in chunks((at for at, each in enumerate(stored) if not each.cells.side), _PICTURES_AT_ONCE):
        pictures = [examples.pixels_of(pb.Image(file=finder.lessons[at].jpeg)) for at in positions]
        for at, description in zip(positions, backends.describe(pictures, urgent=False), strict=True):
            described[at] = description
    return described


def _questions(backends: Backends, finder: Finder, narrowed: Filter, count: int) -> list[Thing]:
    """Unmarked places whose match is nearest to even, from as many tiles as there are."""
    request = pb.FindRequest(finder=finder, filter=narrowed, min_match=limits.DEFAULT_DOUBTFUL / 2)
    marks = [(lesson.source, mark) for lesson in finder.lessons for mark in lesson.marks]
    by_tile: dict[str, list[Thing]] = {}
    for thing in sorted(finding.find(backends, request).things, key=_certainty):
        by_tile.setdefault(thing.item_id, []).append(thing)
    turns = [(turn, _certainty(thing), thing) for own in by_tile.values() for turn, thing in enumerate(own)]
    questions: list[Thing] = []
    for _, _, thing in sorted(turns, key=lambda each: each[:2]):
        if len(questions) < count and not _is_marked(thing, marks):
            questions.append(thing)
    return questions


def _certainty(thing: Thing) -> float:
    return abs(thing.match - limits.DEFAULT_MATCH)


def _is_marked(thing: Thing, marks: Sequence[tuple[str, Mark]]) -> bool:
    box = thing.box
    return any(
        source == thing.source and box.x <= mark.x <= box.x + box.width and box.y <= mark.y <= box.y + box.height
        for source, mark in marks
    )
