"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skycaption.errors import InvalidInputError

if TYPE_CHECKING:
    from skycaption import Client
    from skycaption.runtime.catalog import Catalog


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


Archive = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="The archive's folder. [default: in your data folder]", envvar="SKYCAPTION_ARCHIVE"
    ),
]
Server = Annotated[
    str | None,
    typer.Option(metavar="HOST:PORT", help="Use this server instead of an archive.", envvar="SKYCAPTION_SERVER"),
]
Model = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A model folder. [default: the archive's own]", envvar="SKYCAPTION_MODEL"),
]
FinderFile = Annotated[Path | None, typer.Option(metavar="FILE", help="What 'teach' made, in place of TEXT.")]
Size = Annotated[
    str | None, typer.Option(metavar="LENGTH", help="How long such an object is, as 4m or 30px. [default: by its name]")
]
OutputFormat = Annotated[Format, typer.Option("--format", help="How to print the result.")]
Bands = Annotated[str | None, typer.Option(metavar="R,G,B", help="The bands to show as red, green and blue, from 1.")]


def chosen_server(context: typer.Context, archive: Path | None, server: str | None) -> str | None:
    """The server to use, if any. What is typed wins over what is in the environment."""
    if not (archive and server):
        return server
    if _typed(context, "archive") == _typed(context, "server"):
        raise typer.BadParameter("Give --archive or --server, not both.")
    return server if _typed(context, "server") else None


def chosen_catalog(context: typer.Context, archive: Path | None) -> "Catalog":
    """A folder that was typed is never swapped for the database."""
    from skycaption.runtime.catalog import Catalog

    catalog = Catalog.chosen(archive)
    if _typed(context, "archive") and catalog.database_url:
        raise typer.BadParameter("SKYCAPTION_DATABASE_URL names another catalog. Unset it.", param_hint="--archive")
    return catalog


def _typed(context: typer.Context, option: str) -> bool:
    source = context.get_parameter_source(option)
    return source is not None and source.name == "COMMANDLINE"


def connect(
    context: typer.Context,
    archive: Path | None,
    server: str | None,
    model: Path | None = None,
    *,
    existing: bool = True,
) -> "Client":
    from skycaption.client.client import Client

    if address := chosen_server(context, archive, server):
        if _typed(context, "model"):
            raise typer.BadParameter("A server has its own model.", param_hint="--model")
        return Client(address)
    catalog = chosen_catalog(context, archive)
    if existing:
        # Now, and not after a model has taken seconds to load.
        catalog.require()
    return Client.local(catalog.folder.path, model=model)


def least_match(value: float) -> float:
    from skycaption.rpc import checks

    try:
        return checks.least_match(value)
    except InvalidInputError as error:
        raise typer.BadParameter(str(error)) from None


MinMatch = Annotated[
    float, typer.Option(metavar="P", callback=least_match, help="Only what is at least this likely, from 0 to 1.")
]


def pairs(entries: list[str] | None, option: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for entry in entries or ():
        key, equals, value = entry.partition("=")
        if not (key and equals):
            raise typer.BadParameter(f"{entry!r} is not KEY=VALUE.", param_hint=option)
        if found.setdefault(key, value) != value:
            raise typer.BadParameter(f"{key!r} is given two values, and can have only one.", param_hint=option)
    return found
