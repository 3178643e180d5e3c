"""A bicubic warp of one picture into another. It gives what Pillow's does, to within a grey level, and is much quicker.

It is in this package for the compiler's cache, which watches no other.
"""

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index import simd
from matcher_svc.index.compiled import inline, kernel, signed, single, unsigned

_RIM, _CHANNELS = 2, 4
# Else a flat grey would often come out a level darker, by rounding.
_NEARLY = 1e-3


def padded(rgbx: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A picture of four channels in the form that `warp` reads."""
    return np.pad(rgbx, ((_RIM, _RIM), (_RIM, _RIM), (0, 0)), "edge")


def warp(
    picture: NDArray[np.uint8],
    shown: NDArray[np.bool_],
    back: NDArray[np.float64],
    bounds: NDArray[np.int64],
    canvas: NDArray[np.uint8],
) -> None:
    """Draws within those bounds. `back` is from the canvas's pixels to shares of the picture, which `shown` covers."""
    _warp(picture, np.ascontiguousarray(shown), np.ascontiguousarray(back), bounds, canvas, np.empty(16, np.float32))


@kernel
def _warp(
    picture: NDArray[np.uint8],
    shown: NDArray[np.bool_],
    back: NDArray[np.float64],
    bounds: NDArray[np.int64],
    canvas: NDArray[np.uint8],
    sums: NDArray[np.float32],
) -> None:
    height, width, line = picture.shape[0] - 2 * _RIM, picture.shape[1] - 2 * _RIM, picture.shape[1] * _CHANNELS
    for row in range(bounds[1], bounds[3]):
        for column in range(bounds[0], bounds[2]):
            across = (column + 0.5) * back[0, 0] + (row + 0.5) * back[1, 0] + back[2, 0]
            down = (column + 0.5) * back[0, 1] + (row + 0.5) * back[1, 1] + back[2, 1]
            if not (0 <= across < 1 and 0 <= down < 1):
                continue
            if not shown[unsigned(signed(down * shown.shape[0])), unsigned(signed(across * shown.shape[1]))]:
                continue
            # Of the first of the sixteen pixels that count, in the padded picture.
            x, y = across * width + 0.5, down * height + 0.5
            left, top = signed(x), signed(y)
            a, b, c, d = _weights(single(y - top))
            for half in (0, simd.NARROW):
                at = top * line + left * _CHANNELS + half
                upper = simd.narrow_at(picture, at) * a + simd.narrow_at(picture, at + line) * b
                lower = simd.narrow_at(picture, at + 2 * line) * c + simd.narrow_at(picture, at + 3 * line) * d
                simd.store(sums, half, upper + lower)
            a, b, c, d = _weights(single(x - left))
            for channel in range(3):
                value = a * sums[channel] + b * sums[channel + 4] + c * sums[channel + 8] + d * sums[channel + 12]
                canvas[unsigned(row), unsigned(column), channel] = min(max(signed(value + single(_NEARLY)), 0), 255)


@inline
def _weights(share: float) -> tuple[float, float, float, float]:
    """Keys's cubic with a = -1, for a point that share of the way from the second of four pixels to the third."""
    rest = single(1) - share
    both = share * rest
    return -both * rest, rest + both * rest, share + both * share, -both * share
