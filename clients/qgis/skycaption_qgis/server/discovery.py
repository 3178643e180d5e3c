"""Finds the user's own `skycaption serve`, by the files that it keeps while it runs."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class Running(NamedTuple):
    url: str
    token: str
    archive: str


def running_servers() -> Iterator[Running]:
    """Only those that still hold their lock: whoever has a dead one's port must not be sent its token."""
    for folder in _state_folders():
        for page in sorted(folder.glob("skycaption/servers/*/page")):
            try:
                server = Running(*(page.with_name(name).read_text("utf-8") for name in ("page", "token", "archive")))
                if server.url and _is_held(page.with_name("lock")):
                    yield server
            except OSError:
                continue


def _state_folders() -> list[Path]:
    """The usual ones as well as the variable's, as a Flatpak sets that to a folder of its own."""
    if sys.platform == "win32":
        return []
    usual = [Path.home() / ".local/state", Path.home() / "Library/Application Support"]
    named = os.environ.get("XDG_STATE_HOME", "").strip()
    return list(dict.fromkeys([Path(named), *usual] if named else usual))


def _is_held(lock: Path) -> bool:
    import fcntl

    with lock.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
