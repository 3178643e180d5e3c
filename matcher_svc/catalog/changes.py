"""What has changed in the catalog since a revision, in the form that the index takes."""

from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa

from matcher_svc.catalog.filters import in_shard
from matcher_svc.catalog.rows import StoredCaption, averaged_in, bag_of, details_in, vector_of
from matcher_svc.catalog.schema import archive, history, items, published, sources, tiles, words
from matcher_svc.index import Entry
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

    def bags_of(captions: list[StoredCaption]) -> tuple[Bag, ...]:
        if len(bags) > _BAGS_REMEMBERED:
            bags.clear()
        return tuple(bags.get(each["text"]) or bags.setdefault(each["text"], bag_of(each)) for each in captions)

    columns = (*items.c["key", "source", "id"], tiles.c.vector, tiles.c.captions, sources.c.captions)
    query = sa.select(*columns).select_from(published).where(sources.c.revision > since, *in_shard(shard))
    for key, source, item_id, vector, generated, supplied in connection.execute(query.execution_options(yield_per=500)):
        yield Entry(
            key,
            source,
            item_id,
            vector_of(vector),
            bags_of(averaged_in(generated)),
            bags_of(supplied),
            bags_of(details_in(generated)),
        )
