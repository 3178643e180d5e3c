"""The routes that search and caption."""

from typing import Annotated

from fastapi import APIRouter

from gateway.web import replies, requests
from gateway.web.caller import Caller, KeyFirstRoute
from gateway.web.uploads import PICTURE_BODY, Picture
from skycaption import limits
from skycaption.modes import Mode

router = APIRouter(route_class=KeyFirstRoute, tags=["search"])


@router.get("/search", summary="Search by a sentence")
def search_text(
    caller: Caller,
    text: Annotated[str, requests.example("boats in a harbour")],
    k: int = limits.DEFAULT_HITS,
    mode: Mode | None = None,
    min_score: float | None = None,
    page_token: str | None = None,
) -> replies.Hits:
    return search(caller, requests.Search(text=text, k=k, mode=mode, min_score=min_score, page_token=page_token))


@router.post("/search", summary="Search by a sentence, images or both")
def search(caller: Caller, asked: requests.Search) -> replies.Hits:
    hits = asked.run(caller, asked.k, asked.page_token, allow_partial=asked.allow_partial)
    return replies.Hits(
        hits=[replies.Hit(**hit.to_json()) for hit in hits],
        next_page_token=hits.next_page_token,
        example_captions=list(hits.example_captions),
        without_place=hits.without_place,
        without_time=hits.without_time,
        missing_shards=list(hits.missing_shards),
        notes=list(hits.notes),
    )


@router.post("/caption", summary="Caption a picture without storing it", openapi_extra=PICTURE_BODY)
def caption(caller: Caller, picture: Picture) -> replies.Captions:
    return replies.Captions(captions=caller.caption(picture))
