"""Filters as SQL, for what reads the catalog without the index."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from matcher_svc.catalog.rows import Row
from matcher_svc.catalog.schema import items, labels, sources, tiles
from skycaption.common.v1.search_pb2 import Filter
from skycaption.shards import Shard

Condition = sa.ColumnElement[bool]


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
        self.place = list(map(_near, self._areas))

    @property
    def all(self) -> list[Condition]:
        return self.source + self.time + self.place

    @property
    def all_at_once(self) -> list[Condition]:
        """As `all`, for a query with no limit. SQLite would read every tile before it tried the index of bounds."""
        near = sa.select(tiles.c.key).where(*self.place).correlate(None)
        return self.source + self.time + ([items.c.tile.in_(near)] if self.place else [])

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


def names_sources(wanted: Filter) -> bool:
    return bool(wanted.metadata or wanted.namespace or wanted.sources)


def source_keys(connection: sa.Connection, wanted: Filter, shard: Shard) -> NDArray[np.int64]:
    """Those of the shard's sources that pass the filter's conditions on sources."""
    query = sa.select(sources.c.key).where(*_source_conditions(wanted), *in_shard(shard))
    return np.array(connection.scalars(query).all(), np.int64)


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


def _near(area: Any) -> Condition:
    """The parts of an area on each side of 180 degrees are bounded apart, as one box would go round the Earth."""
    import shapely

    bounds = shapely.bounds(shapely.get_parts(area))
    sides = (side for side in (bounds[bounds[:, 0] < 0], bounds[bounds[:, 0] >= 0]) if len(side))
    return sa.or_(
        *(
            (tiles.c.west <= east) & (tiles.c.east >= west) & (tiles.c.south <= north) & (tiles.c.north >= south)
            for west, south, east, north in (
                side[:, :2].min(0).tolist() + side[:, 2:].max(0).tolist() for side in sides
            )
        )
    )


def _prepared(area: str) -> Any:
    import shapely

    geometry = shapely.from_geojson(area)
    shapely.prepare(geometry)
    return geometry
