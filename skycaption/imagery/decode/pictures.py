"""JPEG, PNG, WebP, HEIC and AVIF pictures that fit in memory, decoded by Pillow."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageFile
from PIL.AvifImagePlugin import AvifImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.WebPImagePlugin import WebPImageFile

from skycaption.errors import UnreadableImageError
from skycaption.imagery.decode.canvas import Rendered
from skycaption.imagery.decode.stretch import Stretch
from skycaption.imagery.decode.tags import BAD_TAGS, picture_tags
from skycaption.imagery.storage.formats import TRUNCATED, Format
from skycaption.imagery.types import Window

# Pillow warns of damaged tags, which we treat as unknown. A filter around each call would not be safe in threads.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")
_JPEG_END = b"\xff\xd9"
_TRAILER_BYTES = 4096
_JPEG_REDUCTIONS = (8, 4, 2)


def _heif(file: BinaryIO) -> ImageFile.ImageFile:
    from pi_heif import HeifImageFile

    image: ImageFile.ImageFile = HeifImageFile(file)
    return image


# Named directly, so that no other decoder sees the bytes and our limit on pixels applies in place of Pillow's.
_DECODERS: dict[Format, Callable[[BinaryIO], ImageFile.ImageFile]] = {
    Format.JPEG: JpegImageFile,
    Format.PNG: PngImageFile,
    Format.WEBP: WebPImageFile,
    Format.AVIF: AvifImageFile,
    Format.HEIF: _heif,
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
        self.tags = picture_tags(self._image, file)
        self._stretch: Stretch | None = None
        self._reductions = _JPEG_REDUCTIONS if kind is Format.JPEG else ()
        self._reduced: dict[int, Image.Image] = {}

    def render(self, window: Window, size: tuple[int, int], *, full: bool) -> Rendered:
        with self._decoding():
            self.check_end()
            for factor in () if full else self._reductions:
                if window.width >= factor * size[0] and window.height >= factor * size[1]:
                    return Rendered(self._render_reduced(window, size, factor))
            self._image.load()
            part = self._image
            if (window.width, window.height) != self.size:
                # Pillow refuses numpy's integers, which a caller's window may hold.
                x, y, width, height = map(round, astuple(window))
                part = part.crop((x, y, x + width, y + height))
            if self.deep and part.mode in ("I;16", "RGB"):
                part = self._stretched(part)
            if not part.has_transparency_data:
                return Rendered(part if part.mode == "RGB" else part.convert("RGB"))
            part = part.convert("RGBA")
        shown = part.getchannel("A").point(lambda alpha: 255 if alpha else 0, "1")
        image = Image.new("RGB", part.size)
        image.paste(part, mask=shown)
        return Rendered(image, shown)

    def most_readers(self, rows: int) -> int:
        return 1

    def close(self) -> None:
        self._image.close()
        self._file.close()

    def check_end(self) -> None:
        """A broken download can leave zeros in place of the rest, which libjpeg decodes without complaint."""
        if self._unchecked_from is not None:
            for start in (max(self._unchecked_from, self.byte_count - _TRAILER_BYTES), self._unchecked_from):
                self._file.seek(start)
                if self._file.read().rfind(_JPEG_END) >= 0:
                    break
            else:
                raise UnreadableImageError(TRUNCATED)
            self._unchecked_from = None

    def _render_reduced(self, window: Window, size: tuple[int, int], factor: int) -> Image.Image:
        """libjpeg decodes straight to a smaller size. The factor follows from the window, whatever was read before."""
        if factor not in self._reduced:
            self._file.seek(0)
            image = JpegImageFile(self._file)
            image.draft(None, (self.size[0] // factor, self.size[1] // factor))
            self._reduced[factor] = image.convert("RGB")
        left, top, right, bottom = window.x, window.y, window.x + window.width, window.y + window.height
        box = (left / factor, top / factor, right / factor, bottom / factor)
        return self._reduced[factor].resize(size, Image.Resampling.BICUBIC, box)

    def _stretched(self, part: Image.Image) -> Image.Image:
        if self._stretch is None:
            sample = np.asarray(self._image.resize((512, 512), Image.Resampling.NEAREST))
            self._stretch = Stretch.fit(np.where(sample != 0, sample, np.nan).reshape(512 * 512, -1).T)
        return Image.fromarray(self._stretch.apply(np.asarray(part)))

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except (*BAD_TAGS, EOFError, RuntimeError) as error:
            in_header = isinstance(error, SyntaxError) and self._file.tell() >= self.byte_count
            ran_out = in_header or "truncated" in str(error).lower()
            raise UnreadableImageError(TRUNCATED if ran_out else "the file is damaged, and cannot be decoded") from None
