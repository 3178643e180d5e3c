"""Whether a URL is a picture, a STAC catalog or a map service."""

from collections.abc import Iterable
from dataclasses import replace
from http import HTTPStatus
from urllib.parse import urlsplit

from skycaption.errors import UnreadableImageError
from skycaption.imagery.services import addresses
from skycaption.imagery.storage import remote
from skycaption.imagery.storage.formats import RAW, RAW_SUFFIXES, SUFFIXES, suffix_of
from skycaption.imagery.storage.urls import public_url
from skycaption.imagery.types import Location, Search, Skipped

CATALOG_SUFFIXES = frozenset({".json", ".geojson"})

_NO_SERVICE = "it is no image, and no WMS or WMTS answers there; give the address that a GIS takes for the service"


def at_url(url: str, search: Search) -> Iterable[Location | Skipped]:
    path = urlsplit(url).path
    try:
        if addresses.is_template(url) or addresses.ARCGIS.fullmatch(path):
            return _in_service(url, search) or ()
        if suffix_of(path) in CATALOG_SUFFIXES:
            return in_catalog(url, search)
        if suffix_of(path) in RAW_SUFFIXES:
            raise UnreadableImageError(RAW)
        if suffix_of(path) in SUFFIXES:
            return [Location.of(url)]
        if addresses.named_protocol(url) and not addresses.asks_for_picture(url):
            return _in_service(url, search) or _by_reply(url, search, may_be_service=False)
        return _by_reply(url, search, may_be_service=not addresses.asks_for_picture(url))
    except UnreadableImageError as error:
        return [Skipped(public_url(url), str(error))]


def in_catalog(address: str, search: Search) -> Iterable[Location | Skipped]:
    from skycaption.imagery.stac.walking import walk

    return walk(address, search)


def _by_reply(url: str, search: Search, *, may_be_service: bool) -> Iterable[Location | Skipped]:
    from skycaption.imagery.services.fetching import complaint
    from skycaption.imagery.services.requests import requested_place

    try:
        head = remote.probe(url).head.removeprefix(b"\xef\xbb\xbf").lstrip()
    except remote.RefusedError as error:
        # A service that is asked for nothing says so in one way or another.
        if may_be_service and error.status == HTTPStatus.BAD_REQUEST and (found := _in_service(url, search)):
            return found
        raise UnreadableImageError(complaint(error.body, url) or str(error)) from None
    is_markup = head.startswith(b"<") and b"<VRTDataset" not in head
    if may_be_service and is_markup and (found := _in_service(url, search)):
        return found
    if said := complaint(head, url) or _NO_SERVICE * is_markup:
        raise UnreadableImageError(said)
    if head.startswith(b"{"):
        return in_catalog(url, search)
    return [replace(Location.of(url), place=requested_place(url) if addresses.asks_for_picture(url) else None)]


def _in_service(url: str, search: Search) -> Iterable[Location | Skipped] | None:
    from skycaption.imagery.services.cutting import sheets_of

    try:
        return sheets_of(url, search)
    except UnreadableImageError as error:
        return [Skipped(addresses.service_name(url), str(error))]
