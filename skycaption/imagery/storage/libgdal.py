"""The parts of GDAL that rasterio does not wrap, called in rasterio's own copy of it."""

import ctypes
import io
import logging
import math
import re
import stat
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any

import rasterio
from rasterio import _base
from rasterio.session import DummySession

from skycaption.errors import UnreadableImageError

_RASTER_DRIVERS = 2
_FAILURE = 3
_NO_SUCH_OBJECT = 8
_Listener = ctypes.CFUNCTYPE(None, c_int, c_int, c_char_p)
_REQUEST = re.compile(rb"CURL_INFO_(HEADER_OUT|TEXT: +(Trying|Could not resolve))")
_REPLY = re.compile(rb"CURL_INFO_HEADER_IN: HTTP/\S+ (\d{3})")
_library = ctypes.CDLL(_base.__file__)


class _Entry(ctypes.Structure):
    """The start of a VSIDIREntry."""

    _fields_ = (("name", c_char_p), ("mode", c_int), ("size", c_uint64), ("time", c_int64))


def _function(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.CFUNCTYPE(result, *arguments)((name, _library))


_open = _function("VSIFOpenL", c_void_p, c_char_p, c_char_p)
_open_or_explain = _function("VSIFOpenExL", c_void_p, c_char_p, c_char_p, c_int)
_reset_error = _function("VSIErrorReset", None)
_last_error = _function("VSIGetLastErrorNo", c_int)
_last_message = _function("VSIGetLastErrorMsg", c_char_p)
_listen = _function("CPLPushErrorHandler", None, _Listener)
_stop_listening = _function("CPLPopErrorHandler", None)
_read = _function("VSIFReadL", c_size_t, c_void_p, c_size_t, c_size_t, c_void_p)
_seek = _function("VSIFSeekL", c_int, c_void_p, c_uint64, c_int)
_close = _function("VSIFCloseL", c_int, c_void_p)
_open_folder = _function("VSIOpenDir", c_void_p, c_char_p, c_int, c_void_p)
_next_entry = _function("VSIGetNextDirEntry", POINTER(_Entry), c_void_p)
_close_folder = _function("VSICloseDir", None, c_void_p)
_metadata = _function("VSIGetFileMetadata", POINTER(c_char_p), c_char_p, c_char_p, c_void_p)
_forget = _function("VSICurlPartialClearCache", None, c_char_p)
_count = _function("CSLCount", c_int, c_void_p)
_free_list = _function("CSLDestroy", None, c_void_p)
_free = _function("VSIFree", None, c_void_p)
_identify = _function("GDALIdentifyDriverEx", c_void_p, c_char_p, c_int, c_void_p, c_void_p)
_driver_name = _function("GDALGetDriverShortName", c_char_p, c_void_p)
_new_crs = _function("OSRNewSpatialReference", c_void_p, c_char_p)
_from_esri = _function("OSRImportFromESRI", c_int, c_void_p, c_void_p)
_to_wkt = _function("OSRExportToWkt", c_int, c_void_p, c_void_p)
_free_crs = _function("OSRDestroySpatialReference", None, c_void_p)


class _Messages(logging.Filter, threading.local):
    """Keeps what GDAL says during our calls, and from the logs, since it repeats signed URLs."""

    heard: list[str] | None = None

    def filter(self, record: logging.LogRecord) -> bool:
        if self.heard is not None:
            self.heard.append(record.getMessage())
        return self.heard is None


_messages = _Messages()
for _module in ("", "._env", "._err", "._base", "._io", ".env"):
    logging.getLogger(f"rasterio{_module}").addFilter(_messages)


@contextmanager
def session(settings: Mapping[str, object], heard: list[str] | None = None) -> Iterator[None]:
    """Applies the settings, and adds what GDAL says to `heard`. Credentials are left for GDAL to find."""
    outer, _messages.heard = _messages.heard, [] if heard is None else heard
    try:
        with rasterio.Env(session=DummySession(), **settings):
            yield
    finally:
        _messages.heard = outer


class VirtualFile(io.RawIOBase):
    """A file of GDAL's virtual file system. Whatever goes wrong raises `failure` as the cause."""

    def __init__(self, path: str, size: int, settings: Mapping[str, object], failure: str) -> None:
        self._size, self._settings, self._failure, self._position = size, settings, failure, 0
        self._ration, self._refusal = math.inf, UnreadableImageError(failure)
        with session(settings):
            self._handle = _open(path.encode(), b"rb")
        if not self._handle:
            raise UnreadableImageError(failure)

    def ration(self, byte_count: int, refusal: UnreadableImageError) -> None:
        """Raises that in place of reading more than so many bytes in all."""
        self._ration, self._refusal = byte_count, refusal

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        wanted = min(len(buffer), self._size - self._position)
        if wanted <= 0:
            return 0
        self._afford(wanted)
        self._ration -= wanted
        with session(self._settings):
            _seek(self._handle, self._position, io.SEEK_SET)
            if _read((ctypes.c_char * wanted).from_buffer(buffer), 1, wanted, self._handle) < wanted:
                raise UnreadableImageError(self._failure)
        self._position += wanted
        return wanted

    def readall(self) -> bytes:
        self._afford(rest := max(0, self._size - self._position))
        return self.read(rest)

    def _afford(self, byte_count: int) -> None:
        if byte_count > self._ration:
            raise self._refusal

    def close(self) -> None:
        if self._handle and not self.closed:
            with session(self._settings):
                _close(self._handle)
        super().close()


def sizes_in(folder: str, settings: Mapping[str, object]) -> dict[str, int | None]:
    """What a folder holds now, with None for the size of a folder. It ends early if the rest cannot be listed."""
    with session(settings):
        return _sizes_in(folder)


def objects_in(prefix: str, settings: Mapping[str, object]) -> tuple[dict[str, int | None], int | None]:
    """The same for a store, with the HTTP status of the last page: 200, or 0 for a reply that is missing or garbled.

    It is None if nothing could be asked, for lack of credentials. GDAL ends in the same way after a page that failed
    as after the last one. Only its trace tells them apart.
    """
    status: int | None = None

    def hear(level: int, _code: int, message: bytes) -> None:
        nonlocal status
        if (level >= _FAILURE and status == 200) or _REQUEST.match(message):
            status = 0
        elif reply := _REPLY.match(message):
            status = int(reply[1])

    listener = _Listener(hear)
    with session({**settings, "CPL_DEBUG": "ON", "CPL_CURL_VERBOSE": "YES"}):
        _listen(listener)
        try:
            return _sizes_in(prefix), status
        finally:
            _stop_listening()


def _sizes_in(folder: str) -> dict[str, int | None]:
    sizes = {}
    if handle := _open_folder(folder.encode(), 0, None):
        while found := _next_entry(handle):
            entry = found.contents
            name = entry.name.decode(errors="replace").rstrip("/")
            sizes[name] = None if stat.S_ISDIR(entry.mode) else entry.size
        _close_folder(handle)
    return sizes


def is_gone(path: str, settings: Mapping[str, object]) -> bool:
    """Whether the store answers that it has no such object."""
    with session({**settings, "GDAL_DISABLE_READDIR_ON_OPEN": "YES"}):
        _forget(path.encode())
        _reset_error()
        if handle := _open_or_explain(path.encode(), b"rb", 1):
            _close(handle)
            return False
        return bool(_last_error() == _NO_SUCH_OBJECT or _last_message().endswith(b"response code: 404"))


def headers_of(path: str, settings: Mapping[str, object]) -> dict[str, str]:
    """What a store answers about an object, by names in lower case."""
    with session(settings):
        lines = _metadata(path.encode(), b"HEADERS", None)
        pairs = [lines[index].decode(errors="replace").partition("=") for index in range(_count(lines))]
        _free_list(lines)
    return {name.lower(): value.strip() for name, _, value in pairs}


def forget(prefix: str, settings: Mapping[str, object]) -> None:
    """Drops what GDAL remembers of the objects under a prefix. It looks for credentials even for this."""
    with session(settings):
        _forget(prefix.encode())


def driver_of(path: str, settings: Mapping[str, object]) -> str | None:
    with session(settings):
        driver = _identify(path.encode(), _RASTER_DRIVERS, None, None)
        return _driver_name(driver).decode() if driver else None


def wkt_of_arcinfo(text: str) -> str:
    """From the keywords that ArcInfo wrote to a .prj file. It is empty if they are not those."""
    lines = [line.encode() for line in text.splitlines()]
    wkt = c_char_p()
    with session({}):
        crs = _new_crs(None)
        if not _from_esri(crs, (c_char_p * (len(lines) + 1))(*lines, None)):
            _to_wkt(crs, ctypes.byref(wkt))
        _free_crs(crs)
    found = (wkt.value or b"").decode(errors="replace")
    _free(wkt)
    return found
