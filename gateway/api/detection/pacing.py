"""How much ground goes into a page: what takes a few seconds, on a laptop or on a GPU, and fits in a message."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from google.protobuf.message import Message

from skycaption import limits
from skycaption.matcher.v1.matcher_pb2 import GroupCursor, Reached

MOST_WINDOWS = 512
OWN_WINDOWS = 48
"""For a caller with a detector of its own, which works on several pages at once."""

USUAL_SECONDS = 4.0
LONG_SECONDS = 20.0
"""A page that has taken this long ends with the next part of the ground that is ready."""

LAYOUT = "dqqH"
"""That of a cursor in a page token."""

_FEW_WINDOWS = 8
_PAGE_BYTES = limits.MESSAGE_BYTES // 4

_Found = TypeVar("_Found", bound=Message)


def cursor_at(score: float = math.inf, key: int = 0, part: int = 0, windows: int = 0) -> GroupCursor:
    """By default the start."""
    return GroupCursor(score=score, key=key, part=part, windows=min(windows, MOST_WINDOWS))


def position_of(cursor: GroupCursor) -> tuple[float, int, int, int]:
    return cursor.score, cursor.key, cursor.part, cursor.windows


class Pace:
    """That of a page which was to have so many windows. The clock starts when it is made."""

    def __init__(self, windows: int = 0) -> None:
        self._windows, self._started = windows, time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def is_late(self) -> bool:
        return self.seconds > LONG_SECONDS

    def gather(
        self, parts: Iterable[tuple[Reached, Sequence[_Found]]], into: Callable[[Sequence[_Found]], None]
    ) -> Reached:
        """Takes parts until the page is full or late. The next page starts after the last of them."""
        reached, size = Reached(done=1), 0
        for own, found in parts:
            into(found)
            reached, size = own, size + sum(each.ByteSize() for each in found)
            if size > _PAGE_BYTES or self.is_late:
                break
        if reached.HasField("last"):
            growth = min(USUAL_SECONDS / max(self.seconds, 1e-3), _PAGE_BYTES / max(size, 1), 2)
            reached.last.windows = min(int(growth * max(self._windows, _FEW_WINDOWS)), MOST_WINDOWS)
        return reached
