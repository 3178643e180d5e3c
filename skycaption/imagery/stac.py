"""The images of a STAC catalog, collection, item or item collection."""

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote, urljoin, urlsplit

from skycaption.errors import SkycaptionError, UnreadableImageError
from skycaption.imagery import remote
from skycaption.imagery.formats import SUFFIXES, open_file
from skycaption.imagery.times import parse_time
from skycaption.imagery.types import Location, Skipped, printable
from skycaption.imagery.urls import is_url, public_url
from skycaption.text.decoding import decode

_Json: TypeAlias = dict[str, Any]

_FOLLOWED = frozenset({"child", "item", "items", "next"})
_MEDIA_TYPES = ("image/tiff", "image/vnd.stac.geotiff", "image/x.geotiff", "image/jp2", "image/jpeg", "image/png")
_NOT_IMAGERY = frozenset(
    {"thumbnail", "overview", "preview", "rendered_preview", "metadata", "graphic", "cloud", "data-mask", "snow-ice"}
)
# What JSON of another shape than the specification's raises when it is read as STAC.
_MALFORMED = (AttributeError, KeyError, TypeError, ValueError, RecursionError)


def walk(address: str) -> Iterator[Location | Skipped]:
    """Follow a catalog's children, items and further pages. A broken part is reported, and the rest is still read."""
    pending, seen = [address], set()
    while pending:
        address = pending.pop()
        # Not the public name, which drops the token that tells one page from the next.
        identity = address if is_url(address) else os.path.realpath(address)
        if identity in seen:
            continue
        seen.add(identity)
        try:
            document = _load(address)
            items = [document] if document["type"] == "Feature" else list(document.get("features", []))
            links = [link for link in document.get("links", []) if link.get("rel") in _FOLLOWED]
            # An API lists its items under several media types, and may list them one by one too.
            links = [link for link in links if "html" not in link.get("type", "")]
        except UnreadableImageError as error:
            yield Skipped(_shown(address), str(error))
            continue
        except _MALFORMED:
            yield Skipped(_shown(address), "it is not a STAC catalog, collection, item or item collection")
            continue
        for item in items:
            yield from _images(item, address)
        for link in reversed(links):
            try:
                pending.append(_resolve(link["href"], address))
            except (UnreadableImageError, *_MALFORMED):
                yield Skipped(_shown(address), "one of its links is not a path or an http(s) URL")


def item_images(path: str) -> list[Location]:
    """The images of a file that is one STAC item, and none for any other file. No link is followed."""
    try:
        return [found for found in _images(_load(path), path) if isinstance(found, Location)]
    except (UnreadableImageError, *_MALFORMED):
        return []


def _load(address: str) -> _Json:
    if is_url(address):
        data = remote.download(address)
    else:
        with open_file(address) as file:
            data = file.read()
    document: _Json = json.loads(decode(data))
    if document["type"] not in ("Catalog", "Collection", "Feature", "FeatureCollection"):
        raise ValueError(document["type"])
    return document


def _images(item: _Json, address: str) -> Iterator[Location | Skipped]:
    name = _shown(address)
    try:
        name = f"{name}#{item['id']}"
        properties = item.get("properties") or {}
        time = parse_time(properties.get("datetime") or properties.get("start_datetime") or "")
        for asset in _choose(item["assets"]):
            location = Location.of(_resolve(asset["href"], address))
            yield replace(location, time=time, band_names=_band_names(asset))
    except SkycaptionError as error:
        yield Skipped(name, str(error))
    except _MALFORMED:
        yield Skipped(name, "it is not a STAC item with assets")


def _choose(assets: dict[str, _Json]) -> list[_Json]:
    """One rendering of the scene, as the others would only repeat its hits."""
    labelled = [({key.lower(), *asset.get("roles", [])}, asset) for key, asset in assets.items() if _is_image(asset)]
    # The specification suggests both roles for a full-size true-colour image.
    visual = [asset for labels, asset in labelled if "visual" in labels and "thumbnail" not in labels]
    if visual:
        return [next((asset for asset in visual if asset is assets.get("visual")), visual[0])]
    data = [asset for labels, asset in labelled if not labels & _NOT_IMAGERY]
    if not data:
        raise UnreadableImageError("the item has no image among its assets")
    if coloured := [asset for asset in data if len(_band_names(asset)) >= 3]:
        return coloured[:1]
    if sum(len(_band_names(asset)) == 1 for asset in data) > 1:
        raise UnreadableImageError("the item has each band in a file of its own; stack red, green and blue in one")
    return data


def _is_image(asset: _Json) -> bool:
    suffix = Path(urlsplit(asset["href"]).path).suffix.lower()
    return suffix in SUFFIXES or (asset.get("type") or "").startswith(_MEDIA_TYPES)


def _band_names(asset: _Json) -> tuple[str, ...]:
    bands = asset.get("eo:bands") or asset.get("bands") or []
    return tuple(str(band.get("common_name") or band.get("eo:common_name") or band.get("name") or "") for band in bands)


def _resolve(href: str, base: str) -> str:
    # Joined as URLs, a remote catalog's paths stay on its server: it cannot name files of this computer.
    target = urljoin(base, href) if is_url(base) else href
    if is_url(target):
        return target
    scheme = urlsplit(target).scheme
    if is_url(base) or (len(scheme) > 1 and scheme != "file"):
        raise UnreadableImageError(f"it points at a {scheme}: address; only http and https can be followed")
    return str(Path(base).parent / (unquote(urlsplit(target).path) if scheme == "file" else target))


def _shown(address: str) -> str:
    return public_url(address) if is_url(address) else printable(os.path.normpath(address))
