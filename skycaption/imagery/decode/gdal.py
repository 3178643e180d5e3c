"""A GDAL dataset that stays within bounds of memory, opens nothing unasked, and fails in plain words."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.errors import CRSError, NodataShadowWarning, NotGeoreferencedWarning, RasterioError
from rasterio.io import MemoryFile

from skycaption.errors import UnreadableImageError
from skycaption.imagery.decode.references import check_sidecars, files_behind
from skycaption.imagery.decode.tags import Tags, tiff_tags
from skycaption.imagery.decode.tiff_directories import main_page
from skycaption.imagery.storage import access, files, libgdal, remote
from skycaption.imagery.storage.formats import REMOTE_VRT, TRUNCATED, Format
from skycaption.imagery.storage.urls import in_store
from skycaption.imagery.types import Location

GDAL_ERRORS = (RasterioError, CPLE_BaseError, CRSError)

# Enough for a row of default tiles of a striped file 40,000 px wide, so that each strip is decoded once.
_CACHE_BYTES = 448 * 2**20
_LEAST_CACHE_BYTES = 64 * 2**20
_MAX_BLOCK_BYTES = 256 * 2**20
# Only past this size must a file be large enough to hold its pixels, as smaller empty ones are soon passed over.
_UNQUESTIONED_PIXELS = 4_000_000_000
_MAX_PIXELS_PER_BYTE = 1000

_SETTINGS: dict[str, object] = {
    "GDAL_CACHEMAX": _CACHE_BYTES,
    "GDAL_VRT_ENABLE_PYTHON": "NO",
    "GDAL_MAX_DATASET_POOL_RAM_USAGE": "128MB",
    # Decoding a whole PNG at once skips the check for truncation.
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": False,
}
# Else libjpeg fills what is missing with grey.
_STRICT_JPEG = {"GDAL_ERROR_ON_LIBJPEG_WARNING": True}
_SERVER_FAILED = "the server failed or sent damaged data partway; try again"
_RAN_OUT = re.compile(r"premature end of jpeg|got \d+ bytes, expected|read error|too short|cannot read|failed to read")
_DAMAGED = "the file is damaged: part of it cannot be decoded"
_HALF_DECODED = re.compile(r"Corrupt JPEG data: (premature|bad|found marker)")


for _category in (NotGeoreferencedWarning, NodataShadowWarning):
    warnings.filterwarnings("ignore", category=_category)


def share_cache(processes: int) -> None:
    """For what this process opens from now on, if so many read it at once."""
    _SETTINGS["GDAL_CACHEMAX"] = max(_CACHE_BYTES // processes, _LEAST_CACHE_BYTES)


class Dataset:
    """An open raster. Use the rasterio dataset only inside `with dataset.access()`."""

    def __init__(self, location: Location, kind: str) -> None:
        self.kind = kind
        self._location = location
        self._online = location.remote or in_store(location.address)
        self._members: list[str] = []
        self._copy: MemoryFile | None = None
        if location.remote:
            self._path, self._byte_count, reach = self._at_url(location.url())
        else:
            behind = files_behind(location.address)
            for file in behind:
                check_sidecars(file)
            self._path, self._members = files.gdal_path(location.address), behind[1:]
            self._byte_count = sum(files.status(file).size for file in behind)
            reach = access.settings(location.address)
        # Pillow has found a JPEG whole. Of its other quirks libjpeg only warns, and decodes it well.
        self._settings = _SETTINGS | reach | ({} if kind is Format.JPEG else _STRICT_JPEG)
        self.tags = Tags()
        """A TIFF's own, which GDAL passes on only in part."""
        self.notes: list[str] = []
        page = 1
        if kind is Format.TIFF:
            # First, since closing a remote file drops all that GDAL has fetched of it.
            with self._open_file() as opened:
                self.tags, page = tiff_tags(opened), main_page(opened, self.notes)
        self._open(self._path if page == 1 else f"GTIFF_DIR:{page}:{self._path}")

    @contextmanager
    def access(self) -> Iterator[Any]:
        with self._guard():
            yield self._raster

    def metadata(self) -> dict[str, str]:
        """Its tags, with those of a camera, of XMP, and of the vendors' files that GDAL finds beside it."""
        with self.access() as raster:
            domains = (raster.tags(ns=domain) for domain in ("ENVI", "EXIF", None, "IMAGERY", "xml:XMP"))
            return {name.removeprefix("NC_GLOBAL#"): value for tags in domains for name, value in tags.items()}

    def most_readers(self, rows: int) -> int:
        """Each has its own blocks in the one cache, where those of a striped file must last for a row of windows."""
        if self.kind not in (Format.TIFF, Format.VRT, Format.JPEG2000):
            return 1
        with self.access() as raster:
            height, width = raster.block_shapes[0]
            pixel_bytes: int = sum(np.dtype(dtype).itemsize for dtype in raster.dtypes)
        return int(_CACHE_BYTES // (2 * pixel_bytes * (rows + height) * max(width, rows)))

    def is_tiled(self) -> bool:
        """Whether any part costs the same to read. A server sends rows of blocks in fewer requests."""
        if self._online or self.kind not in (Format.TIFF, Format.JPEG2000):
            return False
        with self.access() as raster:
            return bool(raster.block_shapes[0][1] < raster.width)

    def close(self) -> None:
        with self._guard():
            self._raster.close()
            if self._copy is not None:
                self._copy.close()

    def _at_url(self, url: str) -> tuple[str, int, dict[str, object]]:
        """GDAL's name for it, its size or zero, and the settings that reach it."""
        probe = remote.probe(url)
        if self.kind is Format.VRT:
            raise UnreadableImageError(REMOTE_VRT)
        if not probe.serves_ranges:
            whole = remote.whole_file(url, probe)
            self._copy, self._online = MemoryFile(whole), False
            return self._copy.name, len(whole), access.settings(self._copy.name)
        # Without HEAD, GDAL learns the size by starting a whole download and breaking it off.
        settings = access.settings(remote.encoded(url)) | {"CPL_VSIL_CURL_USE_HEAD": remote.answers_head(url)}
        return f"/vsicurl/{remote.encoded(url)}", probe.size or 0, settings

    def _open_file(self) -> BinaryIO:
        if not self._location.remote:
            return files.open_file(self._location.address)
        return io.BufferedReader(libgdal.VirtualFile(self._path, self._byte_count, self._settings, _SERVER_FAILED))

    def _open(self, name: str) -> None:
        with self._guard():
            self._raster = rasterio.open(name, driver=str(self.kind))
        try:
            with self._guard():
                _check_overviews(self._raster)
                for member in self._members:
                    with rasterio.open(files.gdal_path(member)) as raster:
                        _check_overviews(raster)
                self._check_size(self._byte_count)
        except UnreadableImageError:
            self.close()
            raise

    @contextmanager
    def _guard(self) -> Iterator[None]:
        heard: list[str] = []
        try:
            with libgdal.session(self._settings, heard):
                yield
        except (*GDAL_ERRORS, UnicodeDecodeError) as error:
            raise UnreadableImageError(self._cause(error, heard)) from None
        # Inside a TIFF, libjpeg's complaints are only warnings.
        if self.kind is not Format.JPEG and any(_HALF_DECODED.search(message) for message in heard):
            raise UnreadableImageError(_DAMAGED)

    def _cause(self, error: BaseException | None, heard: list[str]) -> str:
        said = list(heard)
        while error:
            said.append(str(error))
            error = error.__cause__
        text = " ".join(said).lower()
        if self._online and (_RAN_OUT.search(text) or re.search(r"http|curl|request", text)):
            return _SERVER_FAILED
        if re.search(r"codec|compression support is not configured", text):
            return "its compression is not supported; convert it with gdal_translate -co COMPRESS=DEFLATE"
        if re.search(r"would require|out of memory|cannot allocate", text):
            return "it takes too much memory to decode; convert it to a tiled GeoTIFF"
        if _RAN_OUT.search(text):
            return "one of its members is truncated" if self.kind is Format.VRT else TRUNCATED
        # OpenJPEG fails in the same way for both.
        return "the file is truncated or damaged" if "opj_" in text else _DAMAGED

    def _check_size(self, byte_count: int) -> None:
        raster = self._raster
        if not raster.count and raster.subdatasets:
            names = ", ".join(name.rpartition(":")[2] for name in raster.subdatasets[:8])
            raise UnreadableImageError(f"it holds several rasters ({names}); save those that you want as GeoTIFF")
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
