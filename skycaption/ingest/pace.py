"""Measures how fast a run is captioning tiles."""

import threading
import time
from collections import deque
from collections.abc import Callable

# Batches end in bursts, so a shorter time says little.
_ENOUGH_SECONDS = 5
_RECENT_SECONDS = 60


class Pace:
    """Tiles a second over about the last minute. The clock starts when the first batch, which loads the model, ends."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._marks: deque[tuple[float, int]] = deque()
        self._lock = threading.Lock()

    def add(self, tiles: int) -> None:
        with self._lock:
            now, marks = self._clock(), self._marks
            marks.append((now, tiles + (marks[-1][1] if marks else 0)))
            while len(marks) > 2 and marks[1][0] <= now - _RECENT_SECONDS:
                marks.popleft()

    @property
    def rate(self) -> float | None:
        """None until it has been measured for long enough."""
        with self._lock:
            if not self._marks:
                return None
            (start, before), (end, after) = self._marks[0], self._marks[-1]
        return (after - before) / (end - start) if end - start >= _ENOUGH_SECONDS and after > before else None
