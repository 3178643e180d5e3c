"""Telling whether an image has changed: cheaply by its stamp, and for certain by its content."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import astuple
from functools import lru_cache
from xml.etree.ElementTree import canonicalize, tostring

from skycaption.errors import UnreadableImageError
from skycaption.imagery.decode.references import files_behind, read_xml, vrt_members
from skycaption.imagery.discovery.clouds import cloud_mask_of
from skycaption.imagery.discovery.products import time_in_name
from skycaption.imagery.discovery.stacks import partners_of
from skycaption.imagery.storage import files, remote
from skycaption.imagery.storage.formats import Format, head_of, signed_as
from skycaption.imagery.storage.sidecars import AUXILIARY, DESCRIPTIVE, OVERVIEWS, find_sidecars
from skycaption.imagery.storage.urls import in_store
from skycaption.imagery.types import Location

_CONTAINERS = frozenset({"PAMDataset", "PAMRasterBand", "Metadata"})
_LARGE_BYTES = 2**20


def stamp(location: Location, *, portable: bool = False) -> str:
    """A text that changes whenever the image, or its sidecars, members, other bands or cloud mask, are written to.

    A `portable` one goes by sizes and times of change alone, so that other machines get the same.
    """
    told = _from_catalog(location)
    more = [*_catalog_place(location), *(_stamp_of_partner(each, portable) for each in partners_of(location))]
    more += _of_cloud_mask(location, lambda mask: _digest(_versions(mask, portable)))
    versions = _versions(location, portable)
    return _digest([*versions, *told, *more] if location.remote else [*told, *versions, *more])


def file_digest(location: Location) -> str:
    """A text that stands for the image with its members and main sidecars. For a local file it is their hash."""
    if location.remote:
        return _remote_version(location)
    # Refuses a VRT that includes itself, which would be hashed for ever.
    files_behind(location.address)
    return _hash_image(location.address, {})


def content_hash(location: Location, digest: str | None = None, *, surroundings: bool = True) -> str:
    """A hash of all that decides pixels, place and time. A local file keeps it when moved, renamed or copied.

    With the `file_digest` given, the image is not read. `surroundings` are its other bands, its descriptive sidecars,
    its cloud mask, a time in its name and a catalog's place.
    """
    parts = [digest or file_digest(location), *_from_catalog(location)]
    if surroundings:
        beside = {} if location.remote else find_sidecars(location.address)
        parts += [f"{kind} {_hash_file(path)}" for kind, path in beside.items() if kind in DESCRIPTIVE]
        parts += [*map(file_digest, partners_of(location)), *_catalog_place(location)]
        parts += _of_cloud_mask(location, file_digest)
        parts += [time.isoformat()] if (time := time_in_name(location.name)) else []
    # An ETag is unique only within its URL: many servers make it of the size and the time alone.
    return _digest([location.name, _digest(parts)]) if location.remote else _digest(parts)


def _remote_version(location: Location) -> str:
    """A service has no sign of change, and is not asked for the same sheet twice."""
    return json.dumps(location.sheet.stored()) if location.sheet else remote.probe(location.url()).version


def _versions(location: Location, portable: bool) -> list[str]:
    if location.remote:
        return [_remote_version(location)]
    path, statuses = location.address, []
    for file in files_behind(path) if path.lower().endswith(".vrt") else [path]:
        statuses.append(files.status(file))
        # Overviews only repeat the pixels, so building them is no change.
        for sidecar in (sidecar for kind, sidecar in find_sidecars(file).items() if kind != OVERVIEWS):
            # A sidecar that cannot be used gets its cause when the image is opened.
            with suppress(UnreadableImageError):
                statuses.append(files.status(sidecar))
    return [each.portable if portable else each.version for each in statuses]


def _of_cloud_mask(location: Location, told_by: Callable[[Location], str]) -> list[str]:
    """One that cannot be used gets its note when the image is opened."""
    with suppress(UnreadableImageError):
        return [told_by(mask.location)] if (mask := cloud_mask_of(location)) else []
    return []


def _stamp_of_partner(partner: Location, portable: bool) -> str:
    try:
        return _digest(_versions(partner, portable))
    except UnreadableImageError as error:
        raise UnreadableImageError(f"its band {partner.name.rpartition('/')[2]} cannot be used: {error}") from None


def _hash_image(path: str, hashes: dict[str, str]) -> str:
    if path in hashes:
        return hashes[path]
    if signed_as(head_of(path)) is Format.VRT:
        root = read_xml(path)
        for element, member in vrt_members(os.path.realpath(path), root):
            element.text = _hash_image(member, hashes)
            element.attrib.pop("relativeToVRT", None)
        parts = [canonicalize(tostring(root), strip_text=True)]
    else:
        parts = [_hash_file(path)]
    for kind, sidecar in _sidecars(path).items():
        if content := _without_statistics(sidecar) if kind == AUXILIARY else _hash_file(sidecar):
            parts += [kind, content]
    hashes[path] = _digest(parts)
    return hashes[path]


def _without_statistics(path: str) -> str:
    """QGIS writes statistics beside each raster that it shows, which must not have the raster captioned again."""
    try:
        root = read_xml(path)
    except UnreadableImageError:
        return _hash_file(path)
    for parent in reversed(list(root.iter())):
        parent[:] = [
            child
            for child in parent
            if child.tag != "Histograms"
            and not child.get("key", "").startswith("STATISTICS_")
            and (len(child) or child.tag not in _CONTAINERS)
        ]
    return canonicalize(tostring(root), strip_text=True) if len(root) else ""


def _sidecars(path: str) -> dict[str, str]:
    return {kind: sidecar for kind, sidecar in find_sidecars(path).items() if kind not in {OVERVIEWS, *DESCRIPTIVE}}


def _from_catalog(location: Location) -> list[str]:
    dated = [f"dated {location.date.isoformat()}"] if location.date else []
    return [location.time.isoformat() if location.time else "", *location.band_names, *dated]


def _catalog_place(location: Location) -> list[str]:
    return [json.dumps(astuple(location.place))] if location.place else []


def _hash_file(path: str) -> str:
    """A large file is read once, though a run asks first whether it was moved and then which tiles it needs."""
    size, version, _ = files.status(path)
    if in_store(path):
        return _digest([path, version])
    return _remembered_hash(path, version) if size > _LARGE_BYTES else _read_hash(path)


@lru_cache(maxsize=100_000)
def _remembered_hash(path: str, _version: str) -> str:
    return _read_hash(path)


def _read_hash(path: str) -> str:
    digest = hashlib.sha256()
    with files.open_file(path, streaming=True) as file, files.plain_causes():
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()
