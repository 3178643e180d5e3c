"""Where many tiles lie, as columns of numbers."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from matcher_svc.catalog.database import Database
from matcher_svc.catalog.read import places

METRES_A_DEGREE = 111_200
DAY = 86_400_000_000

_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True, slots=True)
class Extents:
    """`pixels` and `degrees` are rows of bounds. A tile with no date has the day minus infinity.

    A tile is `exact` unless its place is a camera's position or an estimate, or is cut at the antimeridian.
    """

    keys: NDArray[np.int64]
    sources: NDArray[np.int64]
    days: NDArray[np.float64]
    pixels: NDArray[np.float64]
    degrees: NDArray[np.float64]
    exact: NDArray[np.bool_]
    scores: NDArray[np.float64]

    @classmethod
    def read(cls, database: Database, listed: NDArray[np.int64], scores: NDArray[np.floating]) -> Self:
        """Those of the items that exist. Their keys are `listed` in order."""
        chunks = np.split(listed, range(_ROWS_AT_ONCE, len(listed), _ROWS_AT_ONCE))
        rows = (list(map(tuple, places.extents(database, chunk.tolist()))) for chunk in chunks)
        table = np.vstack([np.array(each, np.float64).reshape(-1, 12) for each in rows])
        keys, sources, degrees = table[:, 0].astype(np.int64), table[:, 1].astype(np.int64), table[:, 8:].copy()
        exact = (table[:, 3] == 0) & (degrees[:, 3] > degrees[:, 1]) & (degrees[:, 2] - degrees[:, 0] < 180)
        exact &= ~np.isin(sources, sources[~exact])
        pixels = np.hstack([table[:, 4:6], table[:, 4:6] + table[:, 6:8]])
        days = np.where(np.isnan(table[:, 2]), -np.inf, np.floor(table[:, 2] / DAY))
        return cls(keys, sources, days, pixels, degrees, exact, scores[listed.searchsorted(keys)].astype(np.float64))

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, chosen: NDArray[Any]) -> Self:
        if chosen.dtype == np.bool_ and chosen.all():
            return self
        return type(self)(*(getattr(self, each.name)[chosen] for each in fields(self)))

    @property
    def sides(self) -> NDArray[np.float64]:
        """Widths and heights in pixels."""
        return self.pixels[:, 2:] - self.pixels[:, :2]

    @property
    def pixel_metres(self) -> NDArray[np.float64]:
        """Zero where it is not known. It is up to 1.4 times too large for a tile that is not north up."""
        return np.nan_to_num((self.degrees[:, 3] - self.degrees[:, 1]) * METRES_A_DEGREE / self.sides[:, 1])


def runs_of(labels: NDArray[Any]) -> list[NDArray[np.intp]]:
    """The positions that have each label, or each row of labels."""
    if not len(labels):
        return []
    rows = labels.reshape(len(labels), -1)
    order = np.lexsort(rows.T[::-1])
    return np.split(order, np.flatnonzero((rows[order[1:]] != rows[order[:-1]]).any(1)) + 1)


def linked(one: NDArray[np.integer], other: NDArray[np.integer], count: int) -> list[NDArray[np.intp]]:
    """The positions up to `count` that hang together, by links from each of `one` to its `other`."""
    links = coo_array((np.ones(len(one), np.bool_), (one, other)), shape=(count, count))
    return runs_of(connected_components(links, directed=False)[1])
