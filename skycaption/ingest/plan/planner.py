"""Sets requests against the archive, to find the work that each needs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from skycaption.errors import UnreadableImageError
from skycaption.imagery.discovery.products import survey_date
from skycaption.ingest.inventory import Inventory, StoredSource
from skycaption.ingest.plan.content import Content
from skycaption.ingest.plan.jobs import Inheritance, Job, Request
from skycaption.ingest.report import Account
from skycaption.rpc.pages import chunks

_SOURCES_AT_ONCE = 250


class Planner:
    def __init__(self, inventory: Inventory, account: Account) -> None:
        self._inventory = inventory
        self._account = account

    def jobs(self, requests: Iterable[Request]) -> Iterator[Job]:
        for chunk in chunks(requests, _SOURCES_AT_ONCE):
            found = self._inventory.look_up([request.location.name for request in chunk])
            for request, (stored, revision) in zip(chunk, found, strict=True):
                try:
                    yield Job(
                        _with_named_date(self._continuing(request, stored) if stored else request), stored, revision
                    )
                except UnreadableImageError as error:
                    self._account.skip(request.location.name, str(error))

    def with_work(self, jobs: Iterable[Job]) -> Iterator[Job]:
        """Those that have work in them, with their tiles counted. It reads only headers, but for a moved file."""
        for job in jobs:
            try:
                if _is_outside(job):
                    self._account.report.outside += 1
                    if not job.request.inherited:
                        continue
                    job = Job(Request(job.location, inherited=job.request.inherited), job.stored, job.revision)
                if self._has_work(job):
                    yield job
            except UnreadableImageError as error:
                self._account.skip(job.location.name, str(error))

    def _continuing(self, request: Request, stored: StoredSource) -> Request:
        """The request, with what a catalog said of the stored source and its windows if it is to be read again."""
        inherited, content = request.inherited, Content(request.location)
        if inherited and inherited.rank == "instead":
            return request
        is_due = stored.from_previews or stored.recipe.is_outdated
        if not inherited and is_due and (location := content.recognised(stored)):
            inherited = Inheritance(stored, stored.windows, captioned=not stored.from_previews)
            return replace(request, location=location, inherited=inherited)
        notes: list[str] = []
        location = content.as_version_of(stored, notes)
        self._account.note(location.name, notes)
        return replace(request, location=location)

    def _has_work(self, job: Job) -> bool:
        if job.stored and job.done:
            self._account.report.unchanged += 1
            self._account.report.items += job.stored.message.items
            return False
        notes: list[str] = []
        job.count_tiles(notes)
        self._account.note(job.location.name, notes)
        return True


def _with_named_date(request: Request) -> Request:
    """As a part of the location it is in the stamp, so a file that an earlier release left undated is read again."""
    location = request.location
    if location.time or location.date or not (named := survey_date(location.name)):
        return request
    return replace(request, location=replace(location, date=named.start))


def _is_outside(job: Job) -> bool:
    """Whether the request is only for areas that the source does not touch. Such a source is left as it is."""
    recipe = job.request.recipe
    if not (recipe and recipe.scales) or any(scale.area is None for scale in recipe.scales):
        return False
    for scale in recipe.scales:
        with job.open(scale) as reader:
            if reader.windows(scale.area):
                return False
    return True
