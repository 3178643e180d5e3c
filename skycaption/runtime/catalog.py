"""Which catalog is meant: the database that the environment names, or else the archive folder's own."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from skycaption.runtime.archive import ArchiveFolder
from skycaption.runtime.environment import secret
from skycaption.runtime.home import default_archive


@dataclass(frozen=True, slots=True)
class Catalog:
    """With a `database_url`, the folder holds only snapshots."""

    folder: ArchiveFolder
    database_url: str | None = field(default=None, repr=False)

    @classmethod
    def chosen(cls, archive: str | os.PathLike[str] | None = None) -> Self:
        path = Path(archive or os.environ.get("SKYCAPTION_ARCHIVE") or default_archive())
        return cls(ArchiveFolder(path.expanduser().absolute()), secret("database_url"))

    @property
    def holder(self) -> Path | None:
        """The folder that holds it, if one does."""
        return None if self.database_url else self.folder.path

    def require(self) -> None:
        if self.holder:
            self.folder.require()
