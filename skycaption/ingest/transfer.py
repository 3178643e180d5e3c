"""Reads the missing tiles of each job, stages them, and publishes each source when it is whole."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from skycaption import imagery
from skycaption.common.v1 import archive_pb2 as archive
from skycaption.errors import UnreadableImageError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.imagery.types import Window
from skycaption.ingest.earlier import Earlier
from skycaption.ingest.jobs import Job
from skycaption.ingest.report import Account
from skycaption.ingest.sending import Sender, patiently
from skycaption.ingest.stored import INCOMPLETE, Holdings
from skycaption.ingest.tiles import is_kept, pack_tile, pack_window, unpack_window

_JOBS_AT_ONCE = 256
_WINDOWS_AT_ONCE = 200_000
# Past this many, the file is too damaged, or its server too far gone, to be worth the wait.
_MOST_BAD_TILES = 8


@dataclass(slots=True)
class _Version:
    """The state of a source that is being read."""

    job: Job
    content_hash: str
    windows: list[Window]
    left_out: set[Window] = field(default_factory=set)
    failures: list[str] = field(default_factory=list)
    counted: int = 0
    unaltered: bool = False
    """Whether it was read again, and gave the tiles that it had."""


class Transfer:
    def __init__(self, holdings: Holdings, account: Account) -> None:
        self._stub = holdings.stub
        self._namespace = holdings.namespace
        self._account = account
        self._report = account.report
        self._progress = account.progress
        self._sender = Sender(self._stub, account.captioned)
        self._batch: list[pb.Tile] = []
        self._batch_bytes = 0
        self._conflicts: list[tuple[Job, str]] = []

    def run(self, jobs: Iterable[Job]) -> list[tuple[Job, str]]:
        """Returns the jobs that someone else's write got ahead of, each with the reason."""
        with self._sender:
            for group in self._groups(jobs):
                self._run_group(group)
        return self._conflicts

    def _groups(self, jobs: Iterable[Job]) -> Iterator[list[Job]]:
        """Small sources share their calls."""
        group: list[Job] = []
        tiles = size = 0
        for job in jobs:
            full = len(group) == _JOBS_AT_ONCE or size + job.size > _WINDOWS_AT_ONCE
            if group and (full or tiles + job.tiles > self._sender.batch_size):
                yield group
                group, tiles, size = [], 0, 0
            group.append(job)
            tiles += job.tiles
            size += job.size
        if group:
            yield group

    def _run_group(self, jobs: Sequence[Job]) -> None:
        versions = [version for job in jobs if (version := self._identify(job))]
        entries = [
            archive.PlanEntry(
                source=archive.SourceRef(id=version.job.location.name, namespace=self._namespace),
                content_hash=version.content_hash,
                windows=map(pack_window, version.windows),
            )
            for version in versions
        ]
        plans = patiently(self._stub.PlanSources, pb.PlanSourcesRequest(entries=entries)).results
        whole: list[_Version] = []
        for version, plan in zip(versions, plans, strict=True):
            twin = next(
                (v for v in whole if (v.content_hash, v.windows) == (version.content_hash, version.windows)), None
            )
            try:
                if twin:
                    version.left_out, version.failures = twin.left_out, twin.failures
                else:
                    self._read(version, list(map(unpack_window, plan.missing)))
                self._check_unchanged(version.job)
                whole.append(version)
            except UnreadableImageError as error:
                self._skip(version.job, str(error))
            self._progress.advanced(max(version.job.tiles - version.counted, 0), captioned=False)
        self._flush()
        self._sender.publish(list(map(self._publication, whole)), lambda results: self._record(whole, results))

    def _identify(self, job: Job) -> _Version | None:
        try:
            # The survey may have been hours ago.
            job.stamp = imagery.stamp(job.location)
            content_hash = job.content_hash()
            return _Version(job, content_hash, job.windows(only_new=job.holds(content_hash), notes=[]))
        except UnreadableImageError as error:
            self._skip(job, str(error))
            self._progress.advanced(job.tiles, captioned=False)
            return None

    def _read(self, version: _Version, missing: Sequence[Window]) -> None:
        if not missing:
            return
        job, tiles, size = version.job, [], 0
        earlier = Earlier(self._stub, source, missing) if (source := job.earlier()) else None
        with job.open() as reader:
            for position, window in enumerate(missing, 1):
                if tile := self._read_tile(version, reader, window):
                    kept_from = earlier.content_hash if earlier and earlier.looks_like(tile) else ""
                    tiles.append(pack_tile(tile, version.content_hash, reader.size, kept_from))
                    size += len(tiles[-1].pixels.rgb)
                full = self._sender.is_batch(len(self._batch) + len(tiles), self._batch_bytes + size)
                if full or position == len(missing):
                    # Before they are staged, or tiles of the new content would be kept under the old one's hash.
                    self._check_unchanged(job)
                    self._batch += tiles
                    self._batch_bytes += size
                    version.counted += len(tiles)
                    tiles, size = [], 0
                if full:
                    self._flush()
        if version.failures and len(version.left_out) == len(version.windows):
            raise UnreadableImageError(version.failures[0])
        version.unaltered = bool(earlier and earlier.is_unaltered and not job.annotates)

    def _read_tile(self, version: _Version, reader: "imagery.Reader", window: Window) -> imagery.Tile | None:
        try:
            if tile := reader.read(window):
                return tile
            self._report.empty_tiles += 1
        except UnreadableImageError as error:
            version.failures.append(str(error))
            stored = version.job.stored
            # A whole old version is never given up for part of a new one.
            replaces = stored and stored.message.version.content_hash != version.content_hash
            if replaces or len(version.failures) > _MOST_BAD_TILES:
                raise
        version.left_out.add(window)
        version.counted += 1
        self._progress.advanced(1, captioned=False)
        return None

    def _check_unchanged(self, job: Job) -> None:
        if imagery.stamp(job.location) != job.stamp:
            raise UnreadableImageError("it changed while it was being read; index it again once it is fully written")

    def _flush(self) -> None:
        self._sender.stage(self._batch)
        self._report.captioned_tiles += sum(not is_kept(tile) for tile in self._batch)
        self._batch, self._batch_bytes = [], 0

    def _publication(self, version: _Version) -> archive.Publication:
        windows = [window for window in version.windows if window not in version.left_out]
        stamp = INCOMPLETE if version.failures else version.job.stamp
        return version.job.publication(self._namespace, version.content_hash, windows, stamp)

    def _record(self, versions: Sequence[_Version], results: Sequence[archive.PublishResult]) -> None:
        for version, result in zip(versions, results, strict=True):
            if version.unaltered and result.outcome == archive.OUTCOME_UPDATED:
                result.outcome = archive.OUTCOME_UNCHANGED
            self._account.count(result)
            if result.outcome == archive.OUTCOME_CONFLICT:
                self._conflicts.append((version.job, result.reason))
            elif result.outcome == archive.OUTCOME_REFUSED:
                self._skip(version.job, result.reason)
            elif failures := version.failures:
                share = f"{len(failures)} of its {len(version.windows)} tiles"
                self._skip(version.job, f"{share} cannot be read, and the rest are indexed: {failures[0]}")

    def _skip(self, job: Job, reason: str) -> None:
        self._account.skip(job.location.name, reason)
