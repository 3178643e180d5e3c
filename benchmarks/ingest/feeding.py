"""How fast one `index` can feed a model: the whole path in one process, with the network taken out.

`--null backbone` replays what the backbone saw in a few real tiles, and leaves the cells and the decoder to the CPU.
`--null device` replays those too, and so times all that a GPU leaves to the CPU. `--device-rate` makes that stand-in
as slow as a device of so many tiles a second, to show how full its batches are and how much of its time is used.
"""

import argparse
import os
import pickle
import resource
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import rasterio
from affine import Affine
from PIL import Image

from benchmarks.support.measure import parser_for, report
from captioner_svc.captions.drafting import Drafter
from captioner_svc.embedding.embedder import Embedder
from captioner_svc.embedding.preprocessing import squares_by_pillow
from skycaption import Client
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.model.backbones import Seen
from skycaption.model.ground import Ground
from skycaption.model.inference.precision import Precision
from skycaption.model.training_data import Embeddings
from skycaption.values import Pixels

_REPLAYED = 32
_GPU_BATCH = 256


def write_geotiff(data: Path, folder: Path, tiles: int, *, metres: float, side: int, **storage: Any) -> None:
    """Real scenes side by side, in a square of about that many default tiles of `side` pixels."""
    length = side * round(tiles**0.5)
    scenes = cycle(sorted((data / "vhr").rglob("*.jpg")))
    place = {"crs": "EPSG:32631", "transform": Affine(metres, 0, 500_000, 0, -metres, 5_000_000)}
    shape = {"width": length, "height": length, "count": 3, "dtype": "uint8"}
    with rasterio.open(folder / "ortho.tif", "w", **shape, **place, **storage) as raster:
        for top in range(0, length, 512):
            row = np.hstack(
                [Image.open(next(scenes)).convert("RGB").crop((0, 0, 512, 512)) for _ in range(0, length, 512)]
            )
            part = np.moveaxis(row[: length - top, :length], -1, 0)
            raster.write(part, window=((top, top + part.shape[1]), (0, length)))


def write_small_jpegs(data: Path, folder: Path, tiles: int) -> None:
    for file in sorted((data / "rsicd" / "images" / "train").iterdir())[:tiles]:
        shutil.copyfile(file, folder / file.name)


