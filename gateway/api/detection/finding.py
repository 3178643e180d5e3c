"""Finding things: encode what is wanted, survey the ground, and read it page by page."""

import hashlib
import math
import re
from collections.abc import Iterator, Sequence

from google.protobuf.message import Message

from gateway.api.backends import Backends
from gateway.api.detection import detecting, own_detector, pacing
from gateway.api.paging import Pages
from skycaption import limits
from skycaption.common.v1.search_pb2 import Filter
from skycaption.common.v1.things_pb2 import EncodedThingQuery, Finder, Lesson, Seen, Shape, Size, Thing
from skycaption.encoder.v1.encoder_pb2 import EncodeThingQueryRequest, EncodeThingQueryResponse
from skycaption.errors import InvalidInputError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.matcher.v1 import matcher_pb2 as matcher
from skycaption.matcher.v1.matcher_pb2_grpc import MatcherServiceStub
from skycaption.model.detection import LEAST_TILE_SCORE
from skycaption.rpc import checks
from skycaption.text.negation import read_wish

_LEAST_MATCH = 0.01
_SIZE = re.compile(r"(\d{1,5}(?:[.,]\d{1,2})?) ?(m|px)")
_LONGEST_TIMES = 3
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
    token, given = request.page_token, pb.FindRequest(cutouts=request.cutouts, seen=request.seen)
    for name in ("page_token", "cutouts", "seen"):
        request.ClearField(name)
    checks.search_filter(request.filter)
    own_detector.check(backends, request)
    min_match, pages = least_match(request), Pages(pacing.LAYOUT, request)
    after = pacing.cursor_at(*pages.position(token) if token else ())
    sought = sought_of(backends, request.text, request.finder, request.filter, request.shape, request.size)
    sought.all_dates, sought.min_match = request.all_dates, min(min_match, limits.DEFAULT_DOUBTFUL)
    query, is_detected = sought.query, sought.query.HasField("cue") and not request.quick
    if is_detected:
        # A lone tree or a path does not make its tile look like woods or roads.
        query.least_tile_score = -math.inf if query.cue.cover else least_tile_score(request.finder)
    reply = pb.FindResponse(extended=query.extended)
    if not token:
        _survey(backends, request, sought, reply, is_detected=is_detected)

    if not is_detected:
        reached = _read_cells(backends, sought, after, reply)
    elif token or not request.reads_files:
        reached = _detect(backends, request, given, sought, after, reply)
    else:
        reached = matcher.Reached(last=after)
    reply.done = reached.done
    if reached.HasField("last"):
        reply.next_page_token = pages.token(*pacing.position_of(reached.last))
        if is_detected and request.reads_files and not request.own_detector:
            reply.wanted.extend(detecting.wanted(_places(backends, request, sought, reached.last)[0]))
    reply.things.sort(key=lambda thing: (-thing.match, thing.id))
    reply.doubtful = sum(limits.DEFAULT_DOUBTFUL <= thing.match < min_match for thing in reply.things)
    del reply.things[sum(thing.match >= min_match for thing in reply.things) :]
    return reply


def _read_cells(
    backends: Backends, sought: matcher.Sought, after: matcher.GroupCursor, into: pb.FindResponse
) -> matcher.Reached:
    listed = backends.matchers.planned(
        lambda shard: shard.ListGroups, matcher.ListGroupsRequest(sought=sought, after=after)
    )
    into.left_out.CopyFrom(listed.planned.left_out)

    def read(shard: MatcherServiceStub, batch: matcher.GroupBatch) -> tuple[matcher.Reached, Sequence[Thing]]:
        return batch.reached, shard.FindThings(matcher.FindThingsRequest(sought=sought, groups=batch.groups)).things

    return pacing.Pace(after.windows).gather(backends.matchers.spread(read, listed.batches), into.things.extend)


