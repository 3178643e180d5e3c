"""Finds the sources and items that pass a filter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from matcher_svc.catalog.rows import Row
from matcher_svc.catalog.schema import items, labels, published, sources, tiles
from skycaption.common.v1.search_pb2 import Filter, LeftOut
from skycaption.shards import Shard

Condition = sa.ColumnElement[bool]


@dataclass(frozen=True, slots=True)
class Selection:
    keys: NDArray[np.int64]
    left_out: LeftOut


class Conditions:
    """A filter as SQL. Areas are tested there by their bounds only, so rows must then go through `in_areas`."""

    def __init__(self, wanted: Filter) -> None:
        self.source = _source_conditions(wanted)
        self.time: list[Condition] = []
        if wanted.HasField("since"):
            self.time.append(tiles.c.time >= wanted.since.ToMicroseconds())
        if wanted.HasField("before"):
            self.time.append(tiles.c.time < wanted.before.ToMicroseconds())
        self._areas = [_prepared(area) for area in wanted.areas]
        self.place = [
            (tiles.c.west <= east) & (tiles.c.east >= west) & (tiles.c.south <= north) & (tiles.c.north >= south)
            for west, south, east, north in (area.bounds for area in self._areas)
        ]

    @property
    def all(self) -> list[Condition]:
        return self.source + self.time + self.place

    def in_areas(self, rows: Sequence[Row]) -> Sequence[Row]:
        """Those of the rows whose `footprint` touches every area."""
        if not self._areas or not rows:
            return rows
        import shapely

        footprints = shapely.from_geojson([row.footprint for row in rows])
        touching = np.all([shapely.intersects(area, footprints) for area in self._areas], axis=0)
        return [row for row, touches in zip(rows, touching, strict=True) if touches]


def in_shard(shard: Shard) -> list[Condition]:
    """Sources are dealt out by their row's number, so nothing stored depends on how many shards there are."""
    return [sources.c.key % shard.count == shard.index] if shard.count > 1 else []


def select_items(connection: sa.Connection, wanted: Filter, shard: Shard) -> Selection:
    """The items that pass, and how many could not be tested for want of a place or a time."""
    conditions = Conditions(wanted)
    conditions.source += in_shard(shard)
    columns = (items.c.key, tiles.c.footprint) if conditions.place else (items.c.key,)
    # Tiles are wide rows, and a filter on sources alone need not read them.
    joined = published if conditions.place or conditions.time else items.join(sources)
    query = sa.select(*columns).select_from(joined)
    rows = conditions.in_areas(connection.execute(query.where(*conditions.all)).all())
    left_out = LeftOut()
    if conditions.place:
        in_time = [tiles.c.time.is_(None) | condition for condition in conditions.time]
        count = sa.select(sa.func.count()).select_from(published).where(tiles.c.west.is_(None))
        left_out.without_place = connection.execute(count.where(*conditions.source, *in_time)).scalar_one()
    if conditions.time:
        undated = connection.execute(query.where(tiles.c.time.is_(None), *conditions.source, *conditions.place))
        left_out.without_time = len(conditions.in_areas(undated.all()))
    return Selection(np.array([row.key for row in rows], dtype=np.int64), left_out)


def _source_conditions(wanted: Filter) -> list[Condition]:
    conditions: list[Condition] = [
        sources.c.key.in_(sa.select(labels.c.source).where(labels.c.name == name, labels.c.value == value))
        for name, value in wanted.metadata.items()
    ]
    if wanted.namespace:
        conditions.append(sources.c.namespace == wanted.namespace)
    if wanted.sources:
        folders = [f"{name.rstrip('/')}/" for name in wanted.sources]
        # LIKE would ignore letter case in SQLite.
        inside = [sa.func.substr(sources.c.id, 1, len(folder)) == folder for folder in folders]
        conditions.append(sa.or_(sources.c.id.in_(list(wanted.sources)), *inside))
    return conditions


def _prepared(area: str) -> Any:
    import shapely

    geometry = shapely.from_geojson(area)
    shapely.prepare(geometry)
    return geometry
