"""Whether imagery is in natural colour, grey or false colour. The models know natural colour alone."""

from __future__ import annotations

import json
from collections import Counter
from contextlib import suppress
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from skycaption.values import Pixels

_SAMPLE_SIDE = 32
# Of 255 levels. JPEG leaves a grey picture this much colour.
_LEAST_TINT = 3
_MOST_TINTED_SHARE = 0.01
_LEAST_CRIMSON_SHARE = 0.07


class Colouring(StrEnum):
    NATURAL = "natural"
    GREY = "grey"
    INFRARED = "colour-infrared"
    COMPOSITE = "false colour"
    """Of other bands than those that the file calls red, green and blue. It may look like anything."""

    @classmethod
    def of(cls, hues: Counter[str]) -> Colouring | None:
        """From the sum of `count_hues` over a source's tiles. None if they show nothing."""
        if not (pixels := hues["all"]):
            return None
        if hues["tinted"] <= _MOST_TINTED_SHARE * pixels:
            return cls.GREY
        # Red roofs and running tracks come with green plants or brown soil, which infrared film does not show.
        is_infrared = hues["crimson"] > max(_LEAST_CRIMSON_SHARE * pixels, hues["green"] / 2 + hues["brown"])
        return cls.INFRARED if is_infrared else cls.COMPOSITE if hues["composite"] else cls.NATURAL

    @classmethod
    def stored(cls, settings: str) -> Colouring | None:
        """From a source's `version.settings`. None for an upload, and for what an earlier release indexed."""
        with suppress(ValueError, TypeError, KeyError):
            return cls(json.loads(settings)["colouring"])
        return None


def count_hues(pixels: Pixels) -> Counter[str]:
    """In a sample of the pixels that are neither black nor white, as those may be empty."""
    step = max(1, max(pixels.shape) // _SAMPLE_SIDE)
    sample = pixels[::step, ::step].reshape(-1, 3).astype("int16")
    red, green, blue = sample[(sample.max(axis=1) > 0) & (sample.min(axis=1) < 255)].T
    masks = {
        "tinted": (abs(red - green) > _LEAST_TINT) | (abs(blue - green) > _LEAST_TINT),
        # Leaves reflect much infrared, shown as red, and more green, shown as blue, than red.
        "crimson": (red > green + 30) & (2 * red > 3 * green) & (red > blue + 20) & (blue >= green),
        "green": (green > red + 4) & (green > blue + 4),
        "brown": (red > green + 8) & (green > blue + 2),
    }
    return Counter({"all": len(red)} | {hue: int(mask.sum()) for hue, mask in masks.items()})
