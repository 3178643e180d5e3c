"""How well `find` draws the buildings, roads and water of Dubai's scenes, with the detector and in a first look."""

import itertools
import json
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image
from rasterio.features import rasterize

from benchmarks.support.measure import parser_for, report
from skycaption import Client

_VALUES = {"buildings": 1, "roads": 3, "water": 5}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--split", default="val", help="which of the scenes to score")
    parser.add_argument(
        "--side", type=int, default=10_000, help="score only so many pixels a side, in each one's middle"
    )
    arguments = parser.parse_args()
    folder = (arguments.data / "dubai").resolve()
    rows = [
        row
        for row in map(json.loads, (folder / "cover.jsonl").read_text().splitlines())
        if row["split"] == arguments.split
    ]
    # The pixels that are rightly drawn, that are drawn, and that should be. Unlabelled ones are left out.
    counts = defaultdict[str, np.ndarray](lambda: np.zeros(3))
    with tempfile.TemporaryDirectory(dir=arguments.cache) as scratch, Client.local(Path(scratch, "archive")) as client:
        for row in rows:
            scene, whole = Image.open(folder / row["image"]), Image.open(folder / row["mask"])
            size = np.minimum(scene.size, arguments.side)
            part = (*(corner := (scene.size - size) // 2).tolist(), *(corner + size).tolist())
            scene.crop(part).save(path := Path(scratch, Path(row["image"]).stem + ".png"), compress_level=1)
            # A part stands for its whole scene.
            mask, weight = np.asarray(whole.crop(part)), np.prod(scene.size) / size.prod()
            client.index(path)
            for quick, (kind, value) in itertools.product((False, True), _VALUES.items()):
                found = client.find(kind, shape="areas", quick=quick)
                drawn = (rasterize([each.outline for each in found], mask.shape) > 0) & (mask > 0)
                true = mask == value
                counts[kind + " --quick" * quick] += weight * np.array([(drawn & true).sum(), drawn.sum(), true.sum()])
            client.delete(*client.sources())
    figures = {
        name: {"iou": right / (drawn + true - right), "precision": right / max(drawn, 1), "recall": right / true}
        for name, (right, drawn, true) in counts.items()
    }
    report({"scenes": len(rows), **figures}, arguments)


if __name__ == "__main__":
    main()
