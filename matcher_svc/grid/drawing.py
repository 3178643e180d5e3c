"""Draws a part of a plane from the pictures of its tiles."""

import math
from collections.abc import Iterable
from functools import lru_cache
from io import BytesIO
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from matcher_svc.grid.tiles import Affine, corners_of, frame_of
from matcher_svc.index import warping
from skycaption import limits
from skycaption.errors import InvalidInputError
from skycaption.imagery.types import Window
from skycaption.ingest.masks import mask_of
from skycaption.model.detection import BLANK

_LONGEST_SIDE = 2048
# A picture is stretched by this share, so that no pixel falls between two sheets that meet.
_OVERHANG = 5e-4
_SAME, _ROUNDING = np.eye(3), 1e-8


class Picture(NamedTuple):
    """A JPEG of a window of a source, and the way from that source's pixels to the plane's."""

    jpeg: bytes
    window: Window
    to_plane: Affine


def draw(pictures: Iterable[Picture], corner: tuple[float, float], zoom: float, size: tuple[int, int]) -> Image.Image:
    """Later pictures lie over earlier ones, except where they have nodata or cloud."""
    canvas = np.full((size[1], size[0], 3), BLANK, np.uint8)
    to_canvas = np.array([(zoom, 0, 0), (0, zoom, 0), (-zoom * corner[0], -zoom * corner[1], 1)])
    for jpeg, at, to_plane in pictures:
        square = frame_of(at) @ to_plane @ to_canvas
        corners = corners_of(square)
        bounds = np.array([np.floor(corners.min(0)), np.ceil(corners.max(0))]).clip(0, size).astype(np.int64)
        if (bounds[1] <= bounds[0]).any():
            continue
        most = math.ceil(math.hypot(*square[0, :2])), math.ceil(math.hypot(*square[1, :2]))
        is_small = len(jpeg) <= limits.PREVIEW_BYTES and max(most) <= _LONGEST_SIDE // 2
        back = np.linalg.inv(square)[:, :2]
        if abs(to_plane - _SAME).max() > _ROUNDING:
            back = back * (1 - _OVERHANG) + [(0, 0), (0, 0), (_OVERHANG / 2,) * 2]
        warping.warp(*(_remembered if is_small else _opened)(jpeg, most), back, bounds.ravel(), canvas)
    return Image.fromarray(canvas)


def _opened(jpeg: bytes, most: tuple[int, int]) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """No larger than it is drawn, as a warp does not average, and with where it shows ground."""
    try:
        image = Image.open(BytesIO(jpeg), formats=["JPEG"])
        if max(image.size) > _LONGEST_SIDE:
            raise InvalidInputError(f"A cutout is over {_LONGEST_SIDE} px long. Keep to the side that was asked for.")
        image.draft("RGB", most)
        size = min(image.width, most[0]), min(image.height, most[1])
        pixels = np.asarray(image.convert("RGB").resize(size).convert("RGBX"))
    except (OSError, Image.DecompressionBombError):
        raise InvalidInputError("A cutout is not a whole JPEG. Send it again, or leave it out.") from None
    shown = mask_of(jpeg)
    return warping.padded(pixels), np.array([[True]] if shown is None else Image.fromarray(shown).resize(size)) > 0


_remembered = lru_cache(maxsize=96)(_opened)
"""A tile lies in up to four windows of a scale, which are drawn one soon after the other."""
