"""`skycaption backup`, `restore` and `migrate`. They work on SKYCAPTION_DATABASE_URL if set, else the archive."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skycaption_app.cli import options
from skycaption_app.terminal import counted, plain

if TYPE_CHECKING:
    from matcher_svc.settings import MatcherSettings


def backup(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="A new or empty folder. It becomes an archive in its own right.")],
    archive: options.Archive = None,
    model: options.Model = None,
) -> None:
    """Copy an archive, even while it is in use."""
    from matcher_svc import maintenance

    items = maintenance.back_up(_settings(context, archive, model), folder.absolute())
    typer.echo(plain(f"Backed up {counted(items, 'item')} in {folder}"))


def restore(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="A backup, or any archive.")],
    replace: Annotated[bool, typer.Option("--replace", help="Throw away what the target holds now.")] = False,
    archive: options.Archive = None,
) -> None:
    """Copy a backup and its model into an archive or PostgreSQL, even a damaged one. Running servers notice."""
    from matcher_svc import maintenance

    items = maintenance.restore(_settings(context, archive), folder, replace=replace)
    typer.echo(plain(f"Restored {counted(items, 'item')} from {folder}"))


def migrate(context: typer.Context, archive: options.Archive = None, model: options.Model = None) -> None:
    """Make a catalog's schema, or bring it up to date. Only PostgreSQL needs this."""
    from matcher_svc.opening import open_catalog

    with open_catalog(_settings(context, archive, model), migrate=True) as database:
        state = "is up to date" if database.store.writable else "is read-only, and is used as it is"
        typer.echo(plain(f"The catalog in {database.store.where} {state}."))


def _settings(context: typer.Context, archive: Path | None, model: Path | None = None) -> "MatcherSettings":
    from matcher_svc.settings import MatcherSettings

    return MatcherSettings.load(archive=options.chosen_catalog(context, archive).folder.path, model=model)
