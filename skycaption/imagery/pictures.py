"""JPEG, PNG and WebP pictures that fit in memory, decoded by Pillow."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageFile
from PIL.ExifTags import Base
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.WebPImagePlugin import WebPImageFile

from skycaption.errors import UnreadableImageError
from skycaption.imagery.camera import BAD_TAGS, Camera
from skycaption.imagery.formats import TRUNCATED, Format
from skycaption.imagery.stretch import Stretch
from skycaption.imagery.types import Window

# Pillow warns of damaged tags, which we treat as unknown. A filter around each call would not be safe in threads.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")

# Named directly, so that no other decoder sees the bytes and our limit on pixels applies in place of Pillow's.
_DECODERS: dict[Format, type[ImageFile.ImageFile]] = {
    Format.JPEG: JpegImageFile,
    Format.PNG: PngImageFile,
    Format.WEBP: WebPImageFile,
}


class PictureCanvas:
    """Reads the header at once, and the pixels when they are first asked for. Closing it closes the file."""

    def __init__(self, file: BinaryIO, kind: Format) -> None:
        self._file = file
        head = file.read(32)
        self.deep = kind is Format.PNG and head[24:25] == b"\x10"
        self.byte_count = file.seek(0, 2)
        if kind is Format.WEBP and self.byte_count < int.from_bytes(head[4:8], "little") + 8:
            raise UnreadableImageError(TRUNCATED)
        file.seek(0)
        with self._decoding():
            self._image: Image.Image = _DECODERS[kind](file)
        self.size = self._image.size
        self._unchecked_from = file.tell() if kind is Format.JPEG else None
        self.camera = Camera()
        with suppress(*BAD_TAGS):
            # PNG's own method would decode every pixel to look for tags behind them.
            self.camera = Camera.of(Image.Image.getexif(self._image), self._image.info.get("xmp"))
        self._stretch: Stretch | None = None

    def render(self, window: Window, size: tuple[int, int]) -> tuple[Image.Image, float]:
        with self._decoding():
            self._check_end()
            self._image.load()
            part = self._image
            if (window.width, window.height) != self.size:
                part = part.crop((window.x, window.y, window.x + window.width, window.y + window.height))
            if self.deep and part.mode in ("I;16", "RGB"):
                part = self._stretched(part)
            if not part.has_transparency_data:
                return (part if part.mode == "RGB" else part.convert("RGB")), 1.0
            part = part.convert("RGBA")
        shown = part.getchannel("A").point(lambda alpha: 255 if alpha else 0)
        image = Image.new("RGB", part.size)
        image.paste(part, mask=shown)
        return image, shown.histogram()[255] / (window.width * window.height)

    def close(self) -> None:
        self._image.close()
        self._file.close()

    def _check_end(self) -> None:
        """A broken download can leave zeros in place of the rest, which libjpeg decodes without complaint."""
        if self._unchecked_from is not None:
            self._file.seek(self._unchecked_from)
            if b"\xff\xd9" not in self._file.read():
                raise UnreadableImageError(TRUNCATED)
            self._unchecked_from = None

    def _stretched(self, part: Image.Image) -> Image.Image:
        if self._stretch is None:
            sample = np.asarray(self._image.resize((512, 512), Image.Resampling.NEAREST))
            self._stretch = Stretch.fit(sample[sample != 0])
        return Image.fromarray(self._stretch.apply(np.asarray(part)))

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except (*BAD_TAGS, EOFError) as error:
            in_header = isinstance(error, SyntaxError) and self._file.tell() >= self.byte_count
            ran_out = in_header or "truncated" in str(error).lower()
            raise UnreadableImageError(TRUNCATED if ran_out else "the file is damaged, and cannot be decoded") from None


def tiff_camera(file: BinaryIO) -> Camera:
    """The camera's tags in a TIFF of any kind of pixels, which GDAL passes on only in part."""
    with suppress(*BAD_TAGS):
        tags = Image.Exif()
        tags.load_from_fp(file)
        return Camera.of(tags, tags.get(Base.XMLPacket))
    return Camera()
