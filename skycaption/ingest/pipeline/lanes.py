"""A lane reads one task's blocks after another, and stages their tiles while it reads on."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import grpc

from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.ingest.pipeline.blocks import Block, BlockReader, Outcome
from skycaption.ingest.sending import Describer, stage_tiles

DESCRIBED_AT_ONCE = 2
"""The tasks of one process that may be with its describer."""


class Task(NamedTuple):
    blocks: Sequence[Block]
    side: int
    """That of the model's square, or zero while it is not known."""


class Staged(NamedTuple):
    outcomes: list[Outcome]
    side: int
    seconds: float
    """What captioning and storing took."""


@dataclass(frozen=True, slots=True)
class Route:
    """How another process reaches the gateway, and perhaps the describer of the lane with a given number."""

    connect: Callable[[], grpc.Channel]
    describer: Callable[[int], Describer] | None = None
    files: tuple[int, ...] = ()
    """Open files that the describer needs."""


class Lane:
    """It reads on one thread, as GDAL asks, and stages on those of `calls`."""

    def __init__(
        self, stub: GatewayServiceStub, calls: Executor, describer: Describer | None = None, processes: int = 1
    ) -> None:
        self._stub, self._calls, self._describer = stub, calls, describer
        self._thread, self._reader = ThreadPoolExecutor(1, "reading"), BlockReader(stub, processes)

    def submit(self, task: Task) -> Future[Staged]:
        return self._calls.submit(self._stage, self._thread.submit(self._reader.read, *task))

    def close(self, *, wait: bool) -> None:
        if wait:
            self._thread.submit(self._reader.close)
        self._thread.shutdown(wait=wait, cancel_futures=not wait)

    def _stage(self, read: Future[tuple[list[pb.Tile], list[Outcome]]]) -> Staged:
        tiles, outcomes = read.result()
        started = time.monotonic()
        return Staged(outcomes, stage_tiles(self._stub, tiles, self._describer), time.monotonic() - started)


def own_lane(route: Route, number: int, processes: int) -> Callable[[Task], Future[Staged]]:
    """For one of so many processes that each have a lane."""
    describer = route.describer(number) if route.describer else None
    calls = ThreadPoolExecutor(DESCRIBED_AT_ONCE if describer else 1, "staging")
    return Lane(GatewayServiceStub(route.connect()), calls, describer, processes).submit
