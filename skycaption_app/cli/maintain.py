"""`skycaption backup`, `restore` and `migrate`. They work on SKYCAPTION_DATABASE_URL if set, else the archive."""

from pathlib import Path
from typing import Annotated

import typer

from skycaption_app.cli import options
from skycaption_app.terminal import counted, plain


def backup(
    folder: Annotated[Path, typer.Argument(help="A new folder. It becomes an archive in its own right.")],
    archive: options.Archive = None,
    model: options.Model = None,
) -> None:
    """Copy an archive, even while it is in use."""
    from matcher_svc import maintenance
    from matcher_svc.settings import MatcherSettings

    items = maintenance.back_up(MatcherSettings.load(archive=archive, model=model), folder.absolute())
    typer.echo(plain(f"Backed up {counted(items, 'item')} in {folder}"))


def restore(
    folder: Annotated[Path, typer.Argument(help="A backup, or any archive.")],
    replace: Annotated[bool, typer.Option("--replace", help="Throw away what the target holds now.")] = False,
    archive: options.Archive = None,
) -> None:
    """Copy a backup into an archive or PostgreSQL. Running servers notice."""
    from matcher_svc import maintenance
    from matcher_svc.settings import MatcherSettings

    items = maintenance.restore(MatcherSettings.load(archive=archive), folder, replace=replace)
    typer.echo(plain(f"Restored {counted(items, 'item')} from {folder}"))


def migrate(archive: options.Archive = None, model: options.Model = None) -> None:
    """Make a catalog's schema, or bring it up to date. Only PostgreSQL needs this."""
    from matcher_svc import maintenance
    from matcher_svc.settings import MatcherSettings

    database = maintenance.open_catalog(MatcherSettings.load(archive=archive, model=model), migrate=True)
    database.close()
    typer.echo(plain(f"The catalog in {database.store.where} is up to date."))
