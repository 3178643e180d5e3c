"""What search finds against the size of tiles, on every third validation scene of a set of labelled boxes.

python -m benchmarks.tiling ../shared/data/vhr
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from captioner_svc.model import CaptionModel
from encoder_svc.model import TextModel
from skycaption.imagery import Location, Tile, Tiling, open_image
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.model.progress import unreported
from skycaption.modes import Mode
from skycaption.rpc.pages import chunks
from skycaption_lab.evaluation.ground.labels import read_scenes
from skycaption_lab.evaluation.ground.objects import LEAST_SHARE
from skycaption_lab.evaluation.ground.scenes import Scene
from skycaption_lab.evaluation.ranking import ItemIndex

SIZES = ("224px", "320px", "512px", "whole")
AREA_SEARCHED = 0.05


def cut(scenes: Sequence[Scene], size: str) -> list[tuple[Scene, Tile]]:
    tiles = []
    for scene in scenes:
        with open_image(Location.of(Path(scene.source)), Tiling(size)) as reader:
            tiles += [(scene, tile) for window in reader.windows() if (tile := reader.read(window))]
    return tiles


def holdings(scenes: Sequence[Scene], tiles: Sequence[tuple[Scene, Tile]], name: str) -> NDArray[np.float64]:
    """For each object of the class, its share in each tile."""
    objects = [(scene, box) for scene in scenes for box in scene.labelled(frozenset([name]))]
    return np.array([[box.share_in(tile.window) * (of is scene) for of, tile in tiles] for scene, box in objects])


def quality(scores: NDArray[np.float64], shares: NDArray[np.float64], areas: NDArray[np.float64]) -> list[float]:
    """Objects in the best tiles that make up a fixed share of the area, and then those in tiles with a likely match."""
    order = np.argsort(-scores)
    found = np.maximum.accumulate(shares[:, order] >= LEAST_SHARE, axis=1).mean(0)
    spent = np.cumsum(areas[order]) / areas.sum()
    matched = (shares[:, scores >= 0] >= LEAST_SHARE).any(1).mean()
    return [np.interp(AREA_SEARCHED, [0, *spent], [0, *found]), matched]


def main() -> None:
    folder = ModelFolder.open(DEFAULT_MODEL)
    captioner, encoder = CaptionModel(folder), TextModel(folder)
    scenes = [scene for scene in read_scenes(Path(sys.argv[1]), None) if scene.split == "val"][::3]
    classes = sorted({box.label for scene in scenes for box in scene.boxes or ()})
    queries = [encoder.text_query(name, Mode.HYBRID) for name in classes]
    print(f"| Tile | Tiles | Found in {AREA_SEARCHED:.0%} of the area | In a tile that matches |\n|---|---|---|---|")
    for size in SIZES:
        tiles = cut(scenes, size)
        items = [each for batch in chunks([tile.pixels for _, tile in tiles], 8) for each in captioner.describe(batch)]
        areas = np.array([tile.window.width * tile.window.height for _, tile in tiles], float)
        scores = ItemIndex(encoder, items).scores(queries, unreported(""))
        rows = [quality(row, holdings(scenes, tiles, name), areas) for name, row in zip(classes, scores, strict=True)]
        means, errors = np.mean(rows, axis=0), np.std(rows, axis=0, ddof=1) / len(rows) ** 0.5
        figures = " | ".join(f"{mean:.2f} ± {error:.2f}" for mean, error in zip(means, errors, strict=True))
        print(f"| {size} | {len(tiles)} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
