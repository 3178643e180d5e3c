"""The catalog's tables, as of the latest migration."""

import sqlalchemy as sa

VERSION = "0002"

# SQLite numbers rows only for a key declared exactly INTEGER, which there has 64 bits.
_Key = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
tables = sa.MetaData()

archive = sa.Table(
    "archive",
    tables,
    sa.Column("key", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("fingerprint", sa.Text, nullable=False),
    sa.Column("revision", sa.BigInteger, nullable=False),
)
"""One row. Each write takes the next revision from it, and holds it locked until commit."""

history = sa.Table(
    "history",
    tables,
    sa.Column("revision", _Key, primary_key=True, autoincrement=False),
    sa.Column("mark", sa.Text, nullable=False),
)
"""A random mark for each revision. After a restore the numbers repeat, but the marks do not."""

words = sa.Table(
    "words",
    tables,
    sa.Column("word", sa.Text, primary_key=True),
    sa.Column("revision", sa.BigInteger, nullable=False, index=True),
    sa.Column("vector", sa.LargeBinary, nullable=False),
)
"""Each word once, with its vector as little-endian float32."""

tiles = sa.Table(
    "tiles",
    tables,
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
"""What the models made of a window of some content, whichever sources hold that content.

Times are microseconds since 1970 in UTC. `vector` is the backbone's and then the model's traits, as little-endian
float16. `staged_at` is cleared on publishing.
"""

previews = sa.Table(
    "previews",
    tables,
    sa.Column("tile", _Key, sa.ForeignKey("tiles.key", ondelete="CASCADE"), primary_key=True, autoincrement=False),
    sa.Column("jpeg", sa.LargeBinary, nullable=False),
)

cells = sa.Table(
    "cells",
    tables,
    sa.Column("tile", _Key, sa.ForeignKey("tiles.key", ondelete="CASCADE"), primary_key=True, autoincrement=False),
    sa.Column("key_cells", sa.LargeBinary, nullable=False),
    sa.Column("other_cells", sa.LargeBinary, nullable=False),
)
"""A tile's cells: those that the index holds, and the rest. Nothing reads this table for a model without cells."""

sources = sa.Table(
    "sources",
    tables,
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
"""A deleted source stays as a tombstone, so that other matchers see it go and a late retry cannot bring it back."""

labels = sa.Table(
    "labels",
    tables,
    sa.Column("source", _Key, sa.ForeignKey("sources.key"), primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
    sa.Index("ix_labels_value", "name", "value"),
)
"""The sources' metadata again, in a form that filters can look up."""

items = sa.Table(
    "items",
    tables,
    sa.Column("key", _Key, primary_key=True),
    sa.Column("id", sa.LargeBinary, nullable=False),
    sa.Column("source", _Key, sa.ForeignKey("sources.key"), nullable=False, index=True),
    sa.Column("tile", _Key, sa.ForeignKey("tiles.key"), nullable=False, index=True),
    sa.UniqueConstraint("id", name="uq_items_id"),
    sqlite_autoincrement=True,
)
"""The published tiles of each source."""

published = items.join(tiles).join(sources)
