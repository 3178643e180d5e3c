"""Files of the things or changes that a caller of the page sends."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from skycaption import Changes, Client, Filter, Things
from skycaption.client.dates import items_of
from skycaption.errors import InvalidInputError
from skycaption.layers.fields import MALFORMED
from skycaption_app.export import changes as of_changes
from skycaption_app.export.delivery import deliver, findings_of, findings_of_changes
from skycaption_app.export.findings import DATES, Findings
from skycaption_app.export.layers import Layer
from skycaption_app.export.outputs import Outputs
from skycaption_app.export.report.page import write_report
from skycaption_app.export.results import ChipFormat, Row, RowFormat
from skycaption_app.export.things import extent


def report_shown(client: Client, rows: Sequence[Row], layer: Layer, out: Path) -> None:
    """Its pictures are the archive's own, as a server opens no file that a caller names."""
    dates = _dates(layer) if layer.coloured_by == "kind" else [Filter()]
    try:
        kinds = Counter(row.get("kind", "found") for row in rows) or {"found": 0}
        figures = [(f"{count:,}", kind) for kind, count in kinds.items()]
        if area := sum(row["square_metres"] or 0 for row in rows):
            figures.append((extent(area), "is their area"))
        write_report(client, Findings(layer, lambda: rows, dates, figures=figures), out, reads_files=False)
    except InvalidInputError:
        raise
    except MALFORMED:
        raise InvalidInputError("A report is of things or changes, with the fields that the API gave them.") from None


def write_shown_things(client: Client, things: Things, narrowed: Filter, layer: Layer, out: Path, format: str) -> None:
    """As `find` writes them, with an `answer` that `teach` can read."""
    findings = findings_of(things, layer, narrowed)
    rows = ({**row, "answer": "yes" if row["confirmed"] else ""} for row in findings.rows())
    _write(client, findings, rows, out, format)


def write_shown_changes(client: Client, found: Changes, layer: Layer, out: Path, format: str) -> None:
    """As `changes` writes them."""
    before, after = (Path(str(layer.about.get(date, ""))).name for date in DATES)
    layer = replace(layer, title=f"{layer.title or 'changes'} from {before} to {after}")
    _write(client, findings_of_changes(found, layer, _dates(layer)), of_changes.rows_of(found, flat=True), out, format)


def _dates(layer: Layer) -> list[Filter]:
    return [items_of(str(layer.about.get(date, ""))) for date in DATES]


def _write(client: Client, findings: Findings, rows: Iterable[Row], out: Path, format: str) -> None:
    try:
        deliver(client, Outputs(out, RowFormat(format)), findings, rows, str, {}, None, ChipFormat.PNG, for_caller=True)
    except InvalidInputError:
        raise
    except MALFORMED:
        raise InvalidInputError("A shape is not GeoJSON. Give the things or changes as the API gave them.") from None
