"""Which of a tile's cells show no ground. Nodata is black or white in the picture that the model saw."""

from io import BytesIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

# JPEG's rounding, and the colour that it spreads from the next block.
_NEARLY = 3
_LEAST_WHITE_CELLS = 2


def blank_cells(preview: bytes, side: int) -> NDArray[np.bool_]:
    """Those with nodata in them, and their neighbours, into which they were blurred."""
    with Image.open(BytesIO(preview)) as image:
        # A JPEG's blocks give their mean brightness without being decoded.
        image.draft("L", (2 * side, 2 * side))
        light = np.asarray(image.convert("L").resize((2 * side, 2 * side), Image.Resampling.BOX))
    blank = light <= _NEARLY
    if (white := light >= 255 - _NEARLY).any():
        blank |= _margins(white)
    if not blank.any():
        return blank[::2, ::2]
    return ndimage.maximum_filter(blank.reshape(side, 2, side, 2).any((1, 3)), 3)


def _margins(white: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """A bright roof is as white as nodata, but seldom both large and at the tile's edge."""
    patches, count = ndimage.label(white)
    at_edge = np.isin(np.arange(count + 1), np.concatenate([patches[[0, -1]], patches.T[[0, -1]]]))
    margins: NDArray[np.bool_] = white & (at_edge & (np.bincount(patches.flat) >= 4 * _LEAST_WHITE_CELLS))[patches]
    return margins
