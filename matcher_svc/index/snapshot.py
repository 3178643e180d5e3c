"""The index as one file that can be mapped into memory.

The file is a preamble, a JSON table of contents, the arrays, and a CRC-32 of all that. Compiled code does not check
its bounds, so every byte is verified before any is used.
"""

import contextlib
import glob
import json
import math
import mmap
import os
import struct
import tempfile
import time
import zlib
from collections.abc import Iterator
from io import BufferedReader
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index.segment import Items, Segment
from matcher_svc.index.simd import padded
from matcher_svc.index.spatial.places import Places
from matcher_svc.index.state import State
from matcher_svc.index.vectors.images import Images
from matcher_svc.index.wmd.captions import Captions
from matcher_svc.index.wmd.postings import Postings
from matcher_svc.index.wmd.vocabulary import Vocabulary

LAYOUT = 7
"""Raise this whenever the arrays of a segment change in number, order or meaning."""

_MAGIC = b"skyindex"
_PREAMBLE = struct.Struct("<8sQQ")
_CHECKSUM = struct.Struct("<I")
_ALIGNMENT = 64
_CHUNK_BYTES = 1 << 18
_ABANDONED_SECONDS = 3600


def write(state: State, path: Path, tag: str) -> None:
    """Replaces the file in one step. There is no fsync: a snapshot torn by a power cut fails its checksum."""
    prefix = f".{path.name}."
    for draft in path.parent.glob(f"{glob.escape(prefix)}*.partial"):
        with contextlib.suppress(OSError):
            if draft.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                draft.unlink()
    descriptor, name = tempfile.mkstemp(".partial", prefix, path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            checksum = 0
            for piece in _pieces(state, tag):
                for data in (piece, bytes(-len(piece) % _ALIGNMENT)):
                    file.write(data)
                    checksum = zlib.crc32(data, checksum)
            file.write(_CHECKSUM.pack(checksum))
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def read(path: Path, tag: str) -> State | None:
    """The saved state, or None if it cannot be trusted."""
    try:
        with path.open("rb") as file:
            magic, layout, length = _PREAMBLE.unpack(file.read(_PREAMBLE.size))
            if (magic, layout) != (_MAGIC, LAYOUT) or not _intact(file):
                return None
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (OSError, struct.error):
        return None
    contents = json.loads(mapped[_PREAMBLE.size : _PREAMBLE.size + length])
    if contents["tag"] != tag:
        return None

    arrays = _arrays(mapped, _PREAMBLE.size + length, contents["arrays"])
    vocabulary = Vocabulary.of(contents["words"], next(arrays))
    segments = tuple(
        Segment(
            Items._make(islice(arrays, len(Items._fields))),
            Captions._make(islice(arrays, len(Captions._fields))),
            Postings._make(islice(arrays, len(Postings._fields))),
            Images._make(islice(arrays, len(Images._fields))),
            next(arrays),
            Places._make(islice(arrays, len(Places._fields))),
            live,
            longest_bag,
        )
        for live, longest_bag in contents["segments"]
    )
    return State(contents["revision"], vocabulary, segments)


def _pieces(state: State, tag: str) -> Iterator[bytes | memoryview]:
    arrays: list[NDArray[Any]] = [state.vocabulary.vectors]
    for segment in state.segments:
        arrays += [
            *segment.items,
            *segment.captions,
            *segment.postings,
            *segment.images,
            segment.cells,
            *segment.places,
        ]
    contents = {
        "tag": tag,
        "revision": int(state.revision),
        "words": list(state.vocabulary.numbers),
        "segments": [(segment.live, segment.longest_bag) for segment in state.segments],
        "arrays": [(array.dtype.str, array.shape) for array in arrays],
    }
    text = json.dumps(contents).encode()
    yield _PREAMBLE.pack(_MAGIC, LAYOUT, len(text)) + text
    for array in arrays:
        yield array.reshape(-1).view(np.uint8).data


def _intact(file: BufferedReader) -> bool:
    # Reading, unlike touching the map, leaves the pages that searches seldom need out of this process's memory.
    left = file.seek(-_CHECKSUM.size, os.SEEK_END)
    (expected,) = _CHECKSUM.unpack(file.read())
    file.seek(0)
    checksum, chunk = 0, memoryview(bytearray(_CHUNK_BYTES))
    while count := file.readinto(chunk[:left]):
        checksum = zlib.crc32(chunk[:count], checksum)
        left -= count
    return bool(checksum == expected)


def _arrays(mapped: mmap.mmap, offset: int, listed: list[tuple[str, list[int]]]) -> Iterator[NDArray[Any]]:
    for dtype, shape in listed:
        offset = padded(offset, _ALIGNMENT)
        array = np.frombuffer(mapped, dtype, math.prod(shape), offset).reshape(shape)
        offset += array.nbytes
        yield array
