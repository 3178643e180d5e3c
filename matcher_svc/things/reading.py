"""Reads the things of one group of tiles."""

import hashlib
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from matcher_svc.things.mosaic import Mosaic, Piece
from matcher_svc.things.refusals import Refusals
from matcher_svc.things.regions import Region, areas_in, objects_in
from matcher_svc.things.tiles import PlacedTile, Points, mapped
from skycaption.common.v1.things_pb2 import Lesson, Thing
from skycaption.imagery import earth
from skycaption.model.config import GroundConfig
from skycaption.model.hills import POINTS_A_CELL, by_contrast, sharpened
from skycaption.model.linalg import log_sum_exp
from skycaption.values import Cells, ThingQuery

# About a centimetre.
_DECIMALS = 7


def strengths_of(cells: Cells, query: ThingQuery, config: GroundConfig) -> NDArray[np.float64]:
    if len(query.object_weights) and not query.extended:
        return by_contrast(cells.codes.astype(np.float32), query.object_weights, config)
    rows, wanted = np.vstack([query.wanted, query.rivals]), len(query.wanted)
    logits = cells.codes.astype(np.float32) @ rows[:, :-1].T + rows[:, -1]
    strengths = log_sum_exp(logits[..., :wanted]) - log_sum_exp(logits[..., wanted:])
    return strengths if query.extended else sharpened(strengths, config)


def best_first(thing: Thing) -> tuple[float, str]:
    return -thing.match, thing.id


class Reading:
    """One request's way from cells to things. A thing that has a place must touch each of the `areas`."""

    def __init__(
        self, query: ThingQuery, config: GroundConfig, least: float, areas: Sequence[str], lessons: Sequence[Lesson]
    ) -> None:
        self._query, self._config, self._least = query, config, least
        self._areas = shapely.from_geojson(np.array(areas, object))
        shapely.prepare(self._areas)
        self._refusals = Refusals(lessons)

    def strengths(self, cells: Cells) -> NDArray[np.float64]:
        return strengths_of(cells, self._query, self._config)

    def things(self, tiles: Sequence[PlacedTile], pieces: Sequence[Piece], core: int, cell: Points) -> Iterator[Thing]:
        """Those that the first `core` pieces own. `cell` is a cell's width and height in the group's pixels."""
        query = self._query
        best = max(query.cell_weight * each.strengths.max() for each in pieces)
        best += query.bias + max(query.tile_weight * each.score for each in pieces)
        if self._least > 0 and best < math.log(self._least / (1 - self._least)):
            return
        mosaic = Mosaic.of(pieces, core, cell / POINTS_A_CELL)
        refused = self._refused(mosaic, tiles[:core], pieces)
        if query.extended:
            holes = shapely.union_all(shapely.buffer(refused, POINTS_A_CELL)) if refused else None
            regions = areas_in(mosaic, core, len(pieces[0].strengths), query, holes, self._least)
        else:
            found = objects_in(mosaic, core, query, self._config.finding, self._least)
            regions = (region for region in found if not (refused and _is_refused(region, refused)))
        placed = (self._thing(each, mosaic, tiles, pieces, outlined=query.extended) for each in regions)
        yield from self._in_areas(placed)

    def outlined(self, tile: PlacedTile, piece: Piece, shape: Any, match: float) -> Iterator[Thing]:
        """The object of that shape in the source's pixels, unless it is refused or outside the areas."""
        size = np.array([piece.window.width, piece.window.height])
        mosaic = Mosaic.of([piece], 1, size / len(piece.strengths) / POINTS_A_CELL)
        shape = shapely.transform(shape, mosaic.on_grid)
        region = Region(shape.convex_hull.centroid.coords[0], shape, match, 0)
        if not _is_refused(region, self._refused(mosaic, [tile], [piece])):
            yield from self._in_areas([self._thing(region, mosaic, [tile], [piece], outlined=True)])

    def _refused(self, mosaic: Mosaic, tiles: Sequence[PlacedTile], pieces: Sequence[Piece]) -> list[Any]:
        return [
            shapely.transform(shape, lambda points, to=piece.to_group: mosaic.on_grid(mapped(points, to)))
            for tile, piece in zip(tiles, pieces, strict=False)
            for shape in self._refusals.near(tile)
        ]

    def _in_areas(self, placed: Iterable[tuple[Thing, Any]]) -> Iterator[Thing]:
        return (thing for thing, shape in placed if shape is None or shapely.intersects(self._areas, shape).all())

    def _thing(
        self, region: Region, mosaic: Mosaic, tiles: Sequence[PlacedTile], pieces: Sequence[Piece], *, outlined: bool
    ) -> tuple[Thing, Any]:
        tile, back = tiles[region.home], np.linalg.inv(pieces[region.home].to_group)
        row = tile.row
        shape = shapely.transform(region.shape, lambda points: mapped(mosaic.in_group(points), back).round(1))
        # Beyond these the thing is on another sheet.
        own = np.array(
            [_edges(piece) for each, piece in zip(tiles, pieces, strict=True) if each.row.source == row.source]
        )
        low, high = own[:, :2].min(0), own[:, 2:].max(0)
        point = mapped(mosaic.in_group(np.array([region.point])), back).clip(low, high - 0.1).round(1)
        (x, y), bounds = point[0].tolist(), np.reshape(shape.bounds, (2, 2))
        (left, top), (right, bottom) = (
            np.floor(bounds[0].clip(low, point[0])),
            np.ceil(bounds[1].clip(point[0] + 0.1, high)),
        )
        thing = Thing(
            id=hashlib.sha256(json.dumps([row.namespace, row.source, x, y]).encode()).hexdigest()[:32],
            source=row.source,
            namespace=row.namespace,
            x=x,
            y=y,
            # float32 products differ in their last digits with the machine.
            match=round(region.match, 4),
            item_id=row.id.hex(),
            extended=self._query.extended,
            tile_side=max(row.width, row.height),
        )
        box = thing.box
        box.x, box.y, box.width, box.height = int(left), int(top), int(right - left), int(bottom - top)
        if outlined:
            thing.outline = shapely.to_geojson(shape)
        if row.time is not None:
            thing.place.time.FromMicroseconds(row.time)
        if not row.footprint:
            return thing, None
        if tile.corners is None:
            thing.place.footprint, thing.place.approximate = row.footprint, True
            return thing, None
        thing.longitude, thing.latitude = tile.on_earth(point)[0].round(_DECIMALS).tolist()
        footprint = shapely.transform(region.shape, lambda points: _on_earth(points, region, mosaic, tiles, pieces))
        if not footprint.is_valid:
            footprint = shapely.make_valid(footprint, method="structure", keep_collapsed=False)
        thing.place.footprint = shapely.to_geojson(shapely.orient_polygons(footprint))
        thing.place.approximate = row.approximate
        thing.square_metres = round(footprint.area * earth.square_metres_a_degree(thing.latitude), 1)
        return thing, footprint


