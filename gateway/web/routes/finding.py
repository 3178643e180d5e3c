"""The routes that find things, teach finders, and take stock of a person's answers."""

import json
from collections.abc import Iterable
from itertools import chain
from typing import Annotated

from fastapi import APIRouter

from gateway.web import replies, requests
from gateway.web.caller import Caller, KeyFirstRoute
from skycaption import limits
from skycaption.client import samples
from skycaption.client.detection import finding
from skycaption.client.finders import Finder
from skycaption.client.results.things import Estimate, Searched, Thing, Things
from skycaption.common.v1 import things_pb2
from skycaption.errors import InvalidInputError
from skycaption.gateway.v1 import gateway_pb2 as pb

router = APIRouter(route_class=KeyFirstRoute, tags=["find"])


@router.get("/find", summary="Find every thing of a kind, by its name")
def find_text(
    caller: Caller,
    text: Annotated[str, requests.example("swimming pool")],
    min_match: float = limits.DEFAULT_MATCH,
    quick: bool = False,
    size: str | None = None,
    all_dates: bool = False,
    page_token: str | None = None,
) -> replies.Things:
    ways = {"quick": quick, "size": size, "all_dates": all_dates, "page_token": page_token}
    return find(caller, requests.Find.model_validate({"text": text, "min_match": min_match, **ways}))


@router.post("/find", summary="Find every thing of a kind, by its name or by a finder")
def find(caller: Caller, asked: requests.Find) -> replies.Things:
    finder = None if asked.finder is None else Finder.from_json(asked.finder)
    request = finding.find_request(
        asked.text,
        finder,
        asked.filter.narrowed(),
        asked.min_match,
        asked.shape,
        quick=asked.quick,
        size=asked.size,
        all_dates=asked.all_dates,
    )
    request.page_token, request.with_ground = asked.page_token or "", asked.with_ground
    if asked.with_doubtful:
        request.min_match = min(asked.min_match, limits.DEFAULT_DOUBTFUL)
    page = finding.one_page(caller.stub, request, finder)
    count = sum(each.match >= asked.min_match for each in page.things) if asked.with_doubtful else len(page.things)
    return replies.Things(
        things=_things(page.things[:count]),
        count=count,
        doubtful=page.doubtful + len(page.things) - count,
        doubtful_things=_things(page.things[count:]),
        looked_at=list(page.looked_at),
        next_page_token=page.next_page_token or None,
        notes=list(page.notes),
        searched=replies.Searched(**Searched.of(page.searched).to_json()) if page.HasField("searched") else None,
        ground=json.loads(page.searched.ground or "null"),
        estimate=Estimate.of(page.estimate),
        partial=list(page.partial),
        done=page.done,
        extended=page.extended,
        without_place=page.left_out.without_place,
        without_time=page.left_out.without_time,
        tile_sides={each.item_id: each.tile_side for each in page.things},
    )


@router.post("/teach", summary="Make a finder from marks, or add marks to one")
def teach(caller: Caller, asked: requests.Teach) -> replies.Taught:
    finder = None if asked.finder is None else Finder.from_json(asked.finder)
    marks = [each.given() for each in asked.marks]
    # Not `Client.teach`, which would look for a mark's source among this machine's files.
    narrowed, questions = asked.filter.narrowed(), 0 if asked.sample else asked.questions
    samples.require_fit(asked.sample)
    taught = finding.untaught(finder, asked.text) if asked.sample and not marks else None
    taught = taught or finding.teach(caller.stub, finder, asked.text, marks, narrowed, questions)
    if asked.sample:
        things = Things(limits.DEFAULT_DOUBTFUL)
        request = finding.find_request(None, taught.finder, narrowed, things.min_match, None)
        first = finding.one_page(caller.stub, request, taught.finder)
        for page in chain([first], finding.later_pages(caller.stub.Find, request, first)):
            things.add(page.things)
        taught = finding.with_sample(caller.stub, taught, narrowed, asked.sample, things)
    unplaced = set(map(id, taught.unplaced))
    return replies.Taught(
        finder=taught.finder.to_json(),
        quality=taught.quality,
        questions=[replies.Thing(**each.to_json()) for each in taught.questions],
        sample=[replies.Square(**each.to_json()) for each in taught.sample],
        unplaced=[position for position, mark in enumerate(marks) if id(mark) in unplaced],
    )


@router.post("/review", summary="See at once how a finder's answers stand, without teaching it")
def review(caller: Caller, asked: requests.Review) -> replies.Review:
    finder = _finder_of(asked)
    reply = _reviewed(caller, asked, finder, asked.things)
    marks = [mark for lesson in reply.lessons for mark in lesson.marks if not (mark.checked or mark.duplicate)]
    return replies.Review(
        confirmed=_things(reply.confirmed),
        rejected=_things(reply.rejected),
        answered=[asked.things[at].id for at in reply.answered],
        yes=sum(mark.yes for mark in marks),
        no=sum(not mark.yes for mark in marks),
        estimate=Estimate.of(reply.estimate),
        unchecked_squares=reply.unchecked_squares,
        unplaced=list(reply.unplaced),
        needs_teaching=reply.needs_teaching,
        text=finder.text,
        tile_sides={each.item_id: each.tile_side for each in (*reply.confirmed, *reply.rejected)},
    )


@router.post("/sample", summary="Draw squares to check, guided by things that were found already")
def sample(caller: Caller, asked: requests.Sample) -> replies.Sample:
    finder, things = _finder_of(asked), Things(limits.DEFAULT_DOUBTFUL)
    things.add(each.message(extended=asked.extended) for each in asked.things)
    marked = finder.without_pictures()
    marked.ClearField("lessons")
    marked.lessons.extend(_reviewed(caller, asked, finder, ()).lessons)
    drawn, squares = samples.draw(caller.stub, marked, asked.filter.narrowed(), asked.squares, things)
    finder.message.samples.extend(drawn)
    return replies.Sample(finder=finder.to_json(), squares=[replies.Square(**each.to_json()) for each in squares])


def _finder_of(asked: requests.Review) -> Finder:
    if asked.finder is None:
        return Finder(things_pb2.Finder(text=asked.text.strip()))
    if asked.text.strip():
        raise InvalidInputError("A finder has its own words. Give a text or a finder.")
    return Finder.from_json(asked.finder)


def _reviewed(
    caller: Caller, asked: requests.Review, finder: Finder, things: Iterable[requests.Thing]
) -> pb.ReviewResponse:
    request = pb.ReviewRequest(
        finder=finder.without_pictures(),
        marks=[each.given().message() for each in asked.marks],
        filter=asked.filter.narrowed().message(),
        things=[each.message() for each in things],
    )
    return caller.stub.Review(request)


def _things(messages: Iterable[things_pb2.Thing]) -> list[replies.Thing]:
    return [replies.Thing(**Thing.of(each).to_json()) for each in messages]
