"""A picture's EXIF and XMP tags, from wherever its format lets them stand."""

import math
import re
import struct
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO, Self

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

BAD_TAGS = (OSError, SyntaxError, ValueError, TypeError, KeyError, IndexError, ArithmeticError, struct.error)
"""What Pillow raises for tags that are damaged or of the wrong type."""

# XMP writes a property as an attribute, as an element, or as the first of a list. Cameras write it ill-formed too.
_XMP_PROPERTY = re.compile(
    r"""(?<![\w/-])([\w-]{1,40}:\w+)(?:\s*=\s*(["'])(.{0,200}?)\2|>\s*(?:<rdf:\w+[^<>]*>\s*){0,2}([^<]{1,200})<)"""
)
_XMP_NAMESPACE = re.compile(r"""xmlns:([\w-]{1,40})\s*=\s*["'](?:https?://)?(?:www\.)?([^"']{1,80}?)/?["']""")
# A prefix is the writer's choice. Adobe's older software calls its own "xap".
_USUAL_PREFIXES = {
    "ns.adobe.com/xap/1.0": "xmp",
    "ns.adobe.com/exif/1.0": "exif",
    "ns.adobe.com/photoshop/1.0": "photoshop",
    "ns.adobe.com/camera-raw-settings/1.0": "crs",
    "dji.com/drone-dji/1.0": "drone-dji",
    "parrot.com/drone-parrot/1.0": "drone-parrot",
    "pix4d.com/camera/1.0": "Camera",
}
_NUMBER = re.compile(r"([-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d\d?)?)(?:/([1-9]\d*))?")
_MAX_CHUNK_BYTES = 2**22


@dataclass(frozen=True, slots=True)
class Tags:
    """Any that is missing or makes no sense counts as unknown. `exif` includes the picture's main tags."""

    exif: Mapping[int, Any] = field(default_factory=dict)
    gps: Mapping[int, Any] = field(default_factory=dict)
    xmp: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, tags: Image.Exif, packets: Iterable[object] = ()) -> Self:
        exif, gps = {}, {}
        for tag in (Base.Make, Base.Orientation, Base.XMLPacket, Base.DateTimeOriginal, Base.FocalLength):
            with suppress(*BAD_TAGS):
                exif[int(tag)] = tags[tag]
        with suppress(*BAD_TAGS):
            exif |= tags.get_ifd(IFD.Exif)
        with suppress(*BAD_TAGS):
            gps = dict(tags.get_ifd(IFD.GPSInfo))
        return cls(exif, gps).with_xmp([*packets, exif.get(Base.XMLPacket)])

    def with_xmp(self, packets: Iterable[object]) -> Self:
        """Those that it has already come first."""
        xmp = dict(self.xmp)
        for packet in packets:
            text = packet.decode(errors="replace") if isinstance(packet, bytes) else packet
            text = text if isinstance(text, str) else ""
            usual = {prefix: _USUAL_PREFIXES.get(space, prefix) for prefix, space in _XMP_NAMESPACE.findall(text)}
            for name, _, attribute, element in _XMP_PROPERTY.findall(text):
                if value := (attribute or element).strip():
                    prefix, _, local = name.partition(":")
                    xmp.setdefault(f"{usual.get(prefix, prefix)}:{local}", value)
        return replace(self, xmp=xmp)

    def with_gdal(self, metadata: Mapping[str, str]) -> Self:
        """With what GDAL keeps of a camera's tags in a file that it has converted."""
        exif, gps = dict(self.exif), dict(self.gps)
        for name, text in metadata.items():
            numbers = tuple(map(float, re.findall(r"\((\d+(?:\.\d+)?)\)", text)))
            for known, values in ((GPS, gps), (Base, exif)):
                if name.startswith("EXIF_") and name[5:] in known.__members__ and name != "EXIF_Orientation":
                    values.setdefault(known[name[5:]], (numbers[0] if len(numbers) == 1 else numbers) or text)
        return replace(self, exif=exif, gps=gps)

    @property
    def orientation(self) -> int:
        return next((turn for turn in range(1, 9) if self.exif.get(Base.Orientation) == turn), 1)

    def text(self, *names: str | Base) -> str:
        """The first that is there, of XMP properties and EXIF tags."""
        values = (self.xmp.get(name) if isinstance(name, str) else self.exif.get(name) for name in names)
        return next(filter(None, (str(value).strip("\0 ") for value in values if value is not None)), "")

    def number(self, *names: str | Base) -> float | None:
        found = filter(None, (_NUMBER.fullmatch(self.text(name)) for name in names))
        return next(filter(math.isfinite, (float(each[1]) / float(each[2] or 1) for each in found)), None)


def tiff_tags(file: BinaryIO) -> Tags:
    """Of a TIFF with any kind of pixels. GDAL passes them on only in part."""
    with suppress(*BAD_TAGS):
        tags = Image.Exif()
        file.seek(0)
        tags.load_from_fp(file)
        return Tags.of(tags)
    return Tags()


def picture_tags(image: Image.Image, file: BinaryIO) -> Tags:
    packets = [
        image.info.get("xmp"),
        *(data for name, data in getattr(image, "applist", ()) if name == "APP1" and data[:5] == b"http:"),
    ]
    if image.format == "PNG":
        with suppress(*BAD_TAGS, zlib.error):
            for kind, data in _png_chunks(file):
                if kind == b"eXIf":
                    image.info.setdefault("exif", data)
                elif data.startswith(b"XML:com.adobe.xmp\0"):
                    text = data[20:].split(b"\0", 2)[-1]
                    packets.append(zlib.decompressobj().decompress(text, _MAX_CHUNK_BYTES) if data[18] else text)
    with suppress(*BAD_TAGS):
        # PNG's own method would decode every pixel to look for tags behind them.
        return Tags.of(Image.Image.getexif(image), packets)
    return Tags().with_xmp(packets)


def _png_chunks(file: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    """Those that hold tags, before or behind the pixels."""
    file.seek(8)
    while len(head := file.read(8)) == 8 and head[4:].isalpha():
        length, kind = struct.unpack(">I4s", head)
        data = file.read(length) if kind in (b"eXIf", b"iTXt") and length < _MAX_CHUNK_BYTES else b""
        file.seek(length - len(data) + 4, 1)
        if data:
            yield kind, data
