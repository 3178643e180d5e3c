"""All that differs between a catalog in SQLite and one in PostgreSQL."""

from contextlib import AbstractContextManager
from typing import Any, Protocol

import sqlalchemy as sa
from pydantic_core import from_json

from skycaption import errors

# Reading captions is much of a search's time, and this parser takes half as long as the standard one.
ENGINE_OPTIONS: dict[str, Any] = {"hide_parameters": True, "json_deserializer": from_json}


class Store(Protocol):
    engine: sa.Engine
    where: str
    """For messages, so it never holds a password."""

    begin_read: str
    begin_write: str
    writable: bool
    shared: bool
    """Whether it is a server's database: that starts blank, and older programs may still be using its schema."""

    def unharmed(self) -> AbstractContextManager[None]:
        """Around each use. Raises if what was opened is no longer what others would open."""

    def writers_turn(self) -> AbstractContextManager[None]:
        """Around each transaction that writes, until its commit has returned."""

    def lock_schema(self, connection: sa.Connection) -> None:
        """Keeps out others who would migrate, until the transaction ends."""

    def explain(self, error: BaseException | None) -> errors.SkycaptionError | None:
        """Our error for one of the driver's, if it is not a bug."""

    def is_intact(self, connection: sa.Connection) -> bool:
        """Reads all of the storage, to find damage that no query has met yet."""

    def continue_keys(self, connection: sa.Connection, table: sa.Table) -> None:
        """After rows were inserted with their keys, makes new rows take higher ones."""


class DamagedError(errors.ArchiveError):
    """A catalog has lost some or all of what it held."""


def damaged(where: str, how: str = "is damaged") -> DamagedError:
    return DamagedError(
        f"The catalog in {where} {how}. Put a sound backup in its place with 'skycaption restore BACKUP --replace', "
        "or index into a new archive."
    )


def disk_full(where: str) -> errors.DiskFullError:
    return errors.DiskFullError(
        f"The disk that holds {where} is full, or failing. Free some space and run the command again: "
        "what was indexed is safe."
    )
