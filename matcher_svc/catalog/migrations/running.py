"""Brings a catalog's schema up to date."""

import secrets
import threading
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from matcher_svc.catalog import schema
from skycaption.model import ModelFolder

# Alembic keeps the migration under way in module globals.
_ALEMBIC = threading.Lock()


def upgrade(connection: sa.Connection, model: ModelFolder) -> None:
    """A blank catalog becomes an empty one of `model`."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    with _ALEMBIC:
        command.upgrade(config, "head")
    if connection.scalar(sa.select(schema.archive.c.key)) is None:
        first = {"key": 1, "model": model.name, "fingerprint": model.fingerprint, "revision": 0}
        connection.execute(sa.insert(schema.archive), first)
        connection.execute(sa.insert(schema.history), {"revision": 0, "mark": secrets.token_hex(8)})
