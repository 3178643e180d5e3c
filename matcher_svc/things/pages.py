"""A first look: things from the stored cells alone. One matcher lists groups of tiles, and any reads them."""

import bisect
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import shapely
from numpy.typing import NDArray

from matcher_svc.catalog.cells import cells_by_key
from matcher_svc.catalog.database import Database
from matcher_svc.catalog.read import places
from matcher_svc.grid.groups import rank_of, reached
from matcher_svc.grid.mosaic import Mosaic
from matcher_svc.grid.planes import Plane
from matcher_svc.grid.tiles import PlacedTile, Points, corners_of, mapped, sides_of
from matcher_svc.things.ground import Ground
from matcher_svc.things.placing import Placing
from matcher_svc.things.regions import POINTS_A_CELL, areas_in, peaks_in
from skycaption.common.v1.things_pb2 import Thing
from skycaption.matcher.v1 import matcher_pb2 as pb
from skycaption.model.detection import lengths_in_pixels
from skycaption.model.linalg import log_sum_exp
from skycaption.rpc import wire
from skycaption.values import Cells

TILES_A_PAGE = 4000

_TILES_AT_ONCE = 200
# How long a thing of unknown size is taken to be, and the least that the cells can tell apart.
_USUAL_CELLS, _LEAST_CELLS = 2.5, 1.5


def list_groups(request: pb.ListGroupsRequest, ground: Ground) -> pb.ListGroupsResponse:
    reply, groups, tiles = pb.ListGroupsResponse(planned=ground.planned), ground.groups, ground.likely
    done, listed = bisect.bisect(groups, rank_of(request.after), key=lambda each: each.rank), 0
    while done < len(groups) and listed < TILES_A_PAGE:
        batch, full = reply.batches.add(), min(listed + _TILES_AT_ONCE, TILES_A_PAGE)
        while done < len(groups) and listed < full:
            group, members = groups[done], np.concatenate([groups[done].core, groups[done].halo])
            batch.groups.add(
                core=tiles.keys[group.core].tolist(),
                halo=tiles.keys[group.halo].tolist(),
                scores=tiles.scores[members].tolist(),
                anchor=int(tiles.keys[group.anchor]),
                on_earth=group.on_earth,
                coarseness=group.coarseness,
                superseded=shapely.to_wkb(ground.superseded(tiles.keys[group.core])),
            )
            done, listed = done + 1, listed + len(members)
        batch.reached.CopyFrom(reached(groups[done - 1].rank, done, len(groups)))
    return reply


def find_things(request: pb.FindThingsRequest, database: Database) -> pb.FindThingsResponse:
    return pb.FindThingsResponse(things=_Reader(request.sought, database).things(request.groups))


class _Laid(NamedTuple):
    """The log-odds at each point of a grid, and the tile that shows it or -1. `origin` and `step` are on the plane."""

    odds: NDArray[np.float32]
    home: NDArray[np.intp]
    origin: Points
    step: Points

    @classmethod
    def of(cls, plane: Plane, odds: NDArray[np.float64], core: int, step: Points) -> Self:
        """It covers the first `core` tiles, and as much of the others as a thing in those could reach."""
        frames, reach = plane.frames / step, POINTS_A_CELL * odds.shape[1]
        lows, highs = np.floor(corners_of(frames).min(1)), np.ceil(corners_of(frames).max(1))
        first = np.maximum(lows[:core].min(0) - reach, lows.min(0))
        size = np.minimum(highs[:core].max(0) + reach, highs.max(0)) - first
        frames[:, 2] -= first
        # The smallest tiles speak for a place, whichever group asks.
        preference = -np.rint(np.log2(sides_of(plane.frames) / plane.anchor.window.width))
        mosaic = Mosaic.of(frames, preference, np.zeros(odds.shape, np.bool_), size.astype(np.int64))
        laid = mosaic.laid(odds.reshape(-1, 1).astype(np.float32))[..., 0]
        return cls(np.where(mosaic.home < 0, -np.inf, laid), mosaic.home, (first + 0.5) * step, step)

    def on_grid(self, points: Points) -> Points:
        return (points - self.origin) / self.step

    def on_plane(self, shape: Any) -> Any:
        return shapely.transform(shape, lambda points: self.origin + points * self.step)


class _Reader:
    def __init__(self, sought: pb.Sought, database: Database) -> None:
        self._sought, self._database = sought, database
        self._query, self._placing = wire.unpack_thing_query(sought.query), Placing(sought)

    def things(self, groups: Sequence[pb.TileGroup]) -> Iterator[Thing]:
        keys = {key for group in groups for key in (*group.core, *group.halo, group.anchor)}
        strengths = {key: self._strengths(cells) for key, cells in cells_by_key(self._database, keys).items()}
        # What has been removed since the list was made is left out.
        tiles = {key: PlacedTile(row) for key, row in places.places_by_key(self._database, strengths).items()}
        query, least = self._query, self._sought.min_match
        for group in groups:
            if not (core := [key for key in group.core if key in tiles]):
                continue
            members = core + [key for key in group.halo if key in tiles]
            listed = dict(zip((*group.core, *group.halo), group.scores, strict=True))
            scores = np.array([listed[key] for key in members])[:, None, None]
            odds = query.cell_weight * np.array([strengths[key] for key in members]) + query.tile_weight * scores
            if query.bias + odds.max() < math.log(least / (1 - least)):
                continue
            anchor, side = tiles.get(group.anchor, tiles[core[0]]), odds.shape[1]
            plane = Plane(anchor, [tiles[key] for key in members], on_earth=group.on_earth)
            step = group.coarseness * np.array([anchor.window.width, anchor.window.height]) / side / POINTS_A_CELL
            laid = _Laid.of(plane, query.bias + odds, len(core), step)
            yield from self._of(plane, laid, len(core), side, shapely.from_wkb(group.superseded or None))

    def _strengths(self, cells: Cells) -> NDArray[np.float64]:
        rows, wanted = np.vstack([self._query.wanted, self._query.rivals]), len(self._query.wanted)
        logits = cells.codes.astype(np.float32) @ rows[:, :-1].T + rows[:, -1]
        return log_sum_exp(logits[..., :wanted]) - log_sum_exp(logits[..., wanted:])

    def _of(self, plane: Plane, laid: _Laid, core: int, side: int, superseded: Any) -> Iterator[Thing]:
        query, least, placing = self._query, self._sought.min_match, self._placing
        if query.extended:
            refused = [
                shapely.transform(shape, lambda points, to=to: laid.on_grid(mapped(points, to)))
                for tile, to in zip(plane.tiles[:core], plane.to_plane, strict=False)
                for shape in placing.answers.refused(tile)
            ]
            holes = shapely.union_all(shapely.buffer(refused, POINTS_A_CELL)) if refused else None
            for each in areas_in(laid.odds, laid.home, core, side, holes, least):
                shape, point = laid.on_plane([each.shape, shapely.Point(each.point)])
                yield from placing.area(plane, shape, point, each.home, each.match, superseded)
            return
        lengths = lengths_in_pixels(self._sought.query.size, plane.anchor.pixel_metres)
        cells = max(lengths[0] / laid.step.max() / POINTS_A_CELL, _LEAST_CELLS) if lengths else _USUAL_CELLS
        for each in peaks_in(laid.odds, laid.home, core, POINTS_A_CELL * cells, least):
            shape = laid.on_plane(each.shape)
            yield from placing.found(plane, shape, each.home, each.match, superseded, outlined=False)
