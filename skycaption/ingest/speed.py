"""How many readers a run gets, and how long it will take, going by how fast the last one was."""

import hashlib
import math
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from skycaption.errors import InvalidInputError
from skycaption.runtime.home import state_folder, write_private

RECHECKED_A_SECOND = 30
LOADING_SECONDS = 10
# Until there is a measurement: the default model on a modest processor, which gains little past eight cores.
TILES_A_SECOND_A_CORE = 2.0
_USEFUL_CORES = 8
# Between an old card and a new one, and what a core can read for either.
_ON_A_GPU = {"cuda": 1000.0, "mps": 60.0}
READ_A_SECOND_A_CORE = 150.0
_WORTH_PROCESSES = 4000
_SERVICES_CORES = 3
_MOST_READING_PROCESSES, _MOST_ASKED = 24, 256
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


def guessed_rate(device: str = "cpu") -> float:
    if device in _ON_A_GPU:
        return min(_ON_A_GPU[device], READ_A_SECOND_A_CORE * _cores(for_math=False))
    return TILES_A_SECOND_A_CORE * min(_cores(), _USEFUL_CORES)


def reading_processes(tiles: int, device: Callable[[], str]) -> int:
    """None where threads would do as well: for a run that is over before they have started, and for a slow device."""
    if asked := os.environ.get("SKYCAPTION_READERS"):
        if not asked.isdecimal() or int(asked) > _MOST_ASKED:
            raise InvalidInputError(f"SKYCAPTION_READERS is not valid. Give a number from 0 to {_MOST_ASKED}.")
        return int(asked)
    if tiles < _WORTH_PROCESSES or device() != "cuda":
        return 0
    return min(max(_cores(for_math=False) - _SERVICES_CORES, 2), _MOST_READING_PROCESSES)


def reading_threads() -> int:
    """At least two, as a reader also waits for its disk or server."""
    return min(max(_cores(), 2), _MOST_READING_THREADS)


def _cores(*, for_math: bool = True) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("SKYCAPTION_THREADS") or (os.environ.get("OMP_NUM_THREADS", "") if for_math else "")
    return max(1, min(cores, int(asked))) if asked.isdecimal() else cores


def _file(setting: str) -> Path:
    return state_folder() / "speed" / hashlib.sha256(f"{setting} {_cores()}".encode()).hexdigest()[:16]
