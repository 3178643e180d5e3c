"""`skycaption changes`"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skycaption import limits
from skycaption.errors import InvalidInputError
from skycaption.modes import Shape
from skycaption_app.cli import filters, options
from skycaption_app.export import results
from skycaption_app.export.layers import UNNAMED, layer_of
from skycaption_app.export.outputs import Outputs
from skycaption_app.terminal import SOME_SKIPPED, say, warn

if TYPE_CHECKING:
    from skycaption import Filter

_WHEN = "a year, month or day, a span such as 2021..2022, or an indexed file or folder."
_DOUBTFUL_MATCH = 0.25


@filters.with_options
def changes(
    context: typer.Context,
    before: Annotated[str, typer.Option(metavar="WHEN", help=f"The earlier date: {_WHEN}")],
    after: Annotated[str, typer.Option(metavar="WHEN", help="The later date.")],
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[TEXT]", help="What appeared or vanished. [default: any change]")
    ] = None,
    finder: options.FinderFile = None,
    min_match: options.MinMatch = limits.DEFAULT_MATCH,
    mixed_colours: Annotated[
        bool, typer.Option("--mixed-colours", help="Also compare natural colour with grey or false colour.")
    ] = False,
    shape: Annotated[
        Shape | None, typer.Option("--as", help="One change for each object, or areas. [default: as the words suggest]")
    ] = None,
    size: options.Size = None,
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
    """List what appeared, vanished or changed between two dates."""
    from skycaption.client.finders import Finder
    from skycaption.client.queries import shown_name
    from skycaption.zones.polygons import Polygons
    from skycaption_app.cli.progress import ChangesProgress
    from skycaption_app.export import changes as export
    from skycaption_app.export.delivery import deliver, findings_of_changes

    text = " ".join(words or ())
    if text and finder:
        raise typer.BadParameter("Give words or a --finder, not both.", param_hint="TEXT")
    outputs = Outputs.checked(
        out, output, sheet, inputs=[finder], areas=[context.params["within"], by], crs=crs, chips=chips, can_report=True
    )
    asked = (_date(before, "--before"), _date(after, "--after"), narrowed)
    taught = Finder.read(finder) if finder else None
    wanted = text or (taught and taught.text) or (finder and finder.stem)
    # A URL may hold a signature, which must not go into a layer or a sheet.
    before, after = shown_name(before), shown_name(after)
    title = f"{wanted or 'changes'} from {Path(before).name} to {Path(after).name}"
    polygons = Polygons.of(by) if by else None

    with options.connect(context, archive, server) as client:
        outputs.spare_imagery(client)
        earlier, later, narrowed = (filters.as_stored(client, each) for each in asked)
        with _minding_folders(before, after), ChangesProgress() as progress:
            found = client.changes(
                text,
                before=earlier,
                after=later,
                finder=taught,
                filter=narrowed,
                min_match=min_match,
                mixed_colours=mixed_colours,
                by=polygons,
                with_ground=outputs.format is results.RowFormat.HTML,
                shape=shape,
                size=size,
                progress=progress,
            )
        for line in export.compared_lines(found):
            say(line)
        for note in found.notes:
            warn(note)
        # The pictures come first, as a reader such as `head` may end the command before all is printed.
        if sheet and found:
            export.save_change_sheet(
                client, found, f"{title}: {export.count_text(found)}", sheet, " ".join(found.notes)
            )
        layer = UNNAMED
        if outputs.is_layer:
            made = {"before": before, "after": after, "finder": finder.name if finder else None}
            layer = layer_of(client, title, "kind", min_match=min_match, **made, **filters.as_typed(context))
        findings = findings_of_changes(found, layer, [earlier, later])
        rows = export.rows_of(found, flat=outputs.is_layer or outputs.format is results.RowFormat.CSV)
        totals = {"count": len(found), "compared": found.compared.to_json(), "notes": found.notes}
        totals["by_object"] = found.by_object
        zoned = deliver(client, outputs, findings, rows, export.change_line, totals, chips, chip_format)
        say(export.summary(found) + zoned + (f" Wrote {out}" if out else ""))
        if min_match == limits.DEFAULT_MATCH and (found.compared.square_metres or found.compared.pixels):
            say(f"To see doubtful ones too, add --min-match {_DOUBTFUL_MATCH}.")
    if found.compared.unlike_colours:
        raise typer.Exit(SOME_SKIPPED)


def _date(typed: str, option: str) -> "Filter":
    from skycaption.client.dates import span
    from skycaption.client.queries import Filter

    try:
        return span(typed) or Filter(sources=list(dict.fromkeys(filters.source_names(typed))))
    except (InvalidInputError, typer.BadParameter) as error:
        raise typer.BadParameter(f"{error}{_folder_hint(typed)}", param_hint=option) from None


@contextmanager
def _minding_folders(*typed: str) -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        raise InvalidInputError(f"{error}{_folder_hint(*typed)}") from None


def _folder_hint(*typed: str) -> str:
    """Flights are often kept in folders that are named for their dates."""
    folders = [f"./{each}" for each in typed if re.fullmatch(r"\d{4}(-[\d-]+)?", each) and Path(each).is_dir()]
    return f" For a folder that is named like a date, write {' or '.join(folders)}" if folders else ""
