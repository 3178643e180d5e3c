"""From the paths and URLs that a user gives to the images behind them."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from skycaption.errors import InvalidInputError, SkycaptionError, UnreadableImageError
from skycaption.imagery.discovery import deliveries
from skycaption.imagery.discovery.addresses import CATALOG_SUFFIXES, at_url, in_catalog
from skycaption.imagery.discovery.folders import as_dataset
from skycaption.imagery.storage import files
from skycaption.imagery.storage.drivers import format_of, holds_no_raster
from skycaption.imagery.storage.formats import (
    IMAGE_SUFFIXES,
    RASTER_SUFFIXES,
    RAW,
    RAW_SUFFIXES,
    REMOTE,
    SUFFIXES,
    UNKNOWN_FORMAT,
    head_of,
    signed_as,
    suffix_of,
)
from skycaption.imagery.storage.sidecars import find_sidecars
from skycaption.imagery.storage.urls import doubtful_parameters, in_store, is_url, public_url
from skycaption.imagery.types import Location, Search, SetAside, Skipped, printable, real_path, require_path

_CONTAINER_SUFFIXES = frozenset({".zip", ".tar"})
# Thumbnails and deleted files, which Synology, macOS and Windows keep in folders that only they hide.
_SYSTEM_FOLDERS = frozenset({"@eaDir", "__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found"})
_PACKED = re.compile(r".*\.(zip|tar|7z|rar|tgz|(tar|tiff?|jp2|img)\.(gz|bz2|xz|zst))")
# Text, and parts of other files that have a picture's first bytes.
_NEVER_IMAGES = re.compile(r"\.(json|geojson|txt|csv|md|prj|ovr|msk|enp|ppg|pjg|ptf|..wx?)")
# What GDAL would take for a raster, though it is only a part of one, and the usual company of imagery.
_NEVER_RASTERS = re.compile(
    r"|\.(aux|rrd|ige|rde|idx|til|gri|b\d\d|db|sqlite|shp|shx|dbf|sb[nx]|qix|obj|ply|np[yz]|bin)"
)
_BINARY = re.compile(rb"[\0-\x08]")
_TEXT_HEADERS = frozenset({".lbl", ".grd", ".mpr", ".mpl", ".vic", ".xpm"})
_NO_PICTURES = {
    re.compile(r"\.(asc|hgt|dt[012]|dem|adf|sdat|bt|xyz|flt|gri?b2?|bag|la[sz])"): deliveries.MEASUREMENTS,
    re.compile(r"\.(mp4|mov|avi|mkv|m4v|mts)"): "it is a video; save the frames that you want as pictures",
    re.compile(r"\.pdf"): "it is a PDF; if it holds imagery, convert it to GeoTIFF",
}
_SERVICE = re.compile(rb"[^\0]*<(GDAL_WM|WCS_GDAL)")
_ANYTHING = Search()


def find_images(paths: Iterable[str], search: Search = _ANYTHING) -> Iterator[Location | Skipped]:
    """Each scene in the given files, folders, URLs, STAC catalogs and map services, once, and whatever was left out."""
    given = [os.fspath(path) for path in paths]
    for path in given:
        if is_url(path):
            public_url(path)
        else:
            require_path(path)
    if search.narrows and not any(is_url(path) or suffix_of(path) in CATALOG_SUFFIXES for path in given):
        raise InvalidInputError(
            "A collection and a span of dates choose among the items of a STAC catalog or API. Give one."
        )
    if (search.layer or search.resolution) and not any(map(is_url, given)):
        raise InvalidInputError("A layer and a resolution choose what to read of a map service. Give its address.")
    return (_dated(each, search) if isinstance(each, Location) else each for each in _sorted_out(given, search))


def is_folder(path: str) -> bool:
    """A zip or tar file is one, and so is a prefix in a store."""
    if is_url(path):
        return False
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises without permission)
        return True
    if suffix_of(path) in _CONTAINER_SUFFIXES:
        return not files.container_of(path)
    if files.is_plain(path) or suffix_of(path) in IMAGE_SUFFIXES:
        return False
    found = files.listing(path)
    return bool(found.sizes or (found.failure and not found.is_forbidden))


def _sorted_out(given: list[str], search: Search) -> Iterator[Location | Skipped]:
    for path in filter(in_store, given):
        files.look_again(path)
    everything = _distinct(each for path in given for each in (at_url if is_url(path) else _at_path)(path, search))
    aside = deliveries.set_aside(
        [each for each in everything if isinstance(each, Location)],
        [each.source for each in everything if type(each) is Skipped and suffix_of(each.source) in IMAGE_SUFFIXES],
        {real_path(path) for path in given if not is_url(path)},
    )
    # Of a file that is found in two ways, what a catalog says holds.
    chosen = {each.name for each in everything if isinstance(each, Location) and each.catalogued}
    aside |= {
        each.source: each
        for each in everything
        if isinstance(each, SetAside) and each.instead and each.source not in chosen
    }
    for each in everything:
        if (isinstance(each, Location) and each.name not in aside) or (
            isinstance(each, Skipped) and each.source not in aside and not (isinstance(each, SetAside) and each.instead)
        ):
            yield each
    yield from (aside[name] for name in sorted(aside))


def _dated(location: Location, search: Search) -> Location:
    return replace(location, date=search.date) if search.date and not location.time else location


def _distinct(everything: Iterable[Location | Skipped]) -> list[Location | Skipped]:
    """An image that is found both in its folder and through a catalog keeps what the catalog says."""
    kept: dict[object, Location | Skipped] = {}
    for found in everything:
        if isinstance(found, Skipped):
            kept[found] = found
            continue
        identity = (found.name, *(doubtful_parameters(found.address) if found.remote else ()))
        earlier = kept.get(identity)
        if not (isinstance(earlier, Location) and earlier.catalogued):
            kept[identity] = found
    return list(kept.values())


def _at_path(given: str, search: Search) -> Iterator[Location | Skipped]:
    path = given.rstrip("/") if in_store(given) else str(Path(given).absolute())
    if is_folder(path):
        yield from _in_folder(real_path(path))
    elif suffix_of(path) in CATALOG_SUFFIXES:
        yield from in_catalog(path, search)
    else:
        yield _file(path)


def _in_folder(top: str) -> Iterator[Location | Skipped]:
    visited: set[str] = set()
    pending: list[tuple[str, tuple[str, ...]]] = [(top, ())]
    while pending:
        path, above = pending.pop()
        folder = real_path(path)
        # A link to a folder further up would draw in everything beside the one that was asked for.
        if any(Path(ancestor).is_relative_to(folder) for ancestor in above):
            yield Skipped(printable(path), "it is a link that loops back to a folder above it")
        elif dataset := as_dataset(folder):
            yield dataset
        elif folder not in visited:
            visited.add(folder)
            try:
                entries = _entries(folder)
            except UnreadableImageError as error:
                yield Skipped(printable(folder), str(error))
                continue
            for child in (child for child, holds_more in entries if not holds_more):
                yield from _in_listing(child)
            pending.extend((child, (*above, folder)) for child, holds_more in reversed(entries) if holds_more)


def _entries(folder: str) -> list[tuple[str, bool]]:
    """Each path in it that is not hidden, and whether that is a folder."""
    if printable(folder) != folder and not os.path.isdir(folder):  # noqa: PTH112
        raise UnreadableImageError("the name is not valid UTF-8; rename it")
    if files.is_plain(f"{folder}/"):
        with files.plain_causes(), os.scandir(folder) as found:
            kinds = {each.name: os.path.isdir(each) if each.is_symlink() else each.is_dir() for each in found}  # noqa: PTH112
    elif failure := files.listing(folder).failure:
        raise UnreadableImageError(failure)
    else:
        kinds = {name: size is None for name, size in files.listing(folder).sizes.items()}
        # Only a container must hold something. A folder in one, or in a store, may be listed and be empty.
        if not kinds and suffix_of(folder) in _CONTAINER_SUFFIXES and not files.container_of(folder):
            files.status(folder)
            raise UnreadableImageError(files.failure_of(f"{folder}/"))
    unpacks = not files.container_of(f"{folder}/")
    return [
        (f"{folder.rstrip('/')}/{name}", holds_more or (unpacks and suffix_of(name) in _CONTAINER_SUFFIXES))
        for name, holds_more in sorted(kinds.items())
        if not (name.startswith(".") or name in _SYSTEM_FOLDERS)
    ]


def _in_listing(path: str) -> Iterator[Location | Skipped]:
    suffix = suffix_of(path)
    if suffix in IMAGE_SUFFIXES:
        yield _file(path)
    elif _NEVER_IMAGES.fullmatch(suffix):
        return
    elif _PACKED.fullmatch(path.lower()):
        yield Skipped(printable(path), "it is packed in a way that cannot be read in place; unpack it")
    elif reason := next((why for kind, why in _NO_PICTURES.items() if kind.fullmatch(suffix)), None):
        yield SetAside(printable(path), reason)
    elif suffix in ("", ".dat", ".bin", ".raw") and ".hdr" in find_sidecars(path):
        yield _file(path)
    elif suffix == ".raw":
        yield Skipped(printable(path), RAW)
    elif not in_store(path):
        yield from _by_content(path, suffix)


def _by_content(path: str, suffix: str) -> Iterator[Location | Skipped]:
    try:
        head = head_of(path)
    except UnreadableImageError:
        # A dead link with no suffix may have been a folder of images, on a disk that is not mounted.
        if not suffix and os.path.islink(path) and not os.access(path, os.F_OK):  # noqa: PTH114
            yield _file(path)
        return
    if _SERVICE.match(head):
        yield Skipped(printable(path), REMOTE)
    elif signed_as(head) and suffix:
        yield SetAside(printable(path), "its name is that of a copy or a thumbnail; give it by name to index it")
    elif signed_as(head):
        yield _file(path)
    elif suffix in _TEXT_HEADERS or (_BINARY.search(head) and not _NEVER_RASTERS.fullmatch(suffix)):
        yield from _by_driver(path)


def _by_driver(path: str) -> Iterator[Location | Skipped]:
    """GDAL has formats with no suffix of their own, and others that are seldom imagery."""
    from skycaption.imagery.discovery.headers import header_of

    try:
        # GDAL takes any file beside a header of its name for the pixels, which were found by their suffix.
        if format_of(path) in ("ENVI", "EHdr"):
            return
    except UnreadableImageError as error:
        if str(error) != UNKNOWN_FORMAT:
            yield Skipped(printable(path), str(error))
        return
    header = header_of(path)
    is_grid = header and header.dtype != "uint8" and (header.bands < 3 or header.dtype.startswith("float"))
    yield SetAside(printable(path), deliveries.MEASUREMENTS) if is_grid else _file(path)


def _file(path: str) -> Location | Skipped:
    try:
        if files.is_plain(path) or suffix_of(path) not in SUFFIXES:
            files.status(path)
        location = Location.of(path)
        if suffix_of(path) in RASTER_SUFFIXES | RAW_SUFFIXES:
            if holds_no_raster(location.address):
                return SetAside(location.name, "it holds no raster of imagery")
            format_of(path)
        return location
    except SkycaptionError as error:
        return Skipped(printable(path), str(error))
