"""Remembers how fast the last run was, to say how long the next will take."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from skycaption.runtime.home import state_folder, write_private

# Until there is a measurement: the default model on a recent processor, which gains little past eight cores.
_TILES_A_SECOND_A_CORE = 2.0
_USEFUL_CORES = 8
RECHECKED_A_SECOND = 30
# In a shorter run, loading the model is most of the time.
_ENOUGH_TILES = 200


def expected_rate(server: str) -> float:
    """Tiles a second."""
    try:
        return float(_file(server).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return _TILES_A_SECOND_A_CORE * min(os.cpu_count() or 1, _USEFUL_CORES)


def remember_rate(server: str, tiles: int, seconds: float) -> None:
    if tiles >= _ENOUGH_TILES:
        with suppress(OSError):
            write_private(_file(server), str(tiles / seconds))


def _file(server: str) -> Path:
    return state_folder() / "speed" / hashlib.sha256(server.encode()).hexdigest()[:16]
