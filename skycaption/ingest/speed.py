"""Remembers how fast the last run was, to say how long the next will take."""

import hashlib
import math
import os
from contextlib import suppress
from pathlib import Path

from skycaption.runtime.home import state_folder, write_private

RECHECKED_A_SECOND = 30
LOADING_SECONDS = 10
# Until there is a measurement: the default model on a modest processor, which gains little past eight cores.
TILES_A_SECOND_A_CORE = 2.0
_USEFUL_CORES = 8
# Past this many, the interpreter's lock is the limit.
_MOST_READING_THREADS = 8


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
    return TILES_A_SECOND_A_CORE * min(_cores(), _USEFUL_CORES)


def reading_threads() -> int:
    """At least two, as a reader also waits for its disk or server."""
    return min(max(_cores(), 2), _MOST_READING_THREADS)


def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("SKYCAPTION_THREADS") or os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(asked))) if asked.isdecimal() else cores


def _file(setting: str) -> Path:
    return state_folder() / "speed" / hashlib.sha256(f"{setting} {_cores()}".encode()).hexdigest()[:16]
