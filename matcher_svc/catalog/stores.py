"""All that differs between a catalog in SQLite and one in PostgreSQL."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol

import sqlalchemy as sa
from filelock import FileLock
from pydantic_core import from_json

from skycaption import errors
from skycaption.runtime.archive import ArchiveFolder

_LOCK_WAIT_SECONDS = 60
# Reading captions is much of a search's time, and this parser takes half as long as the standard one.
_ENGINE: dict[str, Any] = {"hide_parameters": True, "json_deserializer": from_json}
_MIGRATION_LOCK = 0x736B7963


class Store(Protocol):
    engine: sa.Engine
    where: str
    """For messages, so it never holds a password."""

    begin_read: str
    begin_write: str
    migrates_itself: bool
    """Whether opening an older schema upgrades it. Not where older servers may still be using it."""

    def check(self) -> None:
        """Raises if what was opened is no longer what others would open."""

    def migrating(self) -> Any:
        """A context that keeps out others who would migrate."""

    def explain(self, error: BaseException | None) -> errors.SkycaptionError | None:
        """Our error for one of the driver's, if it is not a bug."""

    def continue_keys(self, connection: sa.Connection, table: sa.Table) -> None:
        """After rows were inserted with their keys, makes new rows take higher ones."""


class Sqlite:
    begin_read = "BEGIN"
    begin_write = "BEGIN IMMEDIATE"
    migrates_itself = True

    def __init__(self, folder: ArchiveFolder) -> None:
        self._folder = folder
        self.where = str(folder.path)
        url = sa.URL.create("sqlite", database=str(folder.catalog))
        self.engine = sa.create_engine(url, connect_args={"timeout": _LOCK_WAIT_SECONDS}, max_overflow=-1, **_ENGINE)
        sa.event.listen(self.engine, "connect", _configure_sqlite)
        self._opened = folder.catalog.stat()

    def check(self) -> None:
        # SQLite would go on acknowledging writes to a file that has no name any more.
        with suppress(OSError):
            if os.path.samestat(self._folder.catalog.stat(), self._opened):
                return
        raise errors.ArchiveError(
            f"The archive in {self.where} was deleted, moved or replaced while in use. Restart 'skycaption serve', "
            "or the command."
        )

    @contextmanager
    def migrating(self) -> Iterator[None]:
        with FileLock(self._folder.lock):
            with self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            yield

    def explain(self, error: BaseException | None) -> errors.SkycaptionError | None:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                return _disk_full(self.where)
            case sqlite3.SQLITE_BUSY:
                return errors.BusyError(f"Another process is keeping {self.where} locked. Try again when it is done.")
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                return errors.ArchiveError(
                    f"The catalog in {self.where} is damaged. Use a sound backup, or index anew."
                )
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
                return errors.ArchiveError(f"The catalog in {self.where} cannot be written. Check its permissions.")
        return None

    def continue_keys(self, connection: sa.Connection, table: sa.Table) -> None:
        """AUTOINCREMENT does so by itself."""


class Postgres:
    begin_read = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
    # Writers queue on the revision's row, and each then sees all that those before it committed.
    begin_write = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"
    migrates_itself = False

    def __init__(self, address: str) -> None:
        try:
            url = sa.make_url(address)
        except (sa.exc.ArgumentError, ValueError):
            url = None
        if url is None or url.get_backend_name() not in ("postgresql", "postgres") or "@" in (url.host or ""):
            raise errors.InvalidInputError(
                "SKYCAPTION_DATABASE_URL is not valid. Write postgresql://USER:PASSWORD@HOST/NAME, with @ as %40."
            )
        self.where = f"the database {url.database}"
        defaults = {"connect_timeout": "5", "tcp_user_timeout": "30000", "client_encoding": "utf8"}
        url = url.set(drivername="postgresql+psycopg", query=defaults | dict(url.query))
        self.engine = sa.create_engine(url, pool_size=8, max_overflow=8, pool_pre_ping=True, **_ENGINE)

    def check(self) -> None:
        """A database that is in use cannot be dropped."""

    @contextmanager
    def migrating(self) -> Iterator[None]:
        with self.engine.begin() as connection:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            yield

    def explain(self, error: BaseException | None) -> errors.SkycaptionError | None:
        from psycopg import OperationalError

        match getattr(error, "sqlstate", None):
            case "53100":
                return _disk_full(self.where)
            case "42501" | "25006":
                return errors.ArchiveError(f"This user may not write to {self.where}. Check its role and its host.")
        if not isinstance(error, OperationalError):
            return None
        return errors.UnreachableError(
            f"The matcher cannot reach {self.where}. Check that PostgreSQL is up, and the host, name and password in "
            "SKYCAPTION_DATABASE_URL."
        )

    def continue_keys(self, connection: sa.Connection, table: sa.Table) -> None:
        if (key := table.autoincrement_column) is not None:
            sequence = sa.func.pg_get_serial_sequence(table.name, key.name)
            highest = sa.func.greatest(sa.select(sa.func.max(key)).scalar_subquery(), sa.func.nextval(sequence))
            connection.execute(sa.select(sa.func.setval(sequence, highest)))


def _disk_full(where: str) -> errors.DiskFullError:
    return errors.DiskFullError(
        f"The disk that holds {where} is full, or failing. Free some space and run the command again: "
        "what was indexed is safe."
    )


def _configure_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    # The driver would otherwise begin a transaction only at the first write, and never for reads or DDL.
    connection.isolation_level = None
    connection.execute("PRAGMA foreign_keys = ON")
    # In WAL mode anything less can lose an acknowledged write in a power cut.
    connection.execute("PRAGMA synchronous = FULL")
