"""Files and folders, whether on a disk, in a zip or tar file, or in an object store.

A packed file's path goes on past its container's, as in `/orders/march.zip/scene/red.tif`.
"""

import errno
import io
import os
import re
import stat
import tarfile
import time
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path
from typing import BinaryIO, NamedTuple

from skycaption.errors import UnreadableImageError
from skycaption.imagery.storage import access
from skycaption.imagery.storage.urls import in_store

_CONTAINER = re.compile(r"\.(zip|kmz|tar)(?=/|$)", re.IGNORECASE)
_CLOCK_TICK_SECONDS = 0.05
_STORE_LISTING_SECONDS = 600
_BUFFER_BYTES = 2**14
_TAR_NAME_BYTES = 100
# A file that is read whole may unpack to this, or to the size of its zip file if that is more.
_UNQUESTIONED_BYTES = 16 * 2**20
# What GDAL reads whole, if it is named after an image or after a vendor's product.
_TEXT = re.compile(
    r"\.(xml|xmp|txt|dim|pvl|pass|imd|rp[bc]|prj|qpj|tab|map|hdr|ers|mrf|lbl|rdc|grd|kml|points|wld|(?!raw)\w{2,4}wx?)$",
    re.IGNORECASE,
)
_OF_PRODUCT = re.compile(r"(?i)(metadata|dim_|rpc|hdr|summary).*|.*(_(mtl|metadata|rpc)\.\w+|\.pvl)")
_FORBIDDEN = (None, HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)
_MISSING = "the file is missing, or is a link to one that is"
_BAD_CONTAINER = "the zip or tar file is empty, truncated, damaged or encrypted"
_CREDENTIALS = {
    "s3": "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE; with AWS_REQUEST_PAYER=requester for a "
    "requester-pays bucket, which bills you; AWS_NO_SIGN_REQUEST=YES for a free one",
    "gs": "GOOGLE_APPLICATION_CREDENTIALS, or GS_NO_SIGN_REQUEST=YES",
    "az": "AZURE_STORAGE_CONNECTION_STRING, or AZURE_STORAGE_ACCOUNT with a key or token",
}


class Status(NamedTuple):
    size: int
    version: str
    """Changes whenever the file is written to."""

    portable: str
    """The part of that which is the same on every machine that has the file mounted, or a copy with its times."""


class Listing:
    """The names in a folder, by their lower case. It is the same object while the folder is known to be the same."""

    def __init__(self, sizes: Mapping[str, int | None], failure: str = "", *, is_forbidden: bool = False) -> None:
        self.sizes = sizes
        """Known only where the folder is not a plain one, and None for a folder."""
        self.failure = failure
        """Why a store did not list all of it. None of it is then listed."""
        self.is_forbidden = is_forbidden
        """The failure is for good, as with a key that may read objects and not list them."""
        self.spellings: dict[str, list[str]] = {}
        for name in sorted(sizes):
            self.spellings.setdefault(name.lower(), []).append(name)
        self.long_texts = {
            name: size for name, size in sizes.items() if (size or 0) > _UNQUESTIONED_BYTES and _TEXT.search(name)
        }


def container_of(path: str) -> str | None:
    """The zip or tar file that a path lies in."""
    ends = (found.end() for found in _CONTAINER.finditer(path) if found.end() < len(path))
    return next((path[:end] for end in ends if not os.path.isdir(path[:end])), None)  # noqa: PTH112


def is_plain(path: str) -> bool:
    return not (in_store(path) or container_of(path))


def gdal_path(path: str) -> str:
    outer = f"/vsi{path[:2]}/{path[5:]}" if in_store(path) else path
    if not (container := container_of(path)):
        return outer
    if not _is_tar(container):
        return f"/vsizip/{outer}"
    name = path[len(container) + 1 :]
    member = _tar_members(container, _version_of(container)).get(name)
    # GDAL cuts the long names of most tar files short.
    if member and (len(member.name) >= _TAR_NAME_BYTES or not name.isascii()):
        return f"/vsisubfile/{member.offset_data}_{member.size},{gdal_path(container)}"
    return f"/vsitar/{outer}"


