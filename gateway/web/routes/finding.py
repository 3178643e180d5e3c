"""The routes that find things and teach finders."""

import json
from itertools import chain
from typing import Annotated

from fastapi import APIRouter

from gateway.web import replies, requests
from gateway.web.caller import Caller, KeyFirstRoute
from skycaption import limits
from skycaption.client import finding, samples
from skycaption.client.finders import Finder
from skycaption.client.things import Estimate, Searched, Thing, Things
from skycaption.layers.marks import Mark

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
    page = finding.one_page(caller.stub, request, finder)
    return replies.Things(
        things=[replies.Thing(**Thing.of(each).to_json()) for each in page.things],
        count=len(page.things),
        doubtful=page.doubtful,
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
    marks = [
        Mark(
            each.answer == "yes",
            each.source,
            each.x,
            each.y,
            each.geometry,
            each.width,
            each.height,
            each.answer == "checked",
        )
        for each in asked.marks
    ]
    # Not `Client.teach`, which would look for a mark's source among this machine's files.
    narrowed, questions = asked.filter.narrowed(), 0 if asked.sample else asked.questions
    samples.require_fit(asked.sample)
    taught = finding.untaught(finder, asked.text) if asked.sample and not marks else None
    taught = taught or finding.teach(caller.stub, finder, asked.text, marks, narrowed, questions)
    if asked.sample:
        things = Things(limits.DEFAULT_DOUBTFUL)
        request = finding.find_request(None, taught.finder, narrowed, things.min_match, None)
        first = finding.one_page(caller.stub, request, taught.finder)
        for page in chain([first], finding.later_pages(caller.stub, request, first)):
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
