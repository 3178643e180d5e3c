"""Opens the catalog that the settings name."""

from contextlib import ExitStack

from matcher_svc.catalog.backends.sqlite import Sqlite
from matcher_svc.catalog.backends.stores import Store
from matcher_svc.catalog.database import Database
from matcher_svc.catalog.write.atomic import atomic_write
from matcher_svc.settings import MatcherSettings
from skycaption.errors import disk_errors
from skycaption.model import ModelFolder
from skycaption.runtime.archive import ArchiveFolder
from skycaption.runtime.catalog import Catalog


def store_of(catalog: Catalog) -> Store:
    if catalog.database_url:
        # Imported here, as its driver would slow the start of every command.
        from matcher_svc.catalog.backends.postgres import Postgres

        return Postgres(catalog.database_url)
    with disk_errors():
        catalog.require()
        return Sqlite(catalog.folder)


def open_catalog(settings: MatcherSettings, *, migrate: bool = False) -> Database:
    """Ready for use with the settings' model. Makes it if it is not there."""
    catalog, model = settings.catalog, settings.model_folder
    if catalog.holder and not catalog.folder.exists():
        _make_archive(catalog.folder, model)
    with ExitStack() as failing:
        database = failing.enter_context(Database(store_of(catalog), model.fingerprint))
        database.prepare(model, migrate=migrate)
        with database.read() as connection:
            database.check_model(connection)
        failing.pop_all()
    return database


def _make_archive(folder: ArchiveFolder, model: ModelFolder) -> None:
    with atomic_write(folder) as draft:
        # Another process may have made it while this one waited.
        if not folder.catalog.exists():
            draft.add_model(model)
            draft.add_namespace(folder)
            with draft.add_catalog(model):
                pass