def status(path: str) -> Status:
    """Of a regular file. Opening a pipe or a device could wait for ever."""
    if container := container_of(path):
        folder, name = os.path.split(path)
        outer, beside = status(container), listing(folder)
        if (size := beside.sizes.get(name)) is None:
            raise UnreadableImageError(_MISSING)
        stem = (name.rpartition(".")[0] or name).lower()
        for text, length in beside.long_texts.items():
            if (
                length
                and length > outer.size
                and (text.lower().startswith((f"{stem}.", f"{stem}_")) or _OF_PRODUCT.fullmatch(text))
            ):
                raise _bomb("it" if text == name else f"{text} beside it", length)
        return Status(size, f"{size} {outer.version}", f"{size} {outer.portable}")
    if in_store(path):
        return _status_in_store(path)
    with plain_causes():
        found = os.stat(path)  # noqa: PTH116 (several times faster, and called for every file of every run)
    if stat.S_ISDIR(found.st_mode):
        raise UnreadableImageError("it is a folder, not an image")
    if not stat.S_ISREG(found.st_mode):
        raise UnreadableImageError("it is a pipe, socket or device, not a file")
    version = f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns} {found.st_ino}"
    return Status(found.st_size, version, f"{found.st_size} {found.st_mtime_ns}")


def open_file(path: str, *, streaming: bool = False) -> BinaryIO:
    """Unless the caller is `streaming`, it may keep all that it reads, so a packed file cannot give it without end."""
    size = status(path).size
    with plain_causes():
        if is_plain(path):
            return Path(path).open("rb")
        from skycaption.imagery.storage.libgdal import VirtualFile

        file = VirtualFile(gdal_path(path), size, access.settings(path), failure_of(path))
        container = None if streaming or size <= _UNQUESTIONED_BYTES else container_of(path)
        if container and size > (packed := status(container).size):
            file.ration(max(_UNQUESTIONED_BYTES, packed), _bomb("it", size))
        return io.BufferedReader(file, _BUFFER_BYTES)


def read_file(path: str, limit: int = -1) -> bytes:
    with open_file(path) as file, plain_causes():
        return file.read(limit)


def listing(folder: str) -> Listing:
    """It is empty if the folder cannot be listed. A container is a folder too."""
    try:
        if container := container_of(f"{folder}/"):
            return _list_virtual(f"{folder}/", _version_of(container))
        if in_store(folder):
            return _list_virtual(f"{folder}/", _version_of(folder))
        changed = os.stat(folder).st_mtime  # noqa: PTH116
        # A change within the same tick leaves the folder's time as it was, and some disks never set it at all.
        if abs(time.time() - changed) < _CLOCK_TICK_SECONDS:
            _list.cache_clear()
            return _list(folder, None)
        return _list(folder, (changed, int(time.monotonic())))
    except (OSError, UnreadableImageError):
        return Listing({})


def look_again(path: str) -> None:
    """Forgets what was seen of an object store, where nothing tells that a folder has changed."""
    from skycaption.imagery.storage import libgdal

    _list_virtual.cache_clear()
    _tar_members.cache_clear()
    _zip_names.cache_clear()
    libgdal.forget(gdal_path("/".join(path.split("/")[:3])), access.settings(path))


def is_absent(path: str) -> bool:
    """Whether it is certainly not there, as against out of reach."""
    if is_plain(path):
        try:
            os.lstat(path)
        except OSError as error:
            return isinstance(error, FileNotFoundError)
        return False
    folder, _, name = path.rpartition("/")
    if folder.endswith(":/") or name in listing(folder).sizes:
        return False
    if not (container := container_of(path)):
        from skycaption.imagery.storage import libgdal

        # A listing leaves out archived objects, so only the store's word on this very one counts.
        return not listing(folder).failure and libgdal.is_gone(gdal_path(path), access.settings(path))
    if not listing(folder).sizes:
        return is_absent(folder)
    if _is_tar(container) or not in_store(container):
        return True
    # Nor does GDAL tell if it could fetch only a part of a zip file's directory.
    names = _zip_names(container, _version_of(container))
    return bool(names) and not any(f"{each}/".startswith(f"{path[len(container) + 1 :]}/") for each in names)


