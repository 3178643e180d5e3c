"""Made-up pictures of a sea bed under dark water.

The training sets have none, and a backbone that was never shown one takes weed and rock under green water for a forest.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from skycaption.values import Pixels


def bare_beds(land: Sequence[Path]) -> Iterator[Pixels]:
    """Each picture of rough land, seen faintly through water of some colour."""
    rng = np.random.default_rng(0)
    for path in land:
        bed = _relief(path, blur=0)
        water = rng.uniform(35, 110) * np.array([rng.uniform(0.3, 0.85), 1, rng.uniform(0.7, 1.25)])
        yield _seen(water * (1 + rng.uniform(0.03, 0.22) * bed), rng)


def weedy_beds(land: Sequence[Path]) -> Iterator[Pixels]:
    """The same under green water, with dark weed wherever the land is darker than its surroundings."""
    rng = np.random.default_rng(1)
    for path in land:
        hollows = _relief(path, blur=rng.uniform(6, 20)) - _relief(path, blur=rng.uniform(0.5, 1.5))
        weed = np.tanh(2 * hollows / hollows.std() - rng.uniform(0, 2)) / 2 + 0.5
        water = rng.uniform(40, 80) * np.array([rng.uniform(0.55, 0.85), 1, rng.uniform(0.75, 0.95)])
        yield _seen(water * (1 - rng.uniform(0.15, 0.45) * weed + 0.06 * _relief(path, blur=0)), rng)


def _relief(path: Path, blur: float) -> NDArray[np.float32]:
    with Image.open(path) as image:
        grey = np.asarray(image.convert("L").filter(ImageFilter.GaussianBlur(blur)), np.float32)[..., None]
    relief: NDArray[np.float32] = (grey - grey.mean()) / (grey.std() + 1e-6)
    return relief


def _seen(light: NDArray[np.floating], rng: np.random.Generator) -> Pixels:
    return (light + rng.normal(size=(*light.shape[:2], 1))).clip(0, 255).astype(np.uint8)
