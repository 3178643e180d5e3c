"""Teaching: place the marks, outline them, learn from them, and choose what to ask next."""

from collections.abc import Sequence

import numpy as np

from gateway.api.backends import Backends
from gateway.api.detection import finding, lessons
from skycaption import limits
from skycaption.captioner.v1.captioner_pb2 import TraceRequest, TuneRequest
from skycaption.common.v1.encoding_pb2 import Description
from skycaption.common.v1.search_pb2 import Filter
from skycaption.common.v1.things_pb2 import EncodedThingQuery, Finder, Lesson, Shape, Thing
from skycaption.encoder.v1.encoder_pb2 import EncodeThingQueryResponse, LearnRequest, LearnResponse
from skycaption.errors import InvalidInputError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.matcher.v1 import matcher_pb2 as matcher
from skycaption.rpc import checks, wire
from skycaption.rpc.pages import chunks

_PICTURES_AT_ONCE = 32


def teach(backends: Backends, request: pb.TeachRequest) -> pb.TeachResponse:
    backends.require_cells()
    checks.count(request.questions, limits.QUESTIONS, "questions")
    checks.search_filter(request.filter)
    checks.lessons([*request.finder.lessons, *request.lessons])
    checks.marks(request.marks)
    text = request.text.strip() or request.finder.text
    words = checks.sentence(text, "finder's text") if text else ""
    placed = backends.matchers.any.PlaceMarks(matcher.PlaceMarksRequest(marks=request.marks, filter=request.filter))
    if request.reads_files and placed.wanted:
        return pb.TeachResponse(wanted=placed.wanted)
    given = lessons.in_order([*request.finder.lessons, *placed.lessons, *request.lessons], request.cutouts)
    checks.lessons(given.lessons)
    # A sample's squares may all be empty, and are an answer all the same.
    may_lack_yes = bool(words and request.finder.samples)
    if not (may_lack_yes or any(mark.yes for _, mark in given.marks)):
        lost = f" {len(placed.unplaced):,} of the marks lie in no indexed tile: check their sources and places."
        raise InvalidInputError(f"A finder needs at least one place marked 'yes'.{lost if placed.unplaced else ''}")

    named = _named(backends, words, Shape.SHAPE_UNSPECIFIED)
    extended = _gives_areas(request, named, given.lessons)
    if not extended:
        named = _named(backends, words, Shape.SHAPE_OBJECTS) if named.query.extended else named
        _trace(backends, named.query, given.lessons)
    finder = Finder(text=text, lessons=lessons.latest(given, extended=extended), samples=request.finder.samples)
    if not any(mark.yes for lesson in finder.lessons for mark in lesson.marks):
        if may_lack_yes:
            return pb.TeachResponse(finder=finder, unplaced=placed.unplaced)
        raise InvalidInputError("A finder needs at least one place marked 'yes', and each has a later 'no'.")
    marked = lessons.to_learn(finder.lessons)
    learnt = _learn(backends, words, marked, extended=extended)
    finder.learnt.CopyFrom(learnt.learnt)
    cue = _named(backends, words, Shape.SHAPE_AREAS).query.cue if extended else named.query.cue
    cue.extended = extended
    tuned = backends.captioner.Tune(TuneRequest(cue=cue, lessons=marked.lessons))
    finder.learnt.tuning.CopyFrom(tuned.tuning)
    finder.learnt.size.CopyFrom(tuned.size)
    questions = _questions(backends, finder, request.filter, request.questions) if request.questions else []
    return pb.TeachResponse(finder=finder, quality=tuned.quality, questions=questions, unplaced=placed.unplaced)


def _named(backends: Backends, words: str, shape: Shape.ValueType) -> EncodeThingQueryResponse:
    if not words:
        return EncodeThingQueryResponse()
    return finding.encoded(backends, words, Finder(), shape, counting=True)


def _gives_areas(request: pb.TeachRequest, named: EncodeThingQueryResponse, given: Sequence[Lesson]) -> bool:
    """A finder stays what it is until it gets other words."""
    if request.finder.HasField("learnt") and request.text.strip() in ("", request.finder.text):
        return request.finder.learnt.extended
    if request.finder.samples and request.text.strip() in ("", request.finder.text):
        return request.finder.samples[-1].extended
    return named.query.extended or (not named.only_objects and lessons.are_wide(given, named.query.size.most_metres))


def _trace(backends: Backends, query: EncodedThingQuery, given: Sequence[Lesson]) -> None:
    marks = [mark for lesson in given for mark in lesson.marks]
    if any(mark.yes and not (mark.outline or mark.traced) for mark in marks):
        reply = backends.captioner.Trace(TraceRequest(cue=query.cue, size=query.size, lessons=given))
        for mark, traced in zip(marks, reply.traced, strict=True):
            mark.traced = traced


def _learn(backends: Backends, words: str, finder: Finder, *, extended: bool) -> LearnResponse:
    """From the archive's own cells where it has them, as making them again takes as long as indexing them."""
    bare = finding.without_pictures(finder)
    stored = backends.matchers.any.GetLessonCells(matcher.GetLessonCellsRequest(lessons=bare))
    described: list[Description] = list(stored.descriptions)
    for positions in chunks((at for at, each in enumerate(described) if not each.cells.side), _PICTURES_AT_ONCE):
        pictures = [wire.pack_pixels(np.asarray(lessons.tile_of(finder.lessons[at]))) for at in positions]
        for at, description in zip(positions, backends.describe(pictures, urgent=False), strict=True):
            described[at] = description
    return backends.encoder.Learn(
        LearnRequest(text=words, lessons=bare, descriptions=described, background=stored.background, extended=extended)
    )


def _questions(backends: Backends, finder: Finder, narrowed: Filter, count: int) -> list[Thing]:
    """Unmarked things of the likeliest ground whose match is nearest to even, from as many tiles as there are."""
    request = pb.FindRequest(finder=finder, filter=narrowed, min_match=limits.DEFAULT_DOUBTFUL / 2)
    by_tile: dict[str, list[Thing]] = {}
    for thing in sorted(finding.find(backends, request).things, key=_certainty):
        if not (thing.confirmed or (thing.extended and lessons.has_mark(finder, thing))):
            by_tile.setdefault(thing.item_id, []).append(thing)
    turns = [(turn, _certainty(thing), thing) for own in by_tile.values() for turn, thing in enumerate(own)]
    return [thing for *_, thing in sorted(turns, key=lambda each: each[:2])[:count]]


def _certainty(thing: Thing) -> float:
    return abs(thing.match - limits.DEFAULT_MATCH)
