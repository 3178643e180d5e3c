"""`skycaption train-detector`"""

from pathlib import Path
from typing import Annotated

import typer

from skycaption.errors import InvalidInputError
from skycaption_app.cli.lab import options
from skycaption_app.terminal import say


def train_detector(
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="The folder of the sets of docs/contributors/detector.md.")
    ],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="A new folder for the detector.")],
    without: Annotated[
        list[str] | None, typer.Option(metavar="SET|KIND", help="Hold this out, to measure it there. Repeatable.")
    ] = None,
    steps: Annotated[int, typer.Option(min=1, metavar="N", help="How long to train.")] = 7000,
    cache: options.Cache = None,
    device: options.Device = None,
) -> None:
    """Train the detector behind 'find' again."""
    from gateway.describe.providers.vectors import cache_folder
    from skycaption_lab.progress import shown_stages
    from skycaption_lab.training.detector import run

    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InvalidInputError(f"{out} exists. Name a new or empty folder.")
    with shown_stages() as stages:
        made = run.train_detector(data, out, without or (), steps, cache_folder(cache) / "detector", device, stages)
    say(f"Saved a detector of {len(made.config.kinds)} kinds. To use it, set SKYCAPTION_FIND_DETECTOR={out}")
