"""Polite, bounded requests to a provider's API and to the pages and images that it names."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any
from urllib.parse import urlencode, urljoin

from protego import Protego
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from gateway.describe.addresses import Resolver, addresses_of, system_resolver
from gateway.describe.page_text import UnusableError
from gateway.describe.transport import Reply, Target, exchange
from skycaption.runtime.lazy import Lazy

_ROBOT = "skycaption"
_REDIRECTS = (301, 302, 303, 307, 308)
_BUSY = (429, 503)
_TRIES = 3
_UNSTATED_WAIT_SECONDS = 5.0


@dataclass(frozen=True, slots=True)
class Bounds:
    """For each request."""

    seconds: float = 10
    most_bytes: int = 4 * 2**20
    redirects: int = 5


class Site:
    """A provider's API. The server's owner named it, so it alone may be at a private address."""

    def __init__(
        self, url: str, contact: str | None = None, bounds: Bounds | None = None, resolve: Resolver = system_resolver
    ) -> None:
        self.url = url
        self.origin = Target.of(url).origin
        self.bounds = bounds or Bounds()
        self.resolve = resolve
        self.user_agent = f"{_ROBOT}/{version('skycaption')}" + (f" ({contact})" if contact else "")
        self.busy_until = 0.0
        """Outlives a search, so that the next photo of a batch also waits as the API asked."""


class Visit:
    """The requests of one search, which share a deadline and what robots.txt said."""

    def __init__(self, site: Site, seconds: float) -> None:
        self._site = site
        self._deadline = time.monotonic() + seconds
        self._robots: dict[str, Lazy[Protego | str]] = {}
        self._busy: set[str] = set()

    @property
    def seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

    def call(
        self,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        headers: Mapping[str, str] | None = None,
        *,
        tries: int = _TRIES,
    ) -> Reply:
        """The API's reply, of any status but a busy one. It is never redirected, as the headers may hold a key."""
        site = self._site
        target = Target.of(f"{site.url}?{urlencode(query)}" if query else site.url)
        content = None if body is None else json.dumps(body).encode()
        sent = {**(headers or {}), **({"Content-Type": "application/json"} if content else {})}
        for _ in range(tries):
            wait = max(site.busy_until - time.monotonic(), 0)
            if wait > min(site.bounds.seconds, self.seconds_left):
                raise UnusableError(f"it is busy, and asks for a pause of {wait:.0f} s")
            time.sleep(wait)
            reply = self._send(target, sent, content)
            if reply.status not in _BUSY:
                return reply
            site.busy_until = time.monotonic() + _pause(reply)
        raise UnusableError(
            f"it answered HTTP {reply.status} " + (f"{tries} times" if tries > 1 else "and asks for a pause")
        )

    def get(self, url: str, kinds: tuple[str, ...]) -> bytes:
        """A page or image that robots.txt allows, whose media type starts as one of `kinds`."""
        reply = self._follow(url, obey_robots=True)
        if reply.status != 200:
            raise UnusableError(f"it answered HTTP {reply.status}")
        if not reply.headers.get("content-type", "").lower().startswith(kinds):
            raise UnusableError("it is another kind of file")
        return reply.body

    def _follow(self, url: str, *, obey_robots: bool) -> Reply:
        for _ in range(self._site.bounds.redirects + 1):
            target = Target.of(url)
            if obey_robots:
                self._check_robots(target)
            if target.origin in self._busy:
                raise UnusableError("its site asked for fewer requests")
            reply = self._send(target, {}, None)
            if reply.status in _BUSY:
                self._busy.add(target.origin)
            if reply.status not in _REDIRECTS or "location" not in reply.headers:
                return reply
            try:
                url = urljoin(url, reply.headers["location"])
            except ValueError:
                raise UnusableError("it redirects to something that is not a URL") from None
        raise UnusableError("it redirects too many times")

    def _check_robots(self, target: Target) -> None:
        rules = self._robots.setdefault(target.origin, Lazy(partial(self._read_robots, target.origin))).get()
        if isinstance(rules, str):
            raise UnusableError(rules)
        if not rules.can_fetch(target.origin + target.path, _ROBOT):
            raise UnusableError("robots.txt forbids it")

    def _read_robots(self, origin: str) -> Protego | str:
        """The rules, or why nothing may be fetched. By RFC 9309 a missing file allows all, and a failing one none."""
        try:
            reply = self._follow(f"{origin}/robots.txt", obey_robots=False)
        except UnusableError as error:
            return str(error)
        if reply.status >= 500 or reply.status in _BUSY:
            return f"its robots.txt answered HTTP {reply.status}"
        return Protego.parse(reply.body.decode("utf-8-sig", errors="replace") if reply.status == 200 else "")

    def _send(self, target: Target, headers: Mapping[str, str], body: bytes | None) -> Reply:
        site = self._site
        if not self.seconds_left:
            raise UnusableError("the search ran out of time")
        return exchange(
            target,
            addresses_of(target.host, site.resolve, trusted=target.origin == site.origin),
            {"User-Agent": site.user_agent, **headers},
            body,
            seconds=min(site.bounds.seconds, self.seconds_left),
            most_bytes=site.bounds.most_bytes,
        )


def _pause(reply: Reply) -> float:
    with suppress(InvalidHeader, OverflowError, ValueError):
        return Retry().parse_retry_after(reply.headers.get("retry-after", ""))
    return _UNSTATED_WAIT_SECONDS
