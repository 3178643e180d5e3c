"""Has other machines run the detector for a `find`. The server lists the windows, and places what they saw."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Protocol

from skycaption.common.v1.things_pb2 import Cue
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.ingest.sending import patiently
from skycaption.rpc.pages import chunks
from skycaption.runtime.recent import Recent

Looked = tuple[dict[bytes, bytes], dict[tuple[str, str], str]]
"""The serialised `Detections` of some windows by name, and why each source's file could not be read."""

# Neighbouring pages share windows, and a district of blocks has about 1,300.
_KEPT_WINDOWS = 4096
_MOST_PAGES_AHEAD = 64


class Detectors(Protocol):
    """Workers that have the detector, such as a Ray cluster's."""

    fingerprint: str

    @property
    def windows_in_task(self) -> int: ...

    @property
    def tasks_at_once(self) -> int: ...

    @property
    def guessed_rate(self) -> float:
        """As for indexing, in tiles a second."""

    def submit(self, cue: Cue, windows: Sequence[pb.UnseenWindow]) -> Callable[[], Looked]:
        """Starts a task, and gives what waits for it."""


class PagesElsewhere:
    """It lists pages ahead of the one that it waits for, so that the workers always have windows."""

    def __init__(self, stub: GatewayServiceStub, request: pb.FindRequest, cue: Cue, detectors: Detectors) -> None:
        self._stub, self._request, self._cue, self._detectors = stub, request, cue, detectors
        self._tasks = Recent[Callable[[], Looked]](_KEPT_WINDOWS)

    def after(self, token: str, unread: dict[tuple[str, str], str]) -> Iterator[pb.FindResponse]:
        ahead = deque[tuple[str, pb.FindResponse, dict[bytes, Callable[[], Looked]], int]]()
        while token or ahead:
            while token and len(ahead) < _MOST_PAGES_AHEAD and self._has_room([started for *_, started in ahead]):
                page = self._ask(token, ())
                ahead.append((token, page, *self._start(page)))
                token = page.next_page_token
            (own, page, tasks, _), seen = ahead.popleft(), list[pb.SeenWindow]()
            while tasks:
                for name, task in tasks.items():
                    by_name, failures = task()
                    seen.append(pb.SeenWindow(name=name))
                    seen[-1].seen.ParseFromString(by_name[name])
                    unread.update(failures)
                # It may want finer windows too, once it knows what those showed.
                tasks, _ = self._start(page := self._ask(own, seen))
            yield page

    def _has_room(self, started: Sequence[int]) -> bool:
        """The first page's tasks do not count, as they end while it is waited for."""
        return sum(started[1:]) < self._detectors.tasks_at_once

    def _start(self, page: pb.FindResponse) -> tuple[dict[bytes, Callable[[], Looked]], int]:
        """The task of each of its unseen windows, and how many of those are new."""
        tasks = {each.name: task for each in page.unseen if (task := self._tasks.peek(each.name))}
        new = list(chunks((each for each in page.unseen if each.name not in tasks), self._detectors.windows_in_task))
        for windows in new:
            task = cache(self._detectors.submit(self._cue, windows))
            tasks.update({each.name: self._tasks.put(each.name, task) for each in windows})
        return tasks, len(new)

    def _ask(self, token: str, seen: Sequence[pb.SeenWindow]) -> pb.FindResponse:
        asked = pb.FindRequest(page_token=token, seen=seen)
        asked.MergeFrom(self._request)
        return patiently(self._stub.Find, asked)