def failure_of(path: str) -> str:
    """The cause to give when GDAL cannot read a path that is not a plain one."""
    if in_store(path) and not container_of(path):
        return (
            "the store has no such thing, or refuses it; check the name and the credentials "
            f"({_CREDENTIALS[path[:2]]}; or {access.ROLE_VARIABLE}=1 for a cloud machine's own role)"
        )
    return _BAD_CONTAINER


@contextmanager
def plain_causes() -> Iterator[None]:
    """Turn the system's errors into ours."""
    try:
        yield
    except OSError as error:
        causes: dict[int | None, str] = {
            errno.EACCES: "there is no permission to read it",
            errno.ENOENT: _MISSING,
            errno.ELOOP: "it is a link that leads back to itself",
        }
        raise UnreadableImageError(causes.get(error.errno, f"it cannot be read ({error.strerror})")) from None


def _bomb(what: str, size: int) -> UnreadableImageError:
    return UnreadableImageError(
        f"{what} unpacks to {size / 1e6:,.0f} MB, as a decompression bomb does; if it is none, unpack the zip file"
    )


def _status_in_store(path: str) -> Status:
    from skycaption.imagery.storage import libgdal

    headers = libgdal.headers_of(gdal_path(path), access.settings(path))
    size = headers.get("content-range", "").rpartition("/")[2] or headers.get("content-length", "")
    if not (size.isdecimal() and "etag" in headers):
        raise UnreadableImageError(failure_of(path))
    version = f"{size} {headers['etag']}"
    return Status(int(size), version, version)


def _is_tar(container: str) -> bool:
    return container.lower().endswith(".tar")


@lru_cache(maxsize=16)
def _tar_members(container: str, _version: object) -> Mapping[str, tarfile.TarInfo]:
    try:
        with open_file(container) as file, tarfile.open(fileobj=file, mode="r:", errors="replace") as packed:
            return {os.path.normpath(f"/{each.name}").lstrip("/"): each for each in packed if each.isreg()}
    except tarfile.TarError:
        raise UnreadableImageError(_BAD_CONTAINER) from None


@lru_cache(maxsize=16)
def _zip_names(container: str, _version: object) -> list[str]:
    with suppress(zipfile.BadZipFile, UnreadableImageError), open_file(container) as file:
        return [name.replace("\\", "/").removeprefix("./") for name in zipfile.ZipFile(file).namelist()]
    return []


def _version_of(path: str) -> object:
    return time.monotonic() // _STORE_LISTING_SECONDS if in_store(path) else status(path).version


@lru_cache(maxsize=16)
def _list(folder: str, _version: object) -> Listing:
    return Listing(dict.fromkeys(os.listdir(folder)))  # noqa: PTH208


@lru_cache(maxsize=256)
def _list_virtual(folder: str, _version: object) -> Listing:
    from skycaption.imagery.storage import libgdal

    if (container := container_of(folder)) and _is_tar(container):
        members, start = _tar_members(container, _version_of(container)), folder[len(container) + 1 :]
        below = {name[len(start) :]: member.size for name, member in members.items() if name.startswith(start)}
        return Listing({name.partition("/")[0]: None if "/" in name else size for name, size in below.items()})
    if not container:
        return _list_store(folder)
    return Listing(_real_names(libgdal.sizes_in(gdal_path(folder).rstrip("/"), access.settings(folder))))


def _list_store(folder: str) -> Listing:
    from skycaption.imagery.storage import libgdal

    for attempt in range(access.RETRIES + 1):
        time.sleep(attempt * access.RETRY_SECONDS)
        sizes, answer = libgdal.objects_in(gdal_path(folder).rstrip("/"), access.settings(folder))
        if answer == HTTPStatus.OK:
            return Listing(_real_names(sizes))
        if not sizes and answer in _FORBIDDEN:
            return Listing({}, failure_of(folder), is_forbidden=True)
    how = f"HTTP {answer}" if answer else "no answer"
    return Listing({}, f"the store failed to list the folder ({how}); check that it is up, and try again")


def _real_names(sizes: Mapping[str, int | None]) -> dict[str, int | None]:
    return {name: size for name, size in sizes.items() if name not in ("", ".", "..")}
