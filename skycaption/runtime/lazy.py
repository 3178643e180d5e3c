"""Things that are costly to load, and that many commands never need."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Lazy(Generic[T]):
    """Makes its value on first use, once, however many threads ask. A failure is tried again on the next use."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._lock = threading.Lock()
        self.loaded: T | None = None

    def get(self) -> T:
        with self._lock:
            if self.loaded is None:
                self.loaded = self._make()
            return self.loaded
