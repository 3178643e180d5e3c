"""A catalog in PostgreSQL."""

import selectors
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import psycopg
import sqlalchemy as sa

from matcher_svc.catalog.backends.stores import ENGINE_OPTIONS, damaged, disk_full
from skycaption import errors

PING_SECONDS = 4
_MIGRATION_LOCK = 0x736B7963


class Postgres:
    begin_read = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
    # Writers queue on the revision's row, and each then sees all that those before it committed.
    begin_write = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"
    writable = True
    shared = True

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
        self.engine = sa.create_engine(url, pool_size=8, max_overflow=8, **ENGINE_OPTIONS)
        sa.event.listen(self.engine, "checkout", _ping)

    def unharmed(self) -> AbstractContextManager[None]:
        """A database that is in use cannot be dropped."""
        return nullcontext()

    def writers_turn(self) -> AbstractContextManager[None]:
        """The server keeps its writers apart."""
        return nullcontext()

    def lock_schema(self, connection: sa.Connection) -> None:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))

    def explain(self, error: BaseException | None) -> errors.SkycaptionError | None:
        match getattr(error, "sqlstate", None):
            case "53100":
                return disk_full(self.where)
            case "42501" | "25006":
                return errors.ArchiveError(f"This user may not write to {self.where}. Check its role and its host.")
            case "42P01" | "XX001" | "XX002":
                return damaged(self.where)
        if not isinstance(error, psycopg.OperationalError):
            return None
        return errors.UnreachableError(
            f"The matcher cannot reach {self.where}. Check that PostgreSQL is up, and the host, name and password in "
            "SKYCAPTION_DATABASE_URL."
        )

    def is_intact(self, connection: sa.Connection) -> bool:
        """The server looks after its own files."""
        return True

    def continue_keys(self, connection: sa.Connection, table: sa.Table) -> None:
        if (key := table.autoincrement_column) is not None:
            sequence = sa.func.pg_get_serial_sequence(table.name, key.name)
            highest = sa.func.greatest(sa.select(sa.func.max(key)).scalar_subquery(), sa.func.nextval(sequence))
            connection.execute(sa.select(sa.func.setval(sequence, highest)))


def _ping(connection: psycopg.Connection[Any], *_: object) -> None:
    """The pool's own ping has no time limit, and a frozen server would hold it for ever."""
    wire = connection.pgconn
    with suppress(psycopg.OperationalError), selectors.DefaultSelector() as selector:
        wire.send_query(b"")
        selector.register(wire.socket, selectors.EVENT_READ)
        while wire.is_busy() and selector.select(PING_SECONDS):
            wire.consume_input()
        if not wire.is_busy():
            statuses = [result.status for result in iter(wire.get_result, None)]
            if statuses == [psycopg.pq.ExecStatus.EMPTY_QUERY]:
                return
    raise sa.exc.InvalidatePoolError("PostgreSQL does not answer")
