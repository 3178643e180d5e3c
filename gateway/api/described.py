"""Checks places, descriptions and previews that a caller made. Stored unchecked, one could break every later search."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from io import BytesIO

import numpy as np
from numpy.typing import NDArray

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
_GENERATED = frozenset(archive.CaptionKind.values()) - {archive.CAPTION_KIND_UNSPECIFIED}
# How Pillow starts the one scan of a plain colour JPEG.
_SCAN = bytes.fromhex("ffda000c03010002110311003f00")
_MARKER = re.compile(rb"\xff[^\x00]")
_END = b"\xff\xd9"
_check_text = lru_cache(4096)(checks.caption)


class Shapes:
    """The sizes of this model's descriptions, which are taken from one that the captioner makes when first needed."""

    def __init__(self, backends: Backends) -> None:
        self._own = Lazy(lambda: backends.describe([Pixels(width=1, height=1, rgb=bytes(3))], urgent=True)[0])

    def check(self, given: Sequence[Description]) -> None:
        own = self._own.get()
        vectors, traits = [each.vector for each in given], [each.traits for each in given]
        if set(map(len, vectors)) != {len(own.vector)} or set(map(len, traits)) != {len(own.traits)}:
            raise _refused(
                f"does not have a vector of {len(own.vector) // 4} numbers and {len(own.traits) // 4} traits"
            )
        # Each test is one that NaN fails.
        if not (np.abs(_lengths(wire.unpack_vectors(vectors)) - 1) < _LENGTH_TOLERANCE).all():
            raise _refused("has a vector that is not of unit length")
        if not (np.abs(wire.unpack_vectors(traits)) < _MOST_TRAIT).all():
            raise _refused("has traits that are out of range")
        _check_cells([each.cells for each in given], own.cells)
        for each in given:
            _check_captions(each.captions, own.cells.side**2)


def check_places(places: Sequence[archive.Place]) -> None:
    from skycaption.ingest.footprints import are_plainly_valid

    for place, is_plain in zip(places, are_plainly_valid([each.footprint for each in places]).tolist(), strict=True):
        if not is_plain:
            checks.place(place)
        elif place.HasField("time"):
            checks.timestamp(place.time)


def check_previews(jpegs: Iterable[bytes]) -> None:
    """Only the first with each header is decoded. A scan that runs to the end with no marker in it always decodes."""
    sound: set[bytes] = set()
    for jpeg in jpegs:
        checks.count(len(jpeg), limits.PREVIEW_BYTES, "bytes of a preview")
        scan = jpeg.find(_SCAN)
        marker = _MARKER.search(jpeg, scan + len(_SCAN)) if scan > 0 else None
        header = jpeg[:scan] if marker and jpeg[marker.start() :] == _END else None
        if header not in sound:
            _decode(jpeg)
        if header and _ends_at_scan(header):
            sound.add(header)


@lru_cache(16)
def _ends_at_scan(header: bytes) -> bool:
    """Whether it is whole segments of a baseline JPEG with no restarts, so that what follows is its only scan."""
    at = 2
    while header[at : at + 1] == b"\xff" and header[at + 1 : at + 2] in (b"\xe0", b"\xfe", b"\xdb", b"\xc0", b"\xc4"):
        at += 2 + int.from_bytes(header[at + 2 : at + 4])
    return at == len(header)


def _decode(jpeg: bytes) -> None:
    from PIL.JpegImagePlugin import JpegImageFile

    try:
        with JpegImageFile(BytesIO(jpeg)) as image:
            if usable := image.mode == "RGB" and max(image.size) <= PREVIEW_SIDE:
                image.draft("RGB", (1, 1))
                image.load()
    except (OSError, SyntaxError, ValueError):
        usable = False
    if not usable:
        raise InvalidInputError(f"A preview is not a whole RGB JPEG of at most {PREVIEW_SIDE} px a side. Send one.")


def _lengths(vectors: NDArray[np.float32]) -> NDArray[np.float64]:
    lengths: NDArray[np.float64] = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    return lengths


def _check_cells(given: Sequence[Cells], own: Cells) -> None:
    side, size, count = own.side, len(own.codes), len(own.keys)
    for each in given:
        codes, keys = each.codes, each.keys[:]
        if (each.side, len(codes)) != (side, size):
            raise _refused(f"does not have {side} by {side} whole cells")
        if b"\x80" in codes:
            raise _refused("has a cell with a code under -127")
        if not len(keys) == len(set(keys)) == count or (keys and max(keys) >= side**2):
            raise _refused(f"does not name {count} of its cells as key cells")


def _check_captions(captions: Sequence[archive.Caption], cells: int) -> None:
    checks.count(len(captions), limits.CAPTIONS_PER_TILE, "captions of one tile")
    # With no summary, captions are rivals that count a whole number of times.
    least, heaviest = 1.0, 0.0
    for caption in captions:
        _check_text(caption.text)
        kind, weight = caption.kind, caption.weight
        if caption.supplied or kind not in _GENERATED:
            raise _refused("has a caption of no generated kind")
        if not (0 <= caption.confidence <= 1 and 0 <= weight <= _MOST_WEIGHT):
            raise _refused("has a caption whose confidence or weight is out of range")
        if len(caption.where) not in (0, -(-cells // 8)):
            raise _refused("has a caption whose `where` is not a bit for each cell")
        if kind == archive.CAPTION_KIND_SUMMARY:
            least = _LEAST_WEIGHT
        if weight > heaviest and kind != archive.CAPTION_KIND_DETAIL:
            heaviest = weight
    if heaviest < least:
        raise _refused("has no caption with any weight")


def _refused(problem: str) -> InvalidInputError:
    return InvalidInputError(f"A description {problem}. {_REMEDY}")
