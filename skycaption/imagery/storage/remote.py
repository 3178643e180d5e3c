"""Small HTTP requests, whose failures never repeat the URL."""

import base64
import hashlib
import logging
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from http import HTTPStatus
from http.client import responses
from urllib.parse import quote, unquote, urlsplit, urlunsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3 import exceptions

from skycaption.errors import UnreadableImageError
from skycaption.imagery.storage.access import RETRIES, RETRY_SECONDS, TIMEOUT_SECONDS

_HEAD_BYTES = 16_384
MAX_DOWNLOAD_BYTES = 128 * 2**20
_CONNECTIONS = 16
_DRAWN = re.compile(r"[?&]bbox=", re.IGNORECASE)
QUICK = urllib3.Retry(
    total=None,
    connect=0,
    other=0,
    read=RETRIES,
    status=RETRIES,
    redirect=10,
    # A search is sent by POST, and changes nothing.
    allowed_methods=None,
    status_forcelist=(429, 500, 502, 503, 504),
    backoff_factor=RETRY_SECONDS,
    retry_after_max=TIMEOUT_SECONDS,
    raise_on_status=False,
)
STEADY = QUICK.new(status=4, backoff_factor=0.8, retry_after_max=120)
"""For one of many requests to a server that may ask us to slow down. It waits 11 s in all, or as it is told."""

PATIENT = STEADY.new(status=8, backoff_max=60)
"""For a request on which all later ones hang. It waits about three minutes in all."""


class RefusedError(UnreadableImageError):
    """The server answered with an error status. `body` is the start of what it said, and may repeat the URL."""

    def __init__(self, status: int, body: bytes) -> None:
        super().__init__(_refusal(status))
        self.status, self.body = status, body


class _Silence(logging.Filter, threading.local):
    """Keeps what urllib3 says during our requests from the logs, since it repeats signed URLs."""

    active = False

    def filter(self, record: logging.LogRecord) -> bool:
        return not self.active


_silence = _Silence()
for _module in ("connection", "connectionpool", "poolmanager", "response", "util.retry"):
    logging.getLogger(f"urllib3.{_module}").addFilter(_silence)


@dataclass(frozen=True, slots=True)
class Probe:
    """The start of a remote file, and a text that changes when the file does."""

    head: bytes
    size: int | None
    serves_ranges: bool
    version: str


def probe(url: str) -> Probe:
    # Not HEAD, as a signature is good for one method only.
    status, headers, head = _request("GET", url, _HEAD_BYTES, {"Range": f"bytes=0-{_HEAD_BYTES - 1}"})
    ranged = status == HTTPStatus.PARTIAL_CONTENT
    size = headers.get("Content-Range", "").rpartition("/")[2] if ranged else headers.get("Content-Length", "")
    # A map server draws its picture anew for each request, and dates it so.
    mark = None if _DRAWN.search(url) else headers.get("ETag") or headers.get("Last-Modified")
    version = f"{size} {mark} {hashlib.sha256(head).hexdigest()}"
    return Probe(head, int(size) if size.isdecimal() else None, ranged, version)


def download(
    url: str,
    method: str = "GET",
    headers: Mapping[str, str] | None = None,
    sent: bytes | None = None,
    *,
    retries: urllib3.Retry = QUICK,
) -> bytes:
    _, _, body = _request(method, url, MAX_DOWNLOAD_BYTES + 1, dict(headers or {}), sent, retries)
    _check_size(len(body))
    return body


def whole_file(url: str, found: Probe) -> bytes:
    """The last one is kept, as a run opens each file several times."""
    _check_size(found.size or 0)
    return found.head if len(found.head) < _HEAD_BYTES and found.size == len(found.head) else _kept(url, found.version)


@lru_cache(maxsize=1)
def _kept(url: str, _version: str) -> bytes:
    return download(url)


def _check_size(size: int) -> None:
    if size > MAX_DOWNLOAD_BYTES:
        raise UnreadableImageError(
            f"it is over {MAX_DOWNLOAD_BYTES // 2**20} MB and cannot be read in parts; download the file first"
        )


