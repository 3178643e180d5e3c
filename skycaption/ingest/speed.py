"""Measures how fast tiles are captioned, to say how long the rest of this run will take, and the next."""

import hashlib
import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from skycaption.runtime.home import state_folder, write_private

RECHECKED_A_SECOND = 30
LOADING_SECONDS = 10
# Until there is a measurement: the default model on a modest processor, which gains little past eight cores.
_TILES_A_SECOND_A_CORE = 1.5
_USEFUL_CORES = 8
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


def remembered_rate(setting: str) -> float | None:
    """That of the last run with the same `setting`, which names the server and the model."""
    with suppress(OSError, ValueError):
        if 0 < (rate := float(_file(setting).read_text(encoding="utf-8"))) < math.inf:
            return rate
    return None


def remember_rate(setting: str, rate: float) -> None:
    with suppress(OSError):
        write_private(_file(setting), str(rate))


def guessed_rate() -> float:
    return _TILES_A_SECOND_A_CORE * min(_cores(), _USEFUL_CORES)


def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("SKYCAPTION_THREADS") or os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(asked))) if asked.isdecimal() else cores


def _file(setting: str) -> Path:
    return state_folder() / "speed" / hashlib.sha256(f"{setting} {_cores()}".encode()).hexdigest()[:16]
