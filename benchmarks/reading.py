"""Memory and time of reading large rasters, and the time of stamping many files.

python -m benchmarks.reading SCRATCH_FOLDER
"""

import multiprocessing
import resource
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import rasterio
from affine import Affine
from rasterio.windows import Window

from skycaption.imagery import Location, find_images, open_image, stamp

SIDE = 40_000
FILES = 10_000
LAYOUTS: dict[str, dict[str, Any]] = {
    "8-bit RGB, tiled": {"dtype": "uint8", "count": 3, "tiled": True},
    "8-bit RGB, striped": {"dtype": "uint8", "count": 3},
    "16-bit, 4 bands, striped": {"dtype": "uint16", "count": 4},
}


def write(path: Path, layout: dict[str, Any]) -> None:
    """A sparse raster at 10 cm, with data in its top 2,560 rows, so that it is quick to make."""
    place = {"crs": "EPSG:32631", "transform": Affine(0.1, 0, 500_000, 0, -0.1, 5_000_000)}
    storage = {"driver": "GTiff", "compress": "deflate", "zlevel": 1, "sparse_ok": True, "bigtiff": "YES"}
    rows = np.broadcast_to((np.arange(SIDE) % 200 + 20).astype(layout["dtype"]), (layout["count"], 256, SIDE))
    with rasterio.open(path, "w", width=SIDE, height=SIDE, **place, **storage, **layout) as raster:
        for top in range(0, 2560, 256):
            raster.write(rows, window=Window(0, top, SIDE, 256))


def walk(path: Path, name: str) -> None:
    start = time.process_time()
    with open_image(Location.of(path)) as reader:
        windows = reader.windows()
        kept = sum(reader.read(window) is not None for window in windows)
    milliseconds = (time.process_time() - start) / len(windows) * 1000
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"{name}: {len(windows)} windows, {kept} kept, {milliseconds:.0f} ms of CPU each, peak {megabytes:.0f} MB")


def stamp_many(folder: Path) -> None:
    for number in range(FILES):
        (folder / f"{number}.jpg").touch()
    start = time.process_time()
    locations = [found for found in find_images([str(folder)]) if isinstance(found, Location)]
    middle = time.process_time()
    stamps = {stamp(location) for location in locations}
    print(f"{len(stamps)} files: found in {middle - start:.2f} s, stamped in {time.process_time() - middle:.2f} s")


def main() -> None:
    with TemporaryDirectory(dir=sys.argv[1]) as scratch:
        stamp_many(Path(scratch))
        for name, layout in LAYOUTS.items():
            # Fresh processes, so that each peak is that of one walk.
            for step, argument in ((write, layout), (walk, name)):
                process = multiprocessing.get_context("spawn").Process(
                    target=step, args=(Path(scratch, "large.tif"), argument)
                )
                process.start()
                process.join()


if __name__ == "__main__":
    main()
