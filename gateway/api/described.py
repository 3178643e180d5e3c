"""Checks descriptions and previews that a caller made. Stored unchecked, one could break every later search."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np

from gateway.api.backends import Backends
from skycaption import limits
from skycaption.common.v1 import archive_pb2 as archive
from skycaption.common.v1.encoding_pb2 import Cells, Description, Pixels
from skycaption.errors import InvalidInputError
from skycaption.ingest.tiles import PREVIEW_SIDE
from skycaption.rpc import checks, wire
from skycaption.runtime.lazy import Lazy

_REMEDY = "Send it as the model made it."
_LEAST_WEIGHT, _MOST_WEIGHT = 0.01, 256
_MOST_TRAIT = 100
_LENGTH_TOLERANCE = 0.01


class Shapes:
    """The sizes of this model's descriptions, which are taken from one that the captioner makes when first needed."""

    def __init__(self, backends: Backends) -> None:
        self._own = Lazy(lambda: backends.describe([Pixels(width=1, height=1, rgb=bytes(3))], urgent=True)[0])

    def check(self, given: Description) -> None:
        own = self._own.get()
        if (len(given.vector), len(given.traits)) != (len(own.vector), len(own.traits)):
            raise _refused(
                f"does not have a vector of {len(own.vector) // 4} numbers and {len(own.traits) // 4} traits"
            )
        # Each test is one that NaN fails.
        if not abs(np.linalg.norm(wire.unpack_vector(given.vector).astype(np.float64)) - 1) < _LENGTH_TOLERANCE:
            raise _refused("has a vector that is not of unit length")
        if not (np.abs(wire.unpack_vector(given.traits)) < _MOST_TRAIT).all():
            raise _refused("has traits that are out of range")
        _check_cells(given.cells, own.cells)
        _check_captions(given.captions, own.cells.side**2)


def check_preview(jpeg: bytes) -> None:
    from PIL.JpegImagePlugin import JpegImageFile

    checks.count(jpeg, limits.PREVIEW_BYTES, "bytes of a preview")
    try:
        with JpegImageFile(BytesIO(jpeg)) as image:
            if usable := image.mode == "RGB" and max(image.size) <= PREVIEW_SIDE:
                image.draft("RGB", (1, 1))
                image.load()
    except (OSError, SyntaxError, ValueError):
        usable = False
    if not usable:
        raise InvalidInputError(f"A preview is not a whole RGB JPEG of at most {PREVIEW_SIDE} px a side. Send one.")


def _check_cells(given: Cells, own: Cells) -> None:
    if (given.side, len(given.codes)) != (own.side, len(own.codes)):
        raise _refused(f"does not have {own.side} by {own.side} whole cells")
    if b"\x80" in given.codes:
        raise _refused("has a cell with a code under -127")
    if not len(given.keys) == len(set(given.keys)) == len(own.keys) or any(key >= own.side**2 for key in given.keys):
        raise _refused(f"does not name {len(own.keys)} of its cells as key cells")


def _check_captions(captions: Sequence[archive.Caption], cells: int) -> None:
    checks.count(captions, limits.CAPTIONS_PER_TILE, "captions of one tile")
    for caption in captions:
        checks.caption(caption.text)
        if caption.supplied or not caption.kind or caption.kind not in archive.CaptionKind.values():
            raise _refused("has a caption of no generated kind")
        if not (0 <= caption.confidence <= 1 and 0 <= caption.weight <= _MOST_WEIGHT):
            raise _refused("has a caption whose confidence or weight is out of range")
        if len(caption.where) not in (0, -(-cells // 8)):
            raise _refused("has a caption whose `where` is not a bit for each cell")
    # With no summary, captions are rivals that count a whole number of times.
    least = _LEAST_WEIGHT if any(each.kind == archive.CAPTION_KIND_SUMMARY for each in captions) else 1
    if not any(each.weight >= least and each.kind != archive.CAPTION_KIND_DETAIL for each in captions):
        raise _refused("has no caption with any weight")


def _refused(problem: str) -> InvalidInputError:
    return InvalidInputError(f"A description {problem}. {_REMEDY}")
