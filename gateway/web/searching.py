"""The routes that search and caption."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, TypeAlias

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse

from gateway.web import replies, requests
from gateway.web.caller import Caller, KeyFirstRoute
from gateway.web.uploads import PICTURE_BODY, Picture
from skycaption import limits
from skycaption.client.client import Client
from skycaption.errors import disk_errors
from skycaption.modes import Mode

WriteFeatures: TypeAlias = Callable[[Iterable[Mapping[str, Any]], Path, Literal["geojson", "csv"]], object]

_MEDIA_TYPES = {"geojson": "application/geo+json", "csv": "text/csv"}
_CHUNK_BYTES = 2**20

router = APIRouter(route_class=KeyFirstRoute, tags=["search"])


@router.get("/search", summary="Search by a sentence")
def search_text(caller: Caller, text: str, k: int = limits.DEFAULT_HITS, mode: Mode | None = None) -> replies.Hits:
    return search(caller, requests.Search(text=text, k=k, mode=mode))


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
    )


@router.post(
    "/download",
    summary="Get a search's hits as GeoJSON or CSV",
    response_class=StreamingResponse,
    responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}},
)
def download(caller: Caller, asked: requests.Download, request: Request) -> StreamingResponse:
    write: WriteFeatures = request.app.state.write_features
    # Written whole before any is sent, so that a failure half way is an error and not a short file.
    with disk_errors(), TemporaryDirectory(prefix="skycaption-") as folder:
        path = Path(folder, f"hits.{asked.format}")
        write(_rows(caller, asked), path, asked.format)
        file = path.open("rb")

    def content() -> Iterator[bytes]:
        with file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk

    naming = {"Content-Disposition": f'attachment; filename="{path.name}"'}
    return StreamingResponse(content(), media_type=_MEDIA_TYPES[asked.format], headers=naming)


@router.post("/caption", summary="Caption a picture without storing it", openapi_extra=PICTURE_BODY)
def caption(caller: Caller, picture: Picture) -> replies.Captions:
    return replies.Captions(captions=caller.caption(picture))


def _rows(caller: Client, asked: requests.Download) -> Iterator[dict[str, Any]]:
    count, token = 0, None
    while count < asked.k:
        hits = asked.run(caller, min(asked.k - count, limits.HITS), token)
        yield from ({"rank": rank, **hit.to_json()} for rank, hit in enumerate(hits, count + 1))
        count += len(hits)
        if not (token := hits.next_page_token):
            return
