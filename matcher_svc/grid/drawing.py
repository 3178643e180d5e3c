"""Draws a part of a plane from the pictures of its tiles."""

import math
from collections.abc import Iterable
from io import BytesIO
from typing import NamedTuple

import numpy as np
from PIL import Image

from matcher_svc.grid.tiles import Affine, corners_of, frame_of
from skycaption.errors import InvalidInputError
from skycaption.imagery.types import Window
from skycaption.ingest.masks import mask_of
from skycaption.model.detection import BLANK

_LONGEST_SIDE = 2048
# A picture is stretched by this share, so that no pixel falls between two sheets that meet.
_OVERHANG = 5e-4


class Picture(NamedTuple):
    """A JPEG of a window of a source, and the way from that source's pixels to the plane's."""

    jpeg: bytes
    window: Window
    to_plane: Affine


def draw(pictures: Iterable[Picture], corner: tuple[float, float], zoom: float, size: tuple[int, int]) -> Image.Image:
    """Later pictures lie over earlier ones, except where they have nodata or cloud."""
    canvas = Image.new("RGB", size, (BLANK,) * 3)
    to_canvas = np.array([(zoom, 0, 0), (0, zoom, 0), (-zoom * corner[0], -zoom * corner[1], 1)])
    for jpeg, at, to_plane in pictures:
        square = frame_of(at) @ to_plane @ to_canvas
        corners = corners_of(square)
        low, high = (
            np.floor(corners.min(0)).clip(0, size).astype(int),
            np.ceil(corners.max(0)).clip(0, size).astype(int),
        )
        if (high <= low).any():
            continue
        image = _opened(jpeg, (math.ceil(math.hypot(*square[0, :2])), math.ceil(math.hypot(*square[1, :2]))))
        back = np.linalg.inv(square)[:, :2]
        if not np.allclose(to_plane, np.eye(3)):
            back = back * (1 - _OVERHANG) + [(0, 0), (0, 0), (_OVERHANG / 2,) * 2]
        back = back * image.size
        back[2] += low @ back[:2]
        how = (tuple((high - low).tolist()), Image.Transform.AFFINE, back.T.ravel().tolist())
        shown = mask_of(jpeg)
        mask = Image.new("1", (1, 1), 1) if shown is None else Image.fromarray(shown)
        mask = mask.resize(image.size).transform(*how)
        canvas.paste(image.transform(*how, Image.Resampling.BICUBIC), tuple(low.tolist()), mask)
    return canvas


def _opened(jpeg: bytes, most: tuple[int, int]) -> Image.Image:
    """No larger than it is drawn, as a warp does not average."""
    try:
        image = Image.open(BytesIO(jpeg), formats=["JPEG"])
        if max(image.size) > _LONGEST_SIDE:
            raise InvalidInputError(f"A cutout is over {_LONGEST_SIDE} px long. Keep to the side that was asked for.")
        image.draft("RGB", most)
        return image.convert("RGB").resize((min(image.width, most[0]), min(image.height, most[1])))
    except (OSError, Image.DecompressionBombError):
        raise InvalidInputError("A cutout is not a whole JPEG. Send it again, or leave it out.") from None
