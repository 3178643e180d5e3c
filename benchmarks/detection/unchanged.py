"""How many changes are reported between real scenes and themselves, moved, resampled, relit and cut otherwise."""

import json
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.support.measure import parser_for, report
from skycaption import Client
from tests.support.flights import fly, relit

_METRES = 0.5
_TEXTS = (None, "buildings", "houses", "roads", "trees", "water")
_SYSTEMS = ("EPSG:32631", "EPSG:3857", "EPSG:4326")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--side", type=int, default=768, help="pixels along a side of each scene")
    arguments = parser.parse_args()
    scenes = [arguments.data / "coast" / name for name in ("zone12.jpg", "zone24.jpg")]
    for table in (arguments.data / "dubai" / "cover.jsonl", arguments.data / "vhr" / "objects.jsonl"):
        tests = [row["image"] for row in map(json.loads, table.read_text().splitlines()) if row["split"] == "test"]
        scenes += [table.parent / tests[at] for at in np.linspace(0, len(tests) - 1, 4).astype(int)]
    rng, counts, hectares = np.random.default_rng(0), dict.fromkeys(_TEXTS, 0), 0.0
    with tempfile.TemporaryDirectory(dir=arguments.cache) as scratch, Client.local(Path(scratch, "archive")) as client:
        for number, scene in enumerate(scenes):
            ground = np.asarray(Image.open(scene).convert("RGB"))[: arguments.side, : arguments.side].clip(1)
            (height, width), (left, top) = ground.shape[:2], rng.integers(20, 100, 2).tolist()
            before = fly(Path(scratch, f"{number}a.tif"), ground, None, metres=_METRES, scale=_METRES)
            after = fly(
                Path(scratch, f"{number}b.tif"),
                relit(ground, rng.uniform(0.7, 1.4), rng.uniform(0.8, 1.1) * rng.uniform(0.9, 1.1, 3)),
                None,
                metres=rng.uniform(0.4, 0.57),
                crs=_SYSTEMS[number % len(_SYSTEMS)],
                error=tuple(rng.uniform(-3.5, 3.5, 2)),
                part=(left, top, width - left, height - top),
                scale=_METRES,
            )
            client.index([before, after])
            for text in _TEXTS:
                counts[text] += len(found := client.changes(text, before=before, after=after))
            hectares += (found.compared.square_metres or 0) / 10_000
    changes = {text or "no words": count for text, count in counts.items()}
    report({"scenes": len(scenes), "hectares": hectares, "changes": changes}, arguments)


if __name__ == "__main__":
    main()
