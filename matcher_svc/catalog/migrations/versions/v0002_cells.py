"""A table for the tiles' cells."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_Key = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "cells",
        sa.Column("tile", _Key, sa.ForeignKey("tiles.key", ondelete="CASCADE"), primary_key=True, autoincrement=False),
        sa.Column("key_cells", sa.LargeBinary, nullable=False),
        sa.Column("other_cells", sa.LargeBinary, nullable=False),
    )
