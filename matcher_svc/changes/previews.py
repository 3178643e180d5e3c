"""What a tile's stored preview adds to its cells: where it is light and dark, and where it shows no ground."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

FINENESS = 4
"""How many points of a preview are read along the side of a cell."""

# JPEG's rounding.
_NEARLY = 3
_LEAST_MARGIN_CELLS = 2
_LEAST_SHOWN = 0.75


def light_of(preview: bytes, side: int) -> NDArray[np.uint8]:
    size = (FINENESS * side,) * 2
    with Image.open(BytesIO(preview), formats=["JPEG"]) as image:
        # A JPEG is much quicker to decode small and grey.
        image.draft("L", size)
        is_ready = (image.mode, image.size) == ("L", size)
        return np.asarray(image if is_ready else image.convert("L").resize(size, Image.Resampling.BOX))


def blank_cells(lights: NDArray[np.uint8], masks: Sequence[NDArray[np.bool_] | None]) -> NDArray[np.bool_]:
    """Each tile's cells with nodata or cloud, and their neighbours, into which those were blurred.

    Those are what its mask hides, and black or white fill that no one declared.
    """
    quarters = np.array([lights[:, row::2, column::2] for row in (0, 1) for column in (0, 1)], np.float32).mean(0)
    blank, white = quarters <= _NEARLY, quarters >= 255 - _NEARLY
    for tile, mask in enumerate(masks):
        if mask is not None:
            # A file that declares its gaps may still have been given a margin, but within it black is ground.
            blank[tile] = _margins(blank[tile]) | _hidden(mask, len(blank[tile]))
        blank[tile] |= _margins(white[tile])
    cells = blank[:, ::2, ::2] | blank[:, 1::2, ::2] | blank[:, ::2, 1::2] | blank[:, 1::2, 1::2]
    widened: NDArray[np.bool_] = ndimage.maximum_filter(cells, (1, 3, 3))
    return widened


def _hidden(mask: NDArray[np.bool_], side: int) -> NDArray[np.bool_]:
    """A glint may have the nodata value, so a speck hides nothing."""
    shown = Image.fromarray(mask).convert("L").resize((side, side), Image.Resampling.BOX)
    return np.asarray(shown) < 255 * _LEAST_SHOWN


def _margins(flat: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """A bright roof is as white as nodata, but seldom both large and at the tile's edge."""
    if flat.sum() < 4 * _LEAST_MARGIN_CELLS:
        return np.zeros_like(flat)
    patches, count = ndimage.label(flat)
    at_edge = np.isin(np.arange(count + 1), np.concatenate([patches[[0, -1]], patches.T[[0, -1]]]))
    margins: NDArray[np.bool_] = flat & (at_edge & (np.bincount(patches.flat) >= 4 * _LEAST_MARGIN_CELLS))[patches]
    return margins
