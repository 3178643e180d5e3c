"""The routes that list what changed between two dates."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from gateway.web import requests
from gateway.web.caller import Caller, KeyFirstRoute
from skycaption import limits
from skycaption.client.detection import comparing, finding
from skycaption.client.finders import Finder
from skycaption.client.results.changes import Change, Compared, Kind
from skycaption.imagery.types import Window
from skycaption.modes import Shape
from skycaption.text.change_words import read_change

router = APIRouter(route_class=KeyFirstRoute, tags=["changes"])


class Between(BaseModel):
    """It needs both dates. With neither a text nor a finder, it looks for any change."""

    model_config = ConfigDict(
        extra="forbid",
        use_attribute_docstrings=True,
        json_schema_extra={"examples": [{"text": "buildings", "before": "2022", "after": "2024"}]},
    )

    text: str = ""
    finder: dict[str, Any] | None = None
    """As `/teach` gave it, or as its file holds it."""

    before: str | int | requests.Filter = ""
    """A year, month or day, a span such as `2021..2022`, a source's id, or a filter."""

    after: str | int | requests.Filter = ""
    filter: requests.Filter = requests.Filter()
    min_match: float = limits.DEFAULT_MATCH
    mixed_colours: bool = False
    """Also compare natural colour with grey or false colour."""

    shape: Shape | None = None
    """By default things that are counted give one change for each object, and all else gives areas."""

    size: str | None = None
    """For objects: how long one is, such as `4m` or `30px`."""

    in_parts: bool = False
    """Keeps calls short, so a reply may be `pending`. For objects, each later page has the changes of some ground."""

    with_ground: bool = False
    """Give the outline of the compared ground, for `/zones`."""

    page_size: int = Field(default=limits.CHANGES_PAGE, ge=1, le=limits.CHANGES_PAGE)
    """The most changes in a page. For objects `in_parts` it does not apply."""

    page_token: str | None = None
    """From the last reply to this same request."""


class Sight(BaseModel, use_attribute_docstrings=True):
    """A changed place as one date shows it. `box` and `outline` are in the source's pixels."""

    source: str
    box: Window
    time: str | None
    shows: str | None
    """If nothing was asked for: what is there, such as "bare ground"."""

    outline: dict[str, Any]
    namespace: str
    item: str
    """The id of the tile that shows most of it."""


class Changed(BaseModel, use_attribute_docstrings=True):
    kind: Kind
    match: float
    """The chance, from 0 to 1, that it changed so."""

    footprint: dict[str, Any] | None
    """A GeoJSON geometry in WGS84. Null for pictures that were compared pixel for pixel."""

    square_metres: float | None
    before: Sight
    after: Sight


class Changes(BaseModel, use_attribute_docstrings=True):
    changes: list[Changed]
    """Best first."""

    count: int
    """In all pages. For objects `in_parts`, in this page and those before it."""

    by_object: bool
    """Whether each change is one object. If not, it is a stretch of ground."""

    thing: str
    """What the text names, as a finder would: "houses" for "new houses"."""

    done: float
    """The share of the ground that has been compared, from 0 to 1."""

    pending: bool
    """With `in_parts`: the server is still comparing, and only `done` tells anything. Ask again with the token."""

    compared: Compared
    """With areas in the filter, `square_metres` is the ground within them, and only the first page has it."""

    ground: dict[str, Any] | None
    """In the first page, if it was asked for: the outline of what was compared."""

    notes: list[str]
    next_page_token: str | None


@router.get("/changes", summary="List what changed between two dates")
def changes_by_text(
    caller: Caller,
    before: Annotated[str | None, requests.example("2022")] = None,
    after: Annotated[str | None, requests.example("2024")] = None,
    text: str = "",
    min_match: float = limits.DEFAULT_MATCH,
    mixed_colours: bool = False,
    shape: Shape | None = None,
    size: str | None = None,
    in_parts: bool = False,
    page_size: Annotated[int, Query(ge=1, le=limits.CHANGES_PAGE)] = limits.CHANGES_PAGE,
    page_token: str | None = None,
) -> Changes:
    asked = Between(text=text, before=before or "", after=after or "", min_match=min_match, mixed_colours=mixed_colours)
    more = {"shape": shape, "size": size, "in_parts": in_parts, "page_size": page_size, "page_token": page_token}
    return changes(caller, asked.model_copy(update=more))


@router.post("/changes", summary="List what changed between two dates, by words, a finder or neither")
def changes(caller: Caller, asked: Between) -> Changes:
    finder = None if asked.finder is None else Finder.from_json(asked.finder)
    before, after = (at.narrowed() if isinstance(at, requests.Filter) else at for at in (asked.before, asked.after))
    narrowed = asked.filter.narrowed()
    request = comparing.request(asked.text, finder, before, after, narrowed, asked.min_match, asked.shape, asked.size)
    request.page_size, request.page_token, request.in_parts = asked.page_size, asked.page_token or "", asked.in_parts
    request.mixed_colours, request.with_ground = asked.mixed_colours, asked.with_ground
    page = finding.ask_with_finder(caller.stub, caller.stub.Changes, request, finder)
    return Changes(
        changes=[Changed(**Change.of(each).to_json()) for each in page.changes],
        count=page.count,
        by_object=page.by_object,
        thing=read_change(asked.text).thing,
        done=page.done,
        pending=page.pending,
        compared=Compared.of(page.compared),
        ground=json.loads(page.compared.ground or "null"),
        notes=list(page.notes),
        next_page_token=page.next_page_token or None,
    )