def _detect(
    backends: Backends,
    request: pb.FindRequest,
    given: pb.FindRequest,
    sought: matcher.Sought,
    after: matcher.GroupCursor,
    into: pb.FindResponse,
) -> matcher.Reached:
    """`given` has what the caller sent for this page."""
    places, planned = _places(backends, request, sought, after)
    into.left_out.CopyFrom(planned.left_out)
    own = own_detector.kept_of(given.seen, extended=sought.query.extended) if request.own_detector else None
    sight, looked_at = detecting.Sight(backends, sought, planned, given.cutouts, own or backends.detections), set[str]()

    def parts() -> Iterator[tuple[matcher.Reached, Sequence[Thing]]]:
        placed = sight.each(places, lambda shard, at: detecting.placed(shard, sought, places[at][0]))
        for (block,), things in zip(places, placed, strict=True):
            looked_at.update(detecting.items_in(block))
            yield block.reached, things

    if own and places:
        # Its caller has gone on to later pages already, so this one must end where it was said to.
        into.unseen.extend(own_detector.unseen(sight, places))
        into.things.extend(thing for _, things in (() if into.unseen else parts()) for thing in things)
        reached = places[-1][0].reached
    else:
        reached = pacing.Pace(after.windows).gather(parts(), into.things.extend)
    into.looked_at.extend(sorted(looked_at))
    return reached


def _places(
    backends: Backends, request: pb.FindRequest, sought: matcher.Sought, after: matcher.GroupCursor
) -> tuple[Sequence[detecting.Place], matcher.Planned]:
    asked = matcher.ListBlocksRequest(sought=sought, after=after, closer=request.closer)
    asked.after.windows = pacing.OWN_WINDOWS if request.own_detector else after.windows
    listed = backends.matchers.planned(lambda shard: shard.ListBlocks, asked)
    places: Sequence[detecting.Place] = [[block] for block in listed.blocks]
    if request.reads_files:
        places = detecting.fitting(places, every_window=bool(request.own_detector))
    return places, listed.planned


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
    asked = matcher.DrawSquaresRequest(
        sought=sought, samples=request.finder.samples, squares=request.squares, found=request.found
    )
    drawn = backends.matchers.planned(lambda shard: shard.DrawSquares, asked)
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
    lessons = without_pictures(finder)
    return matcher.Sought(query=query, filters=[narrowed], areas=narrowed.areas, lessons=lessons, fresh=True)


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
    return matcher.Sought(query=query, filters=[narrowed], areas=narrowed.areas, lessons=without_pictures(finder))


def _size_of(text: str) -> Size:
    written = _SIZE.fullmatch(text.strip().lower())
    if not (written and (length := float(written[1].replace(",", ".")))):
        raise InvalidInputError(f"The size is {text[:40]!r}. Give a length in metres or pixels, such as 4m or 30px.")
    if written[2] == "m":
        return Size(metres=length, most_metres=_LONGEST_TIMES * length)
    return Size(pixels=length, most_pixels=_LONGEST_TIMES * length)


def _survey(
    backends: Backends, request: pb.FindRequest, sought: matcher.Sought, into: pb.FindResponse, *, is_detected: bool
) -> None:
    """Fills in what only the first page has, with the things that a finder's marks confirm."""
    asked = matcher.SurveyRequest(sought=sought, detecting=is_detected, with_ground=request.with_ground)
    asked.samples.extend(request.finder.samples)
    asked.sought.fresh = True
    survey = backends.matchers.planned(lambda shard: shard.Survey, asked)
    into.left_out.CopyFrom(survey.planned.left_out)
    if survey.HasField("estimate"):
        into.estimate.CopyFrom(survey.estimate)
    into.searched.CopyFrom(survey.searched)
    into.partial.extend(survey.partial)
    into.notes.extend([_FIRST_AREAS if sought.query.extended else _FIRST_LOOK] * (not is_detected))
    into.notes.extend(notes_on(survey, request, sought, is_detected=is_detected))
    into.windows, into.run = survey.windows, run_of(backends, survey.planned, sought, request)
    into.things.extend(survey.confirmed)
    if request.own_detector:
        into.cue.CopyFrom(sought.query.cue)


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
