"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_Key = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "archive",
        sa.Column("key", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "history",
        sa.Column("revision", _Key, primary_key=True, autoincrement=False),
        sa.Column("mark", sa.Text, nullable=False),
    )
    op.create_table(
        "words",
        sa.Column("word", sa.Text, primary_key=True),
        sa.Column("revision", sa.BigInteger, nullable=False, index=True),
        sa.Column("vector", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "tiles",
        sa.Column("key", _Key, primary_key=True),
        sa.Column("content_hash", sa.Text, nullable=False),
        sa.Column("x", sa.BigInteger, nullable=False),
        sa.Column("y", sa.BigInteger, nullable=False),
        sa.Column("width", sa.BigInteger, nullable=False),
        sa.Column("height", sa.BigInteger, nullable=False),
        sa.Column("whole", sa.Boolean, nullable=False),
        sa.Column("staged_at", sa.BigInteger, index=True),
        sa.Column("time", sa.BigInteger, index=True),
        sa.Column("west", sa.Double),
        sa.Column("south", sa.Double),
        sa.Column("east", sa.Double),
        sa.Column("north", sa.Double),
        sa.Column("approximate", sa.Boolean, nullable=False),
        sa.Column("footprint", sa.Text),
        sa.Column("captions", sa.JSON, nullable=False),
        sa.Column("vector", sa.LargeBinary, nullable=False),
        sa.UniqueConstraint("content_hash", "x", "y", "width", "height", name="uq_tiles_window"),
        sa.Index("ix_tiles_bounds", "west", "east", "south", "north"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "previews",
        sa.Column("tile", _Key, sa.ForeignKey("tiles.key", ondelete="CASCADE"), primary_key=True, autoincrement=False),
        sa.Column("jpeg", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "sources",
        sa.Column("key", _Key, primary_key=True),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("namespace", sa.Text, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False, index=True),
        sa.Column("deleted", sa.Boolean, nullable=False),
        sa.Column("item_count", sa.BigInteger, nullable=False),
        sa.Column("content_hash", sa.Text, nullable=False),
        sa.Column("stamp", sa.Text, nullable=False),
        sa.Column("settings", sa.Text, nullable=False),
        sa.Column("metadata", sa.JSON, nullable=False),
        sa.Column("captions", sa.JSON, nullable=False),
        sa.UniqueConstraint("id", "namespace", name="uq_sources_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "labels",
        sa.Column("source", _Key, sa.ForeignKey("sources.key"), primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
        sa.Index("ix_labels_value", "name", "value"),
    )
    op.create_table(
        "items",
        sa.Column("key", _Key, primary_key=True),
        sa.Column("id", sa.LargeBinary, nullable=False),
        sa.Column("source", _Key, sa.ForeignKey("sources.key"), nullable=False, index=True),
        sa.Column("tile", _Key, sa.ForeignKey("tiles.key"), nullable=False, index=True),
        sa.UniqueConstraint("id", name="uq_items_id"),
        sqlite_autoincrement=True,
    )
