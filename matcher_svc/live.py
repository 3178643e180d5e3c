"""Keeps the index in step with the catalog, whichever process writes to it."""

import logging
import threading
from pathlib import Path

import sqlalchemy as sa

from matcher_svc.catalog.database import Database
from matcher_svc.catalog.read import changes
from matcher_svc.catalog.read.changes import Position
from matcher_svc.index import Index
from skycaption.runtime import metrics
from skycaption.shards import Shard

_log = logging.getLogger(__name__)
SNAPSHOT_AFTER_ITEMS = 500
"""Fewer changes than this are quicker to replay from the catalog than to save."""


class LiveIndex:
    """Starts from the newest snapshot that belongs to this catalog's history, and replays what came after."""

    def __init__(self, database: Database, snapshots: Path, shard: Shard) -> None:
        self.shard = shard
        self._database = database
        self._snapshots = snapshots
        self._suffix = f".{shard.index}-of-{shard.count}"
        self._lock = threading.Lock()
        self._state: tuple[Index, Position] | None = None
        self._unsaved = 0
        self._saving: threading.Thread | None = None

    def current(self) -> Index:
        """The index, holding every write that was acknowledged before this call."""
        head = Position(*self._database.rows(changes.HEAD)[0])
        if (state := self._state) and state[1] == head:
            return state[0]
        with self._lock, self._database.read() as connection:
            return self._catch_up(connection)

    def close(self) -> None:
        if self._saving:
            self._saving.join()

    def _catch_up(self, connection: sa.Connection) -> Index:
        # A catalog restored from a backup does not have the position that the index reached.
        if self._state and changes.position_at(connection, self._state[1].revision) == self._state[1]:
            index = self._state[0]
        else:
            index = self._load(connection)
        head, since = changes.head(connection), index.revision
        if head.revision > since:
            sources = changes.changed_sources(connection, since, self.shard)
            index.apply(
                head.revision,
                changes.new_words(connection, since),
                sources,
                changes.entries(connection, since, self.shard),
            )
            self._unsaved += sum(max(count, 1) for count in sources.values())
        self._state = index, head
        metrics.INDEX_ITEMS.set(len(index))
        idle = not (self._saving and self._saving.is_alive())
        if idle and self._database.store.writable and self._unsaved >= max(SNAPSHOT_AFTER_ITEMS, len(index) // 20):
            self._unsaved = 0
            self._saving = threading.Thread(target=self._save, args=self._state, name="snapshot")
            self._saving.start()
        return index

    def _load(self, connection: sa.Connection) -> Index:
        self._database.check_model(connection)
        for revision, path in sorted(self._saved(), reverse=True):
            position = changes.position_at(connection, revision)
            index = Index.load(path, position.mark) if position else None
            if index is not None and index.revision == revision:
                return index
        return Index()

    def _save(self, index: Index, position: Position) -> None:
        try:
            older = [path for revision, path in self._saved() if revision != position.revision]
            self._snapshots.mkdir(mode=0o700, parents=True, exist_ok=True)
            index.save(self._snapshots / f"{position.revision}{self._suffix}", position.mark)
            for path in older:
                path.unlink(missing_ok=True)
        except OSError as error:
            _log.warning("No snapshot was saved, so the next start will be slower: %s.", error.strerror)

    def _saved(self) -> list[tuple[int, Path]]:
        return [(int(path.stem), path) for path in self._snapshots.glob(f"*{self._suffix}") if path.stem.isdecimal()]
