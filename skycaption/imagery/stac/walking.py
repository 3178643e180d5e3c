"""From a catalog, collection, item collection or API to its items."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from urllib.parse import parse_qsl, urlsplit

from pystac_client import ItemSearch

from skycaption.errors import UnreadableImageError
from skycaption.imagery.stac.documents import MALFORMED, Json, load, resolve, shown, with_query
from skycaption.imagery.stac.items import images_of
from skycaption.imagery.storage.urls import is_url
from skycaption.imagery.types import Location, Search, Skipped, real_path

_PAGE = 100
_JSON_PARAMETERS = ("limit", "intersects", "query")
_LIST_PARAMETERS = ("collections", "ids", "bbox", "datetime", "sortby", "fields", "filter")


@dataclass(frozen=True, slots=True)
class _Step:
    """A document to read. `parameters` are those of the search whose page it is, if they are known."""

    link: Json
    parameters: Json | None = None
    collection: Json = field(default_factory=dict)

    @property
    def address(self) -> str:
        return str(self.link["href"])

    @property
    def identity(self) -> str:
        # Not the public name, which drops the token that tells one page from the next.
        address = self.address if is_url(self.address) else real_path(self.address)
        return json.dumps([address, self.link.get("body"), self.link.get("headers")])


def walk(address: str, search: Search) -> Iterator[Location | Skipped]:
    """Follow a catalog's children, items and further pages. A broken part is reported, and the rest is still read."""
    is_listing = is_url(address) and urlsplit(address).path.rstrip("/").endswith(("/search", "/items"))
    pending, seen = [_by_get(address, search) if is_listing else _Step({"href": address})], set()
    while pending:
        step = pending.pop()
        if step.identity in seen:
            continue
        seen.add(step.identity)
        try:
            document = load(step.link, step.parameters)
            items = [document] if document["type"] == "Feature" else list(document.get("features", []))
            links = _links(document, step, search)
        except UnreadableImageError as error:
            yield Skipped(shown(step.address), str(error))
            continue
        except MALFORMED:
            yield Skipped(shown(step.address), "it is not a STAC catalog, collection, item or item collection")
            continue
        for item in items:
            yield from images_of(item, step.address, step.collection, search)
        for link in reversed(links):
            try:
                pending.append(_next_step(link, document, step, search))
            except UnreadableImageError as error:
                yield Skipped(shown(step.address), f"one of its links is of no use: {error}")
            except MALFORMED:
                yield Skipped(shown(step.address), "one of its links is malformed")


def item_images(path: str) -> list[Location]:
    """The images of a file that is one STAC item, and none for any other file. No link is followed."""
    try:
        return [found for found in images_of(load({"href": path}), path, {}, Search()) if isinstance(found, Location)]
    except (UnreadableImageError, *MALFORMED):
        return []


def _links(document: Json, step: _Step, search: Search) -> list[Json]:
    # An API lists its items under several media types, and may list them one by one too.
    links = [link for link in document.get("links", []) if "html" not in (link.get("type") or "")]
    searches = [link for link in links if link.get("rel") == "search"]
    if searches and document["type"] == "Catalog" and (search.narrows or search.area):
        return [max(searches, key=lambda link: link.get("method") == "POST")]
    # Some servers offer a next page for ever.
    if document["type"] == "FeatureCollection" and not document.get("features") and step.link.get("rel") == "next":
        return []
    return [link for link in links if link.get("rel") in ("child", "item", "items", "next")]


def _next_step(link: Json, document: Json, step: _Step, search: Search) -> _Step:
    address = resolve(link["href"], step.address)
    collection = document if document["type"] == "Collection" else step.collection
    method = str(link.get("method") or "GET").upper()
    if link["rel"] == "search" and method == "POST":
        body = _parameters(address, search, method)
        return _Step({"href": address, "method": method, "body": body}, body)
    if link["rel"] in ("search", "items") and is_url(address):
        return _by_get(address, search, collection)
    if link["rel"] != "next":
        return _Step({"href": address}, collection=collection)
    parameters = step.parameters if step.parameters is not None else _in_query(step.address)
    if method == "POST" and link.get("merge") and parameters is None:
        raise UnreadableImageError("it goes on with a search that the file does not hold; give the search itself")
    return _Step({**link, "href": address, "method": method}, parameters, collection)


def _by_get(url: str, search: Search, collection: Json | None = None) -> _Step:
    given = dict(parse_qsl(urlsplit(url).query))
    wanted = _parameters(url, search, "GET") if search.narrows or search.area else {}
    # A list of one collection's items takes no other.
    known = {*given, *(() if "/search" in url else ("collections",)), *(("bbox",) if "intersects" in given else ())}
    added = {name: value for name, value in wanted.items() if name not in known}
    return _Step({"href": with_query(url, added)}, collection=collection or {})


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
