"""Small HTTP requests, whose failures never repeat the URL."""

import base64
import hashlib
import time
from dataclasses import dataclass
from email.message import Message
from http import HTTPStatus
from http.client import HTTPException, InvalidURL, responses
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit, urlunsplit
from urllib.request import Request, urlopen

from skycaption.errors import UnreadableImageError

TIMEOUT_SECONDS = 30
RETRIES = 2
RETRY_SECONDS = 0.25

_HEAD_BYTES = 16_384
_MAX_DOWNLOAD_BYTES = 128 * 2**20
_PASSING_FAULTS = frozenset({429, 500, 502, 503, 504})


@dataclass(frozen=True, slots=True)
class Probe:
    """The start of a remote file, and a text that changes when the file does."""

    head: bytes
    size: int | None
    serves_ranges: bool
    version: str


def probe(url: str) -> Probe:
    # Not HEAD, as a signature is good for one method only.
    status, headers, head = _get(url, _HEAD_BYTES, {"Range": f"bytes=0-{_HEAD_BYTES - 1}"})
    ranged = status == HTTPStatus.PARTIAL_CONTENT
    size = headers.get("Content-Range", "").rpartition("/")[2] if ranged else headers.get("Content-Length", "")
    version = f"{size} {headers.get('ETag') or headers.get('Last-Modified')} {hashlib.sha256(head).hexdigest()}"
    return Probe(head, int(size) if size.isdecimal() else None, ranged, version)


def download(url: str) -> bytes:
    _, _, body = _get(url, _MAX_DOWNLOAD_BYTES + 1, {})
    if len(body) > _MAX_DOWNLOAD_BYTES:
        raise UnreadableImageError(f"it is over {_MAX_DOWNLOAD_BYTES // 2**20} MB and cannot be read in parts")
    return body


def answers_head(url: str) -> bool:
    request = _request(url, {})
    request.method = "HEAD"
    try:
        with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
            return "Content-Length" in response.headers
    except (OSError, HTTPException, ValueError):
        return False


def encoded(url: str) -> str:
    """The URL with spaces and letters of other scripts escaped, and all else as it was signed."""
    return quote(url.partition("#")[0], safe="%/:=&?~+!$,;'@()*[]")


def _get(url: str, limit: int, headers: dict[str, str]) -> tuple[int, Message, bytes]:
    attempt = 0
    while True:
        try:
            with urlopen(_request(url, headers), timeout=TIMEOUT_SECONDS) as response:
                body = response.read(limit)
                if len(body) < limit and response.length:
                    raise ConnectionResetError
                return response.status, response.headers, body
        except (OSError, HTTPException, ValueError) as error:
            passing = error.code in _PASSING_FAULTS if isinstance(error, HTTPError) else _is_cut(error)
            if not passing or attempt == RETRIES:
                raise UnreadableImageError(_cause(error)) from None
        time.sleep(RETRY_SECONDS * 2**attempt)
        attempt += 1


def _request(url: str, headers: dict[str, str]) -> Request:
    parts = urlsplit(encoded(url))
    credentials, _, host = parts.netloc.rpartition("@")
    request = Request(urlunsplit(parts._replace(netloc=host)), headers={"User-Agent": "skycaption", **headers})
    if credentials:
        token = base64.b64encode(unquote(credentials).encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {token}")
    return request


def _is_cut(error: Exception) -> bool:
    return isinstance(error, ConnectionResetError | HTTPException) and not isinstance(error, InvalidURL)


def _cause(error: Exception) -> str:
    if isinstance(error, HTTPError):
        if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return "the file is empty"
        remedy = "; check the credentials, or sign the URL again" if error.code in (401, 403) else ""
        return f"the server answered {error.code} {responses.get(error.code, '')}".rstrip() + remedy
    reason = error.reason if isinstance(error, URLError) else error
    if isinstance(reason, TimeoutError):
        return f"the server did not answer within {TIMEOUT_SECONDS} seconds"
    if _is_cut(error):
        return "the server cut the connection; try again"
    if isinstance(reason, OSError):
        return f"the server cannot be reached ({reason.strerror or 'the connection failed'})"
    return "the URL is malformed"
