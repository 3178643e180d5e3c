"""`skycaption train-areas`"""

from pathlib import Path
from typing import Annotated

import typer

from skycaption_app.cli.lab import options
from skycaption_app.terminal import say


def train_areas(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="The folder that holds the sets of docs/areas.md.")],
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="DIR", help="A new folder, or one that 'train-detector' made.")
    ],
    steps: Annotated[int, typer.Option(min=1, metavar="N", help="How long to train.")] = 1200,
    cache: options.Cache = None,
    device: options.Device = None,
) -> None:
    """Train the part of the detector that draws areas again."""
    from gateway.describe.providers.vectors import cache_folder
    from skycaption_lab.progress import shown_stages
    from skycaption_lab.training.areas import run

    with shown_stages() as stages:
        run.train_areas(data, out, steps, cache_folder(cache) / "detector", device, stages)
    say(f"Saved the head for areas. To use it, set SKYCAPTION_FIND_DETECTOR={out}")
