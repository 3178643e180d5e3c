"""A GDAL dataset that stays within bounds of memory, opens nothing unasked, and fails in plain words."""

import logging
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import numpy as np
import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.errors import CRSError, NodataShadowWarning, NotGeoreferencedWarning, RasterioError

from skycaption.errors import UnreadableImageError
from skycaption.imagery import remote
from skycaption.imagery.formats import TRUNCATED, Format, regular_file
from skycaption.imagery.references import check_sidecars, files_behind
from skycaption.imagery.times import time_of_tags
from skycaption.imagery.types import Location

GDAL_ERRORS = (RasterioError, CPLE_BaseError, CRSError)

# Enough for a row of default tiles of a striped file 40,000 px wide, so that each strip is decoded once.
_CACHE_BYTES = 448 * 2**20
_MAX_BLOCK_BYTES = 256 * 2**20
# Only past this size must a file be large enough to hold its pixels, as smaller empty ones are soon passed over.
_UNQUESTIONED_PIXELS = 4_000_000_000
_MAX_PIXELS_PER_BYTE = 1000

_SETTINGS = {
    "GDAL_CACHEMAX": _CACHE_BYTES,
    # Else libjpeg fills what is missing with grey.
    "GDAL_ERROR_ON_LIBJPEG_WARNING": True,
    "GDAL_VRT_ENABLE_PYTHON": "NO",
    "GDAL_MAX_DATASET_POOL_RAM_USAGE": "128MB",
    # Decoding a whole PNG at once skips the check for truncation.
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": False,
}
_LOCAL_SETTINGS = {"CPL_VSIL_CURL_ALLOWED_FILENAME": "nothing"}
_REMOTE_SETTINGS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_PAM_ENABLED": False,
    # Else a file that changed, or failed once, is served from memory the next time that it is opened.
    "CPL_VSIL_CURL_NON_CACHED": "/vsicurl/",
    "GDAL_HTTP_CONNECTTIMEOUT": remote.TIMEOUT_SECONDS,
    "GDAL_HTTP_LOW_SPEED_TIME": remote.TIMEOUT_SECONDS,
    "GDAL_HTTP_LOW_SPEED_LIMIT": 1,
    "GDAL_HTTP_MAX_RETRY": remote.RETRIES,
    "GDAL_HTTP_RETRY_DELAY": str(remote.RETRY_SECONDS),
}
_RAN_OUT = re.compile(r"premature end of jpeg|got \d+ bytes, expected|read error|too short|cannot read|failed to read")
_DAMAGED = "the file is damaged: part of it cannot be decoded"
_HALF_DECODED = re.compile(r"Corrupt JPEG data: (premature|bad|found marker)")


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
for _category in (NotGeoreferencedWarning, NodataShadowWarning):
    warnings.filterwarnings("ignore", category=_category)


class Dataset:
    """An open raster. Use the rasterio dataset only inside `with dataset.access()`."""

    def __init__(self, location: Location, kind: Format, remote_bytes: int | None) -> None:
        self.kind = kind
        self._location = location
        if location.remote:
            members = []
            path, byte_count = f"/vsicurl/{remote.encoded(location.address)}", remote_bytes
            self._settings = _SETTINGS | _REMOTE_SETTINGS | {"CPL_VSIL_CURL_ALLOWED_FILENAME": path}
            # Without HEAD, GDAL learns the size by starting a whole download and breaking it off.
            self._settings["CPL_VSIL_CURL_USE_HEAD"] = remote.answers_head(location.address)
        else:
            path, files = location.address, files_behind(location.address)
            for file in files:
                check_sidecars(file)
            byte_count = sum(regular_file(file).st_size for file in files)
            members = files[1:]
            self._settings = _SETTINGS | _LOCAL_SETTINGS
        with self._guard():
            self._raster = rasterio.open(path, driver=kind.value)
        try:
            with self._guard():
                _check_overviews(self._raster)
                for member in members:
                    with rasterio.open(member) as raster:
                        _check_overviews(raster)
                self._check_size(byte_count)
        except UnreadableImageError:
            self.close()
            raise

    @contextmanager
    def access(self) -> Iterator[Any]:
        with self._guard():
            yield self._raster

    def time(self, notes: list[str]) -> datetime | None:
        with self.access() as raster:
            return time_of_tags(raster.tags(), notes)

    def close(self) -> None:
        with self._guard():
            self._raster.close()

    @contextmanager
    def _guard(self) -> Iterator[None]:
        outer, heard = _messages.heard, list[str]()
        _messages.heard = heard
        try:
            with rasterio.Env(**self._settings):
                yield
        except (*GDAL_ERRORS, UnicodeDecodeError) as error:
            raise UnreadableImageError(self._cause(error, heard)) from None
        finally:
            _messages.heard = outer
        # Inside a TIFF, libjpeg's complaints are only warnings.
        if any(_HALF_DECODED.search(message) for message in heard):
            raise UnreadableImageError(_DAMAGED)

    def _cause(self, error: BaseException | None, heard: list[str]) -> str:
        said = list(heard)
        while error:
            said.append(str(error))
            error = error.__cause__
        text = " ".join(said).lower()
        if self._location.remote and (_RAN_OUT.search(text) or re.search(r"http|curl|request", text)):
            return "the server failed or sent damaged data partway; try again"
        if re.search(r"codec|compression support is not configured", text):
            return "its compression is not supported; convert it with gdal_translate -co COMPRESS=DEFLATE"
        if re.search(r"would require|out of memory|cannot allocate", text):
            return "it takes too much memory to decode; convert it to a tiled GeoTIFF"
        if _RAN_OUT.search(text):
            return "one of its members is truncated" if self.kind is Format.VRT else TRUNCATED
        # OpenJPEG fails in the same way for both.
        return "the file is truncated or damaged" if "opj_" in text else _DAMAGED

    def _check_size(self, byte_count: int | None) -> None:
        raster = self._raster
        if not raster.count:
            raise UnreadableImageError("the file has no bands")
        if any("complex" in dtype for dtype in raster.dtypes):
            raise UnreadableImageError("its pixels are complex numbers; convert them to amplitude")
        claim = f"it claims {raster.width:,} by {raster.height:,} pixels"
        if byte_count and raster.width * raster.height > max(_UNQUESTIONED_PIXELS, byte_count * _MAX_PIXELS_PER_BYTE):
            raise UnreadableImageError(f"{claim} in {byte_count:,} bytes: it looks like a decompression bomb")
        rows, columns = raster.block_shapes[0]
        together = raster.count if raster.interleaving is rasterio.enums.Interleaving.pixel else 1
        if rows * columns * together * np.dtype(raster.dtypes[0]).itemsize > _MAX_BLOCK_BYTES:
            raise UnreadableImageError(
                f"{claim} in blocks too large to decode, as a decompression bomb does; convert it to a tiled GeoTIFF"
            )
        if self.kind is Format.TIFF and byte_count and not self._location.remote:
            # The last block usually ends the file, so a cut one is found now and not after hours of captioning.
            last = f"{(raster.width - 1) // columns}_{(raster.height - 1) // rows}"
            extent = (raster.get_tag_item(f"BLOCK_{item}_{last}", "TIFF", raster.count) for item in ("OFFSET", "SIZE"))
            if sum(int(number or 0) for number in extent) > byte_count:
                raise UnreadableImageError(TRUNCATED)


def _check_overviews(raster: Any) -> None:
    if raster.get_tag_item("OVERVIEW_FILE", "OVERVIEWS"):
        raise UnreadableImageError("its tags point at another file or address for overviews, which is never followed")