def write_drone_photos(data: Path, folder: Path, tiles: int) -> None:
    """One photo, with other bytes after its end in each copy. Each is one tile, so there are fewer."""
    photo = (data / "rasters" / "DJI_0030.JPG").read_bytes()
    for number in range(tiles // 8):
        (folder / f"{number}.jpg").write_bytes(photo + b"%d" % number)


INPUTS = {
    "geotiff-30cm": partial(write_geotiff, metres=0.3, side=224, tiled=True, compress="deflate", predictor=2),
    "geotiff-10cm": partial(write_geotiff, metres=0.1, side=640, tiled=True, compress="jpeg", photometric="ycbcr"),
    "small-jpegs": write_small_jpegs,
    "drone-photos": write_drone_photos,
}


def images_of(name: str, data: Path, cache: Path, tiles: int) -> Path:
    if not (folder := cache / f"{name}-{tiles}").exists():
        (draft := folder.with_suffix(".draft")).mkdir(parents=True, exist_ok=True)
        INPUTS[name](data, draft, tiles)
        draft.rename(folder)
    return folder


def recorded(data: Path, cache: Path) -> Seen:
    """What the default backbone sees in a few tiles, so that all that comes after it has real work to do."""
    folder = ModelFolder.open(DEFAULT_MODEL)
    if not (file := cache / f"{folder.fingerprint}-{_REPLAYED}.pickle").exists():
        scenes = sorted((data / "vhr").rglob("*.jpg"))
        chosen = scenes[:: len(scenes) // _REPLAYED][:_REPLAYED]
        pictures = [np.asarray(Image.open(each).convert("RGB").crop((200, 200, 424, 424))) for each in chosen]
        cache.mkdir(parents=True, exist_ok=True)
        file.write_bytes(pickle.dumps(Embedder(folder.config.backbone, "cpu").see(pictures)))
    return pickle.loads(file.read_bytes())


@contextmanager
def null_backbone(seen: Seen) -> Iterator[None]:
    turns = cycle(range(_REPLAYED))

    def see(embedder: Embedder, pictures: Sequence[Pixels]) -> Seen:
        squares_by_pillow(pictures, 224, embedder.device)
        rows = list(islice(turns, len(pictures)))
        return Seen(seen.vectors[rows], seen.cells[rows], [layer[rows] for layer in seen.layers])

    with mock.patch.object(Embedder, "see", see):
        yield


@contextmanager
def null_device(seen: Seen, rate: float | None, batches: list[int]) -> Iterator[None]:
    folder, turns, draft = ModelFolder.open(DEFAULT_MODEL), cycle(range(_REPLAYED)), Drafter.draft
    ground = Ground.of(folder.config.ground, folder.part("captioner"))
    with mock.patch.object(Embedder, "see", return_value=seen):
        made = Embedder(folder.config.backbone, "cpu", ground, exact=True).embed([])
    drafts: list[np.ndarray] = []

    def embed(_: Embedder, pictures: Sequence[Pixels]) -> Embeddings:
        batches.append(len(pictures))
        time.sleep(len(pictures) / rate if rate else 0)
        rows = list(islice(turns, len(pictures)))
        return Embeddings(made.vectors[rows], made.textures[rows], [made.cells[row] for row in rows])

    def draft_once(drafter: Drafter, inputs: np.ndarray) -> np.ndarray:
        if not drafts:
            drafts.extend(draft(drafter, inputs))
        return np.stack(list(islice(cycle(drafts), len(inputs))))

    with (
        mock.patch.object(Embedder, "embed", embed),
        mock.patch.object(Drafter, "draft", draft_once),
        mock.patch.object(Precision, "quickest", return_value=Precision()),
        mock.patch.dict(os.environ, SKYCAPTION_BATCH_SIZE=str(_GPU_BATCH)),
    ):
        yield


def timed(images: Path, warming: Path, batches: list[int], arguments: argparse.Namespace) -> dict[str, float]:
    with tempfile.TemporaryDirectory(dir=arguments.cache) as archive, Client.local(archive) as client:
        client.index(warming)
        batches.clear()
        cpu, wall = time.process_time(), time.perf_counter()
        tiles = client.index(images).captioned_tiles
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    figures = {
        "tiles": tiles,
        "a_cpu_second": tiles / cpu,
        "a_second": tiles / wall,
    }
    if arguments.device_rate:
        figures["batch_of_the_median_tile"] = float(np.median(np.repeat(batches, batches)))
        figures["share_of_device_used"] = tiles / arguments.device_rate / wall
    return figures


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--null", choices=["backbone", "device"], default="backbone")
    parser.add_argument("--device-rate", type=float)
    parser.add_argument("--tiles", type=int, default=1600)
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=list(INPUTS))
    arguments = parser.parse_args()
    if arguments.device_rate and arguments.null != "device":
        parser.error("--device-rate needs --null device")
    os.environ["SKYCAPTION_DEVICE"] = "cpu"
    figures: dict[str, Any] = {}
    batches: list[int] = []
    with tempfile.TemporaryDirectory() as scratch:
        cache = arguments.cache or Path(scratch)
        seen = recorded(arguments.data, cache)
        with null_device(seen, arguments.device_rate, batches) if arguments.null == "device" else null_backbone(seen):
            for name in arguments.inputs:
                images = images_of(name, arguments.data, cache, arguments.tiles)
                figures[name] = timed(images, arguments.data / "rasters" / "OSBS_029.tif", batches, arguments)
    report(figures | {"peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10}, arguments)


if __name__ == "__main__":
    main()
