"""Keeps the results that were used last."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

G = TypeVar("G")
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

    def many(self, digests: Sequence[bytes], given: Sequence[G], make: Callable[[list[G]], list[T]]) -> list[T]:
        """All that are not kept are made in one call."""
        with self._lock:
            values = {digest: self._kept[digest] for digest in digests if digest in self._kept}
        if missing := {digest: each for digest, each in zip(digests, given, strict=True) if digest not in values}:
            values.update(zip(missing, make(list(missing.values())), strict=True))
        return [self.put(digest, values[digest]) for digest in digests]

    def put(self, digest: bytes, value: T) -> T:
        with self._lock:
            self._kept[digest] = value
            self._kept.move_to_end(digest)
            if len(self._kept) > self._most:
                self._kept.popitem(last=False)
        return value
