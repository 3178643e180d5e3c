"""Image vectors: an int8 copy that bounds every cosine in one quick pass, and the stored values for finalists."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index import simd
from matcher_svc.index.compiled import all_frozen, frozen, kernel, single, subroutine
from skycaption.errors import InvalidInputError

# numba has no float16 on the CPU, so stored values are looked up by their bits.
with np.errstate(invalid="ignore"):
    HALVES = frozen(np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32))

_STREAMS = 4
"""One core reads memory faster from several places in turn than from one."""

_SAMPLE = 128
_ROUNDING = 1e-4


class Images(NamedTuple):
    """Row r's vector is within `errors[r]` of `centre + scales[r] * spread * codes[r]`, in Euclidean distance."""

    bits: NDArray[np.uint16]  # (rows, width), the float16 values
    codes: NDArray[np.int8]  # (rows, padded width)
    scales: NDArray[np.float32]
    errors: NDArray[np.float32]
    centre: NDArray[np.float32]  # (width,)
    spread: NDArray[np.float32]  # (width,)


def images_of(bits: NDArray[np.uint16]) -> Images:
    """Quantises float16 vectors, given as their bits.

    A backbone's vectors share a large mean and have a few wide dimensions. Taking both out first makes the error
    several times smaller.
    """
    rows, width = bits.shape
    sample = np.nan_to_num(HALVES[bits[:: -(-rows // _SAMPLE)]], posinf=0, neginf=0)
    deviations = sample.std(axis=0)
    images = Images(
        bits,
        np.zeros((rows, simd.padded(width, simd.LINE)), np.int8),
        np.empty(rows, np.float32),
        np.empty(rows, np.float32),
        sample.mean(axis=0),
        np.maximum(deviations, deviations.mean() + single(1e-6)),
    )
    _quantise(images, HALVES, np.zeros((2, images.codes.shape[1]), np.float32))
    if not np.isfinite(images.errors).all():
        raise InvalidInputError("An image vector holds a value that is not a finite number.")
    return all_frozen(images)


@kernel
def _quantise(images: Images, halves: NDArray[np.float32], work: NDArray[np.float32]) -> None:
    bits, codes, scales, errors, centre, spread = images
    width, padded = bits.shape[1], codes.shape[1]
    centre_squared = 0.0
    for at in range(width):
        centre_squared += centre[at] * centre[at]
    for row in range(len(bits)):
        for at in range(width):
            work[0, at] = halves[bits[row, at]]
        for at in range(width):
            work[0, at] -= centre[at]
            work[1, at] = abs(work[0, at]) / spread[at]
        peak = simd.wide(1e-12)
        for at in range(0, padded, simd.WIDE):
            peak = simd.maximum(peak, simd.wide_at(work, padded + at))
        scale = scales[row] = single(simd.greatest(peak) / 127)
        for at in range(width):
            step = scale * spread[at]
            code = np.rint(work[0, at] / step)
            codes[row, at] = np.int32(code)
            work[1, at] = work[0, at] - code * step
        lengths = misses = simd.wide(0.0)
        for at in range(0, padded, simd.WIDE):
            value, miss = simd.wide_at(work, at), simd.wide_at(work, padded + at)
            lengths += value * value
            misses += miss * miss
        # The second term covers float32 rounding, here and in the scan.
        size = np.sqrt(simd.total(lengths)) + np.sqrt(centre_squared)
        errors[row] = np.sqrt(simd.total(misses)) + _ROUNDING * size


@kernel
def fill_cosine_ceilings(
    images: Images,
    allowed: NDArray[np.bool_],
    query: NDArray[np.float64],
    scaled: NDArray[np.int16],
    ceilings: NDArray[np.float32],
) -> None:
    """Works out `query . approximation + |query| * error`, which the cosine cannot exceed, for each allowed row.

    `scaled` is room for one padded vector, and starts at zero.
    """
    base = squared = 0.0
    step = 1e-300
    for at in range(len(query)):
        base += query[at] * images.centre[at]
        squared += query[at] * query[at]
        step = max(step, abs(query[at] * images.spread[at]) / 32767)
    # Each of the query's values is rounded by up to half a step, and meets a code of up to 127.
    rounding = len(query) * 127 / 2
    for at in range(len(query)):
        scaled[at] = np.rint(query[at] * images.spread[at] / step)
    length, padded = np.sqrt(squared), images.codes.shape[1]
    rows = len(images.codes)
    span = -(-rows // _STREAMS)
    for turn in range(span * _STREAMS):
        row = turn % _STREAMS * span + turn // _STREAMS
        if row < rows and allowed[row]:
            sums = simd.narrow(0.0)
            for at in range(0, padded, simd.LINE):
                sums += simd.line_products(images.codes, row * padded + at, scaled, at)
            product = (simd.total(sums) + rounding) * step * images.scales[row]
            ceilings[row] = base + product + length * images.errors[row]


@subroutine
def cosine(bits: NDArray[np.uint16], row: int, halves: NDArray[np.float32], query: NDArray[np.float64]) -> float:
    """The float64 dot product with a stored vector, summed in one fixed order so that it is the same everywhere."""
    a = b = c = d = 0.0
    whole = len(query) // 4 * 4
    for quad in range(len(query) // 4):
        at = 4 * quad
        a += query[at] * halves[bits[row, at]]
        b += query[at + 1] * halves[bits[row, at + 1]]
        c += query[at + 2] * halves[bits[row, at + 2]]
        d += query[at + 3] * halves[bits[row, at + 3]]
    for at in range(whole, len(query)):
        a += query[at] * halves[bits[row, at]]
    return (a + b) + (c + d)
