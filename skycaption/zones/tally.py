"""Counts things into polygons, so that the polygons and what lies outside them add up to the whole."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely
from shapely.errors import ShapelyError

from skycaption.common.v1.changes_pb2 import CHANGE_KIND_APPEARED, CHANGE_KIND_VANISHED
from skycaption.common.v1.zones_pb2 import Counted, Sum, Zone
from skycaption.errors import InvalidInputError
from skycaption.layers.features import check_degrees
from skycaption.layers.sameness import middles
from skycaption.rpc.pages import chunks
from skycaption.zones.overlay import Shapes, pieces_of, square_metres
from skycaption.zones.partition import Partition

_AT_ONCE = 20_000
# Less of an area than this, in square metres, is an error of rounding along an edge.
_LEAST_PIECE = 0.005


@dataclass(slots=True)
class Tally:
    """A zone for each polygon. `outside` is what lies in none of them, or has no place."""

    zones: list[Zone]
    outside: Sum = field(default_factory=Sum)


def tally(partition: Partition, things: Iterable[Counted], ground: Any) -> Tally:
    """`ground` is the shape of what was searched."""
    counted = Tally([Zone() for _ in partition.shapes])
    for number, chunk in enumerate(chunks(things, _AT_ONCE)):
        _add(counted, partition, list(chunk), number * _AT_ONCE)
    searched = pieces_of(np.array([ground], object), partition.tree)
    shares = searched.areas / shapely.area(partition.shapes[searched.polygons])
    for at, share in zip(searched.polygons.tolist(), shares.tolist(), strict=True):
        zone = counted.zones[at]
        zone.searched_share = round(share, 3)
        if zone.searched_share:
            zone.found.SetInParent()
    filled = [at for at, zone in enumerate(counted.zones) if zone.members]
    for at, whole in zip(filled, square_metres(partition.shapes[filled]).tolist(), strict=True):
        zone = counted.zones[at]
        zone.found.SetInParent()
        zone.share = round(min(zone.found.square_metres / whole, 1), 6)
        zone.members.sort()
    for at, remark in partition.remarks.items():
        counted.zones[at].remark = remark
    return counted


def parsed(texts: Iterable[str], what: str) -> Shapes:
    """From GeoJSON in WGS84. An empty text gives None."""
    try:
        shapes: Shapes = shapely.force_2d(shapely.from_geojson(np.array([text or None for text in texts], object)))
    except ShapelyError:
        raise InvalidInputError(f"{what} is not a GeoJSON geometry.") from None
    if len(points := shapely.get_coordinates(shapes)):
        check_degrees(*points.T)
    return shapes


def _add(counted: Tally, partition: Partition, things: list[Counted], first: int) -> None:
    shapes = parsed((each.footprint for each in things), "A footprint")
    invalid = ~shapely.is_valid(shapes)
    shapes[invalid] = shapely.make_valid(shapes[invalid], method="structure")
    sizes = shapely.area(shapes)
    is_area = np.array([each.extended for each in things]) & (sizes > 0)
    objects, areas = np.flatnonzero(~is_area), np.flatnonzero(is_area)
    parts: list[list[tuple[float, int]]] = [[] for _ in things]
    held, holders = partition.tree.query(middles(shapes[objects]), "intersects")
    for at, zone in sorted(zip(objects[held].tolist(), holders.tolist(), strict=True), reverse=True):
        parts[at] = [(1.0, zone)]
    pieces = pieces_of(shapes[areas], partition.tree)
    for zone, at, area in zip(pieces.polygons.tolist(), areas[pieces.shapes].tolist(), pieces.areas, strict=True):
        if (share := float(area / sizes[at])) > 0.5 or share * things[at].square_metres >= _LEAST_PIECE:
            parts[at].append((share, zone))
    for position, (thing, own) in enumerate(zip(things, parts, strict=True), first):
        home = max(own, key=lambda part: part[0])[1] if own else None
        for share, at in own:
            counted.zones[at].members.append(position)
            _count(counted.zones[at], thing, share, is_home=at == home)
        if not thing.doubtful:
            counted.outside.count += home is None
            counted.outside.square_metres += thing.square_metres * max(0, 1 - sum(share for share, _ in own))


def _count(zone: Zone, thing: Counted, share: float, *, is_home: bool) -> None:
    if thing.doubtful:
        zone.doubtful += is_home
        return
    kinds = {CHANGE_KIND_APPEARED: [zone.appeared], CHANGE_KIND_VANISHED: [zone.vanished]}
    for total in (zone.found, *kinds.get(thing.kind, ())):
        total.count += is_home
        total.square_metres += share * thing.square_metres
