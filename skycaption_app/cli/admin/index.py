"""`skycaption index`"""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skycaption.errors import needing
from skycaption_app.cli import filters, options
from skycaption_app.terminal import INTERRUPTED, SOME_SKIPPED, counted, print_json, say

if TYPE_CHECKING:
    from skycaption import Client, IndexReport
    from skycaption.ingest.pipeline.blocks import Cluster


def index(
    context: typer.Context,
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH...", help="Images, folders, zips, URLs, buckets, STAC catalogs, or map services."),
    ] = None,
    captions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own captions: CSV, JSON Lines, Karpathy or COCO JSON.")
    ] = None,
    metadata: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="A label for every source.")] = None,
    tile: Annotated[
        str | None, typer.Option(metavar="SIZE", help="128m, 512px or whole. It is added beside earlier sizes.")
    ] = None,
    overlap: Annotated[float | None, typer.Option(metavar="SHARE", help="How much tiles overlap, as in 0.25.")] = None,
    bands: options.Bands = None,
    within: filters.Within = None,
    collection: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this collection of a STAC catalog or API.")
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="Only what a catalog or service has from this year, month or day."),
    ] = None,
    until: filters.Until = None,
    layer: Annotated[str | None, typer.Option(metavar="NAME", help="The layer of a map service.")] = None,
    resolution: Annotated[
        str | None, typer.Option(metavar="SIZE", help="The pixels to ask a map service for. [default: 0.3m]")
    ] = None,
    date: Annotated[
        str | None, typer.Option("--date", metavar="DATE", help="When it was taken, for imagery that does not say.")
    ] = None,
    prune: Annotated[bool, typer.Option("--prune", help="Also remove files that are gone or set aside.")] = False,
    shard: Annotated[str, typer.Option(metavar="I/N", help="Take one of N shares of the images, from 0.")] = "0/1",
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Read and caption on this Ray cluster: HOST:PORT or auto.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count the tiles and estimate the time.")] = False,
    old: Annotated[
        Path | None, typer.Option("--from", metavar="DIR", help="Bring all that this other archive holds.")
    ] = None,
    archive: options.Archive = None,
    server: options.Server = None,
    model: options.Model = None,
    output: options.OutputFormat = options.Format.TABLE,
) -> None:
    """Add new and changed images to an archive.

    Stop it at any time: the same command resumes. Your files are only read.
    """
    from skycaption.client.client import Client
    from skycaption.imagery.types import Tiling
    from skycaption.runtime.catalog import Catalog
    from skycaption.shards import Shard
    from skycaption_app.cli.progress import IndexProgress

    if bool(paths) == bool(old):
        raise typer.BadParameter("Give the images to index, or --from another archive.", param_hint="PATH...")
    chooses = within or collection or since or until or layer or resolution or date or shard != "0/1"
    if old and (captions or metadata or tile or overlap is not None or bands or prune or chooses):
        raise typer.BadParameter("It keeps the other archive's settings, and takes no others.", param_hint="--from")
    tiling, labels = Tiling(tile, overlap, bands), options.pairs(metadata, "--metadata")
    wanted = filters.make_filter(within=within, since=since, until=until)
    supplied = _read_captions(captions) if captions else None

    with ExitStack() as held:
        folder = Catalog.chosen(archive).folder
        if dry_run and not options.chosen_server(context, archive, server) and not folder.catalog.exists():
            archive, server = Path(held.enter_context(tempfile.TemporaryDirectory())), None
        # With a server, the model is for Ray's workers alone.
        for_workers = ray is not None and options.chosen_server(context, archive, server)
        client = held.enter_context(
            Client(for_workers) if for_workers else options.connect(context, archive, server, model, existing=False)
        )
        try:
            with _workers(ray, client, model) as workers, IndexProgress(dry_run=dry_run) as progress:
                if old:
                    report = client.index_from(
                        _open_old(old, held), dry_run=dry_run, progress=progress, workers=workers
                    )
                else:
                    report = client.index(
                        paths or (),
                        tiling=tiling,
                        within=next(iter(wanted.areas), None),
                        collections=collection or (),
                        since=wanted.since,
                        before=wanted.before,
                        layer=layer or "",
                        resolution=resolution,
                        date=date,
                        captions=supplied,
                        metadata=labels,
                        shard=Shard.parse(shard),
                        prune=prune,
                        dry_run=dry_run,
                        progress=progress,
                        workers=workers,
                    )
        except KeyboardInterrupt:
            say("Stopped. What was indexed is kept, and the same command resumes.")
            raise typer.Exit(INTERRUPTED) from None
        if output is options.Format.JSON:
            print_json(asdict(report))
        else:
            typer.echo(summary(report, dry_run=dry_run))
    if report.skipped:
        raise typer.Exit(SOME_SKIPPED)


def summary(report: "IndexReport", *, dry_run: bool = False) -> str:
    counts = {"added": report.added, "updated": report.updated, "unchanged": report.unchanged}
    rarer = {
        "removed": report.removed,
        "outside the area": report.outside,
        "set aside": len(report.set_aside),
        "skipped": len(report.skipped),
    }
    sources = ", ".join(f"{count:,} {name}" for name, count in (counts | rarer).items() if count or name in counts)
    moved = f" Moved, with their captions and metadata: {counted(report.moved, 'file')}." if report.moved else ""
    small = f" From previews: {counted(len(report.from_previews), 'source')}." if report.from_previews else ""
    if dry_run:
        return f"Dry run. Sources would be: {sources}.{moved}{small}"
    empty = f" Left out: {counted(report.empty_tiles, 'mostly empty tile')}." if report.empty_tiles else ""
    return f"Sources: {sources}. Searchable in them: {counted(report.items, 'item')}.{empty}{moved}{small}"


@contextmanager
def _workers(ray: str | None, client: "Client", model: Path | None) -> Iterator["Cluster | None"]:
    if ray is None:
        yield None
        return
    with needing("skycaption[ray]"):
        from skycaption_app.cluster.driver import RayWorkers, connected

    # Ray prints its news, such as that of a lost node, where the report goes.
    with redirect_stdout(sys.stderr), connected(ray):
        workers = RayWorkers(client, model)
        room = counted(workers.slots, "worker") if workers.slots else "no worker yet, so the run will wait for one"
        say(f"The Ray cluster has room for {room}.")
        yield workers


def _open_old(folder: Path, held: ExitStack) -> "Client":
    """That very folder with its own model, whatever the environment says of the new archive."""
    from skycaption.client.client import Client
    from skycaption.runtime.archive import ArchiveFolder
    from skycaption_app.launcher.stack import Stack

    ArchiveFolder(folder).require()
    stack = held.enter_context(Stack(archive=folder, model=ArchiveFolder(folder).model, database_url=""))
    client = held.enter_context(Client(stack.start_all()))
    client.archive = folder
    return client


def _read_captions(path: Path) -> dict[str, list[str]]:
    """A name that is a file, as seen from the captions' own folder, means that file and no other."""
    from skycaption_lab.data.datasets import read_captions

    captions: dict[str, list[str]] = {}
    for name, texts in read_captions(path).items():
        beside = path.absolute().parent / name.replace("\\", "/")
        captions.setdefault(str(beside) if os.path.isfile(beside) else name, []).extend(texts)  # noqa: PTH113
    return captions
