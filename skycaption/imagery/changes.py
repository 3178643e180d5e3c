"""Telling whether an image has changed: cheaply by its stamp, and for certain by its content."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from xml.etree.ElementTree import canonicalize, tostring

from skycaption.errors import UnreadableImageError
from skycaption.imagery import remote
from skycaption.imagery.formats import Format, format_of, open_file, regular_file
from skycaption.imagery.references import files_behind, read_xml, vrt_members
from skycaption.imagery.sidecars import AUXILIARY, OVERVIEWS, find_sidecars
from skycaption.imagery.types import Location

_CONTAINERS = frozenset({"PAMDataset", "PAMRasterBand", "Metadata"})
_LARGE_BYTES = 2**20


def stamp(location: Location) -> str:
    """A text that changes whenever the image, its sidecars or its members are written to."""
    if location.remote:
        return _digest([remote.probe(location.address).version, *_from_catalog(location)])
    path = location.address
    parts = _from_catalog(location)
    for file in files_behind(path) if path.lower().endswith(".vrt") else [path]:
        parts.append(_status(file))
        for sidecar in _sidecars(file).values():
            # A sidecar that cannot be used gets its cause when the image is opened.
            with suppress(UnreadableImageError):
                parts.append(_status(sidecar))
    return _digest(parts)


def file_digest(location: Location) -> str:
    """A text that stands for the image with its sidecars and members. For a local file it is their hash."""
    if location.remote:
        return remote.probe(location.address).version
    # Refuses a VRT that includes itself, which would be hashed for ever.
    files_behind(location.address)
    return _hash_image(location.address, {})


def content_hash(location: Location, digest: str | None = None) -> str:
    """A hash of all that decides pixels, place and time. A local file keeps it when moved, renamed or copied.

    With the `file_digest` given, nothing is read.
    """
    content = _digest([digest or file_digest(location), *_from_catalog(location)])
    # An ETag is unique only within its URL: many servers make it of the size and the time alone.
    return _digest([location.name, content]) if location.remote else content


def _hash_image(path: str, hashes: dict[str, str]) -> str:
    if path in hashes:
        return hashes[path]
    if format_of(path) is Format.VRT:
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
    # Overviews only repeat the pixels, so building them is no change.
    return {kind: sidecar for kind, sidecar in find_sidecars(path).items() if kind != OVERVIEWS}


def _from_catalog(location: Location) -> list[str]:
    return [location.time.isoformat() if location.time else "", *location.band_names]


def _status(path: str) -> str:
    status = regular_file(path)
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def _hash_file(path: str) -> str:
    """A large file is read once, though a run asks first whether it was moved and then which tiles it needs."""
    return _remembered_hash(path, _status(path)) if regular_file(path).st_size > _LARGE_BYTES else _read_hash(path)


@lru_cache(maxsize=100_000)
def _remembered_hash(path: str, _version: str) -> str:
    return _read_hash(path)


def _read_hash(path: str) -> str:
    digest = hashlib.sha256()
    with open_file(path) as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()
