"""The ground that tiles cover, with each place taken from its latest imagery."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from matcher_svc.catalog.database import Database
from matcher_svc.catalog.read import places
from matcher_svc.grid.extents import Extents, runs_of
from matcher_svc.grid.outlines import outline_of_mask
from matcher_svc.grid.tiles import PlacedTile, mapped
from skycaption.imagery import earth
from skycaption.ingest.masks import mask_of

_SPAN = 16
# Later imagery takes no place's turn if its pixels are this many times larger.
_FAR_COARSER = 4
# About a quarter of a metre. Sheets that meet leave slivers by rounding, and those are no earlier ground.
_SLIVER = 2e-6
_SEAM = 2 * _SLIVER


class Patch(NamedTuple):
    """Tiles of one source, the `anchor` that places them, their ground, and what `later` imagery shows of it.

    What is `visible` of it is neither nodata nor cloud.
    """

    tiles: Extents
    anchor: PlacedTile
    shape: Any
    visible: Any
    later: Any


class Coverage:
    """It is kept in patches of one source each, small enough for one tile's corners to place."""

    def __init__(self, tiles: Extents, database: Database, *, all_dates: bool) -> None:
        placed = np.flatnonzero(tiles.degrees[:, 3] > tiles.degrees[:, 1])
        cells = np.column_stack([tiles.sources, tiles.sides, tiles.pixels[:, :2] // (_SPAN * tiles.sides)])
        self._members = [placed[run] for run in runs_of(cells[placed])]
        leaders = np.array([run[len(run) // 2] for run in self._members], np.intp)
        rows = places.places_by_key(database, tiles.keys[leaders].tolist())
        self._rows = [rows.get(key) for key in tiles.keys[leaders]]
        self._shapes = np.array(
            [_patch(tiles.pixels[run], row) for run, row in zip(self._members, self._rows, strict=True)], object
        )
        self._tiles, self._later = tiles, np.full(len(leaders), None, object)
        self._patch_of, self._visibles = np.full(len(tiles), -1), dict[int, Any]()
        for patch, run in enumerate(self._members):
            self._patch_of[run] = patch
        self._pairs = one, other = shapely.STRtree(self._shapes).query(self._shapes, "intersects")
        days, metres, exact = tiles.days[leaders], tiles.pixel_metres[leaders], tiles.exact[leaders]
        later = exact[one] & exact[other] & (days[other] > days[one]) & (metres[other] < _FAR_COARSER * metres[one])
        later &= not all_dates
        # Where later imagery has nodata or cloud, the earlier still counts.
        one, other = one[later], other[later]
        for run in runs_of(one):
            shapes = [self._visible(patch, database) for patch in other[run].tolist()]
            self._later[one[run[0]]] = shapely.union_all(shapely.buffer(shapes, _SLIVER, join_style="mitre"))
        shapely.prepare(self._later)

    def patches(self, database: Database) -> list[Patch]:
        return [
            Patch(self._tiles[run], PlacedTile(row), self._shapes[at], self._visible(at, database), self._later[at])
            for at, (run, row) in enumerate(zip(self._members, self._rows, strict=True))
            if row
        ]

    def superseded(self, positions: NDArray[np.intp]) -> Any:
        """The ground round these tiles that later imagery shows, or None."""
        patches = np.unique(self._patch_of[positions])
        shapes = [shape for shape in self._later[patches[patches >= 0]] if shape is not None]
        return shapely.union_all(shapes) if shapes else None

    def current(self) -> NDArray[np.bool_]:
        """The tiles of which later imagery does not show all."""
        shown = np.ones(len(self._tiles), np.bool_)
        for run, shape, later in zip(self._members, self._shapes, self._later, strict=True):
            if later is not None and later.covers(shape):
                shown[run] = False
            elif later is not None:
                shown[run] = ~later.covers(shapely.intersection(shapely.box(*self._tiles.degrees[run].T), shape))
        return shown

    def shown(self, database: Database) -> Any:
        """The ground whose imagery is read, which leaves out nodata and cloud."""
        shapes = []
        for patch, later in enumerate(self._later):
            if later is None:
                shapes.append(self._visible(patch, database))
            elif not later.covers(self._shapes[patch]):
                shapes.append(self._visible(patch, database).difference(later))
        joined = shapely.union_all(shapely.buffer(shapes, _SEAM, join_style="mitre"))
        return joined.buffer(-_SEAM, join_style="mitre").simplify(_SLIVER / 10)

    def _visible(self, patch: int, database: Database) -> Any:
        if patch not in self._visibles:
            self._visibles[patch] = self._read_visible(patch, database)
        return self._visibles[patch]

    def _read_visible(self, patch: int, database: Database) -> Any:
        run, row = self._members[patch], self._rows[patch]
        keys, pixels = self._tiles.keys[run].tolist(), self._tiles.pixels[run]
        previews = places.previews_by_key(database, keys)
        blanks = [blank_part(previews[key], box) for key, box in zip(keys, pixels, strict=True) if key in previews]
        if not (row and any(blanks)):
            return self._shapes[patch]
        return _placed(shapely.union_all(shapely.box(*pixels.T)).difference(shapely.union_all(blanks)), row)

    def square_metres(self, areas: Sequence[Any]) -> float:
        """Of the ground that is within all the areas, each place once."""
        shapes, (one, other) = self._shapes.copy(), self._pairs
        one, other = one[one > other], other[one > other]
        for run in runs_of(one):
            patch = one[run[0]]
            shapes[patch] = shapes[patch].difference(shapely.union_all(self._shapes[other[run]]))
        for area in areas:
            cut = ~shapely.covers(area, shapes)
            shapes[cut] = shapely.intersection(shapes[cut], area)
        return sum(each.area * earth.square_metres_a_degree(each.bounds[1]) for each in shapes if not each.is_empty)


def _patch(pixels: NDArray[np.float64], row: Any) -> Any:
    if row is None:
        return shapely.Polygon()
    if len(pixels) == 1:
        return shapely.make_valid(shapely.from_geojson(row.footprint))
    return _placed(pixel_shape(pixels), row)


def pixel_shape(pixels: NDArray[np.float64]) -> Any:
    """What tiles of one size cover, from their bounds."""
    # Most patches are whole rectangles, for which a union would be wasted.
    low, high, side = pixels[:, :2].min(0), pixels[:, 2:].max(0), pixels[0, 2:] - pixels[0, :2]
    starts = [np.unique(pixels[:, axis]) for axis in (0, 1)]
    whole = len(starts[0]) * len(starts[1]) == len(pixels) and all(
        (np.diff(starts[a]) <= side[a]).all() for a in (0, 1)
    )
    return shapely.box(*low, *high) if whole else shapely.union_all(shapely.box(*pixels.T))


def _placed(shape: Any, row: Any) -> Any:
    return shapely.transform(shape, lambda points: mapped(points, PlacedTile(row).to_earth))


def blank_part(preview: bytes, box: NDArray[np.float64]) -> Any:
    """The part of a tile that is nodata or cloud, in its source's pixels. None if there is none."""
    if (mask := mask_of(preview)) is None or mask.all():
        return None
    size = box[2:] - box[:2]
    return shapely.transform(outline_of_mask(~mask), lambda points: box[:2] + points / mask.shape[::-1] * size)
