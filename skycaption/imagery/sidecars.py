"""The files beside an image that say where it is or which of its pixels count."""

import os
import time
from collections.abc import Mapping
from functools import lru_cache

WORLD = "world"
PROJECTION = ".prj"
AUXILIARY = ".aux.xml"
MASK = ".msk"
OVERVIEWS = ".ovr"

_CLOCK_TICK_SECONDS = 0.05


def find_sidecars(path: str) -> dict[str, str]:
    """Paths by kind. Names match in any letter case, as they did on the system that they may have come from."""
    folder, name = os.path.split(path)
    name = name.lower()
    stem, _, suffix = name.rpartition(".") if "." in name else (name, "", "")
    candidates = {
        WORLD: (f"{stem}.{suffix[:1]}{suffix[-1:]}w", f"{name}w", f"{stem}.wld"),
        PROJECTION: (stem + PROJECTION, name + PROJECTION),
        AUXILIARY: (name + AUXILIARY,),
        MASK: (name + MASK,),
        OVERVIEWS: (name + OVERVIEWS,),
        ".tab": (f"{stem}.tab",),
        ".rpb": (f"{stem}.rpb", f"{stem}_rpc.txt"),
    }
    present = _listing(folder)
    found = {}
    for kind, names in candidates.items():
        if spellings := next((present[name] for name in names if name in present), None):
            own_stem = path[len(folder) :].lstrip(os.sep)[: len(stem)]
            found[kind] = folder + os.sep + max(spellings, key=lambda spelling: spelling.startswith(own_stem))
    return found


def _listing(folder: str) -> Mapping[str, list[str]]:
    try:
        changed = os.stat(folder).st_mtime  # noqa: PTH116 (several times faster, and called for every file)
        # A change within the same tick leaves the folder's time as it was, and some disks never set it at all.
        if abs(time.time() - changed) < _CLOCK_TICK_SECONDS:
            _list.cache_clear()
            return _list(folder, None)
        return _list(folder, (changed, int(time.monotonic())))
    except OSError:
        return {}


@lru_cache(maxsize=16)
def _list(folder: str, _version: object) -> Mapping[str, list[str]]:
    spellings: dict[str, list[str]] = {}
    for name in sorted(os.listdir(folder)):  # noqa: PTH208
        spellings.setdefault(name.lower(), []).append(name)
    return spellings
