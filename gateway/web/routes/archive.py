"""The routes that read and change what an archive holds."""

import base64
from datetime import UTC
from typing import Annotated

from fastapi import APIRouter, Query, Response

from gateway.web import replies, requests
from gateway.web.caller import Caller, KeyFirstRoute
from gateway.web.uploads import PICTURE_BODY, Picture
from skycaption import limits
from skycaption.client.results.records import Source, Status
from skycaption.common.v1.archive_pb2 import Coverage
from skycaption.errors import InvalidInputError, NotFoundError
from skycaption.gateway.v1 import gateway_pb2 as pb

_SOURCE = requests.example("example.png")

router = APIRouter(route_class=KeyFirstRoute, tags=["archive"])


@router.get("/status", summary="Count what the archive holds")
def status(caller: Caller) -> Status:
    return caller.status()


@router.get("/overview", summary="Sum up its subjects, places and times")
def overview(caller: Caller) -> replies.Overview:
    """It reads every item's row, so do not poll it."""
    found = caller.stub.GetOverview(pb.GetOverviewRequest()).overview
    dated = found.HasField("first_time")
    return replies.Overview(
        subjects=[replies.Subject.model_validate(each, from_attributes=True) for each in found.subjects],
        coverage=list(map(_coverage, found.coverage)),
        first_time=found.first_time.ToDatetime(UTC).isoformat() if dated else None,
        last_time=found.last_time.ToDatetime(UTC).isoformat() if dated else None,
        days=[
            replies.Day(
                day=each.start.ToDatetime().date(),
                items=each.items,
                coverage=_coverage(each.coverage) if each.HasField("coverage") else None,
            )
            for each in found.days
        ],
    )


def _coverage(message: Coverage) -> replies.Coverage:
    return replies.Coverage.model_validate(message, from_attributes=True)


@router.get("/items", summary="Get those of the items that exist")
def items(
    caller: Caller, id: Annotated[list[str], Query(max_length=limits.PAGE)], previews: bool = False
) -> replies.Items:
    return replies.Items(
        items=[
            replies.Item(**item.to_json(), preview=base64.b64encode(item.preview).decode() if item.preview else None)
            for item in caller.get_items(id, previews=previews)
        ]
    )


@router.get(
    "/items/{id}/preview",
    summary="Get an item's preview",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}},
)
def preview(caller: Caller, id: str) -> Response:
    for item in caller.get_items([id], previews=True):
        return Response(item.preview, media_type="image/jpeg")
    raise NotFoundError(f"The archive has no item {id}. Take the id from a recent hit.")


@router.get("/sources", summary="List sources")
def sources(
    caller: Caller, page_size: Annotated[int, Query(ge=1, le=limits.PAGE)] = limits.DEFAULT_PAGE, page_token: str = ""
) -> replies.Sources:
    page = caller.stub.ListSources(pb.ListSourcesRequest(page_size=page_size, page_token=page_token))
    return replies.Sources(sources=list(map(Source.of, page.sources)), next_page_token=page.next_page_token or None)


@router.post("/sources", summary="Add a picture, or replace the one of that id", openapi_extra=PICTURE_BODY)
def add(
    caller: Caller,
    picture: Picture,
    id: Annotated[str | None, _SOURCE] = None,
    namespace: str = "",
    caption: Annotated[list[str] | None, Query(description="Your own captions.")] = None,
    metadata: Annotated[list[str] | None, Query(description="Labels, each as KEY=VALUE.")] = None,
) -> Source:
    """The picture is a JPEG, PNG or WebP file. It is searchable when this returns."""
    if not all("=" in entry for entry in metadata or ()):
        raise InvalidInputError("A 'metadata' parameter is not KEY=VALUE. Write it as metadata=site=north.")
    labels = dict(entry.split("=", 1) for entry in metadata) if metadata else None
    return caller.add(picture, id=id or "", namespace=namespace, metadata=labels, captions=caption)


@router.delete("/sources", summary="Delete a source and its items")
def delete(caller: Caller, id: Annotated[str, _SOURCE], namespace: str = "") -> Source:
    """No file is deleted."""
    for source in caller.delete(id, namespace=namespace):
        return source
    raise NotFoundError(f"The archive has no source {id[:200]!r}. Take the id from a hit's 'source'.")
