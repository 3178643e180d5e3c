"""Finding things: encode what is wanted, survey the ground, and read it page by page."""

import hashlib
import math
import re
from collections.abc import Iterator

from google.protobuf.message import Message

from gateway.api.backends import Backends
from gateway.api.detection import detecting
from gateway.api.paging import Pages
from skycaption import limits
from skycaption.common.v1.search_pb2 import Filter
from skycaption.common.v1.things_pb2 import EncodedThingQuery, Finder, Lesson, Seen, Shape, Size, Thing
from skycaption.encoder.v1.encoder_pb2 import EncodeThingQueryRequest, EncodeThingQueryResponse
from skycaption.errors import InvalidInputError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.matcher.v1 import matcher_pb2 as matcher
from skycaption.model.detection import LEAST_TILE_SCORE
from skycaption.rpc import checks
from skycaption.text.negation import read_wish

_LEAST_MATCH = 0.01
_SIZE = re.compile(r"(\d{1,5}(?:[.,]\d{1,2})?) ?(m|px)")
_LONGEST_TIMES = 3
_START = (math.inf, 0, 0)
# Tiles are listed in the order of some query, even where the order does not matter.
_ANYTHING = "objects"

_FIRST_LOOK = "This is a first look, from the index alone. It misses many things, and is no count to hand in."
_FIRST_AREAS = "This is a first look, from the index alone. Its edges are coarse, and its total is none to hand in."
_BY_WORDS = (
    "The detector was not trained on this kind of ground, and goes by the words alone, so these areas are rough. "
    "Draw a few polygons with 'teach' for a total that you can rely on."
)
_STORED_ONLY = (
    "The archive's stored pictures are coarser than the files, so small things can be missed. "
    "The skycaption command reads the files, where they are in reach."
)
_UNTRAINED = (
    "The detector was not trained on this kind of thing, and goes by the words alone. It can miss many, or all, so "
    "a low count is no proof that there are few. Mark some with 'teach' for a count that you can rely on."
)


def find(backends: Backends, request: pb.FindRequest) -> pb.FindResponse:
    token, cutouts = request.page_token, list(request.cutouts)
    request.page_token = ""
    request.ClearField("cutouts")
    checks.search_filter(request.filter)
    min_match, pages = least_match(request), Pages("dqq", request)
    position = pages.position(token) if token else _START
    sought = sought_of(backends, request.text, request.finder, request.filter, request.shape, request.size)
    sought.all_dates, sought.min_match = request.all_dates, min(min_match, limits.DEFAULT_DOUBTFUL)
    query, is_detected = sought.query, sought.query.HasField("cue") and not request.quick
    if is_detected:
        # A lone tree or a path does not make its tile look like woods or roads.
        query.least_tile_score = -math.inf if query.cue.cover else least_tile_score(request.finder)
    listed = backends.matchers.shortlist(matcher.ShortlistRequest(query=query.tile, filter=request.filter))
    sought.items.CopyFrom(listed.items)
    reply, things = pb.FindResponse(left_out=listed.left_out, extended=query.extended), list[Thing]()
    if not token:
        things += _survey(backends, request, sought, reply, is_detected=is_detected)

    after = matcher.GroupCursor(score=position[0], key=position[1], part=position[2])
    last: matcher.GroupCursor | None = after
    if not is_detected:
        page = backends.matchers.any.FindThings(matcher.FindThingsRequest(sought=sought, after=after))
        things += page.things
        last, reply.done = page.last if page.HasField("last") else None, page.done
    elif token or not request.reads_files:
        blocks = detecting.blocks_after(backends, sought, after, closer=request.closer)
        reply.looked_at.extend(detecting.items_in(blocks.blocks))
        things += detecting.things_in(backends, sought, blocks.blocks, cutouts)
        last, reply.done = blocks.last if blocks.HasField("last") else None, blocks.done
    if last is not None:
        reply.next_page_token = pages.token(last.score, last.key, last.part)
        if is_detected and request.reads_files:
            ahead = detecting.blocks_after(backends, sought, last, closer=request.closer)
            reply.wanted.extend(detecting.wanted(ahead.blocks))
    things.sort(key=lambda thing: (-thing.match, thing.id))
    reply.things.extend(thing for thing in things if thing.match >= min_match)
    reply.doubtful = sum(limits.DEFAULT_DOUBTFUL <= thing.match < min_match for thing in things)
    return reply


