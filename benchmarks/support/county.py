"""An archive of any size, whose tiles are copies of a small real archive's, laid out as flights over a county."""

import json
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray
from rasterio.warp import transform
from sqlalchemy import Inspector

from skycaption_app.cli.main import main

YEARS = (2022, 2024)
PROGRAM = (sys.executable, "-m", "benchmarks.support.county")
"""The `skycaption` command, made to take such an archive's views for tables."""

_SHEET, _PIXELS, _METRES = 20, 224, 67.2
_UTM, _ORIGIN, _ERROR_METRES = "EPSG:32631", (600_000, 5_750_000), 3

# Cells and pictures are nine tenths of an archive. As views they take no disk, and so are always read from memory.
_SHARE_LOOKS = """
ALTER TABLE cells RENAME TO real_cells;
ALTER TABLE previews RENAME TO real_previews;
CREATE TABLE copies (tile INTEGER PRIMARY KEY, original INTEGER);
CREATE VIEW cells AS SELECT tile,
    (SELECT key_cells FROM real_cells WHERE tile = original) AS key_cells,
    (SELECT other_cells FROM real_cells WHERE tile = original) AS other_cells FROM copies;
CREATE VIEW previews AS SELECT tile, (SELECT jpeg FROM real_previews WHERE tile = original) AS jpeg FROM copies;
DELETE FROM items;
UPDATE sources SET deleted = 1, item_count = 0;
"""
_SOURCE = "INSERT INTO sources VALUES (?, ?, 'default', 1, 0, ?, ?, 'whole', ?, '{}', '[]')"
_SETTINGS = json.dumps({"colouring": "natural"})
_TILE = f"""
INSERT INTO tiles (key, content_hash, x, y, time, west, south, east, north, footprint,
    width, height, whole, approximate, captions, vector)
SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, {_PIXELS}, {_PIXELS}, 0, 0, captions, vector FROM tiles WHERE key = ?
"""


def tiles_of(real: Path) -> list[tuple[int, str, str]]:
    """The number of each tile, with its item's id and its source's."""
    query = "SELECT tile, lower(hex(items.id)), sources.id FROM items JOIN sources ON sources.key = source"
    with closing(sqlite3.connect(real / "catalog.sqlite")) as catalog:
        return catalog.execute(query).fetchall()


def write_county(real: Path, folder: Path, originals: NDArray[np.int64]) -> None:
    """`originals` has the number of a real tile for each flight, row and column. It can only be read.

    The flights are in sheets of 20 by 20 tiles of 30 cm, and each is three metres east of the one before.
    """
    draft = shutil.copytree(real, folder.with_suffix(".draft"), ignore=shutil.ignore_patterns("snapshots"))
    with closing(sqlite3.connect(draft / "catalog.sqlite")) as catalog, catalog:
        catalog.executescript(f"PRAGMA journal_mode = OFF; {_SHARE_LOOKS}")
        (key,) = catalog.execute("SELECT max(key) + 1 FROM tiles").fetchone()
        for flight, top, left in product(*map(range, (0, 0, 0), originals.shape, (1, _SHEET, _SHEET))):
            own, name = originals[flight, top : top + _SHEET, left : left + _SHEET], f"{YEARS[flight]}/{top}/{left}.tif"
            catalog.execute(_SOURCE, (key, name, own.size, name, _SETTINGS))
            keys, places = range(key, key + own.size), _places(flight, top, left, own.shape)
            copies = list(zip(keys, own.ravel().tolist(), strict=True))
            catalog.executemany(_TILE, ((new, name, *at, old) for (new, old), at in zip(copies, places, strict=True)))
            catalog.executemany("INSERT INTO copies VALUES (?, ?)", copies)
            catalog.executemany("INSERT INTO items VALUES (?, ?, ?, ?)", ((n, n.to_bytes(16), key, n) for n in keys))
            key += own.size
        catalog.commit()
        catalog.execute("PRAGMA journal_mode = WAL")
    draft.rename(folder)


def _places(flight: int, top: int, left: int, shape: tuple[int, ...]) -> Iterator[tuple[Any, ...]]:
    rows, columns = np.indices(np.add(shape, 1)).reshape(2, -1)
    east, north = _ORIGIN[0] + _METRES * (left + columns) + _ERROR_METRES * flight, _ORIGIN[1] - _METRES * (top + rows)
    corners = np.transpose(transform(_UTM, "EPSG:4326", east, north)).round(9).reshape(-1, shape[1] + 1, 2).tolist()
    taken = int(datetime(YEARS[flight], 6, 1, tzinfo=UTC).timestamp()) * 10**6
    for row, column in np.ndindex(shape):
        ring = [corners[row + down][column + right] for right, down in ((0, 0), (0, 1), (1, 1), (1, 0), (0, 0))]
        (x, y), footprint = zip(*ring, strict=True), json.dumps({"type": "Polygon", "coordinates": [ring]})
        yield _PIXELS * column, _PIXELS * row, taken, min(x), min(y), max(x), max(y), footprint


if __name__ == "__main__":
    tables = Inspector.get_table_names
    with patch.object(Inspector, "get_table_names", lambda self: tables(self) + self.get_view_names()):
        main()
