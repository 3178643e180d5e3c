"""`skycaption find`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skycaption import limits
from skycaption.modes import Shape
from skycaption_app.cli import filters, options
from skycaption_app.export import results
from skycaption_app.export.layers import UNNAMED, layer_of
from skycaption_app.export.outputs import Outputs
from skycaption_app.terminal import counted, rough_time, say, warn

if TYPE_CHECKING:
    from skycaption import Things


def find(
    context: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]", help="What to find.")] = None,
    finder: Annotated[Path | None, typer.Option(metavar="FILE", help="What 'teach' made, in place of TEXT.")] = None,
    min_match: Annotated[
        float, typer.Option(metavar="P", help="Only things that are at least this likely, from 0 to 1.")
    ] = limits.DEFAULT_MATCH,
    closer: Annotated[
        bool,
        typer.Option("--closer", help="Read their files again, to confirm, split and outline them."),
    ] = False,
    known: Annotated[Path | None, typer.Option(metavar="FILE", help="Leave out what this earlier layer has.")] = None,
    shape: Annotated[
        Shape | None, typer.Option("--as", help="How to cut it up. [default: as the words suggest]")
    ] = None,
    where: filters.Where = None,
    sources: filters.Sources = None,
    within: filters.Within = None,
    near: filters.Near = None,
    since: filters.Since = None,
    until: filters.Until = None,
    sheet: results.Sheet = None,
    chips: results.Chips = None,
    chip_format: results.ChipFormats = results.ChipFormat.PNG,
    out: results.Out = None,
    output: results.Formats = None,
    archive: options.Archive = None,
    server: options.Server = None,
) -> None:
    """Find every one of a kind of thing, with its outline and a count."""
    from skycaption.client.finders import Finder
    from skycaption.client.things import TILES_A_WINDOW
    from skycaption_app.cli.progress import CloserProgress
    from skycaption_app.export import things as export

    text = " ".join(words or ())
    if bool(text) == bool(finder):
        raise typer.BadParameter("Give words, such as 'swimming pool', or else a --finder.", param_hint="TEXT")
    if not 0 <= min_match <= 1:
        raise typer.BadParameter("Give a chance from 0 to 1, such as 0.7.", param_hint="--min-match")
    outputs = Outputs.checked(out, output, sheet, inputs=[known, finder], areas=[within])
    narrowed = filters.make_filter(where, sources, within, near, since, until)
    taught = Finder.read(finder) if finder else None
    title = text or (taught and taught.text) or (finder or Path()).stem

    with options.connect(context, archive, server) as client:
        outputs.spare_imagery(client)
        with CloserProgress() as progress:
            things = client.find(
                text,
                finder=taught,
                filter=filters.as_stored(client, narrowed),
                min_match=min_match,
                shape=shape,
                closer=closer,
                known=known,
                progress=progress,
            )
        if things.taught_again:
            say(f"{finder} was taught to this archive's model. To spare that next time: skycaption teach {finder}")
        for note in things.notes:
            warn(note)
        filters.tell_left_out(things.without_place, things.without_time)
        # The pictures come first, as a reader such as `head` may end the command before all is printed.
        if sheet and things:
            heading, notice = f"{title}: {_count(things)}", " ".join(things.notes)
            export.save_thing_sheet(client, things, heading, sheet, notice, areas=things.extended)
        if chips and things:
            export.save_thing_chips(client, things, chips, chip_format)
        layer = UNNAMED
        if outputs.is_layer:
            made = {name: path.name for name, path in (("finder", finder), ("known", known)) if path}
            layer = layer_of(client, title, "match", min_match=min_match, closer=closer or None, **made)
        totals = {"count": len(things), "doubtful": things.doubtful, "known": things.known, "notes": things.notes}
        outputs.write(export.rows_of(things), "things", layer=layer, line=export.thing_line, totals=totals)
        say(summary(things) + (f" Wrote {out}" if out else ""))
        if things.unsure and not closer:
            time = rough_time(things.unsure * TILES_A_WINDOW / client.tiles_a_second())
            say(f"--closer counts better and draws outlines. It would read {counted(things.unsure, 'tile')}: {time}.")
        if not (things or things.doubtful or things.known or client.status().items):
            say("The archive is empty.")


def summary(things: "Things") -> str:
    doubtful = f", and about {things.doubtful:,} more {'is' if things.doubtful == 1 else 'are'} doubtful"
    known = f" {things.known:,} more {'was' if things.known == 1 else 'were'} already known."
    return f"Found {_count(things)}{doubtful if things.doubtful else ''}.{known if things.known else ''}"


def _count(things: "Things") -> str:
    from skycaption_app.export.things import extent

    if not things.extended:
        return counted(len(things), "thing")
    return counted(len(things), "area") + (f" of {extent(things.square_metres)} in all" if things.square_metres else "")
