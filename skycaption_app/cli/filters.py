"""The options that narrow a search or an export."""

import inspect
import os
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

from skycaption.errors import InvalidInputError
from skycaption_app.cli.options import pairs
from skycaption_app.terminal import counted, say

if TYPE_CHECKING:
    from skycaption import Client, Filter

Where = Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only sources with this metadata.")]
Sources = Annotated[
    list[str] | None, typer.Option("--source", metavar="PATH", help="Only this file, folder, URL or id.")
]
Within = Annotated[
    str | None,
    typer.Option("--within", "--bbox", metavar="AREA", help="Only this box (west,south,east,north) or vector file."),
]
Near = Annotated[str | None, typer.Option(metavar="LON,LAT,RADIUS", help="Only near a point, as in 4.48,51.92,500m.")]
Since = Annotated[str | None, typer.Option(metavar="DATE", help="Only from this year, month, day or time (UTC).")]
Until = Annotated[str | None, typer.Option(metavar="DATE", help="Only up to and including this one.")]


def make_filter(
    where: Where = None,
    sources: Sources = None,
    within: Within = None,
    near: Near = None,
    since: Since = None,
    until: Until = None,
) -> "Filter":
    from skycaption.client.queries import Filter

    areas = []
    if within is not None or near is not None:
        from skycaption.layers.areas import circle, parse_area

        areas = [read(text) for read, text in ((parse_area, within), (circle, near)) if text is not None]
    return Filter(
        metadata=pairs(where, "--where"),
        sources=list(dict.fromkeys(name for source in sources or () for name in source_names(source))),
        areas=areas,
        since=None if since is None else _period(since, "--since")[0],
        before=None if until is None else _period(until, "--until")[1],
    )


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Offers the options of `make_filter` in the place of the command's `narrowed`, which gets the filter."""
    shared = inspect.signature(make_filter).parameters

    @wraps(command)
    def run(**given: Any) -> None:
        narrowed = make_filter(**{name: given.pop(name) for name in shared})
        command(**given, narrowed=narrowed)

    parameters = [
        each.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, own in inspect.signature(command).parameters.items()
        for each in (shared.values() if name == "narrowed" else [own])
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def as_typed(context: typer.Context) -> dict[str, str | None]:
    """For the record of how a layer was made. It may be sent on, so it has no folders and no credentials."""
    from skycaption_app.export.findings import file_name

    given = context.params
    return {
        "where": ", ".join(given["where"] or ()) or None,
        "sources": ", ".join(map(file_name, given["sources"] or ())) or None,
        "within": given["within"] and file_name(given["within"]),
        **{name: given[name] for name in ("near", "since", "until")},
    }


def tell_left_out(without_place: int, without_time: int) -> None:
    for count, lacking in ((without_place, "place"), (without_time, "time")):
        if count:
            say(f"The filter left out {counted(count, 'item')} with no known {lacking}.")


def source_names(typed: str) -> list[str]:
    """What an archive may call the thing that was typed: a sealed URL, an id as it is, or a path made absolute."""
    from skycaption.imagery.storage.urls import in_store, is_url, sealed_url

    if not typed:
        raise typer.BadParameter("A source's name is empty.")
    if in_store(typed):
        return [typed.rstrip("/")]
    return [sealed_url(typed)] if is_url(typed) else [typed, os.path.realpath(typed)]


def as_stored(client: "Client", narrowed: "Filter") -> "Filter":
    """The filter with each URL under the name that the archive has for it, which may be of an earlier credential."""
    from skycaption.imagery.storage.urls import is_url

    if not any(map(is_url, narrowed.sources)):
        return narrowed
    from skycaption.ingest.inventory import Inventory
    from skycaption.ingest.plan.naming import UrlNames

    urls = UrlNames(Inventory(client.stub, ""))
    names = [name for each in narrowed.sources for name in (urls.spellings(each) if is_url(each) else [each])]
    return replace(narrowed, sources=names)


def _period(text: str, option: str) -> tuple[datetime, datetime]:
    from skycaption.client.dates import period

    try:
        return period(text)
    except InvalidInputError as error:
        raise typer.BadParameter(str(error), param_hint=option) from None
