"""Which source a URL is, when some of its parameters may be secrets and may say which file is meant."""

from collections import defaultdict
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

from skycaption.errors import UnreadableImageError
from skycaption.imagery.services.addresses import service_name
from skycaption.imagery.storage.urls import may_be_renewed, public_url, sealed_url
from skycaption.imagery.types import Location
from skycaption.ingest.inventory import Inventory, StoredSource
from skycaption.ingest.plan.content import Content
from skycaption.ingest.report import Account

_RIVAL = (
    "it is a new source, though an earlier URL differs from it only in what may be a credential; "
    "if it replaces that one, use 'skycaption remove' on the other"
)


class UrlNames:
    """A URL's name is its sealed form, unless a stored source is the same file under an earlier credential."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._hosts: set[str] = set()
        self._kin: dict[str, list[StoredSource]] = defaultdict(list)
        self._by_url: dict[str, StoredSource] = {}

    def name_all(self, locations: Sequence[Location], account: Account) -> list[Location]:
        """Takes locations under their sealed names. Two URLs of one run are never one source."""
        claimed = {location.name for location in locations}
        named = []
        for location in locations:
            source = self.source_of(location, claimed) if _is_sealed(location) else None
            if not source and _is_sealed(location) and self._has_rival(location, claimed):
                account.note(location.name, [_RIVAL])
            named.append(replace(location, name=source.id) if source else location)
            claimed.add(named[-1].name)
        return named

    def source_of(self, location: Location, claimed: Container[str] = ()) -> StoredSource | None:
        """The URL is asked for its file only if its name does not settle it."""
        if (known := self._known(location.name)) and (known.id == location.name or known.id not in claimed):
            return known
        content = Content(location)
        with suppress(UnreadableImageError):
            for source in self.candidates(location.name):
                if source.id not in claimed and content.recognised(source):
                    return source
        return None

    def spellings(self, sealed: str) -> list[str]:
        """What to filter by: the name itself if anything is at or under it, else the sources that it may be."""
        if next(self._inventory.sources(sealed), None):
            return [sealed]
        if self.sheets(sealed):
            return [service_name(sealed)]
        known = self._known(sealed)
        return [known.id] if known else [source.id for source in self.candidates(sealed)] or [sealed]

    def sheets(self, url: str) -> list[StoredSource]:
        """Those of the map service at this address, however it is written."""
        return [source for source in self._inventory.sources(service_name(url)) if source.sheet]

    def _has_rival(self, location: Location, claimed: Container[str]) -> bool:
        return any(source.id not in claimed for source in self.candidates(location.name))

    def _known(self, sealed: str) -> StoredSource | None:
        """The source that has this name, or was last read from this URL."""
        self._load(sealed)
        return self._by_url.get(sealed)

    def candidates(self, sealed: str) -> list[StoredSource]:
        """The sources that it may be. One with no origin lost all such parameters from its name."""
        self._load(sealed)
        return [each for each in self._kin[public_url(sealed)] if not each.origin or may_be_renewed(each.url, sealed)]

    def _load(self, url: str) -> None:
        host = "{0.scheme}://{0.netloc}".format(urlsplit(url))
        if host not in self._hosts:
            self._hosts.add(host)
            for source in self._inventory.sources(host):
                if source.recipe.scales:
                    self._kin[public_url(source.id)].append(source)
                self._by_url.setdefault(source.url, source)
                self._by_url[source.id] = source


def sealed(location: Location) -> Location:
    return replace(location, name=sealed_url(location.address)) if location.remote and not location.sheet else location


def _is_sealed(location: Location) -> bool:
    return location.remote and location.name != public_url(location.name)
