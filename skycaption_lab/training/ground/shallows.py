"""Made-up pictures of a sea bed under dark water.

The training sets have none, and a backbone that was never shown one takes weed and rock under green water for a forest.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

_CAPTIONS = (
    "this is open water",
    "the sea is dark and calm",
    "shallow sea over rocks and seaweed",
    "there is nothing but sea water",
    "the sea bed shows through the water",
)


def write_shallows(land: Sequence[Path], folder: Path) -> Path:
    """A captioned data set, in which each picture of rough land is seen faintly through water of some colour."""
    rng = np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for number, path in enumerate(land):
        with Image.open(path) as image:
            bed = np.asarray(image.convert("L"), np.float32)[..., None]
        water = rng.uniform(35, 110) * np.array([rng.uniform(0.3, 0.85), 1, rng.uniform(0.7, 1.25)])
        seen = water * (1 + rng.uniform(0.03, 0.22) * (bed - bed.mean()) / (bed.std() + 1e-6)) + rng.normal(
            size=bed.shape
        )
        Image.fromarray(seen.clip(0, 255).astype(np.uint8)).save(folder / f"{number}.png")
        rows.append({"image": f"{number}.png", "captions": rng.permutation(_CAPTIONS)[:3].tolist(), "split": "train"})
    (table := folder / "captions.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return table
