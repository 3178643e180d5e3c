"""Where items lie, in their sources and on the ground."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from matcher_svc.catalog.database import Database
from matcher_svc.catalog.rows import Row, in_chunks
from matcher_svc.catalog.schema import items, published, sources, tiles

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


def places_by_id(database: Database, ids: Sequence[bytes]) -> dict[str, Row]:
    """As `places_by_key`, by the ids in hex."""
    query = sa.select(*PLACE_COLUMNS).select_from(published).where(items.c.id.in_(ids))
    return {row.id.hex(): row for row in database.rows(query)}
