"""`skycaption teach`"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skycaption import limits
from skycaption_app.cli import filters, options
from skycaption_app.export import results
from skycaption_app.export.layers import UNNAMED, layer_of
from skycaption_app.export.outputs import Outputs
from skycaption_app.terminal import SOME_SKIPPED, counted, say, warn

if TYPE_CHECKING:
    from skycaption import Filter, Taught

_UNPLACED_SHOWN = 5


@filters.with_options
def teach(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The finder to make, or to add to.")],
    words: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]", help="What the marks are of.")] = None,
    marks: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A table of source,x,y,answer, or a GIS layer with 'answer'. Repeatable."),
    ] = None,
    questions: Annotated[
        int, typer.Option(min=0, max=limits.QUESTIONS, metavar="N", help="How many places to ask about.")
    ] = limits.DEFAULT_QUESTIONS,
    *,
    narrowed: "Filter",
    sheet: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Also draw the places to ask about.")] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE", help="Write those places here, to be answered.")
    ] = None,
    output: results.Formats = None,
    archive: options.Archive = None,
    server: options.Server = None,
) -> None:
    """Make a finder from places marked yes or no, or add marks to one."""
    from skycaption.client.finders import Finder
    from skycaption.layers.answers import read_marks
    from skycaption_app.export import things as export
    from skycaption_app.export.locks import exclusively

    if not (file.exists() or marks):
        raise typer.BadParameter("A new finder needs some. See docs/finding.md for their form.", param_hint="--marks")
    outputs = Outputs.checked(out, output, sheet, inputs=[file, *(marks or ())], areas=[context.params["within"]])
    given = [mark for path in marks or () for mark in read_marks(path)]

    with options.connect(context, archive, server) as client:
        outputs.spare_imagery(client)
        with exclusively(file):
            taught = client.teach(
                " ".join(words or ()),
                marks=given,
                finder=Finder.read(file) if file.exists() else None,
                filter=filters.as_stored(client, narrowed),
                questions=questions,
            )
            taught.finder.write(file)
        _tell(taught, file)
        title = f"Is this {taught.finder.text or 'one'}?"
        if taught.questions and not out and outputs.format is results.RowFormat.TABLE:
            say("Answers for these places would teach it most. To get them as a file of marks, add --out ask.csv")
        if sheet and taught.questions:
            export.save_thing_sheet(client, taught.questions, title, sheet, areas=taught.finder.message.learnt.extended)
        layer = UNNAMED
        if outputs.is_layer:
            layer = layer_of(client, f"{taught.finder.text or file.stem} questions", "match", finder=file.name)
        rows = ({"rank": row["rank"], "answer": "", **row} for row in export.rows_of(taught.questions))
        totals = {"marks": len(taught.finder.marks), "quality": taught.quality.to_json()}
        outputs.write(rows, "questions", layer=layer, line=export.thing_line, totals=totals)
    if out:
        again = shlex.join(["skycaption", "teach", str(file), "--marks", str(out)])
        say(f"Wrote {counted(len(taught.questions), 'question')} to {out}. Put yes or no under 'answer', then: {again}")
    if taught.unplaced:
        raise typer.Exit(SOME_SKIPPED)


def _tell(taught: "Taught", file: Path) -> None:
    if unplaced := taught.unplaced:
        some = "; ".join(map(str, unplaced[:_UNPLACED_SHOWN])) + ("; ..." if len(unplaced) > _UNPLACED_SHOWN else "")
        warn(f"Left out {counted(len(unplaced), 'mark')} that no indexed tile holds: {some}")
    marks, quality = taught.finder.marks, taught.quality
    yes, checked = sum(mark.yes for mark in marks), sum(mark.checked for mark in marks)
    no = len(marks) - checked - yes
    squares = f", and {counted(checked, 'checked square')}" if checked else ""
    say(f"Saved {file}, with {counted(yes + no, 'mark')}: {yes:,} yes and {no:,} no{squares}.")
    if not quality.yes:
        say("To tell how good it is, it needs a second 'yes'.")
        return
    passed = f", and passed over {quality.passed_over:,} of {quality.no:,} marked no" if quality.no else ""
    unknown = "" if quality.no else " With no 'no', there is no telling how often it is wrong."
    say(f"By cross-validation it found {quality.found:,} of {quality.yes:,} marked yes{passed}.{unknown}")