def look_closer(backends: Backends, request: pb.LookCloserRequest) -> pb.LookCloserResponse:
    checks.look(request.look)
    checks.search_filter(request.filter)
    sought = sought_of(backends, request.text, request.finder, request.filter, Shape.SHAPE_OBJECTS, "")
    sought.min_match = _LEAST_MATCH
    given = request.look.things
    things = [*(each for each in given if each.confirmed), *detecting.things_of_look(backends, sought, request.look)]
    return pb.LookCloserResponse(seen=Seen(things=things, replaced=[each.id for each in given]))


def draw_sample(backends: Backends, request: pb.DrawSampleRequest) -> pb.DrawSampleResponse:
    if not 1 <= request.squares <= limits.SQUARES:
        raise InvalidInputError(f"{request.squares:,} squares were asked for. Ask for 1 to {limits.SQUARES}.")
    checks.found(request.found)
    sought = ground_of(backends, request.finder, request.filter)
    drawn = backends.matchers.any.DrawSquares(
        matcher.DrawSquaresRequest(
            sought=sought, samples=request.finder.samples, squares=request.squares, found=request.found
        )
    )
    return pb.DrawSampleResponse(sample=drawn.sample if drawn.HasField("sample") else None, squares=drawn.squares)


def ground_of(backends: Backends, finder: Finder, narrowed: Filter) -> matcher.Sought:
    """The ground that `find` searches with a finder, and its marks. It need not have learnt from them."""
    checks.search_filter(narrowed)
    _check(finder)
    shapes = (Shape.SHAPE_OBJECTS, Shape.SHAPE_AREAS)
    shape = shapes[finder.learnt.extended] if finder.HasField("learnt") or not finder.text else Shape.SHAPE_UNSPECIFIED
    query = encoded(backends, finder.text or _ANYTHING, Finder(), shape, counting=True).query
    if not query.extended and (finder.learnt.HasField("tuning") or not finder.text):
        query.size.CopyFrom(finder.learnt.size)
    listed = backends.matchers.shortlist(matcher.ShortlistRequest(query=query.tile, filter=narrowed))
    return matcher.Sought(query=query, areas=narrowed.areas, lessons=without_pictures(finder), items=listed.items)


def least_tile_score(finder: Finder) -> float:
    """For the detector. Words that do not fit a finder's marks cannot tell where its things are not."""
    return LEAST_TILE_SCORE if not _is_taught(finder) or finder.learnt.words_fit else -math.inf


def sought_of(
    backends: Backends, text: str, finder: Finder, narrowed: Filter, shape: Shape.ValueType, size: str
) -> matcher.Sought:
    query = encoded(backends, text, finder, shape, counting=True).query
    words = text if _is_taught(finder) else text or finder.text
    if words.strip() and read_wish(words).avoided:
        raise InvalidInputError(
            "A count is of one kind of thing, and cannot rule another out. Name it alone, as in 'houses', or mark some "
            "yes and some no, and 'teach' a finder the difference."
        )
    if _is_taught(finder) and not (query.extended or query.cue.HasField("tuning")):
        raise InvalidInputError("This finder was taught areas. For objects, teach a new one with points or boxes.")
    if size:
        query.size.CopyFrom(_size_of(size))
    return matcher.Sought(query=query, areas=narrowed.areas, lessons=without_pictures(finder))


def _size_of(text: str) -> Size:
    written = _SIZE.fullmatch(text.strip().lower())
    if not (written and (length := float(written[1].replace(",", ".")))):
        raise InvalidInputError(f"The size is {text[:40]!r}. Give a length in metres or pixels, such as 4m or 30px.")
    if written[2] == "m":
        return Size(metres=length, most_metres=_LONGEST_TIMES * length)
    return Size(pixels=length, most_pixels=_LONGEST_TIMES * length)


