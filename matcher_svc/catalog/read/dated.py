"""Reads the tiles of a date, and what is stored of their looks."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from matcher_svc.catalog.cells import read_cells
from matcher_svc.catalog.filters import Conditions
from matcher_svc.catalog.rows import Row, in_chunks, vector_of
from matcher_svc.catalog.schema import cells, items, previews, published, sources, tiles
from skycaption.common.v1.search_pb2 import Filter
from skycaption.values import Cells

_ROWS_AT_ONCE = 2000
_PLACES = sa.select(
    *items.c["key", "id", "tile"],
    items.c.source.label("source_key"),
    sources.c.id.label("source"),
    sources.c.namespace,
    *tiles.c["content_hash", "x", "y", "width", "height", "time", "approximate", "footprint"],
).select_from(published)
_LOOKS = (
    sa.select(cells.c.tile, cells.c.key_cells, cells.c.other_cells, previews.c.jpeg, tiles.c.vector)
    .select_from(tiles.join(cells).join(previews))
    .where(cells.c.tile.in_(sa.bindparam("keys", expanding=True)))
)


class Appearance(NamedTuple):
    cells: Cells
    vector: NDArray[np.float16]
    preview: bytes


def passing(connection: sa.Connection, *filters: Filter) -> Iterator[Row]:
    """The places of the items that pass every filter, in no order."""
    conditions = list(map(Conditions, filters))
    query = _PLACES.where(*(each for own in conditions for each in own.all_at_once))
    with connection.execute(query.execution_options(yield_per=_ROWS_AT_ONCE)) as result:
        for rows in result.partitions():
            yield from reduce(lambda kept, own: own.in_areas(kept), conditions, rows)


def by_key(connection: sa.Connection, keys: Sequence[int]) -> Sequence[Row]:
    """The same for those of the items that exist, in an order that does not hang on when they were indexed."""
    rows = (row for chunk in in_chunks(keys) for row in connection.execute(_PLACES.where(items.c.key.in_(chunk))))
    return sorted(rows, key=lambda row: row.id)


def undated(connection: sa.Connection, *filters: Filter) -> int:
    """How many items of the filters' sources have no time."""
    wanted = (each for own in filters for each in Conditions(own).source)
    count = sa.select(sa.func.count()).select_from(published).where(tiles.c.time.is_(None), *wanted)
    return connection.execute(count).scalar_one()


def times(connection: sa.Connection) -> Sequence[int]:
    """Each distinct time of an item, in order."""
    query = sa.select(tiles.c.time).select_from(items.join(tiles)).where(tiles.c.time.is_not(None))
    return connection.execute(query.distinct().order_by(tiles.c.time)).scalars().all()


def appearances(connection: sa.Connection, places: Sequence[Row]) -> list[Appearance]:
    chunks = in_chunks({row.tile for row in places})
    rows = (row for chunk in chunks for row in connection.execute(_LOOKS, {"keys": chunk}))
    found = {
        row.tile: Appearance(read_cells(row.key_cells, row.other_cells), vector_of(row.vector), row.jpeg)
        for row in rows
    }
    return [found[row.tile] for row in places]
