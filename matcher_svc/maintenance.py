"""Backs up and restores the catalog that the settings name. The catalog that is copied is never changed."""

from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from matcher_svc.catalog import schema
from matcher_svc.catalog.backends.stores import DamagedError, damaged
from matcher_svc.catalog.database import Database
from matcher_svc.catalog.write.atomic import atomic_write
from matcher_svc.catalog.write.copying import copy_catalog
from matcher_svc.opening import store_of
from matcher_svc.settings import MatcherSettings
from skycaption.errors import ArchiveError, InvalidInputError, ModelError, ModelMismatchError
from skycaption.model import ModelFolder
from skycaption.runtime.archive import ArchiveFolder
from skycaption.runtime.catalog import Catalog


def back_up(settings: MatcherSettings, path: Path) -> int:
    """Makes `path`, whole or not at all, an archive like the settings' own. Returns the number of items."""
    catalog, backup = settings.catalog, ArchiveFolder(path)
    with Database(store_of(catalog)) as source:
        model = _model_of(source, catalog.folder, settings)
        _require_vacant(backup)
        with atomic_write(backup) as draft:
            _require_vacant(backup)
            draft.add_model(model)
            draft.add_namespace(catalog.folder)
            with draft.add_catalog(model) as target:
                return copy_catalog(source, *target)


def restore(settings: MatcherSettings, path: Path, *, replace: bool) -> int:
    """Copies the archive in `path` over the settings' own, which may be in use. Returns the number of items."""
    catalog, backup = settings.catalog, ArchiveFolder(path)
    if catalog.holder and catalog.holder.resolve() == path.resolve():
        raise InvalidInputError(f"{path} is the archive itself. Name another with --archive.")
    with Database(store_of(Catalog(backup))) as source:
        model = _model_of(source, backup, settings)
        if catalog.holder is None:
            if (items := _overwrite(catalog, source, model, replace=replace)) is not None:
                return items
            with Database(store_of(catalog)) as database, database.anew(model) as connection:
                return copy_catalog(source, database.store, connection)
        with atomic_write(catalog.folder) as draft:
            draft.add_model(model)
            draft.add_namespace(backup)
            exists = catalog.folder.catalog.exists()
            if exists and (items := _overwrite(catalog, source, model, replace=replace)) is not None:
                return items
            with draft.add_catalog(model) as target:
                return copy_catalog(source, *target)


def _overwrite(catalog: Catalog, source: Database, model: ModelFolder, *, replace: bool) -> int | None:
    """In one transaction, so that running servers carry on. Gives None if the catalog is too damaged for that."""
    with Database(store_of(catalog)) as target:
        where = target.store.where
        try:
            with target.read() as connection:
                if not target.store.is_intact(connection):
                    raise damaged(where)
            target.prepare(model)
        except DamagedError:
            if replace:
                return None
            raise
        with target.write() as write:
            if not replace and write.connection.scalar(sa.select(sa.exists().where(~schema.sources.c.deleted))):
                raise ArchiveError(
                    f"The archive in {where} is not empty, and all in it would be lost. "
                    "Name a new one, or give 'restore' --replace."
                )
            return copy_catalog(source, target.store, write.connection)


def _model_of(source: Database, folder: ArchiveFolder, settings: MatcherSettings) -> ModelFolder:
    """The model that made the catalog: the folder's own, or else the settings'."""
    facts = source.inspect()
    with suppress(ModelError):
        if (own := ModelFolder.open(folder.model)).fingerprint == facts.fingerprint:
            return own
    with suppress(ModelError):
        if settings.model_folder.fingerprint == facts.fingerprint:
            return settings.model_folder
    raise ModelMismatchError(
        f"The model that made the archive in {source.store.where} ({facts.model}, {facts.fingerprint}) is not with "
        "it. Set SKYCAPTION_MODEL to a copy of that model, such as the model/ of another backup."
    )


def _require_vacant(folder: ArchiveFolder) -> None:
    if not folder.is_vacant():
        raise ArchiveError(f"{folder.path} is not empty. Name a new folder for each backup.")
