"""What has changed in the catalog since a revision, in the form that the index takes."""

from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa

from matcher_svc.catalog.captions import StoredCaption, bag_of, bags_of, read_generated
from matcher_svc.catalog.cells import codes_of
from matcher_svc.catalog.filters import in_shard
from matcher_svc.catalog.rows import vector_of
from matcher_svc.catalog.schema import archive, cells, history, items, published, sources, tiles, words
from matcher_svc.index import Entry, outline_of
from skycaption.rpc import wire
from skycaption.shards import Shard
from skycaption.values import Bag, Vector

HEAD = sa.select(history).where(history.c.revision == sa.select(archive.c.revision).scalar_subquery())
_BAGS_REMEMBERED = 100_000


class Position(NamedTuple):
    """A point in one archive's history."""

    revision: int
    mark: str


def head(connection: sa.Connection) -> Position:
    return Position(*connection.execute(HEAD).one())


def position_at(connection: sa.Connection, revision: int) -> Position | None:
    row = connection.execute(sa.select(history).where(history.c.revision == revision)).one_or_none()
    return Position(*row) if row else None


def new_words(connection: sa.Connection, since: int) -> dict[str, Vector]:
    rows = connection.execute(sa.select(words).where(words.c.revision > since))
    return {row.word: wire.unpack_vector(row.vector) for row in rows}


def changed_sources(connection: sa.Connection, since: int, shard: Shard) -> dict[int, int]:
    """The key of each source that was added, changed or deleted, and how many items it now has."""
    rows = connection.execute(
        sa.select(sources.c.key, sources.c.item_count).where(sources.c.revision > since, *in_shard(shard))
    )
    return {row.key: row.item_count for row in rows}


def entries(connection: sa.Connection, since: int, shard: Shard) -> Iterator[Entry]:
    """Every item of those sources."""
    bags: dict[str, Bag] = {}

    def bag(caption: StoredCaption) -> Bag:
        if len(bags) > _BAGS_REMEMBERED:
            bags.clear()
        return bags.get(caption["text"]) or bags.setdefault(caption["text"], bag_of(caption))

    columns = (*items.c["key", "source", "id"], *tiles.c["time", "footprint", "vector", "captions"], sources.c.captions)
    query = sa.select(*columns).select_from(published).where(sources.c.revision > since, *in_shard(shard))
    # A read-only archive of the first schema has no table of cells.
    if sa.inspect(connection).has_table(cells.name):
        query = query.outerjoin(cells, cells.c.tile == tiles.c.key).add_columns(cells.c.key_cells)
    else:
        query = query.add_columns(sa.null())
    for key, source, item_id, time, footprint, vector, generated, supplied, key_cells in connection.execute(
        query.execution_options(yield_per=500)
    ):
        averaged, details = bags_of(read_generated(generated), bag)
        own, codes = tuple(map(bag, supplied)), codes_of(key_cells or b"")
        yield Entry(key, source, item_id, vector_of(vector), averaged, own, details, codes, time, outline_of(footprint))
