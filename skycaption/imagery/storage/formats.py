"""Which files are images, told by their first bytes, as names can mislead."""

import re
from enum import StrEnum

from skycaption.errors import UnreadableImageError
from skycaption.imagery.storage.files import read_file


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


SUFFIXES = _suffixes("jpg jpeg jpe jfif png webp tif tiff btf gtiff jp2 j2k vrt heic heif hif avif")
"""Of the formats that have a signature here."""

RASTER_SUFFIXES = _suffixes(
    "gpkg mbtiles kmz img ntf nitf nsf bmp gif pix ers bil bsq bip envi rst rsw mrf lan kap ppm pgm pnm tga sgi rgb "
    "kro cub nc nc4 h5 he5 hdf hdf5 ecw sid jpx jpf j2c jxl psd psb exr hfa tpk tpkx"
)
"""Of other imagery, which is read if the installed GDAL has a driver for it."""

RAW_SUFFIXES = _suffixes("dng arw sr2 srf cr2 cr3 crw nef nrw orf rw2 raf pef srw iiq 3fr fff rwl x3f mos mef erf gpr")
IMAGE_SUFFIXES = SUFFIXES | RASTER_SUFFIXES | RAW_SUFFIXES

REMOTE = "it points at a remote address, which is never followed; index that address by its own URL"
REMOTE_VRT = "a VRT at a URL is never followed; index its members by their own URLs"
RAW = "it is a raw camera file; develop it to JPEG or TIFF"
UNKNOWN_FORMAT = "the file is not a JPEG, TIFF or other image that can be read here; convert it to GeoTIFF or JPEG"
TRUNCATED = "the file is truncated; copy or download it again"
HEAD_BYTES = 1024


class Format(StrEnum):
    """A format, whose value is the name of its GDAL driver."""

    JPEG = "JPEG"
    PNG = "PNG"
    WEBP = "WEBP"
    HEIF = "HEIF"
    AVIF = "AVIF"
    TIFF = "GTiff"
    JPEG2000 = "JP2OpenJPEG"
    VRT = "VRT"


PICTURE_FORMATS = frozenset({Format.JPEG, Format.PNG, Format.WEBP})
PHONE_FORMATS = frozenset({Format.HEIF, Format.AVIF})
"""Pictures that only Pillow decodes."""

_SIGNATURES = {
    # First, since GDAL takes anything for a VRT that has this tag ahead of its first zero byte.
    Format.VRT: rb"[^\0]*<VRTDataset",
    Format.JPEG: rb"\xff\xd8\xff",
    Format.PNG: rb"\x89PNG\r\n\x1a\n",
    Format.WEBP: rb"RIFF....WEBP",
    Format.AVIF: rb"....ftyp(?:avi[fs]|mif1(?:....){1,4}avif)",
    Format.HEIF: rb"....ftyp(?:he[iv][cxms]|m[is]f1)",
    Format.TIFF: rb"II[*+]\0|MM\0[*+]",
    Format.JPEG2000: rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
}


def signed_as(head: bytes) -> Format | None:
    return next((kind for kind, mark in _SIGNATURES.items() if re.match(mark, head[:HEAD_BYTES], re.DOTALL)), None)


def identify(head: bytes) -> Format:
    if not head:
        raise UnreadableImageError("the file is empty")
    if kind := signed_as(head):
        return kind
    raise UnreadableImageError(UNKNOWN_FORMAT)


def head_of(path: str) -> bytes:
    return read_file(path, HEAD_BYTES)


def suffix_of(path: str) -> str:
    name = path.rpartition("/")[2]
    return name[name.rindex(".") :].lower() if "." in name[1:] else ""
