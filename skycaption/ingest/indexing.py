"""One indexing run: find the images, see what each needs, say how long it will take, and do it."""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from skycaption import imagery, limits
from skycaption.common.v1 import archive_pb2 as archive
from skycaption.common.v1.search_pb2 import Filter
from skycaption.errors import InvalidInputError, NotFoundError, UnreadableImageError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.gateway.v1.gateway_pb2_grpc import GatewayServiceStub
from skycaption.imagery.types import Geometry, Location, Skipped, Tiling
from skycaption.ingest import pruning, speed
from skycaption.ingest.jobs import Job, Request
from skycaption.ingest.moves import Moves
from skycaption.ingest.recipe import Recipe
from skycaption.ingest.report import IndexReport, Progress
from skycaption.ingest.sending import patiently
from skycaption.ingest.supplied import match_captions
from skycaption.ingest.transfer import Transfer
from skycaption.rpc import checks
from skycaption.rpc.pages import chunks, listed
from skycaption.shards import Shard

_RETRIES = 2
_SOURCES_AT_ONCE = 250


class Indexing:
    def __init__(
        self, stub: GatewayServiceStub, namespace: str, server: str, progress: Progress | None, *, dry_run: bool
    ) -> None:
        self._stub = stub
        self._namespace = namespace
        self._server = server
        self._progress = progress or Progress()
        self._dry_run = dry_run
        self._report = IndexReport()
        self._folders: list[str] = []

    def paths(
        self,
        paths: Sequence[str],
        tiling: Tiling,
        within: Geometry | None,
        captions: Mapping[str, Sequence[str]] | None,
        metadata: Mapping[str, str] | None,
        shard: Shard,
        *,
        prune: bool,
    ) -> IndexReport:
        found = list(imagery.find_images(paths))
        locations = list(self._usable(each for each in found if _is_in(shard, _name(each))))
        self._folders = [os.path.realpath(path) for path in paths if os.path.isdir(path)]  # noqa: PTH112
        folders = self._folders if prune else []
        for folder in folders:
            pruning.refuse_if_empty(folder)
        if not (found or folders):
            raise NotFoundError("No images were found. Name a folder of JPEG, PNG, WebP, TIFF or JPEG 2000 files.")
        supplied, unmatched = match_captions(captions or {}, list(map(_name, found)))
        if unmatched:
            others = f", nor are {len(unmatched) - 1:,} more" if unmatched[1:] else ""
            self._progress.noted(unmatched[0], f"it has captions, but is not among these images{others}")
        checks.metadata(metadata or {})
        for name, texts in supplied.items():
            try:
                checks.annotations(archive.Metadata(), archive.CaptionTexts(texts=texts))
            except InvalidInputError as error:
                raise InvalidInputError(f"In the captions of {name}: {error}") from None
        recipe = Recipe.asked(tiling, within)
        self._run(Request(location, recipe, metadata, supplied.get(location.name)) for location in locations)
        # After indexing, so that a moved file has taken over its tiles.
        for folder in folders:
            self._prune(folder, shard)
        return self._report

    def sources(self, sources: Iterable[archive.Source], namespace: str) -> IndexReport:
        """Indexes the sources of another archive. `namespace` is the one that holds this user's files there."""
        self._run(request for source in sources if (request := self._again(source, namespace)))
        return self._report

    def _again(self, source: archive.Source, namespace: str) -> Request | None:
        if source.namespace != namespace:
            self._skip(Skipped(source.id, "it is an upload or another user's file, so its owner must add it again"))
            return None
        try:
            location = Location.of(source.id)
        except NotFoundError:
            self._skip(Skipped(source.id, "the file is no longer there"))
            return None
        return Request(location, Recipe.parse(source.version.settings), dict(source.metadata), list(source.captions))

    def _usable(self, everything: Iterable[Location | Skipped]) -> Iterator[Location]:
        for found in everything:
            if isinstance(found, Skipped):
                self._skip(found)
            elif len(found.name.encode()) > limits.ID_BYTES:
                self._skip(Skipped(found.name, f"its name is longer than {limits.ID_BYTES:,} bytes; shorten it"))
            else:
                yield found

    def _run(self, requests: Iterable[Request]) -> None:
        report, jobs = self._report, list(self._survey(requests))
        report.planned_tiles = sum(job.tiles for job in jobs)
        report.estimated_seconds = round(report.planned_tiles / speed.expected_rate(self._server))
        self._progress.planned(len(jobs), report.planned_tiles, report.estimated_seconds)
        if self._dry_run:
            report.added = sum(job.stored is None for job in jobs)
            report.updated = len(jobs) - report.added
            return
        started = time.monotonic()
        conflicts = self._transfer(jobs)
        for _ in range(_RETRIES):
            conflicts = self._transfer(self._survey(job.request for job, _ in conflicts))
        for job, reason in conflicts:
            self._skip(Skipped(job.location.name, f"{reason}; index it again"))
        speed.remember_rate(self._server, report.captioned_tiles, time.monotonic() - started)

    def _transfer(self, jobs: Iterable[Job]) -> list[tuple[Job, str]]:
        return Transfer(self._stub, self._namespace, self._report, self._progress).run(jobs)

    def _survey(self, requests: Iterable[Request]) -> Iterator[Job]:
        """The jobs that have work in them. It reads only headers, but for a new file that may be a moved one."""
        for chunk in chunks(requests, _SOURCES_AT_ONCE):
            entries = [archive.PlanEntry(source=self._reference(request.location.name)) for request in chunk]
            plans = patiently(self._stub.PlanSources, pb.PlanSourcesRequest(entries=entries)).results
            for request, plan in zip(chunk, plans, strict=True):
                try:
                    if _is_outside(request):
                        self._report.outside += 1
                        continue
                    job = Job(request if plan.HasField("published") else self._moves.inherit(request), plan)
                    if self._has_work(job):
                        yield job
                except UnreadableImageError as error:
                    self._skip(Skipped(request.location.name, str(error)))

    def _has_work(self, job: Job) -> bool:
        if job.stored and job.done:
            self._report.unchanged += 1
            self._report.items += job.stored.items
            return False
        notes: list[str] = []
        job.tiles = len(job.windows(only_new=job.untouched, notes=notes))
        for note in dict.fromkeys(notes):
            self._progress.noted(job.location.name, note)
        return True

    @cached_property
    def _moves(self) -> Moves:
        return Moves(source for folder in self._folders for source in self._sources_in(folder))

    def _sources_in(self, folder: str) -> Iterator[archive.Source]:
        request = pb.ListSourcesRequest(filter=Filter(sources=[folder], namespace=self._namespace))
        return listed(self._stub.ListSources, request, "sources")

    def _prune(self, folder: str, shard: Shard) -> None:
        names = (source.id for source in self._sources_in(folder))
        gone, doubtful = pruning.find_gone(name for name in names if _is_in(shard, name))
        for skipped in doubtful:
            self._skip(skipped)
        self._report.removed += len(gone)
        for chunk in () if self._dry_run else chunks(gone, limits.SOURCES_PER_CALL):
            self._stub.DeleteSources(pb.DeleteSourcesRequest(sources=map(self._reference, chunk)))

    def _reference(self, name: str) -> archive.SourceRef:
        return archive.SourceRef(id=name, namespace=self._namespace)

    def _skip(self, skipped: Skipped) -> None:
        self._report.skipped.append(skipped)
        self._progress.skipped(skipped)


def _is_outside(request: Request) -> bool:
    """Whether the request is only for areas that the source does not touch. Such a source is left as it is."""
    if not request.recipe.scales or any(scale.area is None for scale in request.recipe.scales):
        return False
    for scale in request.recipe.scales:
        with imagery.open_image(request.location, Tiling(scale.size, scale.overlap, request.recipe.bands)) as reader:
            if reader.windows(scale.area):
                return False
    return True


def _name(found: Location | Skipped) -> str:
    return found.name if isinstance(found, Location) else found.source


def _is_in(shard: Shard, name: str) -> bool:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]) % shard.count == shard.index
