"""A tile's mask, which says where it shows ground. It is kept in the preview, as the JPEG's comment.

So it goes wherever the preview does: through the API, into backups, and on to another archive.
"""

import zlib
from contextlib import suppress
from io import BytesIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

_LABEL = b"skycaption mask 1\0"


def mask_comment(mask: NDArray[np.bool_], size: tuple[int, int]) -> bytes:
    """For a preview of this size: a deflated bit for each of its pixels."""
    shares = Image.fromarray(mask).convert("L").resize(size, Image.Resampling.BOX)
    return _LABEL + zlib.compress(np.packbits(np.asarray(shares) >= 128).tobytes())


def mask_of(preview: bytes) -> NDArray[np.bool_] | None:
    """For each pixel of a preview, whether it shows ground, and not nodata or cloud.

    None if its source declares neither, or if a release before 0.4.0 indexed it.
    """
    if _LABEL not in preview:
        return None
    with JpegImageFile(BytesIO(preview)) as image:
        comment, (width, height) = image.info.get("comment", b""), image.size
    if comment.startswith(_LABEL):
        # A caller may have sent any bytes.
        with suppress(zlib.error, ValueError):
            bits = zlib.decompressobj().decompress(comment[len(_LABEL) :], width * height)
            return np.unpackbits(np.frombuffer(bits, np.uint8))[: width * height].reshape(height, width) > 0
    return None
