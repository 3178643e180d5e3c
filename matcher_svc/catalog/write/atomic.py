"""Makes the parts of an archive folder out of sight, and puts them in place once they are whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from matcher_svc.catalog.backends.sqlite import Sqlite
from matcher_svc.catalog.backends.stores import Store
from matcher_svc.catalog.database import Database
from skycaption.errors import ArchiveError, ModelError, disk_errors
from skycaption.model import ModelFolder
from skycaption.runtime.archive import ArchiveFolder
from skycaption.runtime.home import user_namespace, write_private


class AtomicWrite:
    """It lies within the folder, as that may be a mount point, which cannot be renamed or replaced."""

    def __init__(self, folder: ArchiveFolder) -> None:
        self._folder = folder
        self._parts = ArchiveFolder(folder.draft)

    def add_model(self, model: ModelFolder) -> None:
        with suppress(ModelError):
            if ModelFolder.open(self._folder.model).fingerprint == model.fingerprint:
                return
        self._parts.model.mkdir()
        for file in model.files():
            _flush(shutil.copyfile(file, self._parts.model / file.name))

    def add_namespace(self, original: ArchiveFolder) -> None:
        """A copy's paths belong to whoever owned the original's."""
        if original.namespace.is_file():
            write_private(self._parts.namespace, original.owner_namespace())
        elif not self._folder.namespace.is_file():
            # A server's user may have no home folder.
            with suppress(OSError):
                write_private(self._parts.namespace, user_namespace())

    @contextmanager
    def add_catalog(self, model: ModelFolder) -> Iterator[tuple[Store, sa.Connection]]:
        """Gives an empty catalog to fill."""
        store = Sqlite(self._folder, draft=True)
        with Database(store) as database:
            with database.anew(model) as connection:
                yield store, connection
            with database.explained():
                store.allow_readers()

    def put_in_place(self) -> None:
        """The catalog goes last, as it is what makes the folder an archive."""
        folder, parts = self._folder, self._parts
        if parts.model.exists():
            with suppress(FileNotFoundError):
                folder.model.rename(parts.path / "replaced")
            parts.model.rename(folder.model)
        if parts.namespace.exists():
            _flush(parts.namespace)
            parts.namespace.replace(folder.namespace)
        if parts.catalog.exists():
            # SQLite would replay the old file's log into the new one.
            for log in folder.catalog_logs:
                log.unlink(missing_ok=True)
            parts.catalog.replace(folder.catalog)
        # Some network file systems cannot flush a folder.
        with suppress(OSError):
            _flush(folder.path)


@contextmanager
def atomic_write(folder: ArchiveFolder) -> Iterator[AtomicWrite]:
    """What is added to the draft takes the place of the folder's own, if the block ends well. Others wait meanwhile."""
    with disk_errors():
        if not (folder.is_vacant() or folder.is_claimed()):
            raise ArchiveError(f"{folder.path} holds other files and no archive. Give --archive a new or empty folder.")
        is_new = not folder.path.exists()
        folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not folder.catalog.exists():
            # A mounted volume may belong to someone else. The catalog's own mode then keeps it private.
            with suppress(PermissionError):
                folder.path.chmod(0o700)
        with FileLock(folder.lock):
            shutil.rmtree(folder.draft, ignore_errors=True)
            folder.draft.mkdir(mode=0o700)
            try:
                yield (draft := AtomicWrite(folder))
                draft.put_in_place()
            finally:
                shutil.rmtree(folder.draft, ignore_errors=True)
                if is_new and list(folder.path.iterdir()) == [folder.lock]:
                    shutil.rmtree(folder.path, ignore_errors=True)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
