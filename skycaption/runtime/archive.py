"""The folder that holds an archive."""

from dataclasses import dataclass
from pathlib import Path

from skycaption.errors import ArchiveError, NotFoundError
from skycaption.runtime.home import user_namespace


@dataclass(frozen=True, slots=True)
class ArchiveFolder:
    """Names the parts of an archive."""

    path: Path

    @property
    def catalog(self) -> Path:
        return self.path / "catalog.sqlite"

    @property
    def catalog_logs(self) -> tuple[Path, Path]:
        """SQLite's write-ahead log and its index, which are there while the catalog is open."""
        return self.path / "catalog.sqlite-wal", self.path / "catalog.sqlite-shm"

    @property
    def model(self) -> Path:
        """The archive's own copy of its model, so that no upgrade can strand it."""
        return self.path / "model"

    @property
    def snapshots(self) -> Path:
        """Derived from the catalog, and safe to delete."""
        return self.path / "snapshots"

    @property
    def namespace(self) -> Path:
        """Holds the owner's namespace, so that it travels with the archive."""
        return self.path / "namespace"

    @property
    def lock(self) -> Path:
        return self.path / ".lock"

    @property
    def write_lock(self) -> Path:
        """Held by whoever writes to the catalog."""
        return self.path / ".write-lock"

    @property
    def draft(self) -> Path:
        """Where new parts are made, by whoever holds the lock."""
        return self.path / ".draft"

    def exists(self) -> bool:
        """Raises if it did once, as a new archive in its place would hide the loss."""
        # In this order, one that another process is just making is never taken for a lost one.
        was_made = self.model.is_dir() and self.is_claimed() and not self.draft.exists()
        if self.catalog.is_file():
            return True
        if was_made:
            raise ArchiveError(
                f"The archive in {self.path} has lost its catalog. Put a backup in its place with "
                "'skycaption restore BACKUP', or index into a new archive."
            )
        return False

    def require(self) -> None:
        if not self.exists():
            raise NotFoundError(
                f"There is no archive in {self.path}. Make one with 'skycaption index FOLDER', "
                "or name another with --archive."
            )

    def is_vacant(self) -> bool:
        """Whether it is missing or empty, but for hidden files and what a new file system starts with."""
        return not self.path.exists() or (
            self.path.is_dir()
            and all(file.name.startswith(".") or file.name == "lost+found" for file in self.path.iterdir())
        )

    def is_claimed(self) -> bool:
        """Whether it is an archive, the start of one or the remains of one."""
        return self.lock.exists() or self.catalog.is_file() or (self.namespace.is_file() and self.model.is_dir())

    def owner_namespace(self) -> str:
        return self.namespace.read_text(encoding="utf-8").strip() if self.namespace.is_file() else user_namespace()
