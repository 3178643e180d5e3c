"""The folder that holds an archive."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from skycaption.errors import ArchiveError, NotFoundError
from skycaption.runtime.home import user_namespace, write_private

if TYPE_CHECKING:
    from skycaption.model import ModelFolder


@dataclass(frozen=True, slots=True)
class ArchiveFolder:
    """Names the parts of an archive, and makes a new one."""

    path: Path

    @property
    def catalog(self) -> Path:
        return self.path / "catalog.sqlite"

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

    def require(self) -> None:
        if not self.catalog.is_file():
            raise NotFoundError(
                f"There is no archive in {self.path}. Make one with 'skycaption index FOLDER', "
                "or name another with --archive."
            )

    def prepare(self, model: "ModelFolder") -> None:
        """Makes the folder private and gives it a copy of the model, unless it is an archive already."""
        from filelock import FileLock

        if self.catalog.is_file():
            return
        if self.path.exists() and not self._is_free():
            raise ArchiveError(f"{self.path} holds other files and no archive. Give --archive a new or empty folder.")
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A mounted volume may belong to someone else. The catalog's own mode then keeps it private.
        with suppress(PermissionError):
            self.path.chmod(0o700)
        with FileLock(self.lock):
            if not self.model.is_dir():
                draft = self.path / ".model"
                for file in model.files():
                    copy = draft / file.relative_to(model.path)
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, copy)
                draft.rename(self.model)
            # A server's user may have no home folder.
            with suppress(OSError):
                write_private(self.namespace, user_namespace(), replace=False)
            self.catalog.touch(mode=0o600)

    def owner_namespace(self) -> str:
        return self.namespace.read_text(encoding="utf-8").strip() if self.namespace.is_file() else user_namespace()

    def adopt_namespace(self, original: "ArchiveFolder") -> None:
        """A copy's paths belong to whoever owned the original's."""
        if original.namespace.is_file():
            write_private(self.namespace, original.owner_namespace())

    def _is_free(self) -> bool:
        """Whether it is empty, but for hidden files, or holds an archive that someone has begun to make."""
        return self.path.is_dir() and (
            all(file.name.startswith(".") or file.name == "lost+found" for file in self.path.iterdir())
            or self.lock.exists()
        )
