"""Opens the catalog, brings its schema up to date, and hands out transactions."""

import secrets
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from matcher_svc.catalog import schema
from matcher_svc.catalog.rows import Row
from matcher_svc.catalog.stores import Store
from skycaption.errors import ArchiveError, BusyError, ModelMismatchError
from skycaption.model import ModelFolder

# Alembic keeps the migration under way in module globals.
_ALEMBIC = threading.Lock()
_TAKE_REVISION = (
    sa.update(schema.archive).values(revision=schema.archive.c.revision + 1).returning(schema.archive.c.revision)
)


@dataclass(frozen=True, slots=True)
class Write:
    """A transaction that holds the archive's one write lock."""

    connection: sa.Connection
    revision: int


class Database:
    """An archive's catalog. Any number of threads and processes may have it open. An empty one is given its schema."""

    def __init__(self, store: Store, model: ModelFolder, *, migrate: bool = False, create: bool = True) -> None:
        self.store = store
        try:
            self._open(model, migrate=migrate or store.migrates_itself, create=create)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """One consistent view, which never waits for a writer."""
        with self._transaction(self.store.begin_read) as connection:
            yield connection

    def rows(self, statement: sa.Executable, parameters: Mapping[str, Any] | None = None) -> Sequence[Row]:
        """One statement is consistent by itself, so this spares a search the cost of a transaction."""
        with self._explained(), self.store.engine.connect() as connection:
            return connection.execute(statement, parameters).all()

    @contextmanager
    def write(self) -> Iterator[Write]:
        """Takes the next revision. When the block ends, all of it is on disk or none of it is."""
        with self._transaction(self.store.begin_write) as connection:
            revision = connection.execute(_TAKE_REVISION).scalar_one()
            connection.execute(sa.insert(schema.history), {"revision": revision, "mark": secrets.token_hex(8)})
            yield Write(connection, revision)

    def close(self) -> None:
        self.store.engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        with self._explained(), self.store.engine.begin() as connection:
            connection.exec_driver_sql(begin)
            yield connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        self.store.check()
        try:
            yield
        except sa.exc.TimeoutError:
            raise BusyError(f"All connections to {self.store.where} are in use. Try again shortly.") from None
        except sa.exc.DBAPIError as error:
            if known := self.store.explain(error.orig):
                raise known from None
            raise

    def _open(self, model: ModelFolder, *, migrate: bool, create: bool) -> None:
        where, version = self.store.where, self._version()
        if not (version or create):
            raise ArchiveError(f"The catalog in {where} is blank, as after a copy that failed. Use another backup.")
        if version and version > schema.VERSION:
            raise ArchiveError(f"The archive in {where} was written by a newer skycaption. Upgrade this one.")
        if version != schema.VERSION:
            if version and not migrate:
                raise ArchiveError(f"The archive in {where} has an older schema. Run 'skycaption migrate'.")
            with self._explained(), self.store.migrating():
                self._migrate(model)
        with self.read() as connection:
            stored = connection.execute(sa.select(schema.archive)).one()
        if stored.fingerprint != model.fingerprint:
            raise ModelMismatchError(
                f"The archive in {where} was made with another model ({stored.model}, {stored.fingerprint}). "
                "Name that model with --model or SKYCAPTION_MODEL, or index into a new archive with --from. "
                "If you have just upgraded, the changelog says where to find it."
            )

    def _version(self) -> str | None:
        """Read without Alembic, which takes a while to import."""
        with self.read() as connection:
            if not sa.inspect(connection).has_table("alembic_version"):
                return None
            version: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
            return version

    def _migrate(self, model: ModelFolder) -> None:
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        with _ALEMBIC, self._transaction(self.store.begin_write) as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
            if connection.scalar(sa.select(schema.archive.c.key)) is None:
                first = {"key": 1, "model": model.name, "fingerprint": model.fingerprint, "revision": 0}
                connection.execute(sa.insert(schema.archive), first)
                connection.execute(sa.insert(schema.history), {"revision": 0, "mark": secrets.token_hex(8)})
