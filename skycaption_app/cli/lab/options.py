"""Options that `train` and `evaluate` share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skycaption_app.terminal import say

if TYPE_CHECKING:
    from skycaption.model.config import ModelConfig


class RecipeName(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"


DATA_HELP = "Captions as JSON Lines, CSV, Karpathy JSON or COCO JSON, or a folder that holds them."
FEATURES_HELP = "A .npy file with the backbone's vector of each image, row for row. A new model then reads no textures."

Images = Annotated[
    Path | None,
    typer.Option(metavar="DIR", exists=True, file_okay=False, help="Where the images are. [default: beside DATA]"),
]
GroupBy = Annotated[
    str | None,
    typer.Option(
        metavar="FIELD|REGEX",
        help="Split so that images stay together if they share this field, or this bracketed part of their name.",
    ),
]
Glove = Annotated[
    Path | None,
    typer.Option(metavar="FILE", exists=True, dir_okay=False, help="GloVe word vectors, for the paper's recipe."),
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Decides every random choice.")]
Cache = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="Where the backbone's work is kept between runs. [default: in your cache folder]",
        envvar="SKYCAPTION_CACHE_DIR",
    ),
]
Device = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Where the backbone runs: cuda, mps or cpu.", envvar="SKYCAPTION_DEVICE"),
]


def vectors_suffice(model: "ModelConfig", *, searching: bool = False) -> bool:
    """Whether `--features` holds all that a trained model reads. If not, the user is told."""
    lacking = "textures" if model.backbone.texture_layers else "cells" if searching and model.ground else None
    if lacking:
        say(f"The model also reads {lacking}, which --features lacks, so the backbone runs on the images.")
    return not lacking
