"""Imagery for the benchmarks of indexing."""

import shutil
from collections.abc import Iterable
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from affine import Affine
from PIL import Image
from rasterio.enums import Resampling

DEFLATED = {"tiled": True, "compress": "deflate", "predictor": 2}
_JPEG = {"tiled": True, "compress": "jpeg", "photometric": "ycbcr"}
_TILES_A_FILE = 1600


def write_sheets(
    scenes: Iterable[Path],
    folder: Path,
    tiles: int,
    *,
    metres: float,
    side: int,
    overviews: bool = False,
    **storage: Any,
) -> None:
    """Square GeoTIFFs of the scenes side by side, with about so many default tiles of `side` pixels in all.

    They are copies of one, each at another place, and so with another hash.
    """
    count = -(-tiles // _TILES_A_FILE)
    length, turns = side * round((tiles / count) ** 0.5), cycle(scenes)
    shape = {"width": length, "height": length, "count": 3, "dtype": "uint8"}
    place = Affine(metres, 0, 500_000, 0, -metres, 5_000_000)
    with rasterio.open(folder / "0.tif", "w", **shape, crs="EPSG:32631", transform=place, **storage) as raster:
        for top in range(0, length, 512):
            row = np.hstack([_square(next(turns)) for _ in range(0, length, 512)])
            part = np.moveaxis(row[: length - top, :length], -1, 0)
            raster.write(part, window=((top, top + part.shape[1]), (0, length)))
        if overviews:
            raster.build_overviews([2, 4, 8], Resampling.average)
    for number in range(1, count):
        with rasterio.open(shutil.copyfile(folder / "0.tif", folder / f"{number}.tif"), "r+") as raster:
            raster.transform = place @ Affine.translation(number * length, 0)


def _square(scene: Path) -> Image.Image:
    image = Image.open(scene).convert("RGB")
    return image.resize((512, 512)) if max(image.size) < 512 else image.crop((0, 0, 512, 512))


def _real_sheets(data: Path, folder: Path, tiles: int, **options: Any) -> None:
    write_sheets(sorted((data / "vhr").rglob("*.jpg")), folder, tiles, **options)


def _small_jpegs(data: Path, folder: Path, tiles: int) -> None:
    for file in sorted((data / "rsicd" / "images" / "train").iterdir())[:tiles]:
        shutil.copyfile(file, folder / file.name)


def _drone_photos(data: Path, folder: Path, tiles: int) -> None:
    """One photo, with other bytes after its end in each copy."""
    photo = (data / "rasters" / "DJI_0030.JPG").read_bytes()
    for number in range(tiles):
        (folder / f"{number}.jpg").write_bytes(photo + b"%d" % number)


# With what makes each, and the share of the asked tiles that takes about as long to read.
INPUTS = {
    "geotiff-30cm": (partial(_real_sheets, metres=0.3, side=224, **DEFLATED), 1),
    "geotiff-10cm": (partial(_real_sheets, metres=0.1, side=640, **_JPEG), 1 / 8),
    "geotiff-10cm-overviews": (partial(_real_sheets, metres=0.1, side=640, overviews=True, **_JPEG), 1 / 8),
    "small-jpegs": (_small_jpegs, 1 / 4),
    "drone-photos": (_drone_photos, 1 / 32),
}


def images_of(name: str, data: Path, cache: Path, tiles: int) -> Path:
    write, share = INPUTS[name]
    tiles = max(1, round(share * tiles))
    if not (folder := cache / f"{name}-{tiles}").exists():
        (draft := folder.with_suffix(".draft")).mkdir(parents=True, exist_ok=True)
        write(data, draft, tiles)
        draft.rename(folder)
    return folder
