"""From the paths and URLs that a user gives to the images behind them."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import urlsplit

from skycaption.errors import SkycaptionError, UnreadableImageError
from skycaption.imagery import remote, stac
from skycaption.imagery.formats import FOREIGN_SUFFIXES, SUFFIXES, plain_causes, regular_file
from skycaption.imagery.types import Location, Skipped, printable, require_path
from skycaption.imagery.urls import doubtful_parameters, is_url, public_url

_CATALOG_SUFFIXES = frozenset({".json", ".geojson"})
# Thumbnails and deleted files, which Synology, macOS and Windows keep in folders that only they hide.
_SYSTEM_FOLDERS = frozenset({"@eaDir", "__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found"})


def find_images(paths: Iterable[str]) -> Iterator[Location | Skipped]:
    """Every image in the given files, folders, URLs and STAC catalogs, once, and whatever had to be left out."""
    given = [os.fspath(path) for path in paths]
    for path in given:
        if is_url(path):
            public_url(path)
        else:
            require_path(path)
    return _distinct(found for path in given for found in (_at_url(path) if is_url(path) else _at_path(Path(path))))


def _distinct(everything: Iterable[Location | Skipped]) -> Iterator[Location | Skipped]:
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
    yield from kept.values()


def _at_url(url: str) -> Iterator[Location | Skipped]:
    suffix = Path(urlsplit(url).path).suffix.lower()
    try:
        is_catalog = suffix in _CATALOG_SUFFIXES or (
            suffix not in SUFFIXES and remote.probe(url).head.lstrip().startswith(b"{")
        )
    except UnreadableImageError as error:
        yield Skipped(public_url(url), str(error))
        return
    yield from stac.walk(url) if is_catalog else [Location.of(url)]


def _at_path(path: Path) -> Iterator[Location | Skipped]:
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises without permission)
        yield from _in_folder(Path(os.path.realpath(path)))
    elif path.suffix.lower() in _CATALOG_SUFFIXES:
        yield from stac.walk(str(path.absolute()))
    else:
        yield _file(str(path.absolute()))


def _in_folder(top: Path) -> Iterator[Location | Skipped]:
    visited: set[Path] = set()
    pending: list[tuple[Path, tuple[Path, ...]]] = [(top, ())]
    while pending:
        path, above = pending.pop()
        folder = Path(os.path.realpath(path))
        # A link to a folder further up would draw in everything beside the one that was asked for.
        if any(ancestor.is_relative_to(folder) for ancestor in above):
            yield Skipped(printable(str(path)), "it is a link that loops back to a folder above it")
        elif folder not in visited:
            visited.add(folder)
            try:
                files, folders = _entries(folder)
            except UnreadableImageError as error:
                yield Skipped(printable(str(folder)), str(error))
                continue
            for file in files:
                yield from _in_listing(file)
            pending.extend((child, (*above, folder)) for child in reversed(folders))


def _entries(folder: Path) -> tuple[list[os.DirEntry[str]], list[Path]]:
    files, folders = [], []
    with plain_causes(), os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                continue
            if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112
                folders.append(Path(entry))
            else:
                files.append(entry)
    return files, folders


def _in_listing(entry: os.DirEntry[str]) -> Iterator[Location | Skipped]:
    suffix = Path(entry.name).suffix.lower()
    if suffix in FOREIGN_SUFFIXES:
        yield Skipped(printable(entry.path), f"{suffix} files cannot be read; convert it to GeoTIFF or JPEG")
    # A dead link with no suffix may have been a folder of images, on a disk that is not mounted.
    elif suffix in SUFFIXES or (not suffix and entry.is_symlink() and not os.access(entry, os.F_OK)):
        yield _file(entry.path)


def _file(path: str) -> Location | Skipped:
    try:
        regular_file(path)
        return Location.of(path)
    except SkycaptionError as error:
        return Skipped(printable(path), str(error))
