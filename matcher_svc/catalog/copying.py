"""Copies one catalog over another, for backups and for moving between SQLite and PostgreSQL."""

import sqlalchemy as sa

from matcher_svc.catalog import schema
from matcher_svc.catalog.database import Database
from skycaption.errors import ArchiveError

_ROWS_AT_ONCE = 1000


def copy_catalog(source: Database, target: Database, *, replace: bool) -> int:
    """Copies one moment of the source, which stays in use, in one transaction. Returns the number of items."""
    with source.read() as reading, target.write() as write:
        writing = write.connection
        held = writing.execute(sa.select(sa.func.count()).where(~schema.sources.c.deleted)).scalar_one()
        if held and not replace:
            raise ArchiveError(
                f"The archive in {target.store.where} is not empty, and all in it would be lost. "
                "Name a new one, or give 'restore' --replace."
            )
        # The archive's row is the write lock, so it is changed and never deleted.
        copied = [table for table in schema.tables.sorted_tables if table is not schema.archive]
        writing.execute(sa.update(schema.archive), dict(reading.execute(sa.select(schema.archive)).mappings().one()))
        for table in reversed(copied):
            writing.execute(sa.delete(table))
        for table in copied:
            rows = reading.execute(sa.select(table).execution_options(yield_per=_ROWS_AT_ONCE))
            for part in rows.mappings().partitions():
                writing.execute(sa.insert(table), [dict(row) for row in part])
            target.store.continue_keys(writing, table)
        return writing.execute(sa.select(sa.func.count()).select_from(schema.items)).scalar_one()
