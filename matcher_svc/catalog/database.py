"""Hands out transactions on a catalog."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import sqlalchemy as sa

from matcher_svc.catalog import inspecting, schema
from matcher_svc.catalog.backends.stores import Store
from matcher_svc.catalog.rows import Row
from skycaption.errors import ArchiveError, BusyError, ModelMismatchError
from skycaption.model import ModelFolder

_MODEL = schema.archive.c["model", "fingerprint"]
_TAKE_REVISION = (
    sa.update(schema.archive)
    .values(revision=schema.archive.c.revision + 1)
    .returning(schema.archive.c.revision, *_MODEL)
)


@dataclass(frozen=True, slots=True)
class Write:
    """A transaction that holds the archive's one write lock."""

    connection: sa.Connection
    revision: int


class Database:
    """An archive's catalog. Any number of threads and processes may have it open.

    With a `fingerprint`, it refuses to work with what another model made, as a restore may put that there at any time.
    """

    def __init__(self, store: Store, fingerprint: str | None = None) -> None:
        self.store = store
        self._fingerprint = fingerprint

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.store.engine.dispose()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """One consistent view, which never waits for a writer."""
        with self.explained(), self._transaction(self.store.begin_read) as connection:
            yield connection

    def rows(self, statement: sa.Executable, parameters: Mapping[str, Any] | None = None) -> Sequence[Row]:
        """One statement is consistent by itself, so this spares a search the cost of a transaction."""
        with self.explained(), self.store.engine.connect() as connection:
            return connection.execute(statement, parameters).all()

    @contextmanager
    def write(self) -> Iterator[Write]:
        """Takes the next revision. When the block ends, all of it is on disk or none of it is."""
        if not self.store.writable:
            raise ArchiveError(
                f"The archive in {self.store.where} is read-only. Check its permissions, or copy it with "
                "'skycaption backup' and change the copy."
            )
        with self._writing() as connection:
            taken = connection.execute(_TAKE_REVISION).one()
            self._check_model(taken)
            connection.execute(sa.insert(schema.history), {"revision": taken.revision, "mark": secrets.token_hex(8)})
            yield Write(connection, taken.revision)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns the driver's errors into ours."""
        with self.store.unharmed():
            try:
                yield
            except sa.exc.TimeoutError:
                raise BusyError(f"All connections to {self.store.where} are in use. Try again shortly.") from None
            except sa.exc.DBAPIError as error:
                if known := self.store.explain(error.orig):
                    raise known from None
                raise

    def inspect(self) -> inspecting.Facts:
        with self.read() as connection:
            return inspecting.inspect(connection, self.store.where)

    def check_model(self, connection: sa.Connection) -> None:
        self._check_model(connection.execute(sa.select(*_MODEL)).one())

    def prepare(self, model: ModelFolder, *, migrate: bool = False) -> None:
        """Gives a new database its schema, and updates an older one. A read-only catalog is read as it is."""
        with self.read() as connection:
            if not (self.store.shared and inspecting.is_blank(connection)):
                if (
                    inspecting.inspect(connection, self.store.where).version == schema.VERSION
                    or not self.store.writable
                ):
                    return
                if self.store.shared and not migrate:
                    raise ArchiveError(
                        f"The archive in {self.store.where} has an older schema. Run 'skycaption migrate'."
                    )
        from matcher_svc.catalog.migrations.running import upgrade

        with self._writing() as connection:
            self.store.lock_schema(connection)
            upgrade(connection, model)

    @contextmanager
    def anew(self, model: ModelFolder) -> Iterator[sa.Connection]:
        """A transaction in which the catalog is an empty one of `model`, whatever it was before."""
        from matcher_svc.catalog.migrations.running import upgrade

        with self._writing() as connection:
            self.store.lock_schema(connection)
            schema.tables.drop_all(connection)
            inspecting.VERSIONS.drop(connection, checkfirst=True)
            upgrade(connection, model)
            yield connection

    @contextmanager
    def _writing(self) -> Iterator[sa.Connection]:
        with self.explained(), self.store.writers_turn(), self._transaction(self.store.begin_write) as connection:
            yield connection

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        with self.store.engine.begin() as connection:
            connection.exec_driver_sql(begin)
            yield connection

    def _check_model(self, stored: Row) -> None:
        if self._fingerprint not in (None, stored.fingerprint):
            raise ModelMismatchError(
                f"The archive in {self.store.where} was made with another model ({stored.model}, {stored.fingerprint})."
                " Name that model with --model or SKYCAPTION_MODEL, or index into a new archive with --from. "
                "Every backup holds it in model/. After a restore, restart 'skycaption serve'."
            )
