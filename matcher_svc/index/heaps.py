"""The two priority queues of a search: rows that wait to be scored, and the best matches so far."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index.compiled import inline, subroutine

WAITING = np.dtype([("ceiling", np.float32), ("number", np.uint32)], align=True)
SCORED = np.dtype(
    [("score", "f8"), ("high", "u8"), ("low", "u8"), ("key", "i8"), ("cosine", "f8"), ("wmd", "f8")], align=True
)
"""A match, with its id in two halves."""


@subroutine
def push(heap: NDArray[Any], size: int, ceiling: float, number: int) -> None:
    """Adds to a heap of `WAITING` that has `size` entries and its highest ceiling first."""
    at = size
    while at and heap[(at - 1) >> 1]["ceiling"] < ceiling:
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at]["ceiling"], heap[at]["number"] = ceiling, number


@subroutine
def replace_first(heap: NDArray[Any], size: int, ceiling: float, number: int) -> None:
    """Swaps the first entry of a heap of `WAITING` for another."""
    at, child = 0, 1
    while child < size:
        child += child + 1 < size and heap[child + 1]["ceiling"] > heap[child]["ceiling"]
        if heap[child]["ceiling"] <= ceiling:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at]["ceiling"], heap[at]["number"] = ceiling, number


@inline
def ranks_before(one: Any, other: Any) -> bool:
    """Whether one `SCORED` record has the higher score, or the same score and the lower id."""
    if one["score"] != other["score"]:
        return bool(one["score"] > other["score"])
    return bool(one["high"] < other["high"] if one["high"] != other["high"] else one["low"] < other["low"])


@subroutine
def keep(best: NDArray[Any], match: Any) -> None:
    """Puts a match in place of the first and worst of a heap of `SCORED`, if it ranks before that."""
    if not ranks_before(match, best[0]):
        return
    at, child = 0, 1
    while child < len(best):
        child += child + 1 < len(best) and ranks_before(best[child], best[child + 1])
        if not ranks_before(match, best[child]):
            break
        best[at] = best[child]
        at, child = child, 2 * child + 1
    best[at] = match
