"""Spreads tasks over lanes on this machine: threads, or processes where one interpreter could not keep up."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from typing import TypeAlias

from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.ingest import speed
from skycaption.ingest.pipeline.blocks import Block, Outcome, Reading
from skycaption.ingest.pipeline.children import Child
from skycaption.ingest.pipeline.lanes import Lane, Route, Staged, Task, own_lane

Routing: TypeAlias = Callable[[int], AbstractContextManager[Route]]
"""Makes all ready for so many reading processes."""

MOST_TILES = 128
_FIRST_TILES = 8
# Tasks grow while calls are quicker than this. Slow ones stay small, as an interrupt loses those under way.
_QUICK_SECONDS = 1.0
_CALLS_AT_ONCE = 4
# The pixels of so many calls fill half of a captioner's queue.
_MOST_SENDING_PIXELS = 8


class Readers:
    """`Workers` whose memory is bounded: a task's pixels fit in one call, and few tasks are under way."""

    elsewhere = False

    def __init__(self, lanes: Sequence[Callable[[Task], Future[Staged]]], tasks_at_once: int) -> None:
        self._lanes = lanes
        self.tasks_at_once = tasks_at_once
        self.tiles_in_task = _FIRST_TILES
        self._side = 0
        self._reading: Reading | None = None
        self._lane = self._first_lane = 0

    def submit(self, blocks: Sequence[Block]) -> Callable[[], Sequence[Outcome]]:
        start = self._lanes[self._next_lane(blocks) % len(self._lanes)]
        return partial(self._outcomes, start(Task(blocks, self._side)))

    def _next_lane(self, blocks: Sequence[Block]) -> int:
        """Each in turn, but for a source that only so many should read at once."""
        self._lane += 1
        if blocks[0].reading is self._reading and self._lane == self._first_lane + self._reading.most_readers:
            self._lane = self._first_lane
        if blocks[-1].reading is not self._reading:
            self._reading, self._first_lane = blocks[-1].reading, self._lane
        return self._lane

    def _outcomes(self, staged: Future[Staged]) -> list[Outcome]:
        outcomes, side, seconds = staged.result()
        self._side = side or self._side
        if seconds < _QUICK_SECONDS:
            doubled = 2 * sum(each.captioned for each in outcomes)
            self.tiles_in_task = min(max(self.tiles_in_task, doubled), MOST_TILES)
        return outcomes


@contextmanager
def in_threads(stub: GatewayServiceStub) -> Iterator[Readers]:
    calls, is_done = ThreadPoolExecutor(_CALLS_AT_ONCE, "staging"), False
    lanes = [Lane(stub, calls) for _ in range(speed.reading_threads())]
    try:
        yield Readers([lane.submit for lane in lanes], len(lanes) + _CALLS_AT_ONCE)
        is_done = True
    finally:
        calls.shutdown(wait=False, cancel_futures=True)
        for lane in lanes:
            lane.close(wait=is_done)


@contextmanager
def in_processes(routing: Routing, most: int) -> Iterator[Readers]:
    with routing(most) as route, ExitStack() as held:
        count = most if route.describer else min(most, _MOST_SENDING_PIXELS)
        makers = (partial(own_lane, route, number, count) for number in range(count))
        lanes = [held.enter_context(closing(Child("a reader", make, route.files))).submit for make in makers]
        # Outcomes are taken in order, so each has a task in hand beyond those that it reads and stages.
        yield Readers(lanes, 3 * count)
