"""How long work tells of its progress."""

from collections.abc import Callable
from typing import TypeAlias

Report: TypeAlias = Callable[[int, int, str], None]
"""Told how many steps are done, of how many, and a note."""

Stages: TypeAlias = Callable[[str], Report]
"""Given the name of a stage of work, returns where to report on it."""


def unreported(_stage: str) -> Report:
    return lambda _done, _total, _note: None
