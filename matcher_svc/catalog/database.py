"""Opens the catalog, brings its schema up to date, and hands out transactions."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from filelock import FileLock

from matcher_svc.catalog import schema
from skycaption.archive import ArchiveFolder
from skycaption.errors import ArchiveError, BusyError, DiskFullError, ModelMismatchError, SkycaptionError
from skycaption.model import ModelFolder

_LOCK_WAIT_SECONDS = 60
_TAKE_REVISION = (
    sa.update(schema.archive).values(revision=schema.archive.c.revision + 1).returning(schema.archive.c.revision)
)


@dataclass(frozen=True, slots=True)
class Write:
    """A transaction that holds the archive's one write lock."""

    connection: sa.Connection
    revision: int


class Database:
    """An archive's catalog. Any number of threads and processes may have it open."""

    def __init__(self, folder: ArchiveFolder, model: ModelFolder) -> None:
        self._folder = folder
        url = sa.URL.create("sqlite", database=str(folder.catalog))
        self._engine = sa.create_engine(url, connect_args={"timeout": _LOCK_WAIT_SECONDS}, max_overflow=-1)
        sa.event.listen(self._engine, "connect", _configure)
        try:
            self._open(model)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """One consistent view, which never waits for a writer."""
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Write]:
        """Takes the next revision. When the block ends, all of it is on disk or none of it is."""
        with self._transaction("BEGIN IMMEDIATE") as connection:
            revision = connection.execute(_TAKE_REVISION).scalar_one()
            connection.execute(sa.insert(schema.history), {"revision": revision, "mark": secrets.token_hex(8)})
            yield Write(connection, revision)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except sa.exc.DBAPIError as error:
            if known := self._explain(error.orig):
                raise known from None
            raise

    def _explain(self, error: BaseException | None) -> SkycaptionError | None:
        path = self._folder.path
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                return DiskFullError(
                    f"The disk that holds {path} is full, or failing. Free some space and run the command again: "
                    "what was indexed is safe."
                )
            case sqlite3.SQLITE_BUSY:
                return BusyError(f"Another process is keeping {path} locked. Try again when it is done.")
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                return ArchiveError(f"The catalog in {path} is damaged. Restore a backup, or index into a new archive.")
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
                return ArchiveError(f"The catalog in {path} cannot be opened for writing. Check its permissions.")
        return None

    def _open(self, model: ModelFolder) -> None:
        if self._version() != schema.VERSION:
            with FileLock(self._folder.lock):
                self._migrate(model)
        with self.read() as connection:
            stored = connection.execute(sa.select(schema.archive)).one()
        if stored.fingerprint != model.fingerprint:
            raise ModelMismatchError(
                f"The archive in {self._folder.path} was made with another model ({stored.model}, "
                f"{stored.fingerprint}). Leave out --model, or index into a new archive with --from."
            )

    def _version(self) -> str | None:
        """Read without Alembic, which takes a while to import."""
        with self.read() as connection:
            if not sa.inspect(connection).has_table("alembic_version"):
                return None
            version: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        if version and version > schema.VERSION:
            raise ArchiveError(f"The archive in {self._folder.path} was written by a newer skycaption. Upgrade it.")
        return version

    def _migrate(self, model: ModelFolder) -> None:
        from alembic import command
        from alembic.config import Config

        with self._transaction("PRAGMA journal_mode = WAL"):
            pass
        config = Config()
        config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        with self._transaction("BEGIN IMMEDIATE") as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
            if connection.scalar(sa.select(schema.archive.c.key)) is None:
                first = {"key": 1, "model": model.name, "fingerprint": model.fingerprint, "revision": 0}
                connection.execute(sa.insert(schema.archive), first)
                connection.execute(sa.insert(schema.history), {"revision": 0, "mark": secrets.token_hex(8)})


def _configure(connection: sqlite3.Connection, _: Any) -> None:
    # The driver would otherwise begin a transaction only at the first write, and never for reads or DDL.
    connection.isolation_level = None
    connection.execute("PRAGMA foreign_keys = ON")
    # In WAL mode anything less can lose an acknowledged write in a power cut.
    connection.execute("PRAGMA synchronous = FULL")
