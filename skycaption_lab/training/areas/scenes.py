"""Training windows that the object head has no use for: of Dubai's scenes, which have masks, and of sea beds."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from captioner_svc.detection.augmenting import View, recoloured
from skycaption.model.detection import WINDOW
from skycaption_lab.training.detector.pictures import rows_of
from skycaption_lab.training.detector.windows import Patch, Picture
from skycaption_lab.training.ground.shallows import bare_beds, weedy_beds

MASKED, SEA_BED = "dubai", "sea bed"

_ZOOMS = (0.8, 1.0, 1.6)
_BEDS = 10


def scene_windows(data: Path) -> Iterator[tuple[Image.Image, list[Patch]]]:
    """One of each training scene at each zoom. They are the same in every run."""
    for number, row in enumerate(each for each in rows_of(data / "dubai" / "cover.jsonl") if each["split"] == "train"):
        picture = Picture(data / "dubai" / row["image"], MASKED, False, {}, frozenset(), ())
        image, chance = Image.open(picture.path).convert("RGB"), np.random.default_rng(number)
        for zoom in _ZOOMS:
            view = View.holding(tuple(chance.uniform(0, image.size)), (0, 0, *image.size), zoom, WINDOW, chance)
            yield recoloured(view.of(image), chance, 0.2), [Patch(picture, view)]


def sea_bed_windows(data: Path) -> Iterator[tuple[Image.Image, list[Patch]]]:
    """Made-up ones, as weed under water is otherwise taken for a forest. Every other one is of four beds."""
    rows = rows_of(data / "rsicd" / "captions.jsonl")
    rough = [row for row in rows if row["split"] == "train" and row["class"] in ("Mountain", "BareLand", "Desert")]
    land = [data / "rsicd" / row["image"] for row in rough[::11]]
    for beds in (bare_beds(land), weedy_beds(land[::-1])):
        for number in range(_BEDS):
            window, side = Image.new("RGB", (WINDOW, WINDOW)), WINDOW // (1 + number % 2)
            for left, top in itertools.product(range(0, WINDOW, side), repeat=2):
                window.paste(Image.fromarray(next(beds)).resize((side, side)), (left, top))
            yield window, [Patch(Picture(land[0], SEA_BED, False, {}, frozenset(), ()), View((0, 0), 1, WINDOW))]
