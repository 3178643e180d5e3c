"""What all parts know of the detector: its frozen networks, its folder, and the scales that it looks at."""

import hashlib
import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from skycaption.common.v1.things_pb2 import Size
from skycaption.errors import ModelError
from skycaption.model.config import BackboneConfig, Pretrained

SIGLIP = BackboneConfig(
    source="google/siglip2-base-patch16-224",
    revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    architecture="siglip2",
)
DINO = Pretrained(source="facebook/dinov2-with-registers-small", revision="0d9846e56b43a21fa46d7f3f5070f0506a5795a9")
SAM = Pretrained(source="facebook/sam2.1-hiera-tiny", revision="de431c4043854a71d8101e17995dfe596bf101a5")

PROMPT = "aerial photo: {}"

WINDOW = 448
"""The side of a window, in pixels."""

USUAL_LENGTH = 52
"""Imagery is resampled so that a usual object is this many pixels long."""

MOST_ZOOM = 4.0

SCALE_STEP, LONGEST_LENGTH = 2**1.5, 150
"""Each further scale is this many times coarser than the last, until the longest thing is this many pixels long."""

SMALL_LENGTH, FINER = 22, 2
"""Things of unknown size that turn out shorter than this are looked for again, this many times enlarged."""

LEAST_TILE_SCORE = -8.0
"""The detector passes over ground whose tiles all score less."""

BLANK = 114
"""The grey of a window where there is no imagery."""

COVER = ("water", "trees", "grass", "fields", "bare ground", "buildings", "roads", "pavement", "other")
"""What the cover head tells apart. Boats, aircraft and blank ground are "other"."""

SHIPPED = Path(__file__).resolve().with_name("detector")

COVER_WEIGHTS = "cover.safetensors"

_CONFIG, _WEIGHTS = "config.json", "weights.safetensors"
# Areas are drawn in imagery's own pixels, unless those are much finer than this.
_AREA_METRES = 0.1
# A thing of unknown size is first looked for where a tile is at most this many pixels long.
_WIDEST_TILE = 640


class Calibration(NamedTuple):
    """A peak's match is the logistic function of `slope * logit + bias`."""

    slope: float = 1.0
    bias: float = 0.0


class DetectorConfig(BaseModel):
    """Each of the `kinds` that it was trained on has a vector of its own.

    A match is calibrated apart for those, for other `words`, and for finders.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    kinds: tuple[str, ...]
    trained: Calibration = Calibration()
    words: Calibration = Calibration()
    taught: Calibration = Calibration()


@dataclass(frozen=True, slots=True)
class DetectorFolder:
    """It is no part of an archive's model, so a better one needs no indexing. Finders are tuned again, unasked.

    `weights` find objects, and `cover` draws areas. That is the shipped one until `train-areas` adds the folder's own.
    """

    weights: Path
    cover: Path
    config: DetectorConfig
    fingerprint: str

    @classmethod
    def open(cls, path: Path) -> Self:
        cover = (path if (path / COVER_WEIGHTS).exists() else SHIPPED) / COVER_WEIGHTS
        try:
            config = DetectorConfig.model_validate_json((path / _CONFIG).read_bytes())
            content = config.model_dump_json().encode() + (path / _WEIGHTS).read_bytes() + cover.read_bytes()
        except (OSError, ValidationError):
            raise ModelError(f"{path} holds no whole detector. Name a folder that `train-detector` made.") from None
        return cls(path / _WEIGHTS, cover, config, hashlib.sha256(content).hexdigest()[:32])

    @classmethod
    def write(cls, path: Path, config: DetectorConfig, weights: bytes) -> Self:
        path.mkdir(parents=True, exist_ok=True)
        (path / _WEIGHTS).write_bytes(weights)
        (path / _CONFIG).write_text(config.model_dump_json(indent=2) + "\n", encoding="utf-8")
        return cls.open(path)


def lengths_in_pixels(size: Size, pixel_metres: float) -> tuple[float, float] | None:
    """A usual thing's and the longest, in imagery whose pixels are that large, or of unknown size if that is zero."""
    if size.metres and pixel_metres:
        return size.metres / pixel_metres, size.most_metres / pixel_metres
    return (size.pixels, size.most_pixels) if size.pixels else None


def zoom_for(length: float) -> float:
    """In half octaves, so that queries share their windows. It leans to the smaller, which is less work."""
    return min(float(2 ** (round(2 * math.log2(USUAL_LENGTH / length) - 0.25) / 2)), MOST_ZOOM)


def first_zoom(lengths: tuple[float, float] | None, tile_side: int) -> float:
    return zoom_for(lengths[0] if lengths else USUAL_LENGTH * max(1, tile_side / _WIDEST_TILE))


def area_zoom(pixel_metres: float, tile_side: int) -> float:
    return (
        min(zoom_for(USUAL_LENGTH * _AREA_METRES / pixel_metres), 1.0) if pixel_metres else first_zoom(None, tile_side)
    )
