"""From shapes on a plane to things, with their places on the ground."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import shapely

from matcher_svc.grid.planes import Plane
from matcher_svc.grid.tiles import mapped
from matcher_svc.things.answers import Answers
from skycaption.common.v1.things_pb2 import Thing
from skycaption.imagery import earth
from skycaption.layers.sameness import middles
from skycaption.matcher.v1.matcher_pb2 import Sought

# About a centimetre.
_DECIMALS = 7


def best_first(thing: Thing) -> tuple[float, str]:
    return -thing.match, thing.id


def areas_of(sought: Sought) -> Sequence[Any]:
    areas: Sequence[Any] = shapely.from_geojson(np.array(sought.areas, object))
    shapely.prepare(areas)
    return areas


class Placing:
    """An object must touch each of the search's areas, and an area is cut to them. `superseded` ground is left out."""

    def __init__(self, sought: Sought) -> None:
        self._areas, self.answers = areas_of(sought), Answers(sought.lessons)

    def found(
        self, plane: Plane, shape: Any, home: int, match: float, superseded: Any, *, outlined: bool
    ) -> Iterator[Thing]:
        """An object that a model found, unless a person has spoken for that place."""
        if not self.is_settled(plane, shape, home):
            yield from self.object(plane, shape, middles(shape), home, match, superseded, outlined=outlined)

    def is_settled(self, plane: Plane, shape: Any, home: int) -> bool:
        tile, to_source = plane.tiles[home], partial(plane.in_source, tile=home)
        return bool(self.answers.near(tile)) and self.answers.settle(tile, shapely.transform(shape, to_source))

    def object(
        self, plane: Plane, shape: Any, point: Any, home: int, match: float, superseded: Any, *, outlined: bool
    ) -> Iterator[Thing]:
        thing = _thing(plane, shape, point, home, match, outlined=outlined)
        if thing.HasField("longitude"):
            footprint = _footprint(plane, shape, home)
            is_earlier = superseded is not None and shapely.contains_xy(superseded, thing.longitude, thing.latitude)
            if is_earlier or not all(area.intersects(footprint) for area in self._areas):
                return
            _place(thing, footprint)
        yield thing

    def area(self, plane: Plane, shape: Any, point: Any, home: int, match: float, superseded: Any) -> Iterator[Thing]:
        tile = plane.tiles[home]
        if tile.corners is None:
            yield _thing(plane, shape, point, home, match, outlined=True, extended=True)
            return
        whole = footprint = _footprint(plane, shape, None)
        for area in self._areas:
            footprint = footprint if area.covers(footprint) else footprint.intersection(area)
        footprint = _polygons(footprint if superseded is None else footprint.difference(superseded))
        if footprint.is_empty:
            return
        if footprint.area < whole.area:
            back = np.linalg.inv(tile.to_earth) @ plane.to_plane[home]
            shape = shapely.transform(footprint, lambda points: mapped(points, back))
            point = point if shape.contains(point) else shape.point_on_surface()
            home, _ = plane.home(point)
        thing = _thing(plane, shape, point, home, match, outlined=True, extended=True)
        _place(thing, footprint)
        yield thing


def _thing(
    plane: Plane, shape: Any, point: Any, home: int, match: float, *, outlined: bool, extended: bool = False
) -> Thing:
    tile = plane.tiles[home]
    row, shape = tile.row, shapely.transform(shape, lambda points: plane.in_source(points, home).round(1))
    low, high = plane.edges(row.source)
    middle = plane.in_source(shapely.get_coordinates(point), home).clip(low, high - 0.1).round(1)
    (x, y), bounds = middle[0].tolist(), np.reshape(shape.bounds, (2, 2))
    left, top = np.floor(bounds[0].clip(low, middle[0])).astype(int).tolist()
    right, bottom = np.ceil(bounds[1].clip(middle[0] + 0.1, high)).astype(int).tolist()
    thing = Thing(
        id=hashlib.sha256(json.dumps([row.namespace, row.source, x, y]).encode()).hexdigest()[:32],
        source=row.source,
        namespace=row.namespace,
        x=x,
        y=y,
        # float32 products differ in their last digits with the machine.
        match=round(match, 4),
        item_id=row.id.hex(),
        outline=shapely.to_geojson(_polygons(shape)) if outlined else "",
        extended=extended,
        tile_side=max(row.width, row.height),
    )
    thing.box.x, thing.box.y, thing.box.width, thing.box.height = left, top, right - left, bottom - top
    if row.time is not None:
        thing.place.time.FromMicroseconds(row.time)
    if tile.corners is not None:
        thing.longitude, thing.latitude = tile.on_earth(middle)[0].round(_DECIMALS).tolist()
        thing.place.approximate = row.approximate
    elif row.footprint:
        thing.place.footprint, thing.place.approximate = row.footprint, True
    return thing


def _footprint(plane: Plane, shape: Any, tile: int | None) -> Any:
    limits = (-180, -90), (180, 90)
    return _polygons(shapely.transform(shape, lambda p: plane.on_earth(p, tile).clip(*limits).round(_DECIMALS)))


def _polygons(shape: Any) -> Any:
    """Valid, and without the lines and points that rounding or cutting left."""
    if not shape.is_valid:
        shape = shapely.make_valid(shape, method="structure", keep_collapsed=False)
    if shape.geom_type.endswith("Polygon"):
        return shape
    return shapely.union_all([shapely.Polygon(), *(part for part in shapely.get_parts(shape) if part.area)])


def _place(thing: Thing, footprint: Any) -> None:
    thing.place.footprint = shapely.to_geojson(shapely.orient_polygons(footprint))
    thing.square_metres = round(footprint.area * earth.square_metres_a_degree(thing.latitude), 1)
