"""Search quality against the size of tiles, on a mosaic of UCM validation images at their true 0.3 m.

python -m benchmarks.tiling ../shared/data
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from captioner_svc.model import CaptionModel
from encoder_svc.model import TextModel
from skycaption.imagery import Location, Tile, Tiling, open_image
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.model.progress import unreported
from skycaption.modes import Mode
from skycaption.rpc.pages import chunks
from skycaption_lab.evaluation.ranking import ItemIndex
from tests.support.rasters import write_mosaic

CELLS, CELL_PIXELS, METRES = 14, 256, 0.3
# None is a multiple of the 77 m cells, so tiles cut through objects as they do in real imagery.
TILINGS = [
    Tiling("64m", 0),
    Tiling("96m", 0),
    Tiling("128m", 0),
    Tiling("128m", 0.25),
    Tiling("192m", 0),
    Tiling("256m", 0),
]
QUERIES = {
    "agricultural": "farmland",
    "airplane": "airplanes",
    "baseballdiamond": "a baseball diamond",
    "beach": "a beach",
    "buildings": "large buildings",
    "chaparral": "scrub in a desert",
    "denseresidential": "a dense residential area",
    "forest": "a forest",
    "freeway": "a freeway",
    "golfcourse": "a golf course",
    "harbor": "boats in a harbour",
    "intersection": "a road intersection",
    "mediumresidential": "a medium residential area",
    "mobilehomepark": "a mobile home park",
    "overpass": "an overpass",
    "parkinglot": "a parking lot",
    "river": "a river",
    "runway": "a runway",
    "sparseresidential": "a lone house with a garden",
    "storagetanks": "storage tanks",
    "tenniscourt": "tennis courts",
}


def make_mosaic(ucm: Path, path: Path) -> NDArray[np.str_]:
    """Write the mosaic, and return each cell's class."""
    rows = [row for row in map(json.loads, (ucm / "captions.jsonl").read_text().splitlines()) if row["split"] == "val"]
    chosen = [rows[index] for index in np.random.default_rng(0).permutation(len(rows))[: CELLS**2]]
    pictures = [np.asarray(Image.open(ucm / row["image"]).convert("RGB")) for row in chosen]
    grid = [pictures[start : start + CELLS] for start in range(0, len(pictures), CELLS)]
    write_mosaic(grid, path, "rgb-utm", metres=METRES, cell=CELL_PIXELS)
    return np.array([row["class"] for row in chosen])


def coverage(tile: Tile) -> NDArray[np.float64]:
    """The share of each cell that lies in the tile."""
    edges, window = np.arange(CELLS + 1) * CELL_PIXELS, tile.window
    down = np.diff(np.clip(edges, window.y, window.y + window.height))
    across = np.diff(np.clip(edges, window.x, window.x + window.width))
    return np.outer(down, across).ravel() / CELL_PIXELS**2


def quality(ranked: NDArray[np.float64], right: NDArray[np.bool_]) -> tuple[float, float]:
    """From the coverage of tiles in rank order: precision at 3, and the share of right cells in a fifth of the area.

    The first favours large tiles, which hold a right cell more often by chance. The second costs every size the same
    ground to look through, so chance is about 0.2 for all.
    """
    precision = (ranked[:3, right].max(axis=1) >= 0.25).mean()
    spent = np.concatenate([[0], np.cumsum(ranked.sum(axis=1))]) / len(right)
    found = np.concatenate([[0], (np.cumsum(ranked[:, right], axis=0) >= 0.5).mean(axis=1)])
    return float(precision), float(np.interp(0.2, spent, found))


def main() -> None:
    folder = ModelFolder.open(DEFAULT_MODEL)
    captioner, encoder = CaptionModel(folder), TextModel(folder)
    queries = {name: encoder.text_query(text, Mode.HYBRID) for name, text in QUERIES.items()}
    random = np.random.default_rng(0)
    print("| Tile | Overlap | Tiles | P@3 | P@3 by chance | Found in 20% of the area |\n|---|---|---|---|---|---|")
    with TemporaryDirectory() as scratch:
        classes = make_mosaic(Path(sys.argv[1], "ucm"), Path(scratch, "mosaic.tif"))
        for tiling in TILINGS:
            with open_image(Location.of(Path(scratch, "mosaic.tif")), tiling) as reader:
                tiles = [tile for window in reader.windows() if (tile := reader.read(window))]
            items = [each for batch in chunks([tile.pixels for tile in tiles], 8) for each in captioner.describe(batch)]
            orders = ItemIndex(encoder, items).rank(list(queries.values()), len(tiles), unreported(""))
            covered = np.array([coverage(tile) for tile in tiles])
            scores, chance = [], []
            for name, order in zip(queries, orders, strict=True):
                scores.append(quality(covered[order], classes == name))
                chance += [quality(random.permutation(covered), classes == name)[0] for _ in range(50)]
            mean, error = np.mean(scores, axis=0), np.std(scores, axis=0, ddof=1) / len(scores) ** 0.5
            print(
                f"| {tiling.size} | {tiling.overlap} | {len(tiles)} | {mean[0]:.2f} ± {error[0]:.2f} "
                f"| {np.mean(chance):.2f} | {mean[1]:.2f} ± {error[1]:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
