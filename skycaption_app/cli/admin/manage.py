"""`skycaption status`, `remove` and `export`"""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from skycaption.errors import NotFoundError
from skycaption_app.cli import filters, options
from skycaption_app.export import results
from skycaption_app.export.outputs import Outputs
from skycaption_app.terminal import counted, plain, print_json, say

if TYPE_CHECKING:
    from skycaption import Client, Filter
    from skycaption.common.v1 import archive_pb2
    from skycaption.ingest.inventory import Inventory, StoredSource


def status(
    context: typer.Context,
    archive: options.Archive = None,
    server: options.Server = None,
    output: options.OutputFormat = options.Format.TABLE,
) -> None:
    """Count what an archive holds."""
    with options.connect(context, archive, server) as client:
        found, where = client.status(), str(client.archive or client.address)
    if output is options.Format.JSON:
        print_json({"archive": where} | asdict(found))
        return
    lines = {
        "Archive": where,
        "Sources": f"{found.sources:,}",
        "Items": f"{found.items:,} ({found.items_with_place:,} with a place, {found.items_with_time:,} with a time)",
        "Model": f"{found.model} ({found.fingerprint[:12]})",
    }
    if found.staged:
        lines["Staged"] = f"{counted(found.staged, 'tile')} of an unfinished run, which 'index' will use"
    for name, value in lines.items():
        typer.echo(f"{name:9}{plain(value)}")


def remove(
    context: typer.Context,
    names: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders, URLs or your own ids.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count what would go.")] = False,
    archive: options.Archive = None,
    server: options.Server = None,
    output: options.OutputFormat = options.Format.TABLE,
) -> None:
    """Remove sources from an archive. Their files stay."""
    from skycaption.client.results.records import Source

    with options.connect(context, archive, server) as client:
        named = {(each.id, each.namespace): each for name in names for each in _named(client, name)}.values()
        if dry_run:
            removed = [Source.of(each) for each in named if not each.pruned]
        else:
            removed = client.delete(*map(Source.of, named))
    items = sum(source.items for source in removed)
    if output is options.Format.JSON:
        print_json({"removed": len(removed), "items": items})
    else:
        verb = "Would remove" if dry_run else "Removed"
        typer.echo(f"{verb} {counted(len(removed), 'source')} with {counted(items, 'item')}.")


@filters.with_options
def export(
    context: typer.Context,
    vectors: Annotated[bool | None, typer.Option(help="Image vectors. [default: in json and jsonl]")] = None,
    *,
    narrowed: "Filter",
    out: results.Out = None,
    output: results.Formats = None,
    archive: options.Archive = None,
    server: options.Server = None,
) -> None:
    """Write out every item, with its captions and vector. The default format is JSON Lines."""
    outputs = Outputs.checked(out, output, areas=[context.params["within"]], default=results.RowFormat.JSONL)
    if vectors is None:
        vectors = outputs.format in (results.RowFormat.JSON, results.RowFormat.JSONL)
    with options.connect(context, archive, server) as client:
        outputs.spare_imagery(client)
        rows = (item.to_json() for item in client.items(filters.as_stored(client, narrowed), vectors=vectors))
        count = outputs.write(rows, "items")
    if out:
        say(f"Wrote {counted(count, 'item')} to {out}")


def _named(client: "Client", name: str) -> list["archive_pb2.Source"]:
    """The user's own files at or under a path, or else the one upload with that id. Never another user's files.

    With the files goes what was kept of those that were pruned there.
    """
    from skycaption.imagery.storage.urls import is_url
    from skycaption.ingest.inventory import Inventory

    spellings, own = filters.source_names(name), Inventory(client.stub, client.namespace)
    found = [*own.sources(spellings[-1]), *own.sources(spellings[-1], pruned=True)]
    if not found:
        uploads = (each for each in Inventory(client.stub, "").sources(spellings[0]) if each.id == spellings[0])
        found = [each for each in uploads if each.message.namespace in ("default", own.namespace)]
    if not found and is_url(name):
        found = _under_another_credential(own, name, spellings[0])
    if not found:
        raise NotFoundError(
            f"Nothing of yours in the archive is or lies in {spellings[0]!r}, so nothing was removed. "
            "'skycaption export' lists the sources; for those of another namespace, set SKYCAPTION_NAMESPACE."
        )
    return [each.message for each in found]


def _under_another_credential(own: "Inventory", url: str, sealed: str) -> list["StoredSource"]:
    from skycaption.imagery.storage.urls import public_url
    from skycaption.imagery.types import Location
    from skycaption.ingest.plan.naming import UrlNames

    urls = UrlNames(own)
    if sheets := urls.sheets(sealed):
        return sheets
    candidates = urls.candidates(sealed)
    if len(candidates) == 1 and sealed == public_url(url):
        return candidates
    if source := urls.source_of(Location(sealed, url)):
        return [source]
    if candidates:
        raise NotFoundError(
            f"That URL does not give the file of {candidates[0].id!r}, so nothing was removed. "
            "If you mean that source, give this name."
        )
    return []
