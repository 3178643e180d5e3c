"""Keeps a few calls under way, so that reading, captioning and committing overlap."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self, TypeVar

from skycaption import limits
from skycaption.common.v1.archive_pb2 import Publication, PublishResult
from skycaption.errors import BusyError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub

T = TypeVar("T")

_UNDER_WAY = 4
_FIRST_BATCH = 8
_BATCH_BYTES = limits.MESSAGE_BYTES * 3 // 4
# Batches grow while calls are quicker than this. Slow ones stay small, as an interrupt loses those under way.
_QUICK_SECONDS = 1.0
_BUSY_WAITS = (0.1, 0.5, 1, 2, 5, 10, 20, 30)


class Sender:
    """Calls end in the order that they were made, and their errors are raised in the caller's thread."""

    def __init__(self, stub: GatewayServiceStub, on_staged: Callable[[int], None]) -> None:
        self._stub = stub
        self._on_staged = on_staged
        self._threads = ThreadPoolExecutor(_UNDER_WAY, thread_name_prefix="ingest")
        self._calls: deque[tuple[Future[Any], Callable[[Any], None]]] = deque()
        self.batch_size = _FIRST_BATCH

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self._wait(0)
        finally:
            self._threads.shutdown(wait=False, cancel_futures=True)

    def is_batch(self, tiles: int, pixel_bytes: int) -> bool:
        return tiles >= self.batch_size or pixel_bytes >= _BATCH_BYTES

    def stage(self, tiles: Sequence[pb.Tile]) -> None:
        def call() -> None:
            started = time.monotonic()
            patiently(self._stub.StageTiles, pb.StageTilesRequest(tiles=tiles))
            if time.monotonic() - started < _QUICK_SECONDS and len(tiles) >= self.batch_size:
                self.batch_size = min(2 * self.batch_size, limits.TILES_PER_CALL)
            self._on_staged(len(tiles))

        if tiles:
            self._start(call, lambda _: None)

    def publish(self, publications: Sequence[Publication], then: Callable[[Sequence[PublishResult]], None]) -> None:
        """Publishes once all the tiles sent so far are staged."""
        earlier = [future for future, _ in self._calls]

        def call() -> Sequence[PublishResult]:
            for future in earlier:
                future.result()
            return patiently(self._stub.PublishSources, pb.PublishSourcesRequest(publications=publications)).results

        if publications:
            self._start(call, then)

    def _start(self, call: Callable[[], T], then: Callable[[T], None]) -> None:
        self._wait(_UNDER_WAY - 1)
        self._calls.append((self._threads.submit(call), then))

    def _wait(self, left: int) -> None:
        while len(self._calls) > left:
            future, then = self._calls.popleft()
            then(future.result())


def patiently(method: Callable[[Any], T], request: Any) -> T:
    """Waits out a busy server for about a minute."""
    for wait in _BUSY_WAITS:
        try:
            return method(request)
        except BusyError:
            time.sleep(wait)
    return method(request)