def _survey(
    backends: Backends, request: pb.FindRequest, sought: matcher.Sought, into: pb.FindResponse, *, is_detected: bool
) -> list[Thing]:
    """Fills in what only the first page has, and gives the things that a finder's marks confirm."""
    asked = matcher.SurveyRequest(sought=sought, detecting=is_detected, with_ground=request.with_ground)
    asked.samples.extend(request.finder.samples)
    survey = backends.matchers.any.Survey(asked)
    if survey.HasField("estimate"):
        into.estimate.CopyFrom(survey.estimate)
    into.searched.CopyFrom(survey.searched)
    into.partial.extend(survey.partial)
    into.notes.extend([_FIRST_AREAS if sought.query.extended else _FIRST_LOOK] * (not is_detected))
    into.notes.extend(notes_on(survey, request, sought, is_detected=is_detected))
    into.windows, into.run = survey.windows, run_of(backends, sought, request)
    return list(survey.confirmed)


def run_of(backends: Backends, *asked: Message) -> str:
    """It is equal for requests whose pages are equal."""
    whole = b"".join(each.SerializeToString(deterministic=True) for each in asked)
    return hashlib.sha256(whole + backends.detector_fingerprint.encode()).hexdigest()[:32]


def notes_on(
    survey: matcher.SurveyResponse,
    request: pb.FindRequest | pb.ChangesRequest,
    sought: matcher.Sought,
    *,
    is_detected: bool,
) -> Iterator[str]:
    yield from survey.notes
    if survey.partial:
        yield (
            f"{survey.partial[0]}{' and others are' if survey.partial[1:] else ' is'} only partly indexed, so the "
            "count lacks the rest. Index again to finish."
        )
    if request.size.endswith("m") and survey.searched.tiles and not survey.searched.square_metres:
        yield "The imagery has no scale, so a size in metres tells nothing. Give it in pixels, as 30px."
    if survey.stored_too_coarse and not request.reads_files:
        yield _STORED_ONLY
    cue = sought.query.cue
    if is_detected and not (cue.kind or cue.cover or cue.HasField("tuning")):
        yield _BY_WORDS if cue.extended else _UNTRAINED


def encode(backends: Backends, text: str, finder: Finder, shape: Shape.ValueType) -> EncodedThingQuery:
    """For the stored cells alone."""
    return encoded(backends, text, finder, shape, counting=False).query


def encoded(
    backends: Backends, text: str, finder: Finder, shape: Shape.ValueType, *, counting: bool
) -> EncodeThingQueryResponse:
    backends.require_cells()
    if shape not in Shape.values():
        raise InvalidInputError(f"{shape} is not a shape. Ask for objects or areas.")
    request = EncodeThingQueryRequest(shape=shape, counting=counting)
    if not finder.ByteSize():
        request.text = checks.sentence(text, "query")
    elif text.strip():
        raise InvalidInputError("A finder has its own words. Give a text or a finder, or teach the finder those words.")
    else:
        _check(finder)
        request.text = checks.sentence(finder.text, "finder's text") if finder.text else ""
        if _is_taught(finder):
            request.learnt.CopyFrom(finder.learnt)
            request.learnt.SetInParent()
    return backends.encoder.EncodeThingQuery(request)


def _check(finder: Finder) -> None:
    checks.lessons(finder.lessons)
    checks.size(finder.learnt.size)
    checks.samples(finder.samples)


def _is_taught(finder: Finder) -> bool:
    """One that only keeps a sample goes by its words, until it has a "yes"."""
    has_yes = any(mark.yes for lesson in finder.lessons for mark in lesson.marks)
    return finder.HasField("learnt") or has_yes or bool(finder.ByteSize() and not finder.text)


def without_pictures(finder: Finder) -> list[Lesson]:
    bare = Finder(lessons=finder.lessons).lessons
    for lesson in bare:
        lesson.ClearField("jpeg")
    return list(bare)


def least_match(request: pb.FindRequest | pb.ChangesRequest) -> float:
    if not request.HasField("min_match"):
        return limits.DEFAULT_MATCH
    return min(max(checks.least_match(request.min_match), _LEAST_MATCH), 0.9999)
