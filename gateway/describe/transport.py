"""One HTTP exchange with an address that was checked, within a limit of time and of size."""

import socket
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPException
from typing import Self

from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import HTTPError, LocationParseError
from urllib3.util import parse_url

from gateway.describe.page_text import UnusableError

_PORTS = {"http": 80, "https": 443}
_LONGEST_URL = 4096
_TOO_SLOW = "it took too long"


@dataclass(frozen=True, slots=True)
class Target:
    """The parts of an http or https URL. `origin` is as in a URL, with no path."""

    origin: str
    host: str
    port: int
    path: str

    @classmethod
    def of(cls, url: str) -> Self:
        with suppress(LocationParseError):
            parts = parse_url(url)
            if parts.scheme in _PORTS and parts.host and not parts.auth and len(url) <= _LONGEST_URL:
                port = parts.port or _PORTS[parts.scheme]
                return cls(f"{parts.scheme}://{parts.netloc}", parts.host.strip("[]"), port, parts.request_uri)
        raise UnusableError("it is not a plain http or https URL")


@dataclass(frozen=True, slots=True)
class Reply:
    """Header names are in lower case."""

    status: int
    headers: Mapping[str, str]
    body: bytes


def exchange(
    target: Target,
    addresses: Sequence[str],
    headers: Mapping[str, str],
    body: bytes | None,
    *,
    seconds: float,
    most_bytes: int,
) -> Reply:
    """A GET, or a POST if there is a body. Redirects are not followed, and the size limit is after decompression."""
    deadline = time.monotonic() + seconds
    sent = {"Host": target.origin.partition("://")[2], "Accept-Encoding": "gzip", **headers}
    try:
        with closing(_connect(target, addresses, deadline)) as connection, _cut_off(connection.sock, deadline):
            method = "GET" if body is None else "POST"
            connection.request(method, target.path, body, sent, preload_content=False)
            with closing(connection.getresponse()) as response:
                content = response.read(most_bytes + 1)
    # The libraries' own words are left out, as they can quote a header and so a key.
    except (OSError, HTTPError, HTTPException, ValueError) as error:
        late = time.monotonic() >= deadline
        raise UnusableError(_TOO_SLOW if late else f"the connection failed with {type(error).__name__}") from None
    if time.monotonic() >= deadline:
        raise UnusableError(_TOO_SLOW)
    if len(content) > most_bytes:
        raise UnusableError(f"it is larger than {most_bytes / 2**20:g} MiB")
    return Reply(response.status, {name.lower(): value for name, value in response.headers.items()}, content)


def _connect(target: Target, addresses: Sequence[str], deadline: float) -> HTTPConnection:
    """To the first address that answers, as many networks have names for IPv6 and no route."""
    address, *others = addresses
    left = deadline - time.monotonic()
    if left <= 0:
        raise UnusableError(_TOO_SLOW)
    timeout = left / 2 if others else left
    if target.origin.startswith("https:"):
        connection: HTTPConnection = HTTPSConnection(address, target.port, timeout=timeout, server_hostname=target.host)
    else:
        connection = HTTPConnection(address, target.port, timeout=timeout)
    try:
        connection.connect()
    except (OSError, HTTPError):
        connection.close()
        if not others:
            raise
        return _connect(target, others, deadline)
    connection.timeout = left
    return connection


@contextmanager
def _cut_off(open_socket: socket.socket, deadline: float) -> Iterator[None]:
    """A socket's own timeout is for each read, and never ends a reply that comes a byte at a time."""

    def cut() -> None:
        with suppress(OSError):
            open_socket.shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(deadline - time.monotonic(), cut)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
