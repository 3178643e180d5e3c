"""Backing up, restoring and migrating the catalog that the settings name."""

import tempfile
from contextlib import closing
from pathlib import Path

from matcher_svc.catalog.copying import copy_catalog
from matcher_svc.catalog.database import Database
from matcher_svc.catalog.stores import Postgres, Sqlite
from matcher_svc.settings import MatcherSettings
from skycaption.errors import ArchiveError, InvalidInputError, disk_errors
from skycaption.model import ModelFolder
from skycaption.runtime.archive import ArchiveFolder


def open_catalog(settings: MatcherSettings, *, migrate: bool = False) -> Database:
    """Makes it if it is not there."""
    if settings.database_url:
        return Database(Postgres(settings.database_url.get_secret_value()), settings.model_folder, migrate=migrate)
    return _open_folder(ArchiveFolder(settings.archive), settings.model_folder)


def require_catalog(settings: MatcherSettings) -> None:
    if not settings.database_url:
        ArchiveFolder(settings.archive).require()


def back_up(settings: MatcherSettings, folder: Path) -> int:
    """Makes `folder`, whole or not at all, an archive like the settings' own. Returns the number of items."""
    require_catalog(settings)
    if folder.exists() and any(folder.iterdir()):
        raise ArchiveError(f"{folder} is not empty. Name a new folder for each backup.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".skycaption-") as scratch:
        draft = ArchiveFolder(Path(scratch, "backup"))
        with closing(open_catalog(settings)) as source, closing(_open_folder(draft, settings.model_folder)) as target:
            items = copy_catalog(source, target, replace=False)
        draft.adopt_namespace(ArchiveFolder(settings.archive))
        draft.path.replace(folder)
    return items


def restore(settings: MatcherSettings, folder: Path, *, replace: bool) -> int:
    """Copies the archive in `folder` over the settings' own, which may be in use. Returns the number of items."""
    backup = ArchiveFolder(folder)
    backup.require()
    if not settings.database_url and folder.resolve() == settings.archive.resolve():
        raise InvalidInputError(f"{folder} is the archive itself. Name another with --archive.")
    settings = MatcherSettings.load(archive=settings.archive, model=backup.model)
    with (
        closing(Database(Sqlite(backup), settings.model_folder, create=False)) as source,
        closing(open_catalog(settings)) as target,
    ):
        items = copy_catalog(source, target, replace=replace)
    if not settings.database_url:
        ArchiveFolder(settings.archive).adopt_namespace(backup)
    return items


def _open_folder(folder: ArchiveFolder, model: ModelFolder) -> Database:
    with disk_errors():
        folder.prepare(model)
        return Database(Sqlite(folder), model)
