"""How every protocol of `skycaption evaluate` ends."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from skycaption_app.cli.options import Format
from skycaption_app.terminal import plain, print_json, say

if TYPE_CHECKING:
    from skycaption_lab.evaluation.tables import Table


def report_results(
    tables: "Sequence[Table]", facts: dict[str, Any], out: Path, output: Format, saved: str = "the results"
) -> None:
    """Saves the tables in `out`, prints them, and says that `saved` is there."""
    from skycaption_lab.evaluation.run import save_results
    from skycaption_lab.evaluation.tables import as_markdown

    results = save_results(tables, facts, out)
    if output is Format.JSON:
        print_json(results)
    else:
        typer.echo("\n".join(map(plain, as_markdown(tables).split("\n"))))
    say(f"Saved {saved} in {out}.")
