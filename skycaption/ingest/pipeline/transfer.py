"""Has the missing tiles of each job read and staged, and publishes the sources in the order that they were given."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, pairwise

from skycaption.common.v1 import archive_pb2 as archive
from skycaption.errors import UnreadableImageError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.imagery.colouring import Colouring
from skycaption.imagery.types import Window
from skycaption.ingest import speed
from skycaption.ingest.inventory import Inventory
from skycaption.ingest.pipeline.blocks import Block, Outcome, Workers
from skycaption.ingest.pipeline.tile_reuse import Reusable
from skycaption.ingest.pipeline.versions import Version
from skycaption.ingest.plan.jobs import Job
from skycaption.ingest.report import Account
from skycaption.ingest.sending import patiently
from skycaption.ingest.tiles import pack_window, unpack_window

_JOBS_AT_ONCE = 256
_WINDOWS_AT_ONCE = 200_000
_NOTES: dict[Colouring | None, list[str]] = {
    Colouring.GREY: ["it is grey, so what is known by its colour, such as a swimming pool, will often be missed"],
    Colouring.COMPOSITE: ["--bands shows it in false colour, so what is known by its colour will often be missed"],
    Colouring.INFRARED: [
        "it looks like colour-infrared, so what is known by its colour, such as a swimming pool, will often be missed; "
        "if it has a blue band too, choose red, green and blue with --bands"
    ],
}


class Transfer:
    def __init__(self, inventory: Inventory, account: Account, workers: Workers) -> None:
        self._stub = inventory.stub
        self._namespace = inventory.namespace
        self._account = account
        self._workers = workers
        self._steps: deque[Callable[[], None]] = deque()
        """What is left to do about the tasks under way, in order."""
        self._tasks = 0
        self._unpublished: dict[str, Version] = {}
        self._conflicts: list[tuple[Job, str]] = []

    def run(self, jobs: Sequence[Job]) -> list[tuple[Job, str]]:
        """Returns the jobs that someone else's write got ahead of, each with the reason."""
        # No file is opened on this thread meanwhile: GDAL's settings on the main one apply to all.
        hashing = ThreadPoolExecutor(speed.reading_threads(), "hashing")
        identify = partial(Version, portable=self._workers.elsewhere)
        try:
            groups = ([(job, hashing.submit(identify, job)) for job in group] for group in self._groups(jobs))
            # In pairs, so that the next group is hashed while this one is read.
            for group, _ in pairwise(chain(groups, [[]])):
                self._start(list(self._identified(group)))
        finally:
            hashing.shutdown(wait=False, cancel_futures=True)
        while self._steps:
            self._steps.popleft()()
        return self._conflicts

    def _groups(self, jobs: Iterable[Job]) -> Iterator[list[Job]]:
        """Small sources share their calls."""
        group: list[Job] = []
        tiles = size = 0
        for job in jobs:
            full = len(group) == _JOBS_AT_ONCE or size + job.size > _WINDOWS_AT_ONCE
            if group and (full or tiles + job.tiles > self._workers.tiles_in_task):
                yield group
                group, tiles, size = [], 0, 0
            group.append(job)
            tiles += job.tiles
            size += job.size
        if group:
            yield group

    def _identified(self, group: Iterable[tuple[Job, Future[Version]]]) -> Iterator[Version]:
        for job, version in group:
            try:
                yield version.result()
            except UnreadableImageError as error:
                self._account.skip(job.location.name, str(error))
                self._account.progress.advanced(job.tiles, captioned=False)

    def _start(self, versions: Sequence[Version]) -> None:
        entries = [
            archive.PlanEntry(
                source=archive.SourceRef(id=version.job.location.name, namespace=self._namespace),
                content_hash=version.reading.content_hash,
                windows=map(pack_window, version.windows),
            )
            for version in versions
        ]
        plans = patiently(self._stub.PlanSources, pb.PlanSourcesRequest(entries=entries)).results
        task: list[tuple[Version, Block]] = []
        room = 0
        for version, plan in zip(versions, plans, strict=True):
            missing, start = self._to_read(version, plan), 0
            while start < len(missing) and not version.error:
                most = self._workers.tiles_in_task
                room = min(room, most) if task else most
                task.append((version, version.block(missing[start : start + room])))
                start, room = start + room, start + room - len(missing)
                if room <= 0:
                    self._submit(task)
                    task = []
        if task:
            self._submit(task)
        self._steps.append(partial(self._publish, versions))
        self._wait(self._workers.tasks_at_once)

    def _to_read(self, version: Version, plan: archive.PlanResult) -> list[Window]:
        first = self._unpublished.setdefault(version.reading.content_hash, version)
        if first is not version and first.windows == version.windows and not first.error:
            version.twin = first
            return []
        missing = list(map(unpack_window, plan.missing))
        if missing and (source := version.job.earlier()):
            version.earlier = Reusable.of(self._stub, source)
        # Those that a stopped run left are no work for this one.
        self._advance(version, version.job.tiles - len(missing))
        return missing

    def _submit(self, task: Sequence[tuple[Version, Block]]) -> None:
        self._wait(self._workers.tasks_at_once - 1)
        self._tasks += 1
        self._steps.append(partial(self._take, task, self._workers.submit([block for _, block in task])))

    def _wait(self, tasks_left: int) -> None:
        """Sources that need no task do not pile up behind one either."""
        while self._tasks > tasks_left or len(self._steps) > 2 * self._tasks:
            self._steps.popleft()()

    def _take(self, task: Sequence[tuple[Version, Block]], result: Callable[[], Sequence[Outcome]]) -> None:
        outcomes, report = result(), self._account.report
        self._tasks -= 1
        for (version, block), outcome in zip(task, outcomes, strict=True):
            version.take(block, outcome)
            version.counted += outcome.captioned
            self._advance(version, len(block.windows) - outcome.captioned)
            report.empty_tiles += len(outcome.empty)
        if captioned := sum(outcome.captioned for outcome in outcomes):
            report.captioned_tiles += captioned
            self._account.captioned(captioned)
        version = task[-1][0]
        if part := version.early_part(self._namespace):
            version.record_part(*self._send([part]))
            self._account.progress.searchable()

    def _publish(self, versions: Sequence[Version]) -> None:
        whole = []
        for version in versions:
            if self._unpublished.get(version.reading.content_hash) is version:
                del self._unpublished[version.reading.content_hash]
            self._advance(version, version.job.tiles - version.counted)
            if version.twin and version.twin.error:
                self._conflicts.append((version.job, version.twin.error))
            elif error := version.failure():
                self._account.skip(version.job.location.name, error)
            else:
                whole.append(version)
        results = self._send([version.publication(self._namespace) for version in whole])
        for version, result in zip(whole, results, strict=True):
            self._record(version, result)
        if any(result.source.items for result in results):
            self._account.progress.searchable()

    def _send(self, publications: Sequence[archive.Publication]) -> Sequence[archive.PublishResult]:
        request = pb.PublishSourcesRequest(publications=publications)
        return patiently(self._stub.PublishSources, request).results if publications else ()

    def _record(self, version: Version, result: archive.PublishResult) -> None:
        name = version.job.location.name
        result.outcome = version.outcome(result.outcome)
        self._account.count(result)
        self._account.note(name, _NOTES.get(version.colouring, ()))
        if result.outcome == archive.OUTCOME_CONFLICT:
            self._conflicts.append((version.job, result.reason))
        elif result.outcome == archive.OUTCOME_REFUSED:
            self._account.skip(name, result.reason)
        elif failures := version.failures:
            share = f"{len(failures)} of its {len(version.windows)} tiles"
            self._account.skip(name, f"{share} cannot be read, and the rest are indexed: {failures[0]}")

    def _advance(self, version: Version, tiles: int) -> None:
        if tiles > 0:
            version.counted += tiles
            self._account.progress.advanced(tiles, captioned=False)
