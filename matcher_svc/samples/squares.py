"""Cuts ground into squares, and tells what lies in each."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from matcher_svc.grid.tiles import PlacedTile, Points
from matcher_svc.samples.sheets import Sheet
from skycaption.common.v1.things_pb2 import Found
from skycaption.imagery import earth

# So that a point on an edge is in the square after it, and in no other.
_NUDGE = 1e-3


class Cell(NamedTuple):
    """The `part` of a square that counts, in the pixels of the source of a `tile` that is near enough to place it."""

    part: Any
    tile: PlacedTile

    @property
    def bounds(self) -> tuple[int, ...]:
        return tuple(round(each) for each in self.part.bounds)

    @property
    def box(self) -> Any:
        """Counter-clockwise on the ground, from the top left."""
        left, top, right, bottom = self.bounds
        return shapely.Polygon([(left, top), (left, bottom), (right, bottom), (right, top)])

    def on_earth(self, shape: Any) -> Any:
        return None if self.tile.corners is None else shapely.transform(shape, self.tile.on_earth)


class Origin(NamedTuple):
    """Of a source. Two that are `exact` and of one `day` show the same things where they overlap."""

    content_hash: str
    day: float
    exact: bool

    def shows(self, other: "Origin") -> bool:
        return self == other or (self.exact and other.exact and self.day == other.day)


def grid(low: Points, high: Points, side: int) -> NDArray[Any]:
    """Equal boxes of about that side, in whole pixels, from one corner to the other."""
    counts = np.ceil((high - low) / side - 0.25).clip(1).astype(int)
    across, down = (itertools.pairwise(np.linspace(*each).round()) for each in zip(low, high, counts + 1, strict=True))
    return np.asarray(shapely.box(*np.array([(x[0], y[0], x[1], y[1]) for y, x in itertools.product(down, across)]).T))


def cut(sheet: Sheet, side: int, margin: int) -> Iterator[Cell]:
    """The same arguments always give the same squares."""
    low, high = sheet.tiles.pixels[:, :2].min(0), sheet.tiles.pixels[:, 2:].max(0)
    parts = grid(low, high, side)
    ground = sheet.own if sheet.inside is sheet.own else sheet.own.intersection(sheet.inside.buffer(margin, 2))
    shapely.prepare(ground := ground.buffer(0))
    parts = parts[shapely.intersects(ground, parts)]
    crossed = ~shapely.covers(ground, parts)
    parts[crossed] = shapely.buffer(shapely.intersection(parts[crossed], ground, grid_size=1), 0)
    parts = parts[shapely.area(parts) > 0]
    anchors = shapely.STRtree(shapely.points([each.pixel_corners.mean(0) for each in sheet.anchors]))
    for part, nearest in zip(parts, anchors.nearest(shapely.centroid(parts)), strict=True):
        yield Cell(part, sheet.anchors[nearest])


class Squares:
    """`origins` are those of the searched sources, by their namespaces and ids."""

    def __init__(self, cells: Sequence[Cell], origins: dict[tuple[str, str], Origin]) -> None:
        self._origins = origins
        self._of_cells = [origins[each.tile.row.namespace, each.tile.row.source] for each in cells]
        self._parts = np.array([each.part for each in cells], object)
        self._on_earth = shapely.STRtree([each.on_earth(each.part) for each in cells])
        self._by_origin = defaultdict[Origin, list[int]](list)
        for at, origin in enumerate(self._of_cells):
            self._by_origin[origin].append(at)

    def objects(self, found: Iterable[Found]) -> Iterator[tuple[int, int]]:
        """The positions of a square and of a thing whose middle is in it. The things are counted through `found`."""
        for first, origin, each in self._searched(found):
            own = self._by_origin[origin]
            points = shapely.points(np.add(each.x, _NUDGE), np.add(each.y, _NUDGE))
            for thing, at in shapely.STRtree(self._parts[own]).query(points, "within").T.tolist():
                yield own[at], first + thing
            for thing, at in self._on_earth.query(shapely.points(each.longitude, each.latitude), "within").T.tolist():
                if origin != self._of_cells[at] and origin.shows(self._of_cells[at]):
                    yield at, first + thing

    def areas(self, found: Iterable[Found]) -> Iterator[tuple[int, int, Any]]:
        """The same for areas, with the piece of each that is in the square, on the ground."""
        for first, origin, each in self._searched(found):
            shapes = shapely.make_valid(shapely.from_geojson(np.array(each.footprints, object), on_invalid="ignore"))
            for thing, at in self._on_earth.query(shapes, "intersects").T.tolist():
                if origin.shows(self._of_cells[at]):
                    piece = shapes[thing].intersection(self._on_earth.geometries[at]).buffer(0)
                    yield from [(at, first + thing, piece)] * (piece.area > 0)

    def amounts(self, found: Sequence[Found], *, extended: bool) -> NDArray[np.float64]:
        """For each square, the count and the square metres of its things, each weighed by its match."""
        amounts, matches = np.zeros((len(self._parts), 2)), [match for each in found for match in each.match]
        if extended:
            for at, thing, piece in self.areas(found):
                amounts[at, 1] += matches[thing] * square_metres(piece)
            return amounts
        sizes = [size for each in found for size in each.square_metres]
        for at, thing in self.objects(found):
            amounts[at] += matches[thing], matches[thing] * sizes[thing]
        return amounts

    def _searched(self, found: Iterable[Found]) -> Iterator[tuple[int, Origin, Found]]:
        first = 0
        for each in found:
            if each.x and (origin := self._origins.get((each.namespace, each.source))):
                yield first, origin, each
            first += len(each.x)


def square_metres(shape: Any) -> float:
    """Of one that is in degrees."""
    return float(shape.area * earth.square_metres_a_degree(shape.bounds[1])) if shape else 0.0
