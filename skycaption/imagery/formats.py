"""Which files are images, told by their first bytes, as names can mislead."""

import errno
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import BinaryIO

from skycaption.errors import UnreadableImageError

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".btf", ".gtiff", ".jp2", ".j2k", ".vrt"}
)
# Imagery that we cannot read is named, so that nobody takes a folder for fully indexed when it is not.
FOREIGN_SUFFIXES = frozenset({".ecw", ".sid", ".img", ".ntf", ".nitf", ".heic", ".heif", ".avif", ".dng", ".bmp"})
UNKNOWN_FORMAT = "the file is not a JPEG, PNG, WebP, TIFF, JPEG 2000 or VRT image"
TRUNCATED = "the file is truncated; copy or download it again"
HEAD_BYTES = 1024


class Format(StrEnum):
    """A format, whose value is the name of its GDAL driver."""

    JPEG = "JPEG"
    PNG = "PNG"
    WEBP = "WEBP"
    TIFF = "GTiff"
    JPEG2000 = "JP2OpenJPEG"
    VRT = "VRT"


PICTURE_FORMATS = frozenset({Format.JPEG, Format.PNG, Format.WEBP})

_SIGNATURES = {
    # First, since GDAL takes anything for a VRT that has this tag ahead of its first zero byte.
    Format.VRT: rb"[^\0]*<VRTDataset",
    Format.JPEG: rb"\xff\xd8\xff",
    Format.PNG: rb"\x89PNG\r\n\x1a\n",
    Format.WEBP: rb"RIFF....WEBP",
    Format.TIFF: rb"II[*+]\0|MM\0[*+]",
    Format.JPEG2000: rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
}


def identify(head: bytes) -> Format:
    if not head:
        raise UnreadableImageError("the file is empty")
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, head[:HEAD_BYTES], re.DOTALL):
            return kind
    raise UnreadableImageError(UNKNOWN_FORMAT)


def format_of(path: str) -> Format:
    with open_file(path) as file:
        return identify(file.read(HEAD_BYTES))


@contextmanager
def open_file(path: str) -> Iterator[BinaryIO]:
    """Open a regular file. Opening a pipe or a device could wait for ever."""
    with plain_causes():
        regular_file(path)
        with Path(path).open("rb") as file:
            yield file


def regular_file(path: str) -> os.stat_result:
    with plain_causes():
        status = os.stat(path)  # noqa: PTH116 (several times faster, and called for every file of every run)
    if stat.S_ISDIR(status.st_mode):
        raise UnreadableImageError("it is a folder, not an image")
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableImageError("it is a pipe, socket or device, not a file")
    return status


@contextmanager
def plain_causes() -> Iterator[None]:
    """Turn the system's errors into ours."""
    try:
        yield
    except OSError as error:
        causes: dict[int | None, str] = {
            errno.EACCES: "there is no permission to read it",
            errno.ENOENT: "the file is missing, or is a link to one that is",
            errno.ELOOP: "it is a link that leads back to itself",
        }
        raise UnreadableImageError(causes.get(error.errno, f"it cannot be read ({error.strerror})")) from None
