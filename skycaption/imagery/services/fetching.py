"""Polite requests to a map service, and telling its imagery from its errors and blanks."""

import html
import json
import re
import threading
import time
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from io import BytesIO
from urllib.parse import unquote, urlsplit

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from skycaption.errors import UnreadableImageError
from skycaption.imagery.decode.pictures import PictureCanvas
from skycaption.imagery.services.addresses import without_keys
from skycaption.imagery.storage import remote
from skycaption.imagery.storage.formats import PICTURE_FORMATS, signed_as
from skycaption.imagery.types import Window

AT_ONCE = 2
_MOST_FAILURES = 5
_REST_SECONDS = 60
_LARGEST_SIDE = 4096
_EXCEPTION = re.compile(r"<(?:\w+:)?(?:ServiceException|ExceptionText)\b(?!Report)[^>]*>(.*?)</", re.DOTALL)
_SAID_CHARACTERS = 200
# A notice is thin writing on plain paper. JPEG moves the paper by a few levels, and by more beside the ink.
_PAPER_NOISE, _INK = 3, 24
_LEAST_PAPER = 0.6
_THICKEST_STROKE = 15


@dataclass(slots=True)
class _Host:
    turns: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(AT_ONCE))
    failures: int = 0
    cause: str = ""
    failed_at: float = 0


_hosts: dict[str | None, _Host] = defaultdict(_Host)
_lock = threading.Lock()


def fetch_document(url: str) -> bytes:
    document = remote.download(url, retries=remote.STEADY)
    if said := complaint(document, url):
        raise UnreadableImageError(said)
    return document


def fetch_picture(url: str, size: tuple[int, int]) -> Image.Image | None:
    """In RGBA, black and transparent where it has no imagery. None if it has none at all.

    A host that fails time after time is left alone for a while.
    """
    host = _host(url)
    with host.turns:
        if host.failures >= _MOST_FAILURES and time.monotonic() < host.failed_at + _REST_SECONDS:
            raise UnreadableImageError(host.cause)
        try:
            picture = _picture(url, size)
        except UnreadableImageError as error:
            host.failures, host.cause, host.failed_at = host.failures + 1, str(error), time.monotonic()
            raise
        host.failures = 0
    return None if picture is None or _is_blank(picture) else picture


def try_again(url: str) -> None:
    """Forgets a host's failures, as a user who asks anew may know that it is back."""
    _host(url).failures = 0


def complaint(reply: bytes, url: str) -> str:
    """What a service says is wrong, with nothing of the address that may be a key. It is empty for any other reply."""
    said = ""
    with suppress(ValueError, LookupError, TypeError):
        said = str(json.loads(reply)["error"]["message"])
    if b"ExceptionReport" in reply[:2000]:
        found = _EXCEPTION.search(re.sub(r"<!\[CDATA\[|\]\]>", "", reply.decode(errors="replace")))
        said = (html.unescape(found[1]).strip() if found else "") or "no cause given"
    hidden = set(re.split(r"[/?&=:@]", url)) - set(re.split(r"[/?&=:@]", without_keys(url)))
    for secret in sorted({*hidden, *map(unquote, hidden)} - {""}, key=len, reverse=True):
        said = said.replace(secret, "…")
    return said and f"the service answered with an error: {' '.join(said.split())[:_SAID_CHARACTERS]}"


def _host(url: str) -> _Host:
    with _lock:
        return _hosts[urlsplit(url).netloc]


def _picture(url: str, size: tuple[int, int]) -> Image.Image | None:
    try:
        reply = remote.download(url, retries=remote.STEADY)
    except remote.RefusedError as error:
        if error.status == HTTPStatus.NOT_FOUND or b"TileOutOfRange" in error.body:
            return None
        if said := complaint(error.body, url):
            raise UnreadableImageError(said) from None
        raise
    if not reply or b"TileOutOfRange" in reply[:2000]:
        return None
    if not ((kind := signed_as(reply)) and kind in PICTURE_FORMATS):
        raise UnreadableImageError(complaint(reply, url) or "the service answered with something that is no picture")
    with closing(PictureCanvas(BytesIO(reply), kind)) as canvas:
        width, height = canvas.size
        if max(width, height) > _LARGEST_SIDE or width * size[1] != height * size[0]:
            raise UnreadableImageError(f"the service sent {width:,} by {height:,} pixels for {size[0]} by {size[1]}")
        image, valid = canvas.render(Window(0, 0, width, height), canvas.size, full=True)
        picture = image.resize(size, Image.Resampling.BICUBIC)
    picture.putalpha(valid.resize(size) if valid else 255)
    return picture


def _is_blank(picture: Image.Image) -> bool:
    """Whether it is of one colour, or only a notice such as "no data here" on white, grey, black or nothing."""
    pixels = np.asarray(picture)[..., :3].astype(np.int16)
    paper = np.median(pixels[::8, ::8], axis=(0, 1)).astype(np.int16)
    distance: NDArray[np.int16] = np.abs(pixels - paper).max(axis=-1)
    is_paper = np.ptp(paper) <= _INK and (paper.min() >= 170 or paper.max() <= _PAPER_NOISE)
    if not is_paper or np.mean(distance <= _PAPER_NOISE) < _LEAST_PAPER:
        return not distance.any()
    ink = Image.fromarray(distance > _INK).convert("L")
    return ink.filter(ImageFilter.BoxBlur(_THICKEST_STROKE // 2)).getextrema()[1] != 255
