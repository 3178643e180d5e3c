"""A report of the things or changes that a caller of the page sends."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from skycaption import Client, Filter
from skycaption.client.dates import items_of
from skycaption.errors import InvalidInputError
from skycaption.layers.fields import MALFORMED
from skycaption_app.export.findings import DATES, Findings
from skycaption_app.export.layers import Layer
from skycaption_app.export.report.page import write_report
from skycaption_app.export.results import Row
from skycaption_app.export.things import extent


def report_shown(client: Client, rows: Sequence[Row], layer: Layer, out: Path) -> None:
    """Its pictures are the archive's own, as a server opens no file that a caller names."""
    dates = [items_of(str(layer.about.get(date, ""))) for date in DATES] if layer.coloured_by == "kind" else [Filter()]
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
