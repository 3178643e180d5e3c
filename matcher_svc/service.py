"""The matcher: one archive, opened on first use."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING

import sqlalchemy as sa

from matcher_svc.catalog.database import Database, Write
from skycaption.archive import ArchiveFolder
from skycaption.common.v1.search_pb2 import Hit, LeftOut
from skycaption.errors import SkycaptionError, disk_errors
from skycaption.lazy import Lazy
from skycaption.settings import Settings

if TYPE_CHECKING:
    from matcher_svc.live import LiveIndex
    from matcher_svc.search import Search

# A process that wrote this many times leaves a snapshot for the next, though it never searched.
_SNAPSHOT_AFTER_WRITES = 20


class Matcher:
    """Reading needs the archive to exist. Planning and writing make it. Only a search loads the index."""

    def __init__(self, settings: Settings) -> None:
        self._folder = ArchiveFolder(settings.archive)
        self._model = settings.model_folder
        self._database = Lazy(self._open)
        self._live = Lazy(self._load)
        self._writes = 0

    def read(self, *, create: bool = False) -> AbstractContextManager[sa.Connection]:
        return (self._database.get() if create else self._existing()).read()

    @contextmanager
    def write(self, *, create: bool = True) -> Iterator[Write]:
        with (self._database.get() if create else self._existing()).write() as write:
            yield write
        self._writes += 1

    def search(self, search: "Search") -> tuple[list[Hit], LeftOut]:
        from matcher_svc.search import run

        return run(search, self._existing(), self._live.get())

    def warm(self) -> None:
        self._live.get().current()

    def close(self) -> None:
        if self._writes >= _SNAPSHOT_AFTER_WRITES:
            with suppress(SkycaptionError):
                self.warm()
        if self._live.loaded:
            self._live.loaded.close()
        if self._database.loaded:
            self._database.loaded.close()

    def _existing(self) -> Database:
        if not self._database.loaded:
            self._folder.require()
        return self._database.get()

    def _open(self) -> Database:
        with disk_errors():
            self._folder.prepare(self._model)
            return Database(self._folder, self._model)

    def _load(self) -> "LiveIndex":
        from matcher_svc.live import LiveIndex

        return LiveIndex(self._database.get(), self._folder.snapshots)
