"""Gathers the pictures of concurrent calls into batches for the one thread that runs the model."""

import heapq
import itertools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from skycaption.errors import BusyError
from skycaption.runtime import metrics
from skycaption.values import Description, Pixels


@dataclass(order=True, slots=True)
class _Job:
    bulk: bool
    arrival: int
    picture: Pixels = field(compare=False)
    result: Future[Description] = field(compare=False, default_factory=Future)


class Batcher:
    """A batch is whatever arrived while the last one ran, so a lone call never waits for company."""

    def __init__(
        self, describe: Callable[[Sequence[Pixels]], Sequence[Description]], *, batch_size: int, max_queued: int
    ) -> None:
        self._describe = describe
        self._batch_size = batch_size
        self._max_queued = max_queued
        self._queue: list[_Job] = []
        self._arrivals = itertools.count()
        self._changed = threading.Condition()
        self._closed = False
        self._worker = threading.Thread(target=self._work, name="batcher", daemon=True)
        self._worker.start()

    def submit(self, pictures: Sequence[Pixels], *, urgent: bool) -> list[Future[Description]]:
        """Queues pictures, urgent ones ahead of the rest. A cancelled future's picture is never run."""
        with self._changed:
            # Each kind has its own allowance, so that a bulk ingest cannot lock searches out.
            waiting = sum(job.bulk != urgent for job in self._queue)
            if self._closed or (waiting and waiting + len(pictures) > self._max_queued):
                raise BusyError("The captioner's queue is full. Try again shortly.")
            jobs = [_Job(not urgent, next(self._arrivals), picture) for picture in pictures]
            for job in jobs:
                heapq.heappush(self._queue, job)
            metrics.QUEUED_PICTURES.set(len(self._queue))
            self._changed.notify()
        return [job.result for job in jobs]

    def close(self) -> None:
        """Drops what is queued, and waits for the batch under way."""
        with self._changed:
            self._closed = True
            for job in self._queue:
                job.result.cancel()
            self._changed.notify()
        self._worker.join()

    def _take(self) -> list[_Job] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closed)
            if self._closed:
                return None
            # An urgent picture does not wait for bulk ones that would share its batch.
            bulk = self._queue[0].bulk
            batch: list[_Job] = []
            while self._queue and self._queue[0].bulk == bulk and len(batch) < self._batch_size:
                job = heapq.heappop(self._queue)
                if job.result.set_running_or_notify_cancel():
                    batch.append(job)
            metrics.QUEUED_PICTURES.set(len(self._queue))
            return batch

    def _work(self) -> None:
        while (batch := self._take()) is not None:
            if not batch:
                continue
            metrics.BATCH_PICTURES.observe(len(batch))
            try:
                descriptions = self._describe([job.picture for job in batch])
            except Exception as error:  # noqa: BLE001 - it is raised again in each caller's thread
                for job in batch:
                    job.result.set_exception(error)
            else:
                for job, description in zip(batch, descriptions, strict=True):
                    job.result.set_result(description)
