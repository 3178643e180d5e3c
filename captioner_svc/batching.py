"""Gathers the pictures of concurrent calls into batches for the threads that run the model."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from skycaption.errors import BusyError
from skycaption.runtime import metrics
from skycaption.values import Description, Pixels


class _Job(NamedTuple):
    picture: Pixels
    result: Future[Description]


class Batcher:
    """A batch is whatever arrived while the last one ran, so a lone call never waits for company."""

    def __init__(
        self,
        describe: Callable[[Sequence[Pixels]], Sequence[Description]],
        *,
        batch_size: int,
        max_queued: int,
        threads: int = 1,
    ) -> None:
        self._describe = describe
        self._batch_size = batch_size
        self._max_queued = max_queued
        self._urgent, self._bulk = deque[_Job](), deque[_Job]()
        self._changed = threading.Condition()
        self._closed = False
        self._workers = [threading.Thread(target=self._work, name="batcher", daemon=True) for _ in range(threads)]
        for worker in self._workers:
            worker.start()

    def submit(self, pictures: Sequence[Pixels], *, urgent: bool) -> list[Future[Description]]:
        """Queues pictures, urgent ones ahead of the rest. A cancelled future's picture is never run."""
        with self._changed:
            # Each kind has its own allowance, so that a bulk ingest cannot lock searches out.
            queue = self._urgent if urgent else self._bulk
            if self._closed or (queue and len(queue) + len(pictures) > self._max_queued):
                raise BusyError("The captioner's queue is full. Try again shortly.")
            queue += (jobs := [_Job(picture, Future()) for picture in pictures])
            metrics.QUEUED_PICTURES.set(len(self._urgent) + len(self._bulk))
            self._changed.notify_all()
        return [job.result for job in jobs]

    def close(self) -> None:
        """Drops what is queued, and waits for the batches under way."""
        with self._changed:
            self._closed = True
            for job in (*self._urgent, *self._bulk):
                job.result.cancel()
            self._changed.notify_all()
        for worker in self._workers:
            worker.join()

    def _take(self) -> list[_Job] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._urgent or self._bulk or self._closed)
            if self._closed:
                return None
            # An urgent picture does not wait for bulk ones that would share its batch.
            queue = self._urgent or self._bulk
            batch: list[_Job] = []
            while queue and len(batch) < self._batch_size:
                job = queue.popleft()
                if job.result.set_running_or_notify_cancel():
                    batch.append(job)
            metrics.QUEUED_PICTURES.set(len(self._urgent) + len(self._bulk))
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