def _edges(piece: Piece) -> tuple[int, int, int, int]:
    window = piece.window
    return window.x, window.y, window.x + window.width, window.y + window.height


def _on_earth(
    points: Points, region: Region, mosaic: Mosaic, tiles: Sequence[PlacedTile], pieces: Sequence[Piece]
) -> Points:
    """Each point by the tile that it lies in, as an area may be too wide for one tile's corners to place."""
    homes = np.full(len(points), region.home)
    if len(tiles) > 1:
        columns, rows = points.round().astype(int).clip(0, np.subtract(mosaic.home.shape[::-1], 1)).T
        homes = np.where(mosaic.home[rows, columns] < 0, homes, mosaic.home[rows, columns])
    placed = np.empty_like(points)
    for home in set(homes.tolist()):
        by = home if tiles[home].corners is not None else region.home
        in_source = mapped(mosaic.in_group(points[homes == home]), np.linalg.inv(pieces[by].to_group))
        placed[homes == home] = tiles[by].on_earth(in_source)
    return placed.clip((-180, -90), (180, 90)).round(_DECIMALS)


def _is_refused(region: Region, refused: Sequence[Any]) -> bool:
    box = shapely.envelope(region.shape).buffer(0.5, join_style="mitre")
    point, middles = shapely.Point(region.point), shapely.centroid(refused)
    # A box can be half a cell wide, and each lesson moves it a little.
    near = shapely.intersects(box, middles) | shapely.dwithin(middles, point, POINTS_A_CELL)
    return bool((near | shapely.intersects(refused, point)).any())