def answers_head(url: str) -> bool:
    try:
        return "Content-Length" in _request("HEAD", url, 0, {})[1]
    except UnreadableImageError:
        return False


def encoded(url: str) -> str:
    """The URL with spaces and letters of other scripts escaped, and all else as it was signed."""
    return quote(url.partition("#")[0], safe="%/:=&?~+!$,;'@()*[]")


def _request(
    method: str,
    url: str,
    limit: int,
    headers: dict[str, str],
    body: bytes | None = None,
    retries: urllib3.Retry = QUICK,
) -> tuple[int, Mapping[str, str], bytes]:
    """The reply's status, its headers and at most `limit` bytes of its body."""
    _silence.active = True
    try:
        address, credentials = _split_credentials(url, "Authorization")
        sent = {"User-Agent": "skycaption", **credentials, **headers}
        return _exchange(_pool(_proxy_for(address)), method, address, sent, body, limit, retries)
    except (exceptions.HTTPError, ValueError) as error:
        raise UnreadableImageError(_cause(error)) from None
    finally:
        _silence.active = False


def _exchange(
    pool: urllib3.PoolManager,
    method: str,
    url: str,
    headers: dict[str, str],
    body: bytes | None,
    limit: int,
    retry: urllib3.Retry,
) -> tuple[int, Mapping[str, str], bytes]:
    with pool.request(method, url, body=body, headers=headers, retries=retry, preload_content=False) as response:
        try:
            if response.status >= HTTPStatus.MULTIPLE_CHOICES:
                raise RefusedError(response.status, response.read(_HEAD_BYTES))
            return response.status, response.headers, response.read(limit)
        except exceptions.ProtocolError as error:
            # urllib3 notices a cut body by itself only when it reads all of it, however large.
            retry = retry.increment(method, url, error=error)
    retry.sleep()
    return _exchange(pool, method, url, headers, body, limit, retry)


def _proxy_for(url: str) -> str | None:
    """The one that the environment names, as GDAL's own requests go."""
    parts = urlsplit(url)
    return None if proxy_bypass(parts.netloc) else getproxies().get(parts.scheme)


@lru_cache
def _pool(proxy: str | None) -> urllib3.PoolManager:
    """It keeps connections open, as a catalog or a service gets thousands of small requests."""
    if not proxy:
        return urllib3.PoolManager(timeout=TIMEOUT_SECONDS, maxsize=_CONNECTIONS)
    proxy, credentials = _split_credentials(proxy if "://" in proxy else f"http://{proxy}", "Proxy-Authorization")
    return urllib3.ProxyManager(proxy, proxy_headers=credentials, timeout=TIMEOUT_SECONDS, maxsize=_CONNECTIONS)


def _split_credentials(url: str, header: str) -> tuple[str, dict[str, str]]:
    parts = urlsplit(encoded(url))
    credentials, _, host = parts.netloc.rpartition("@")
    token = base64.b64encode(unquote(credentials).encode()).decode()
    return urlunsplit(parts._replace(netloc=host)), {header: f"Basic {token}"} if credentials else {}


def _refusal(status: int) -> str:
    if status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
        return "the file is empty"
    remedy = "; check the credentials, or sign the URL again" if status in (401, 403) else ""
    return f"the server answered {status} {responses.get(status, '')}".rstrip() + remedy


def _cause(error: BaseException | None) -> str:
    match error:
        case exceptions.MaxRetryError():
            return _cause(error.reason)
        case exceptions.NewConnectionError(__cause__=OSError(strerror=str(reason))):
            return f"the server cannot be reached ({reason})"
        case exceptions.ProxyError():
            return "the proxy cannot be reached; check http_proxy and https_proxy"
        case exceptions.SSLError():
            return "the secure connection failed; check the server's certificate"
        case exceptions.TimeoutError():
            return f"the server did not answer within {TIMEOUT_SECONDS} seconds"
        case exceptions.ResponseError():
            return "the server redirects without end"
        case ValueError():
            return "the URL is malformed"
    return "the server cut the connection; try again"
