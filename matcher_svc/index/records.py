"""What goes into the index and what comes out."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from matcher_svc.index.compiled import frozen
from skycaption.values import CELL_WIDTH, Bag

Outline: TypeAlias = NDArray[np.float64]
"""(points, 2): closed rings of longitude and latitude, with a row of NaN between two. A point is a ring of itself."""

NOWHERE: Outline = frozen(np.empty((0, 2)))
ID_BYTES = 16


@dataclass(frozen=True, slots=True)
class Entry:
    """One item: the catalog's row numbers for it and its source, its id, its vector, its bags and its key cells.

    It needs a generated or a supplied bag. Details count as supplied bags do, but only for a query that asks for them.
    `time` is in microseconds since 1970.
    """

    key: int
    source: int
    id: bytes
    vector: NDArray[np.float16]
    generated: tuple[Bag, ...]
    supplied: tuple[Bag, ...] = ()
    details: tuple[Bag, ...] = ()
    cells: NDArray[np.int8] = field(default_factory=lambda: np.empty((0, CELL_WIDTH), np.int8))
    time: int | None = None
    outline: Outline = field(default_factory=lambda: NOWHERE)

    @property
    def bags(self) -> tuple[Bag, ...]:
        return self.generated + self.supplied + self.details


@dataclass(frozen=True, slots=True)
class Scope:
    """An item passes if it is of one of the sources, from `since` up to `before`, and touches every area."""

    sources: NDArray[np.int64] | None = None
    since: int | None = None
    before: int | None = None
    areas: tuple[Outline, ...] = ()


class Untested(NamedTuple):
    """How many items met the rest of a scope, but have no place or no time to test."""

    without_place: int
    without_time: int


@dataclass(frozen=True, slots=True)
class Match:
    """An item and its score, `cosine - wmd_weight * wmd`. A part that the query does not use is None.

    `cosine` is all of the score but the words.
    """

    key: int
    id: bytes
    score: float
    cosine: float | None
    wmd: float | None


@dataclass(frozen=True, slots=True)
class Result:
    """Matches at one revision, best first with ties by id, and how many transport problems were solved for them."""

    revision: int
    matches: list[Match]
    exact_solves: int
