"""Sorts another archive's sources into those whose files can be read again, and those that have only previews."""

from dataclasses import dataclass

from skycaption.errors import NotFoundError, UnreadableImageError
from skycaption.imagery.storage.urls import public_url
from skycaption.imagery.types import Location
from skycaption.ingest.inventory import StoredSource
from skycaption.ingest.plan.content import Content
from skycaption.ingest.plan.jobs import Inheritance, Request
from skycaption.ingest.reconcile.reopening import reopen


@dataclass(frozen=True, slots=True)
class Stranded:
    """A source whose pixels are out of reach. An upload has no `cause`, as it never had a file to read."""

    source: StoredSource
    cause: str | None = None


def request_again(source: StoredSource, owner: str, notes: list[str]) -> Request | Stranded:
    """`owner` is the namespace that holds this user's files in the other archive."""
    if not source.recipe.scales:
        return Stranded(source)
    if source.message.namespace != owner:
        return Stranded(source, f"it is a file of the namespace {source.message.namespace}")
    try:
        return _request(source, notes)
    except NotFoundError:
        return Stranded(source, "the file is no longer there")
    except UnreadableImageError as error:
        return Stranded(source, str(error))


def _request(source: StoredSource, notes: list[str]) -> Request | Stranded:
    if source.sheet:
        reopen(source).close()
    location = Location.of(source.id)
    content = Content(source.completed(Location(source.id, location.name)) if location.remote else location)
    url = source.url if location.remote else ""
    if unchanged := content.recognised(source):
        return Request(unchanged, url=url, inherited=Inheritance(source, source.windows))
    if location.remote and (not source.origin or url != public_url(url)):
        return Stranded(source, "its URL gives another file, as it may without the parameters that are never stored")
    notes.append("it has changed since it was indexed, and is brought as it is now")
    return Request(content.as_version_of(source, notes), url=url, inherited=Inheritance(source, None))
