"""STAC documents and the addresses in them."""

import json
import os
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote, urlencode, urljoin, urlsplit

from pystac import Link, STACError, STACTypeError
from pystac_client.stac_api_io import StacApiIO

from skycaption.errors import UnreadableImageError
from skycaption.imagery.storage import files, remote
from skycaption.imagery.storage.urls import in_store, is_url, public_url
from skycaption.imagery.types import printable
from skycaption.text.decoding import decode

Json: TypeAlias = dict[str, Any]

MALFORMED = (AttributeError, LookupError, TypeError, ValueError, RecursionError, STACError, STACTypeError)
"""What JSON of another shape than the specification's raises when it is read as STAC."""


class _Documents(StacApiIO):
    """Makes pystac-client's requests as all others are made: within limits, and with no secret in a log or error."""

    def __init__(self, *, patient: bool) -> None:
        super().__init__()
        self._patient = patient

    def request(
        self,
        href: str,
        method: str | None = None,
        headers: dict[str, str] | None = None,
        parameters: Json | None = None,
    ) -> str:
        if not is_url(href):
            return decode(files.read_file(href))
        retries = remote.PATIENT if self._patient else remote.STEADY
        if method == "POST":
            sent, headers = json.dumps(parameters).encode(), {**(headers or {}), "Content-Type": "application/json"}
            return decode(remote.download(href, method, headers, sent, retries=retries))
        return decode(remote.download(href, "GET", headers, retries=retries))


_documents, _pages = _Documents(patient=False), _Documents(patient=True)


def load(link: Json, parameters: Json | None = None, *, is_page: bool = False) -> Json:
    """`parameters` are those of the search that a link to a next page may add to. Only a page leads to the next."""
    if is_url(link["href"]):
        text = (_pages if is_page else _documents).read_text(
            Link.from_dict({"rel": "next", **link}), parameters=parameters or {}
        )
    else:
        text = _documents.request(link["href"])
    return typed(json.loads(text))


def typed(document: Json) -> Json:
    """An API's list of its collections has no type, and gets "Collections"."""
    if "type" not in document and isinstance(document.get("collections"), list):
        return document | {"type": "Collections"}
    # Before STAC 1.0, catalogs and collections had no type.
    if "stac_version" in document:
        document.setdefault("type", "Collection" if "extent" in document else "Catalog")
    if document["type"] not in ("Catalog", "Collection", "Feature", "FeatureCollection"):
        raise ValueError(document["type"])
    return document


def with_query(url: str, parameters: Json) -> str:
    return f"{url}{'&' if '?' in url else '?'}{urlencode(parameters)}" if parameters else url


def resolve(href: str, base: str) -> str:
    # Joined as URLs, a remote catalog's paths stay on its server: it cannot name files of this computer.
    target = urljoin(base, href) if is_url(base) else href
    if is_url(target) or in_store(target):
        return target
    scheme = urlsplit(target).scheme
    if is_url(base) or (len(scheme) > 1 and (scheme != "file" or in_store(base))):
        raise UnreadableImageError(f"it points at a {scheme}: address, which cannot be followed")
    if in_store(base):
        return base[:5] + urljoin(f"http://{base[5:]}", unquote(target)).removeprefix("http://")
    written = urlsplit(target).path if scheme == "file" else target
    plain, unescaped = (str(Path(base).parent / each) for each in (written, unquote(written)))
    if files.container_of(base):
        plain, unescaped = os.path.normpath(plain), os.path.normpath(unescaped)
    return unescaped if plain != unescaped and files.is_absent(plain) else plain


def shown(address: str) -> str:
    if is_url(address):
        return public_url(address)
    return address if in_store(address) else printable(os.path.normpath(address))
