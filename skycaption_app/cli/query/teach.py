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
    from skycaption import Client, Filter, Taught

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
    sample: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=limits.SQUARES,
            metavar="N",
            help="Draw so many squares to check, in place of questions. 'find' then estimates the true count.",
        ),
    ] = None,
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
    """Make a finder from places marked yes or no, add marks to one, or draw squares to check its count."""
    from skycaption.client.finders import Finder
    from skycaption.layers.answers import read_marks
    from skycaption_app.cli.progress import FindProgress
    from skycaption_app.export.locks import exclusively

    if sample and not (file.exists() or marks or words):
        raise typer.BadParameter("Say what is counted, such as 'swimming pool', or give --marks.", param_hint="TEXT")
    if not (file.exists() or marks or sample):
        raise typer.BadParameter("A new finder needs some. See docs/finding.md for their form.", param_hint="--marks")
    outputs = Outputs.checked(out, output, sheet, inputs=[file, *(marks or ())], areas=[context.params["within"]])
    given = [mark for path in marks or () for mark in read_marks(path)]

    with options.connect(context, archive, server) as client:
        outputs.spare_imagery(client)
        with exclusively(file), FindProgress() as progress:
            taught = client.teach(
                " ".join(words or ()),
                marks=given,
                finder=Finder.read(file) if file.exists() else None,
                filter=filters.as_stored(client, narrowed),
                questions=questions,
                sample=sample or 0,
                progress=progress,
            )
            taught.finder.write(file)
        _tell(taught, file)
        if sample:
            _write_sample(client, taught, sample, file, outputs)
        else:
            _write_questions(client, taught, file, outputs)
    if taught.unplaced:
        raise typer.Exit(SOME_SKIPPED)


def _write_questions(client: "Client", taught: "Taught", file: Path, outputs: Outputs) -> None:
    from skycaption_app.export import things as export

    title, out, sheet = f"Is this {taught.finder.text or 'one'}?", outputs.out, outputs.sheet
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
        asked = counted(len(taught.questions), "question")
        say(f"Wrote {asked} to {out}. Put yes or no under 'answer', then: {_again(file, out)}")
    if taught.finder.message.samples:
        say(f"For the estimate, with the sample's filter: {shlex.join(['skycaption', 'find', '--finder', str(file)])}")


def _write_sample(client: "Client", taught: "Taught", asked: int, file: Path, outputs: Outputs) -> None:
    from skycaption_app.export import samples as export

    squares, name, out = taught.sample, taught.finder.text or file.stem, outputs.out
    if not squares:
        say("All of this ground is checked, so no square is left to draw.")
        return
    areas = taught.finder.message.samples[-1].extended
    if outputs.sheet:
        export.save_sheet(client, squares, f"{name}: squares to check", outputs.sheet, areas=areas)
    layer = layer_of(client, f"{name} sample", "answer", finder=file.name) if outputs.is_layer else UNNAMED
    totals = {"marks": len(taught.finder.marks), "squares": len(squares)}
    outputs.write(export.rows_of(squares, areas=areas), "sample", layer=layer, line=export.line_of, totals=totals)
    if len(squares) < asked:
        say(f"The ground has only {counted(len(squares), 'unchecked square')}, so the answer will be exact.")
    if out:
        things = counted(sum(len(each.things) for each in squares), "area" if areas else "thing")
        fix = "reshape those that are off, draw" if areas else "add"
        say(
            f"Wrote {counted(len(squares), 'square')}, with the {things} found in them, to {out}. Square by square: "
            f"answer no for each wrong one, {fix} each missed one with yes, and answer the square checked."
        )
        say(f"Then: {_again(file, out)}")
    elif outputs.format is results.RowFormat.TABLE:
        say("To get these same squares as a file to answer, add --out check.gpkg or --out check.csv")


def _again(file: Path, marks: Path) -> str:
    return shlex.join(["skycaption", "teach", str(file), "--marks", str(marks)])


def _tell(taught: "Taught", file: Path) -> None:
    if unplaced := taught.unplaced:
        some = "; ".join(map(str, unplaced[:_UNPLACED_SHOWN])) + ("; ..." if len(unplaced) > _UNPLACED_SHOWN else "")
        warn(f"Left out {counted(len(unplaced), 'mark')} that no indexed tile holds: {some}")
    marks, quality = taught.finder.marks, taught.quality
    yes, checked = sum(mark.yes for mark in marks), sum(mark.checked for mark in marks)
    no = len(marks) - checked - yes
    squares = f", and {counted(checked, 'checked square')}" if checked else ""
    if not marks:
        say(f"Saved {file}. It goes by its words until it has marks.")
        return
    say(f"Saved {file}, with {counted(yes + no, 'mark')}: {yes:,} yes and {no:,} no{squares}.")
    if not quality.yes:
        say("To tell how good it is, it needs a second 'yes'." if yes else "With no 'yes', it goes by its words.")
        return
    passed = f", and passed over {quality.passed_over:,} of {quality.no:,} marked no" if quality.no else ""
    unknown = "" if quality.no else " With no 'no', there is no telling how often it is wrong."
    say(f"By cross-validation it found {quality.found:,} of {quality.yes:,} marked yes{passed}.{unknown}")
