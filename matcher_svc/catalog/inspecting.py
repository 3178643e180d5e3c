"""What a catalog is: its schema, its model, and whether it is whole."""

from dataclasses import dataclass

import sqlalchemy as sa

from matcher_svc.catalog import schema
from matcher_svc.catalog.backends.stores import damaged
from matcher_svc.catalog.formats.older_schemas import TABLES_LACKING
from skycaption.errors import ArchiveError

# Read without Alembic, which takes a while to import.
VERSIONS = sa.Table("alembic_version", sa.MetaData(), sa.Column("version_num", sa.Text))
_ARCHIVE = sa.select(
    *schema.archive.c["model", "fingerprint"],
    sa.exists().where(schema.sources.c.item_count > 0).label("expects_items"),
    sa.exists().select_from(schema.items).label("has_items"),
).join_from(schema.archive, schema.history, schema.archive.c.revision == schema.history.c.revision)


@dataclass(frozen=True, slots=True)
class Facts:
    version: str
    model: str
    fingerprint: str
    tables: list[sa.Table]
    """Those of its version, each after those that it refers to."""


def is_blank(connection: sa.Connection) -> bool:
    return {VERSIONS.name, *schema.tables.tables}.isdisjoint(sa.inspect(connection).get_table_names())


def inspect(connection: sa.Connection, where: str) -> Facts:
    """Quick, however large the catalog is. Raises if it was emptied, or is newer than this program."""
    present = set(sa.inspect(connection).get_table_names())
    version = connection.scalar(sa.select(VERSIONS)) if VERSIONS.name in present else None
    if version is None:
        raise damaged(where, "is blank, as after a copy that failed")
    if version > schema.VERSION:
        raise ArchiveError(f"The archive in {where} was written by a newer skycaption. Upgrade this one.")
    tables = [table for table in schema.tables.sorted_tables if table.name not in TABLES_LACKING.get(version, ())]
    if lost := [table.name for table in tables if table.name not in present]:
        raise damaged(where, f"is damaged: it has lost its table '{lost[0]}'")
    row = connection.execute(_ARCHIVE).first()
    if row is None or row.expects_items != row.has_items:
        raise damaged(where, "is damaged: a table was emptied")
    return Facts(version, row.model, row.fingerprint, tables)
