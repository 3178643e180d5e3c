"""Knows a picture by its content, so that it is the same one wherever its file lies."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from itertools import takewhile
from operator import eq
from pathlib import Path, PurePath

_BLOCK_BYTES = 2**20
_MOST_BLOCKS = 64


def content_of(file: Path) -> str:
    """Empty if it cannot be read."""
    try:
        status = file.stat()
        return _hash(file, status.st_size, status.st_mtime_ns, status.st_ctime_ns) if file.is_file() else ""
    except (OSError, ValueError):
        return ""


def likeliest(source: str, known: Mapping[str, str]) -> str:
    """For a file that is not there, the identity of the known path that ends most like it. Empty for none, or a tie."""
    ending = PurePath(source).parts[::-1]
    by_likeness: dict[int, set[str]] = defaultdict(set)
    for path, identity in known.items():
        if path.endswith(ending[:1]):
            by_likeness[sum(takewhile(bool, map(eq, ending, PurePath(path).parts[::-1])))].add(identity)
    best = by_likeness[most] if (most := max(by_likeness, default=0)) else set()
    return best.pop() if len(best) == 1 else ""


@lru_cache(maxsize=100_000)
def _hash(path: Path, size: int, *_times: int) -> str:
    """Of an orthophoto of gigabytes, blocks at even steps will do."""
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for start in range(0, size, max(_BLOCK_BYTES, size // _MOST_BLOCKS)):
            file.seek(start)
            digest.update(file.read(_BLOCK_BYTES))
    return digest.hexdigest()[:32]
