"""Takes the detector over the ground of a `find` or a `changes`, keeping each page so that a stopped run resumes."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from google.protobuf.message import DecodeError

from skycaption.client.detection.cutouts import Cutouts
from skycaption.client.files import replacing
from skycaption.errors import SkycaptionError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.ingest.report import Progress
from skycaption.ingest.sending import patiently
from skycaption.runtime.home import state_folder

TILES_A_WINDOW = 6
"""The detector takes about as long for a window as indexing does for this many tiles."""

_KEPT_SECONDS = 30 * 24 * 3600

_Request = TypeVar("_Request", pb.FindRequest, pb.ChangesRequest)
_Page = TypeVar("_Page", pb.FindResponse, pb.ChangesResponse)


def later_pages(
    stub: GatewayServiceStub,
    call: Callable[[_Request], _Page],
    request: _Request,
    first: _Page,
    notes: list[str],
    namespace: str,
    rate: float,
    progress: Progress | None,
    elsewhere: Callable[[str, dict[tuple[str, str], str]], Iterator[_Page]] | None = None,
) -> Iterator[_Page]:
    """`first` is the page that has the plan, and `rate` is how many tiles are indexed in a second. It adds `notes`.

    `elsewhere` gives the pages from a token on, if other machines read the files and run the detector.
    """
    folder, reported = state_folder() / "finding" / first.run, 0
    kept, progress = list(_kept(folder, type(first))), progress or Progress()
    left = round(first.windows * (1 - (kept[-1].done if kept else 0)))
    progress.planned(0, left, left * TILES_A_WINDOW / rate)
    yield from kept
    with Cutouts(stub, namespace) as cutouts:
        last = kept[-1] if kept else first
        pages = elsewhere(last.next_page_token, cutouts.unread) if elsewhere else _after(last, call, request, cutouts)
        for number, page in enumerate(pages, len(kept)):
            if page.next_page_token:
                _keep(page, folder / str(number))
            done = left - round(first.windows * (1 - page.done))
            progress.advanced(done - reported, captioned=True)
            reported = done
            yield page
    shutil.rmtree(folder, ignore_errors=True)
    if cutouts.unread:
        notes.append(
            f"{len(cutouts.unread):,} of the sources could not be read again, so the archive's smaller pictures were "
            f"used, in which small things can be missed. {next(iter(cutouts.unread.values()))}"
        )


def _after(page: _Page, call: Callable[[_Request], _Page], request: _Request, cutouts: Cutouts) -> Iterator[_Page]:
    while page.next_page_token:
        request.page_token = page.next_page_token
        request.ClearField("cutouts")
        request.cutouts.extend(cutouts.read(page.wanted))
        yield (page := patiently(call, request))


def _kept(folder: Path, kind: type[_Page]) -> Iterator[_Page]:
    with suppress(OSError):
        for other in folder.parent.iterdir():
            if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(other)
    with suppress(OSError, DecodeError):
        for number in range(2**63):
            yield kind.FromString((folder / str(number)).read_bytes())


def _keep(page: pb.FindResponse | pb.ChangesResponse, path: Path) -> None:
    """A run that cannot keep its pages is none the worse, unless it is stopped."""
    with suppress(OSError, SkycaptionError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(page.SerializeToString())
