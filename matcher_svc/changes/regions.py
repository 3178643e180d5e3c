"""Joins changed squares into changes, and tells each as both dates show it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from matcher_svc.grid.extents import linked
from matcher_svc.grid.outlines import outline_of
from matcher_svc.grid.overlaps import Overlap
from matcher_svc.grid.projection import metres_a_unit, to_degrees
from skycaption.common.v1.changes_pb2 import Change, Sight
from skycaption.model.linalg import sigmoid

# About a centimetre.
_DECIMALS = 7


@dataclass(frozen=True, slots=True)
class Region:
    """Squares of one kind that meet at a side or a corner, row by row."""

    overlap: Overlap
    step: float
    squares: NDArray[np.void]

    @property
    def rank(self) -> tuple[float, float, float]:
        """The lower, the sooner it is listed. No two are equal."""
        surest = self.squares[self.squares["odds"].argmax()]
        x, y = (self.step * surest["at"]).tolist()
        return -float(surest["odds"]), x, y

    def message(self, names: Sequence[str], *, on_earth: bool) -> Change:
        outline = self.outline()
        # float32 products differ in their last digits with the machine.
        change = Change(kind=self.squares["kind"][0].item(), match=round(float(sigmoid(self.squares["odds"].max())), 4))
        change.before.CopyFrom(self._sight(0, outline, names))
        change.after.CopyFrom(self._sight(1, outline, names))
        if on_earth:
            footprint = shapely.transform(outline, lambda points: to_degrees(points).clip(-180, 180).round(_DECIMALS))
            change.footprint = shapely.to_geojson(shapely.orient_polygons(footprint))
            change.square_metres = round(outline.area * metres_a_unit(outline.centroid.y) ** 2, 1)
        return change

    def outline(self) -> Any:
        return shapely.transform(outline_of(self.squares["at"]), lambda points: points * self.step)

    def _sight(self, date: int, outline: Any, names: Sequence[str]) -> Sight:
        tiles, homes = self.overlap.dates[date], self.squares["tile"][:, date]
        by_source: dict[tuple[str, str], Counter[int]] = defaultdict(Counter)
        for tile, count in Counter(homes.tolist()).items():
            by_source[tiles.rows[tile].namespace, tiles.rows[tile].source][tile] = count
        own = max(by_source.values(), key=Counter.total)
        ((home, _),) = own.most_common(1)
        row, rows = tiles.rows[home], tiles.rows[list(own)]
        shift = 0 if date else self.step * self.squares["shift"][(homes == home).argmax()]
        shape = shapely.transform(outline, lambda points: tiles.in_source(home, points + shift).round(1))
        sight = Sight(
            source=row.source, namespace=row.namespace, item_id=row.id.hex(), outline=shapely.to_geojson(shape)
        )
        left, top, right, bottom = shape.bounds
        sight.box.x, sight.box.width = _within(left, right, [(each.x, each.width) for each in rows])
        sight.box.y, sight.box.height = _within(top, bottom, [(each.y, each.height) for each in rows])
        if row.time is not None:
            sight.time.FromMicroseconds(row.time)
        if names:
            sight.shows = names[int(np.bincount(self.squares["name"][:, date], sigmoid(self.squares["odds"])).argmax())]
        return sight


def _within(start: float, end: float, tiles: Sequence[tuple[int, int]]) -> tuple[int, int]:
    """A start and a length in whole pixels, cut to those of the tiles. Beyond them it is on another sheet."""
    low, high = min(first for first, _ in tiles), max(first + length for first, length in tiles)
    first = min(max(math.floor(start), low), high - 1)
    return first, max(min(math.ceil(end), high) - first, 1)


def regions(overlap: Overlap, step: float, squares: NDArray[np.void]) -> Iterator[Region]:
    if not len(squares):
        return
    columns, rows = (squares["at"] - squares["at"].min(0)).T
    # With an empty column, so that the end of one row is no neighbour of the start of the next.
    width = columns.max() + 2
    order = np.argsort(numbers := rows * width + columns)
    squares, numbers = squares[order], numbers[order]
    wanted = numbers[:, None] + [1, width - 1, width, width + 1]
    found = np.searchsorted(numbers, wanted).clip(max=len(numbers) - 1)
    one, way = np.nonzero((numbers[found] == wanted) & (squares["kind"][found] == squares["kind"][:, None]))
    for own in linked(one, found[one, way], len(numbers)):
        yield Region(overlap, step, squares[own])
