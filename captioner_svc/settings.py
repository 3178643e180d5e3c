"""The captioner's settings."""

from pathlib import Path
from typing import Literal, TypeAlias

from pydantic import Field

from skycaption.runtime.settings import Settings

DetectorName: TypeAlias = Literal["detr", "faster-rcnn"]


class CaptionerSettings(Settings):
    device: str | None = None
    batch_size: int | None = Field(default=None, ge=1)
    max_queued: int = Field(default=2048, ge=1)
    pixels_file: int | None = None
    """The number of an open file in which readers on this machine leave pixels. Its launcher sets it."""
    detector: DetectorName = "detr"
    detector_weights: Path | None = None
    prepositions: Path | None = None
    """The folder of a preposition predictor, in place of ours."""
