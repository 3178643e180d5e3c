"""`skycaption find`"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skycaption import limits
from skycaption.errors import needing
from skycaption.modes import Shape
from skycaption_app.cli import filters, options
from skycaption_app.export import results
from skycaption_app.export.estimates import estimate_text
from skycaption_app.export.layers import UNNAMED, layer_of
from skycaption_app.export.outputs import Outputs
from skycaption_app.terminal import SOME_SKIPPED, counted, say, warn

if TYPE_CHECKING:
    from skycaption import Client, Filter
    from skycaption.client.detection.elsewhere import Detectors


@filters.with_options
def find(
    context: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]", help="What to find.")] = None,
    finder: options.FinderFile = None,
    min_match: options.MinMatch = limits.DEFAULT_MATCH,
    quick: Annotated[bool, typer.Option("--quick", help="A first look, from the index alone, in seconds.")] = False,
    closer: Annotated[
        bool, typer.Option("--closer", help="Always read the files, not the archive's pictures.")
    ] = False,
    size: options.Size = None,
    all_dates: Annotated[
        bool, typer.Option("--all-dates", help="List each date's things, not only those of the latest imagery.")
    ] = False,
    known: Annotated[Path | None, typer.Option(metavar="FILE", help="Leave out what this earlier layer has.")] = None,
    shape: Annotated[
        Shape | None, typer.Option("--as", help="How to cut it up. [default: as the words suggest]")
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the detector on this Ray cluster: HOST:PORT or auto.")
    ] = None,
    *,
    narrowed: "Filter",
    by: results.By = None,
    sheet: results.Sheet = None,
    chips: results.Evidence = None,
    chip_format: results.ChipFormats = results.ChipFormat.PNG,
    out: results.Out = None,
    output: results.Formats = None,
    crs: results.Crs = None,
    archive: options.Archive = None,
    server: options.Server = None,
) -> None:
    """Find every one of a kind of thing, with its outline and a count."""
    from skycaption.client.finders import Finder
    from skycaption.zones.polygons import Polygons
    from skycaption_app.cli.progress import FindProgress
    from skycaption_app.export import things as export
    from skycaption_app.export.delivery import deliver, findings_of

    text = " ".join(words or ())
    if bool(text) == bool(finder):
        raise typer.BadParameter("Give words, such as 'swimming pool', or else a --finder.", param_hint="TEXT")
    if quick and ray:
        raise typer.BadParameter("A first look runs no detector, so it needs no cluster.", param_hint="--ray")
    outputs = Outputs.checked(
        out,
        output,
        sheet,
        inputs=[known, finder],
        areas=[context.params["within"], by],
        crs=crs,
        chips=chips,
        can_report=True,
    )
    taught = Finder.read(finder) if finder else None
    title = text or (taught and taught.text) or (finder or Path()).stem
    polygons = Polygons.of(by) if by else None

    with options.connect(context, archive, server) as client:
        outputs.spare_imagery(client)
        narrowed = filters.as_stored(client, narrowed)
        with _workers(ray, client) as workers, FindProgress() as progress:
            things = client.find(
                text,
                finder=taught,
                filter=narrowed,
                min_match=min_match,
                shape=shape,
                quick=quick,
                closer=closer,
                size=size,
                all_dates=all_dates,
                known=known,
                by=polygons,
                with_ground=outputs.format is results.RowFormat.HTML,
                progress=progress,
                workers=workers,
            )
        if things.taught_again:
            say(f"{finder} was taught to this archive's model. To spare that next time: skycaption teach {finder}")
        for note in things.notes:
            warn(note)
        filters.tell_left_out(things.without_place, things.without_time)
        # The pictures come first, as a reader such as `head` may end the command before all is printed.
        if sheet and things:
            heading, notice = f"{title}: {export.count_text(things)}", " ".join(things.notes)
            export.save_thing_sheet(client, things, heading, sheet, notice, areas=things.extended)
        layer = UNNAMED
        if outputs.is_layer or chips:
            made = {name: path.name for name, path in (("finder", finder), ("known", known)) if path}
            ways = {"quick": quick or None, "closer": closer or None, "size": size, "all_dates": all_dates or None}
            layer = layer_of(client, title, "match", min_match=min_match, **ways, **made, **filters.as_typed(context))
        findings = findings_of(things, layer, narrowed)
        totals = {"count": len(things), "doubtful": things.doubtful, "known": things.known, "notes": things.notes}
        totals["searched"] = things.searched.to_json()
        totals |= {"estimate": things.estimate.to_json()} if things.estimate else {}
        zoned = deliver(client, outputs, findings, findings.rows(), export.thing_line, totals, chips, chip_format)
        say(export.summary(things) + zoned + (f" Wrote {out}" if out else ""))
        if things.estimate:
            say(estimate_text(things))
        if not (things.searched.tiles or client.status().items):
            say("The archive is empty.")
        elif (
            things.searched.tiles and len(things) <= things.doubtful and not (things.known or things.extended or quick)
        ):
            say("If you can see some that it missed, mark a few, and 'skycaption teach' makes a finder for them.")
    if things.partial:
        raise typer.Exit(SOME_SKIPPED)


@contextmanager
def _workers(ray: str | None, client: "Client") -> Iterator["Detectors | None"]:
    if ray is None:
        yield None
        return
    with needing("skycaption[ray]"):
        from skycaption_app.cluster.detecting import RayDetectors
        from skycaption_app.cluster.driver import connected

    # Ray prints its news, such as that of a lost node, where the things go.
    with redirect_stdout(sys.stderr), connected(ray):
        workers = RayDetectors(client)
        room = counted(workers.slots, "worker") if workers.slots else "no worker yet, so the run will wait for one"
        say(f"The Ray cluster has room for {room}.")
        yield workers
