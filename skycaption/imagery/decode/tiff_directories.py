"""Which page of a TIFF is its picture. Cameras and scanners may put a thumbnail first."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import BinaryIO

from PIL.ExifTags import Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from skycaption.errors import UnreadableImageError
from skycaption.imagery.decode.tags import BAD_TAGS
from skycaption.imagery.storage.formats import RAW

_REDUCED, _MASK = 1, 4
_MOSAIC, _LINEAR_RAW = 32803, 34892
_MOST_PAGES = 64


def main_page(file: BinaryIO, notes: list[str]) -> int:
    """The largest that is no reduced copy or mask, from 1."""
    areas: dict[int, int] = {}
    file.seek(0)
    head, seen = file.read(16), 0
    with suppress(*BAD_TAGS):
        for seen, tags in enumerate(islice(_pages(file, head), _MOST_PAGES), 1):
            sensor = tags.get(Base.PhotometricInterpretation) in (_MOSAIC, _LINEAR_RAW)
            if sensor or Base.DNGVersion in tags or head[8:12] in (b"CR\x02\0", b"IIII"):
                raise UnreadableImageError(RAW)
            if seen == 1 and tags.get(Base.NewSubfileType, 0) & _REDUCED and Base.SubIFDs in tags:
                raise UnreadableImageError(RAW)
            if not tags.get(Base.NewSubfileType, 0) & (_REDUCED | _MASK):
                areas[seen] = tags[Base.ImageWidth] * tags[Base.ImageLength]
    if sum(area == max(areas.values()) for area in areas.values()) > 1:
        notes.append("it has several pages of one size, and only the first of them is read; save each as a file")
    return max(areas, key=lambda page: areas[page], default=1)


def _pages(file: BinaryIO, head: bytes) -> Iterator[ImageFileDirectory_v2]:
    tags = ImageFileDirectory_v2(head if head[2] == ord("+") else head[:8])
    visited = {0}
    while tags.next not in visited:
        visited.add(tags.next)
        file.seek(tags.next)
        tags.load(file)
        yield tags
