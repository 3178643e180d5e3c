"""The routes that give results as a file."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, TypeAlias

from fastapi import APIRouter, Depends, Request
from fastapi.responses import StreamingResponse

from gateway.web import requests
from gateway.web.caller import Caller, KeyFirstRoute, check_key
from skycaption import limits
from skycaption.client.client import Client
from skycaption.errors import disk_errors

Rows: TypeAlias = Iterable[Mapping[str, Any]]
Format: TypeAlias = requests.FileFormat | Literal["html"]
WriteFeatures: TypeAlias = Callable[[Client, Rows, Path, Format, requests.Layer | None], object]

_MEDIA_TYPES = {
    "geojson": "application/geo+json",
    "gpkg": "application/geopackage+sqlite3",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_CHUNK_BYTES = 2**20

router = APIRouter(route_class=KeyFirstRoute, tags=["search"])


@router.post(
    "/download",
    summary="Get a search's hits as GeoJSON, GeoPackage, CSV or a workbook",
    response_class=StreamingResponse,
    responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}},
)
def download(caller: Caller, asked: requests.Download, request: Request) -> StreamingResponse:
    return _file(request, caller, _found(caller, asked), asked.format)


@router.post("/download/shown", include_in_schema=False, dependencies=[Depends(check_key)])
def download_shown(caller: Caller, shown: requests.Shown, request: Request) -> StreamingResponse:
    """The page sends its own hits, as the archive may have changed since it got them."""
    return _file(request, caller, shown.hits, shown.format, shown.layer)


def _found(caller: Client, asked: requests.Download) -> Iterator[dict[str, Any]]:
    count, token = 0, None
    while count < asked.k:
        hits = asked.run(caller, min(asked.k - count, limits.HITS), token)
        yield from ({"rank": rank, **hit.to_json()} for rank, hit in enumerate(hits, count + 1))
        count += len(hits)
        if not (token := hits.next_page_token):
            return


def _file(
    request: Request, caller: Client, rows: Rows, format: Format, layer: requests.Layer | None = None
) -> StreamingResponse:
    write: WriteFeatures = request.app.state.write_features
    return as_file(lambda path: write(caller, rows, path, format, layer), format)


def as_file(write: Callable[[Path], object], format: Format) -> StreamingResponse:
    # Written whole before any is sent, so that a failure half way is an error and not a short file.
    with disk_errors(), TemporaryDirectory(prefix="skycaption-") as folder:
        path = Path(folder, f"hits.{format}")
        write(path)
        file = path.open("rb")

    def content() -> Iterator[bytes]:
        with file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk

    naming = {"Content-Disposition": f'attachment; filename="{path.name}"'}
    return StreamingResponse(content(), media_type=_MEDIA_TYPES.get(format, "text/html"), headers=naming)
