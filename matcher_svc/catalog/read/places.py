"""Where items lie, in their sources and on the ground."""

from collections.abc import Iterable, Sequence
from typing import Any

import shapely
import sqlalchemy as sa

from matcher_svc.catalog.database import Database
from matcher_svc.catalog.rows import Row, in_chunks
from matcher_svc.catalog.schema import items, previews, published, sources, tiles

PLACE_COLUMNS = (
    *items.c["key", "id"],
    sources.c.id.label("source"),
    sources.c.namespace,
    *tiles.c["content_hash", "x", "y", "width", "height", "time", "approximate", "footprint"],
)

_AMONG = items.c.key.in_(sa.bindparam("keys", expanding=True))
_PLACES = sa.select(*PLACE_COLUMNS).select_from(published).where(_AMONG)
_EXTENTS = (
    sa.select(*items.c["key", "source"], *tiles.c["time", "approximate", "x", "y", "width", "height"])
    .add_columns(*tiles.c["west", "south", "east", "north"])
    .select_from(items.join(tiles))
    .where(_AMONG)
    .order_by(items.c.key)
)


def extents(database: Database, keys: Iterable[int]) -> Sequence[Row]:
    """Numbers only, for those of the items that exist, in the order of their keys."""
    return [row for chunk in in_chunks(sorted(keys)) for row in database.rows(_EXTENTS, {"keys": chunk})]


def places_by_key(database: Database, keys: Iterable[int]) -> dict[int, Row]:
    """Rows of `PLACE_COLUMNS`, for those of the items that exist."""
    return {row.key: row for chunk in in_chunks(keys) for row in database.rows(_PLACES, {"keys": chunk})}


def places_by_id(database: Database, ids: Iterable[bytes]) -> list[Row]:
    query = sa.select(*PLACE_COLUMNS).select_from(published)
    return [row for chunk in in_chunks(ids) for row in database.rows(query.where(items.c.id.in_(chunk)))]


def previews_by_key(database: Database, keys: Iterable[int]) -> dict[int, bytes]:
    query = sa.select(items.c.key, previews.c.jpeg).join(previews, previews.c.tile == items.c.tile).where(_AMONG)
    return {key: jpeg for chunk in in_chunks(keys) for key, jpeg in database.rows(query, {"keys": chunk})}


def sources_by_key(database: Database, keys: Iterable[int]) -> dict[int, Row]:
    query = sa.select(*sources.c["key", "id", "namespace", "content_hash", "stamp", "settings"])
    return {row.key: row for chunk in in_chunks(keys) for row in database.rows(query.where(sources.c.key.in_(chunk)))}


def bounds(database: Database) -> tuple[float, ...] | None:
    """Those of all the items that have a place, in degrees."""
    ends = (
        sa.func.min(tiles.c.west),
        sa.func.min(tiles.c.south),
        sa.func.max(tiles.c.east),
        sa.func.max(tiles.c.north),
    )
    (row,) = database.rows(sa.select(*ends).select_from(items.join(tiles)))
    return None if row[0] is None else tuple(row)


def touches(database: Database, area: Any) -> bool:
    """Whether any item's footprint touches the shape."""
    west, south, east, north = area.bounds
    near = (tiles.c.west <= east, tiles.c.east >= west, tiles.c.south <= north, tiles.c.north >= south)
    with database.read() as connection:
        footprints = connection.scalars(sa.select(tiles.c.footprint).select_from(items.join(tiles)).where(*near))
        return any(area.intersects(shapely.from_geojson(each)) for each in footprints)
