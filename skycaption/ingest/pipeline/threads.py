"""Reads blocks on this machine's cores, and sends their pixels to the gateway."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from skycaption import limits
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.imagery.types import Window
from skycaption.ingest import speed
from skycaption.ingest.pipeline.blocks import Block, BlockReader, Outcome, Reading
from skycaption.ingest.sending import CALL_BYTES, stage_tiles
from skycaption.ingest.tiles import pixel_bytes

_CALLS_AT_ONCE = 4
_FIRST_TASK = 8
# Tasks grow while calls are quicker than this. Slow ones stay small, as an interrupt loses those under way.
_QUICK_SECONDS = 1.0


class Threads:
    """`Workers` whose memory is bounded: a task's pixels fit in one call, and few tasks are under way.

    Each reader has a thread to itself, as GDAL asks.
    """

    elsewhere = False

    def __init__(self, stub: GatewayServiceStub) -> None:
        self._stub = stub
        self._lanes = [(ThreadPoolExecutor(1, "reading"), BlockReader(stub)) for _ in range(speed.reading_threads())]
        self._calls = ThreadPoolExecutor(_CALLS_AT_ONCE, "staging")
        self.tasks_at_once = len(self._lanes) + _CALLS_AT_ONCE
        self.guessed_rate = speed.guessed_rate()
        self._most_tiles = _FIRST_TASK
        self._side = 0
        self._reading: Reading | None = None
        self._lane = self._first_lane = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._calls.shutdown(wait=False, cancel_futures=True)
        for thread, reader in self._lanes:
            if failure is None:
                thread.submit(reader.close)
            thread.shutdown(wait=failure is None, cancel_futures=failure is not None)

    def tiles_in_task(self, window: Window | None = None) -> int:
        return min(self._most_tiles, CALL_BYTES // pixel_bytes(window, self._side)) if window else self._most_tiles

    def submit(self, blocks: Sequence[Block]) -> Callable[[], Sequence[Outcome]]:
        thread, reader = self._lanes[self._next_lane(blocks) % len(self._lanes)]
        read = thread.submit(reader.read, blocks, self._side)
        return self._calls.submit(self._stage, read).result

    def _next_lane(self, blocks: Sequence[Block]) -> int:
        """Each in turn, but for a source that only so many should read at once."""
        self._lane += 1
        if blocks[0].reading is self._reading and self._lane == self._first_lane + self._reading.most_readers:
            self._lane = self._first_lane
        if blocks[-1].reading is not self._reading:
            self._reading, self._first_lane = blocks[-1].reading, self._lane
        return self._lane

    def _stage(self, read: Future[tuple[list[pb.Tile], list[Outcome]]]) -> list[Outcome]:
        tiles, outcomes = read.result()
        started = time.monotonic()
        self._side = stage_tiles(self._stub, tiles) or self._side
        if time.monotonic() - started < _QUICK_SECONDS:
            doubled = 2 * sum(each.captioned for each in outcomes)
            self._most_tiles = min(max(self._most_tiles, doubled), limits.TILES_PER_CALL)
        return outcomes
