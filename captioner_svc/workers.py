"""A thread for each of torch's cores, each of which works on its own pictures."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

_Given = TypeVar("_Given")
_Made = TypeVar("_Made")


class Workers:
    """Cores that share a picture wait for the slowest at every layer, as when one has a file to read. These do not."""

    def __init__(self) -> None:
        self.count = torch.get_num_threads()
        self._pool, ready = ThreadPoolExecutor(self.count, "captioning"), threading.Barrier(self.count)

        def confine(_: int) -> None:
            # A thread's first use of torch takes the count that any thread named last, so it must be over with.
            torch.get_num_threads()
            torch.set_num_threads(1)
            ready.wait()

        list(self._pool.map(confine, range(self.count)))
        torch.set_num_threads(self.count)

    def each(self, work: Callable[[_Given], _Made], given: Sequence[_Given]) -> list[_Made]:
        return list(self._pool.map(work, given))

    def share(self, work: Callable[[Sequence[_Given]], list[_Made]], batch: Sequence[_Given]) -> list[_Made]:
        size = -(-len(batch) // self.count)
        shares = (batch[start : start + size] for start in range(0, len(batch), size))
        return [each for made in self.each(work, list(shares)) for each in made]
