"""One indexing run: find the images, see what each needs, say how long it will take, and do it."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import cache
from pathlib import PurePath
from urllib.parse import urlsplit

from skycaption import imagery, limits
from skycaption.errors import InvalidInputError, NotFoundError
from skycaption.imagery.discovery.images import is_folder
from skycaption.imagery.storage.urls import is_url, public_url
from skycaption.imagery.types import Location, Search, SetAside, Skipped, Tiling, real_path
from skycaption.ingest import speed
from skycaption.ingest.inventory import Inventory, StoredSource
from skycaption.ingest.pipeline.blocks import Cluster, Workers
from skycaption.ingest.pipeline.children import can_have_children
from skycaption.ingest.pipeline.readers import Routing, in_processes, in_threads
from skycaption.ingest.pipeline.transfer import Transfer
from skycaption.ingest.plan.jobs import Job, Request
from skycaption.ingest.plan.naming import UrlNames, sealed
from skycaption.ingest.plan.planner import Planner
from skycaption.ingest.plan.supplied import checked_captions
from skycaption.ingest.recipe import Recipe
from skycaption.ingest.reconcile.previews import Previews
from skycaption.ingest.reconcile.pruning import Pruning, refuse_if_empty
from skycaption.ingest.reconcile.reindex import Stranded, request_again
from skycaption.ingest.reconcile.renames import Rename, Renames
from skycaption.ingest.report import Account, IndexReport, Progress
from skycaption.rpc import checks
from skycaption.shards import Shard

_RETRIES = 2
# The captioner loads torch to say what device it has, which a few tiles are not worth.
_WORTH_ASKING = 200
_NO_IMAGES = "No images were found. Name a folder of JPEG, PNG, WebP, TIFF or JPEG 2000 files."
_NO_ITEMS = "No STAC item matches. Check the collection's id, the area and the dates."
_COPIED = (
    "the folder is missing or empty, and copies of its images now have their captions and metadata; "
    "if it is gone for good, use 'skycaption remove'"
)


class Indexing:
    """With no `workers`, files are read here and captioned by the server."""

    def __init__(
        self,
        inventory: Inventory,
        server: str,
        progress: Progress | None,
        workers: Cluster | None,
        routing: Routing,
        *,
        dry_run: bool,
    ) -> None:
        self._workers = workers
        self._routing = routing
        self._inventory = inventory
        self._device = cache(inventory.device)
        self._server = server
        self._dry_run = dry_run
        self._account = Account(progress or Progress())
        self._report = self._account.report
        self._planner = Planner(inventory, self._account)

    def paths(
        self,
        paths: Sequence[str],
        tiling: Tiling,
        search: Search,
        captions: Mapping[str, Sequence[str]] | None,
        metadata: Mapping[str, str] | None,
        shard: Shard,
        *,
        prune: bool,
    ) -> IndexReport:
        found = [sealed(each) if isinstance(each, Location) else each for each in imagery.find_images(paths, search)]
        locations = list(self._usable(each for each in found if _is_in(shard, _name(each))))
        if self._workers and any(each.sheet for each in locations):
            raise InvalidInputError("A map service is read from one machine, to spare it. Leave out --ray.")
        others = [each for each in found if isinstance(each, Location) and not _is_in(shard, each.name)]
        folders = [real_path(path) for path in paths if prune and is_folder(path)]
        for folder in folders:
            refuse_if_empty(folder)
        if not (found or folders):
            raise NotFoundError(_NO_ITEMS if search.narrows else _NO_IMAGES)
        images = [_name(each) for each in found if not isinstance(each, SetAside)]
        supplied = checked_captions(captions or {}, images, self._account)
        checks.metadata(metadata or {})

        def prunes(name: str) -> bool:
            return _is_in(shard, name) and any(map(PurePath(name).is_relative_to, folders))

        self._inventory.create()
        recipe, names = Recipe.asked(tiling, search.area), UrlNames(self._inventory).name_all(locations, self._account)
        requests = (
            Request(
                named,
                Recipe.asked(tiling, given.sheet.area) if given.sheet else recipe,
                metadata,
                supplied.get(given.name),
                url=given.name if given.remote else "",
            )
            for given, named in zip(locations, names, strict=True)
        )
        jobs, renames = list(self._planner.jobs(requests)), []
        if folders or not all(job.untouched or job.location.remote for job in jobs):
            renames = Renames(self._inventory).find(jobs, others, prunes if folders else None)
        ended = self._index(jobs, renames)
        pruning = Pruning(self._inventory, self._account, dry_run=self._dry_run)
        pruning.orphans({job.location.name for job in jobs}, ended, prune=prune)
        held = (source for folder in folders for source in self._inventory.sources(folder))
        pruning.gone(source for source in held if prunes(source.id) and source.id not in ended)
        return self._report

    def archive(self, old: Inventory) -> IndexReport:
        """Brings all the sources of another archive. The namespace of `old` holds this user's files there."""
        own: dict[str, StoredSource] = {}
        requests, stranded = [], []
        for source in Inventory(old.stub, "").sources():
            notes: list[str] = []
            if isinstance(request := request_again(source, old.namespace, notes), Stranded):
                stranded.append(request)
            else:
                requests.append(request)
                own[request.location.name] = source
            self._account.note(source.id, notes)
        for source in old.sources(pruned=True):
            self._account.note(source.path, ["it was pruned, so its captions and metadata stay in the old archive"])
        previews = Previews(old, self._inventory, self._account)
        jobs = list(self._planner.with_work(self._planner.jobs(requests)))
        stranded = previews.lacking(stranded)
        with self._planned(jobs, [each.source.message.items for each in stranded]):
            self._transfer(jobs)
            if self._dry_run:
                self._report.added += len(stranded)
                for each in stranded:
                    previews.tell(each)
            else:
                previews.bring([*stranded, *self._unread(own)])
        return self._report

    def _unread(self, sources: Mapping[str, StoredSource]) -> list[Stranded]:
        """Those that failed only when they were read. They leave the skipped, to be named again with their outcome."""
        failed = (each for each in self._report.skipped if each.source in sources)
        causes = {each.source: each.reason for each in failed if not self._inventory.look_up([each.source])[0][0]}
        self._report.skipped[:] = [each for each in self._report.skipped if each.source not in causes]
        return [Stranded(sources[name], cause) for name, cause in causes.items()]

    def _usable(self, everything: Iterable[Location | Skipped]) -> Iterator[Location]:
        for found in everything:
            if isinstance(found, SetAside):
                self._account.set_aside(found)
            elif isinstance(found, Skipped):
                self._account.skip(found.source, found.reason)
            elif len(found.name.encode()) > limits.ID_BYTES:
                self._account.skip(found.name, f"its name is longer than {limits.ID_BYTES:,} bytes; shorten it")
            else:
                yield found

    def _index(self, jobs: Sequence[Job], renames: Sequence[Rename]) -> set[str]:
        """Moved files go first, as they take no time and leave duplicates until they do. Returns their old names."""
        staying = {job.location.name: job for job in jobs}
        requests = []
        for rename in renames:
            job = staying.pop(rename.location.name, None)
            asked = job.request if job else Request(rename.location)
            requests.append(replace(asked, location=rename.location, inherited=rename.inherited))
        heirs = list(self._planner.with_work(self._planner.jobs(requests)))
        rest = list(self._planner.with_work(staying.values()))
        with self._planned([*heirs, *rest]):
            self._transfer(heirs)
            ended = self._end(renames)
            self._transfer(rest)
        return ended

    def _end(self, renames: Sequence[Rename]) -> set[str]:
        failed = {skipped.source for skipped in self._report.skipped}
        renames = [rename for rename in renames if rename.location.name not in failed]
        ended = {rename.inherited.source.id: rename.inherited.source for rename in renames if rename.ends_old}
        self._report.moved += sum(not rename.in_doubt for rename in renames)
        self._report.removed += sum(not source.message.pruned for source in ended.values())
        if not self._dry_run:
            self._inventory.delete(ended.values())
        doubtful = {rename.inherited.source.id for rename in renames if rename.in_doubt} - ended.keys()
        for folder in sorted({str(PurePath(name).parent) for name in doubtful}):
            self._account.note(folder, [_COPIED])
        return set(ended)

    @contextmanager
    def _planned(self, jobs: Sequence[Job], other_tiles: Sequence[int] = ()) -> Iterator[None]:
        report, tiles = self._report, [*(job.tiles - job.rechecked for job in jobs), *other_tiles]
        report.planned_tiles, report.rechecked_tiles = sum(tiles), sum(job.rechecked for job in jobs)
        setting, seconds = "", 0.0
        if report.planned_tiles:
            setting = f"{self._server} {self._inventory.fingerprint()}"
            if self._workers:
                setting += f" {self._workers.tasks_at_once}"
            seconds = speed.LOADING_SECONDS + report.planned_tiles / (speed.remembered_rate(setting) or self._guess())
        report.estimated_seconds = round(seconds + report.rechecked_tiles / speed.RECHECKED_A_SECOND)
        self._announce_requests(jobs)
        if report.rechecked_tiles:
            self._account.progress.rechecking(sum(bool(job.rechecked) for job in jobs), report.rechecked_tiles)
        self._account.progress.planned(sum(map(bool, tiles)), report.planned_tiles, report.estimated_seconds)
        try:
            yield
        finally:
            # Also of a run that was stopped, whose next is the likeliest to be long.
            if setting and not report.rechecked_tiles and (rate := self._account.pace.rate):
                speed.remember_rate(setting, rate)

    def _guess(self) -> float:
        self._account.progress.guessing()
        if self._workers:
            return self._workers.guessed_rate
        return speed.guessed_rate(self._device() if self._report.planned_tiles >= _WORTH_ASKING else "cpu")

    def _announce_requests(self, jobs: Sequence[Job]) -> None:
        requests: Counter[str] = Counter()
        notes: dict[str, tuple[str, ...]] = {}
        for job in jobs:
            if job.requests and (sheet := job.location.sheet):
                requests[urlsplit(job.location.name).netloc] += job.requests
                notes[job.location.name.rpartition("/")[0]] = sheet.notes
        for level, said in notes.items():
            self._account.note(level, said)
        for host, count in requests.items():
            self._account.progress.requesting(host, count)
        self._report.planned_requests = requests.total()

    def _transfer(self, jobs: Sequence[Job]) -> None:
        if self._dry_run:
            self._report.added += sum(job.stored is None for job in jobs)
            self._report.updated += sum(job.stored is not None for job in jobs)
            return
        if not jobs:
            return
        with nullcontext(self._workers) if self._workers else self._readers(jobs) as workers:
            conflicts = Transfer(self._inventory, self._account, workers).run(jobs)
            for _ in range(_RETRIES):
                again = list(self._planner.with_work(self._planner.jobs(job.request for job, _ in conflicts)))
                conflicts = Transfer(self._inventory, self._account, workers).run(again)
        for job, reason in conflicts:
            self._account.skip(job.location.name, f"{reason}; index it again")

    def _readers(self, jobs: Sequence[Job]) -> AbstractContextManager[Workers]:
        # Only one process can keep count of the requests to a map service.
        may_part = can_have_children() and not any(job.location.sheet for job in jobs)
        count = speed.reading_processes(sum(job.tiles for job in jobs), self._device) if may_part else 0
        return in_processes(self._routing, count) if count else in_threads(self._inventory.stub)


def _name(found: Location | Skipped) -> str:
    return found.name if isinstance(found, Location) else found.source


def _is_in(shard: Shard, name: str) -> bool:
    """A URL goes by its public part, on which workers with different keys and credentials agree."""
    name = public_url(name) if is_url(name) else name
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]) % shard.count == shard.index
