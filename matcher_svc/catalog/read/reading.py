"""Looks up, lists and counts sources and items."""

from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from matcher_svc.catalog.database import Database
from matcher_svc.catalog.filters import Conditions
from matcher_svc.catalog.rows import ITEM_COLUMNS, Row, fill_item, in_chunks, source_message, vector_of
from matcher_svc.catalog.schema import archive, items, previews, published, sources, tiles
from skycaption import limits
from skycaption.common.v1 import archive_pb2 as pb
from skycaption.common.v1.search_pb2 import Filter
from skycaption.errors import InvalidInputError

_PAGE_BYTES = limits.MESSAGE_BYTES // 4
_ITEMS = sa.select(*ITEM_COLUMNS).select_from(published)
_ITEMS_BY_KEY = _ITEMS.where(items.c.key.in_(sa.bindparam("keys", expanding=True)))


def find_source(connection: sa.Connection, reference: pb.SourceRef) -> Row | None:
    query = sa.select(sources).where(sources.c.id == reference.id, ~sources.c.deleted)
    if reference.namespace:
        query = query.where(sources.c.namespace == reference.namespace)
    rows = connection.execute(query).all()
    if len(rows) > 1:
        namespaces = ", ".join(sorted(row.namespace for row in rows))
        raise InvalidInputError(f"{reference.id!r} is in several namespaces ({namespaces}). Name one.")
    return rows[0] if rows else None


def list_sources(connection: sa.Connection, wanted: Filter, size: int, after: int) -> tuple[list[pb.Source], int]:
    """A page, and the position to go on from, which is 0 at the end."""
    query = sa.select(sources).where(~sources.c.deleted, sources.c.key > after, *Conditions(wanted).source)
    rows = connection.execute(query.order_by(sources.c.key).limit(size)).all()
    page = _fitting(map(source_message, rows))
    return page, rows[len(page) - 1].key if len(rows) == size or len(page) < len(rows) else 0


def list_items(
    connection: sa.Connection, wanted: Filter, size: int, after: int, parts: pb.ItemParts, traits: int
) -> tuple[list[pb.Item], int]:
    """A page, and the position to go on from, which is 0 at the end."""
    conditions = Conditions(wanted)
    query = _with_parts(parts).where(items.c.key > after, *conditions.all).order_by(items.c.key).limit(size)
    candidates = connection.execute(query).all()
    rows = conditions.in_areas(candidates)
    page = _fitting(_item(row, parts, traits) for row in rows)
    if len(page) < len(rows):
        return page, rows[len(page) - 1].key
    return page, candidates[-1].key if len(candidates) == size else 0


def get_items(connection: sa.Connection, ids: Sequence[bytes], parts: pb.ItemParts, traits: int) -> list[pb.Item]:
    rows = {row.id: row for row in connection.execute(_with_parts(parts).where(items.c.id.in_(ids)))}
    return [_item(rows[each], parts, traits) for each in ids if each in rows]


def rows_by_key(database: Database, keys: Iterable[int]) -> dict[int, Row]:
    """Rows of `ITEM_COLUMNS`, for those of the items that exist."""
    return {row.key: row for chunk in in_chunks(keys) for row in database.rows(_ITEMS_BY_KEY, {"keys": chunk})}


def rows_by_id(connection: sa.Connection, ids: Sequence[bytes]) -> Sequence[Row]:
    """Rows of `ITEM_COLUMNS`, for those of the items that exist."""
    return connection.execute(_ITEMS.where(items.c.id.in_(ids))).all()


def windows_of(connection: sa.Connection, source_key: int) -> Sequence[Row]:
    """The key and window of each of a source's items."""
    query = sa.select(items.c.key, *tiles.c["x", "y", "width", "height"]).select_from(items.join(tiles))
    return connection.execute(query.where(items.c.source == source_key)).all()


def status(connection: sa.Connection) -> pb.Status:
    def count(table: sa.FromClause, *conditions: sa.ColumnElement[bool]) -> int:
        return connection.execute(sa.select(sa.func.count()).select_from(table).where(*conditions)).scalar_one()

    head = connection.execute(sa.select(archive)).one()
    return pb.Status(
        sources=count(sources, ~sources.c.deleted),
        items=count(items),
        items_with_place=count(items.join(tiles), tiles.c.west.is_not(None)),
        items_with_time=count(items.join(tiles), tiles.c.time.is_not(None)),
        staged=count(tiles, tiles.c.staged_at.is_not(None)),
        revision=head.revision,
        model=head.model,
        fingerprint=head.fingerprint,
    )


def _with_parts(parts: pb.ItemParts) -> sa.Select[*tuple[Any, ...]]:
    query = _ITEMS.add_columns(tiles.c.vector) if parts.vector else _ITEMS
    return query.join(previews, previews.c.tile == tiles.c.key).add_columns(previews.c.jpeg) if parts.preview else query


def _item(row: Row, parts: pb.ItemParts, traits: int) -> pb.Item:
    item = fill_item(pb.Item(), row)
    if parts.vector:
        joined = vector_of(row.vector).tolist()
        item.vector.extend(joined[: len(joined) - traits])
        item.traits.extend(joined[len(joined) - traits :])
    if parts.preview:
        item.preview = row.jpeg
    return item


def _fitting(messages: Iterable[Any]) -> list[Any]:
    """As many of the first messages as fit in a reply."""
    page, size = [], 0
    for message in messages:
        page.append(message)
        if (size := size + message.ByteSize()) > _PAGE_BYTES:
            break
    return page
