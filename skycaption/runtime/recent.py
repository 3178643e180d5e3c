"""Keeps the results that were used last."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    """Unlike `lru_cache`, it is keyed by a digest, and so does not keep the large inputs too."""

    def __init__(self, most: int) -> None:
        self._most, self._kept, self._lock = most, OrderedDict[bytes, T](), threading.Lock()

    def get(self, digest: bytes, make: Callable[[], T]) -> T:
        value = self.peek(digest)
        return self.put(digest, make()) if value is None else value

    def peek(self, digest: bytes) -> T | None:
        with self._lock:
            value = self._kept.get(digest)
        return None if value is None else self.put(digest, value)

    def put(self, digest: bytes, value: T) -> T:
        with self._lock:
            self._kept[digest] = value
            self._kept.move_to_end(digest)
            if len(self._kept) > self._most:
                self._kept.popitem(last=False)
        return value
