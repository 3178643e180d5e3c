"""From a catalog, collection, item collection or API to its items."""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import timedelta
from urllib.parse import parse_qsl, urlsplit

from pystac_client import ItemSearch

from skycaption.errors import UnreadableImageError
from skycaption.imagery.stac.access import Access
from skycaption.imagery.stac.documents import MALFORMED, Json, load, resolve, shown, typed, with_query
from skycaption.imagery.stac.extents import may_hold
from skycaption.imagery.stac.items import images_of
from skycaption.imagery.storage.urls import is_url
from skycaption.imagery.types import Location, Search, Skipped, real_path

_PAGE = 100
_AT_ONCE = 8
_JSON_PARAMETERS = ("limit", "intersects", "query")
_LIST_PARAMETERS = ("collections", "ids", "bbox", "datetime", "sortby", "fields", "filter")


@dataclass(frozen=True, slots=True)
class _Step:
    """A document to read. `parameters` are those of the search whose page it is, if they are known."""

    link: Json
    search: Search
    """With no collections below a catalog or collection that is itself one of those asked for."""

    parameters: Json | None = None
    collection: Json = field(default_factory=dict)
    is_page: bool = False
    document: Json | None = None
    """If the one above held it whole."""

    @property
    def address(self) -> str:
        return str(self.link["href"])

    @property
    def identity(self) -> str:
        # Not the public name, which drops the token that tells one page from the next.
        address = self.address if is_url(self.address) else real_path(self.address)
        own = self.document and self.document.get("id")
        return json.dumps([address, self.link.get("body"), self.link.get("headers"), own, self.search.collections])

    def load(self) -> Json:
        return typed(self.document) if self.document else load(self.link, self.parameters, is_page=self.is_page)


def walk(address: str, search: Search) -> Iterator[Location | Skipped]:
    """Follow a catalog's children, items and further pages. A broken part is reported, and the rest is still read."""
    is_listing = is_url(address) and urlsplit(address).path.rstrip("/").endswith(("/search", "/items"))
    pending = [_by_get(address, search) if is_listing else _Step({"href": address}, search)]
    seen, access = {pending[0].identity}, Access()
    loading: dict[int, Future[Json]] = {}
    threads = ThreadPoolExecutor(_AT_ONCE, "catalog")
    try:
        while pending:
            # The next few are fetched ahead, and still taken in order.
            for step in reversed(pending[-2 * _AT_ONCE :]):
                if id(step) not in loading and is_url(step.address):
                    loading[id(step)] = threads.submit(step.load)
            step = pending.pop()
            below: list[_Step] = []
            yield from _read(step, loading.pop(id(step)).result if id(step) in loading else step.load, access, below)
            new = {each.identity: each for each in below if each.identity not in seen}
            seen |= new.keys()
            pending += reversed(new.values())
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _read(step: _Step, loaded: Callable[[], Json], access: Access, below: list[_Step]) -> Iterator[Location | Skipped]:
    """Its images. The steps that it leads to are added to `below`."""
    try:
        document = loaded()
        if document["type"] == "Collection" and not may_hold(document, step.search):
            return
        if document["type"] in ("Catalog", "Collection") and document.get("id") in step.search.collections:
            step = replace(step, search=replace(step.search, collections=()))
        items = [document] if document["type"] == "Feature" else list(document.get("features", []))
        links = _links(document, step)
        if document["type"] == "Collections":
            below += (
                _Step(step.link, step.search, document={"type": "Collection", **each})
                for each in document["collections"]
            )
    except UnreadableImageError as error:
        yield Skipped(shown(step.address), str(error) + "; this page and any later ones are left out" * step.is_page)
        return
    except MALFORMED:
        yield Skipped(shown(step.address), "it is not a STAC catalog, collection, item or item collection")
        return
    for item in items:
        yield from images_of(item, step.address, step.collection, step.search, access)
    for link in links:
        try:
            below.append(_next_step(link, document, step))
        except UnreadableImageError as error:
            yield Skipped(shown(step.address), f"one of its links is of no use: {error}")
        except MALFORMED:
            yield Skipped(shown(step.address), "one of its links is malformed")


def item_images(path: str) -> list[Location]:
    """The images of a file that is one STAC item, and none for any other file. No link is followed."""
    try:
        found = images_of(load({"href": path}), path, {}, Search(), Access())
        return [each for each in found if isinstance(each, Location)]
    except (UnreadableImageError, *MALFORMED):
        return []


def _links(document: Json, step: _Step) -> list[Json]:
    search = step.search
    # An API lists its items under several media types, and may list them one by one too.
    links = [link for link in document.get("links", []) if "html" not in (link.get("type") or "")]
    searches = [link for link in links if link.get("rel") == "search"]
    if searches and document["type"] == "Catalog" and (search.narrows or search.area):
        return [max(searches, key=lambda link: link.get("method") == "POST")]
    # Some servers offer a next page for ever.
    if document["type"] == "FeatureCollection" and not document.get("features") and step.link.get("rel") == "next":
        return []
    # Another collection's items are not fetched, but one that is asked for may lie below it.
    is_another = search.collections and (
        document["type"] == "Collection" or (document["type"] == "Catalog" and step.collection)
    )
    followed: tuple[str, ...] = ("child",) if is_another else ("child", "item", "items", "next")
    followed += ("data",) if document["type"] == "Catalog" else ()
    return [link for link in links if link.get("rel") in followed]


def _next_step(link: Json, document: Json, step: _Step) -> _Step:
    address, search = resolve(link["href"], step.address), step.search
    collection = document if document["type"] == "Collection" else step.collection
    method = str(link.get("method") or "GET").upper()
    if link["rel"] == "search" and method == "POST":
        body = _parameters(address, search, method)
        return _Step({"href": address, "method": method, "body": body}, search, body, is_page=True)
    if link["rel"] in ("search", "items") and is_url(address):
        return _by_get(address, search, collection)
    if link["rel"] != "next":
        return _Step({"href": address}, search, collection=collection)
    parameters = step.parameters if step.parameters is not None else _in_query(step.address)
    if method == "POST" and link.get("merge") and parameters is None:
        raise UnreadableImageError("it goes on with a search that the file does not hold; give the search itself")
    return _Step({**link, "href": address, "method": method}, search, parameters, collection, is_page=True)


def _by_get(url: str, search: Search, collection: Json | None = None) -> _Step:
    given = dict(parse_qsl(urlsplit(url).query))
    wanted = _parameters(url, search, "GET") if search.narrows or search.area else {}
    # A list of one collection's items takes no other.
    known = {*given, *(() if "/search" in url else ("collections",)), *(("bbox",) if "intersects" in given else ())}
    added = {name: value for name, value in wanted.items() if name not in known}
    return _Step({"href": with_query(url, added)}, search, collection=collection or {}, is_page=True)


def _parameters(url: str, search: Search, method: str) -> Json:
    from shapely.geometry import shape

    last = search.before and search.before - timedelta(microseconds=1)
    return ItemSearch(
        url,
        method=method,
        limit=_PAGE,
        collections=list(search.collections) or None,
        bbox=shape(search.area).bounds if search.area else None,
        datetime=(search.since, last) if search.since or last else None,
    ).get_parameters()


def _in_query(address: str) -> Json | None:
    """A search that was made by GET, as the body of a POST."""
    if not is_url(address):
        return None
    query = dict(parse_qsl(urlsplit(address).query))
    known: Json = {name: json.loads(query[name]) for name in _JSON_PARAMETERS if name in query}
    known |= {name: query[name] for name in _LIST_PARAMETERS if name in query}
    return ItemSearch(address, method="POST", **known).get_parameters()
