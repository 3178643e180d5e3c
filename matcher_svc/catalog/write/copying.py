"""Copies one catalog over another, for backups and for moving between SQLite and PostgreSQL."""

from collections.abc import Generator
from contextlib import closing
from typing import Any

import sqlalchemy as sa

from matcher_svc.catalog import inspecting, schema
from matcher_svc.catalog.backends.stores import Store, damaged
from matcher_svc.catalog.database import Database

# A row of cells or a preview is tens of kilobytes.
_ROWS_AT_ONCE = 200


def copy_catalog(source: Database, target: Store, writing: sa.Connection) -> int:
    """Copies one moment of the source, which stays in use and may have an older schema. Returns the number of items."""
    # The archive's row is the write lock, so it is changed and never deleted.
    for table in reversed(schema.tables.sorted_tables):
        if table is not schema.archive:
            writing.execute(sa.delete(table))
    try:
        with closing(_rows(source)) as parts:
            for table, rows in parts:
                if table is schema.archive:
                    writing.execute(sa.update(table), rows[0])
                else:
                    writing.execute(sa.insert(table), rows)
    except sa.exc.IntegrityError:
        raise damaged(source.store.where, "is damaged: some rows are lost") from None
    for table in schema.tables.sorted_tables:
        target.continue_keys(writing, table)
    items: int = writing.execute(sa.select(sa.func.count()).select_from(schema.items)).scalar_one()
    if items != (writing.scalar(sa.select(sa.func.sum(schema.sources.c.item_count))) or 0):
        raise damaged(source.store.where, "is damaged: some items are lost")
    return items


def _rows(source: Database) -> Generator[tuple[sa.Table, list[dict[str, Any]]], None, None]:
    """The reading is apart from the writing, so that each one's errors name the right catalog."""
    with source.read() as reading:
        for table in inspecting.inspect(reading, source.store.where).tables:
            rows = reading.execute(sa.select(table).execution_options(yield_per=_ROWS_AT_ONCE))
            try:
                for part in rows.mappings().partitions():
                    yield table, [dict(row) for row in part]
            except ValueError:
                raise damaged(source.store.where, f"is damaged: a row of '{table.name}' is garbled") from None
