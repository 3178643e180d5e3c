"""Finding things: encode what is wanted, list the tiles that may show it, and read their cells."""

from gateway.api.backends import Backends
from gateway.api.coarseness import too_coarse_note, widest_tile
from gateway.api.paging import Pages
from skycaption import limits
from skycaption.captioner.v1.captioner_pb2 import DrawOutlinesRequest
from skycaption.common.v1.things_pb2 import EncodedThingQuery, Finder, Lesson, Look, Shape
from skycaption.encoder.v1.encoder_pb2 import EncodeThingQueryRequest
from skycaption.errors import InvalidInputError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.matcher.v1 import matcher_pb2 as matcher
from skycaption.rpc import checks

_LEAST_MATCH = 0.01


def find(backends: Backends, request: pb.FindRequest) -> pb.FindResponse:
    token, request.page_token = request.page_token, ""
    min_match = least_match(request)
    checks.search_filter(request.filter)
    query = encode(backends, request.text, request.finder, request.shape)
    pages, after = Pages("dq", request), None
    if token:
        score, key = pages.position(token)
        after = matcher.GroupCursor(score=score, key=key)

    listed = backends.matchers.shortlist(
        matcher.ShortlistRequest(
            query=query.tile,
            filter=request.filter,
            min_score=query.least_tile_score,
            widest_tile_metres=0 if token else widest_tile(query.metres),
        )
    )
    page = backends.matchers.any.FindThings(
        matcher.FindThingsRequest(
            query=query,
            items=listed.items,
            after=after,
            min_match=min_match,
            areas=request.filter.areas,
            lessons=without_pictures(request.finder),
        )
    )
    return pb.FindResponse(
        things=page.things,
        next_page_token=pages.token(page.last.score, page.last.key) if page.HasField("last") else "",
        doubtful=page.doubtful,
        left_out=listed.left_out,
        notes=[too_coarse_note(listed.too_coarse, query.metres)] if listed.too_coarse.items else [],
        extended=query.extended,
    )


def look_closer(backends: Backends, request: pb.LookCloserRequest) -> pb.LookCloserResponse:
    look = request.look
    checks.look(look)
    checks.search_filter(request.filter)
    query = encode(backends, request.text, request.finder, Shape.SHAPE_OBJECTS)
    cells = backends.describe([look.pixels], urgent=False)[0].cells
    points = backends.matchers.any.ChoosePoints(matcher.ChoosePointsRequest(query=query, cells=cells)).points
    drawn = backends.captioner.DrawOutlines(DrawOutlinesRequest(picture=look.pixels, points=points))
    asked = matcher.SeeThingsRequest(
        query=query,
        look=Look(window=look.window, things=look.things),
        cells=cells,
        outlines=drawn.outlines,
        areas=request.filter.areas,
        lessons=without_pictures(request.finder),
    )
    return pb.LookCloserResponse(seen=backends.matchers.any.SeeThings(asked).seen)


def encode(backends: Backends, text: str, finder: Finder, shape: Shape.ValueType) -> EncodedThingQuery:
    backends.require_cells()
    if shape not in Shape.values():
        raise InvalidInputError(f"{shape} is not a shape. Ask for objects or areas.")
    if not finder.ByteSize():
        request = EncodeThingQueryRequest(text=checks.sentence(text, "query"), shape=shape)
    elif text.strip():
        raise InvalidInputError("A finder has its own words. Give a text or a finder, or teach the finder those words.")
    else:
        checks.lessons(finder.lessons)
        words = checks.sentence(finder.text, "finder's text") if finder.text else ""
        request = EncodeThingQueryRequest(text=words, learnt=finder.learnt, shape=shape)
        request.learnt.SetInParent()
    return backends.encoder.EncodeThingQuery(request).query


def without_pictures(finder: Finder) -> list[Lesson]:
    return [
        Lesson(source=each.source, window=each.window, content_hash=each.content_hash, marks=each.marks)
        for each in finder.lessons
    ]


def least_match(request: pb.FindRequest | pb.ChangesRequest) -> float:
    if not request.HasField("min_match"):
        return limits.DEFAULT_MATCH
    if not 0 <= request.min_match <= 1:
        raise InvalidInputError(f"The least match is {request.min_match:g}. Give a chance from 0 to 1, such as 0.7.")
    return min(max(request.min_match, _LEAST_MATCH), 0.9999)
