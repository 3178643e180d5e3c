"""A catalog in an archive folder."""

import errno
import os
import sqlite3
import stat
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout

from matcher_svc.catalog.backends.stores import ENGINE_OPTIONS, damaged, disk_full
from skycaption import errors
from skycaption.runtime.archive import ArchiveFolder

_LOCK_WAIT_SECONDS = 60
_POLL_SECONDS = 0.005
# A block of tiles is megabytes, so a new catalog has larger pages, and the log holds several blocks. Pages of 16 kB
# would waste a fifth of the file.
_FOR_TILES = ("page_size = 8192", "wal_autocheckpoint = 4000")


class Sqlite:
    """On storage that this user cannot write to, it is read without making any file beside it."""

    begin_read = "BEGIN"
    begin_write = "BEGIN IMMEDIATE"
    shared = False

    def __init__(self, folder: ArchiveFolder, *, draft: bool = False) -> None:
        """With `draft`, it is a new file in the folder's draft."""
        self.where = str(folder.path)
        self._draft = draft
        if draft:
            folder = ArchiveFolder(folder.draft)
            folder.catalog.touch(mode=0o600)
        self._file = folder.catalog
        self._log, self._log_index = folder.catalog_logs
        self._opened = self._file.stat()
        # Whoever may write to the catalog may take it.
        mode = stat.S_IMODE(self._opened.st_mode) | 0o600
        self._turn = FileLock(folder.write_lock, mode=mode, poll_interval=_POLL_SECONDS)
        self._thread_turn = threading.RLock()
        self.writable = all(os.access(path, os.W_OK) for path in (folder.path, self._file))
        # A reader that takes no locks would keep stale pages if its owner wrote, so it connects anew each time.
        pool = {"poolclass": sa.QueuePool, "max_overflow": -1} if self.writable else {"poolclass": sa.NullPool}
        self.engine = sa.create_engine("sqlite://", creator=self._connect, **pool, **ENGINE_OPTIONS)

    @contextmanager
    def unharmed(self) -> Iterator[None]:
        before = self._stat()
        # SQLite would take it for a new database, and delete its log.
        if not (before.st_size or self._draft):
            raise damaged(self.where, "is blank, as after a copy that failed")
        unlocked = not (self.writable or self._log_index.exists())
        try:
            yield
        finally:
            if unlocked and self._stat().st_mtime_ns != before.st_mtime_ns:
                raise errors.BusyError(f"The archive in {self.where} was written to while being read. Try again.")

    @contextmanager
    def writers_turn(self) -> Iterator[None]:
        """SQLite gives up its own write lock before the checkpoint with which a commit may end.

        Up to 3.51.2, another connection's commit at that moment can reset the log unnoticed, and later pages are lost
        ("the WAL-reset bug"). Readers never checkpoint, but for the last to close, which locks all others out first.
        """
        with ExitStack() as turn:
            # A file lock is polled, so the threads of one process queue for it here, and each follows the last at once.
            if not self._thread_turn.acquire(timeout=_LOCK_WAIT_SECONDS):
                raise self._busy()
            turn.callback(self._thread_turn.release)
            try:
                turn.enter_context(self._turn.acquire(_LOCK_WAIT_SECONDS))
            except Timeout:
                raise self._busy() from None
            except OSError as error:
                is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
                raise (disk_full(self.where) if is_full else self._forbidden()) from None
            yield

    def lock_schema(self, connection: sa.Connection) -> None:
        """A write's own lock does so."""

    def explain(self, error: BaseException | None) -> errors.SkycaptionError | None:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                return disk_full(self.where)
            case sqlite3.SQLITE_BUSY:
                return self._busy()
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                return damaged(self.where)
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
                return self._forbidden()
        return None

    def is_intact(self, connection: sa.Connection) -> bool:
        return bool(connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar() == "ok")

    def continue_keys(self, connection: sa.Connection, table: sa.Table) -> None:
        """AUTOINCREMENT does so by itself."""

    def allow_readers(self) -> None:
        """Lets readers and a writer work at once. It comes after a draft is filled, or that would be written twice."""
        with self.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    def _busy(self) -> errors.BusyError:
        return errors.BusyError(f"Another process is keeping {self.where} locked. Try again when it is done.")

    def _forbidden(self) -> errors.ArchiveError:
        return errors.ArchiveError(f"The catalog in {self.where} cannot be opened. Check its permissions.")

    def _stat(self) -> os.stat_result:
        # SQLite would go on acknowledging writes to a file that has no name any more.
        with suppress(OSError):
            if os.path.samestat(found := self._file.stat(), self._opened):
                return found
        raise errors.ArchiveError(
            f"The archive in {self.where} was deleted, moved or replaced while in use. Restart 'skycaption serve', "
            "or the command."
        )

    def _connect(self) -> sqlite3.Connection:
        if self.writable:
            # In WAL mode anything less than FULL can lose an acknowledged write in a power cut.
            return _connect(self._file, "mode=rw", "foreign_keys = ON", "synchronous = FULL", *_FOR_TILES)
        if not self._log.exists():
            return _connect(self._file, "immutable=1")
        if self._log_index.exists():
            return _connect(self._file, "mode=ro")
        # A copy of an open archive. Its last writes are in the log, which SQLite can index in memory only this way.
        return _connect(self._file, "mode=ro&vfs=unix-none", "locking_mode = EXCLUSIVE")


def _connect(file: Path, parameters: str, *pragmas: str) -> sqlite3.Connection:
    uri = f"{file.absolute().as_uri()}?{parameters}"
    # With an isolation level, the driver would begin a transaction only at the first write, and never for reads or DDL.
    connection = sqlite3.connect(uri, _LOCK_WAIT_SECONDS, uri=True, isolation_level=None, check_same_thread=False)
    try:
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}")
    except sqlite3.Error:
        connection.close()
        raise
    return connection
