"""Times `find` through a real `serve`, over an archive that is made of copies of a small real archive's tiles."""

import argparse
import json
import os
import shutil
import sqlite3
import time
import tracemalloc
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.support import processes
from benchmarks.support.measure import report
from skycaption import Client, Filter

_SIDE, _PIXELS, _DEGREES = 10, 320, 0.001
_SHEETS_A_ROW = 32
_RUNS = 3


def write_archive(real: Path, folder: Path, text: str, count: int, share: float, *, previews: bool = False) -> None:
    """Adjacent sheets of 10 by 10 tiles. That share of them are tiles in which the thing was found."""
    with Client.local(shutil.copytree(real, folder)) as client:
        showing = {bytes.fromhex(thing.item) for thing in client.find(text)}
    shutil.rmtree(folder / "snapshots", ignore_errors=True)
    random = np.random.default_rng(0)
    with closing(sqlite3.connect(folder / "catalog.sqlite")) as catalog, catalog:
        rows = catalog.execute("SELECT id, source, tile FROM items").fetchall()
        scenes = {source for item, source, _ in rows if item in showing}
        pools = [
            [tile for _, source, tile in rows if source not in scenes],
            [tile for item, _, tile in rows if item in showing],
        ]
        (first,) = catalog.execute("SELECT max(key) + 1 FROM tiles").fetchone()
        catalog.execute("DELETE FROM items")
        catalog.execute("UPDATE sources SET deleted = 1, item_count = 0")
        for number in range(count):
            sheet, place = divmod(number, _SIDE**2)
            key, source, (row, column) = first + number, first + sheet, divmod(place, _SIDE)
            if not place:
                values = (source, f"sheets/{sheet // _SHEETS_A_ROW}/{sheet}.tif", _SIDE**2, str(sheet))
                catalog.execute("INSERT INTO sources VALUES (?, ?, 'default', 1, 0, ?, ?, '', '', '{}', '[]')", values)
            west = (sheet % _SHEETS_A_ROW * _SIDE + column) * _DEGREES
            north = -(sheet // _SHEETS_A_ROW * _SIDE + row) * _DEGREES
            east, south = west + _DEGREES, north - _DEGREES
            ring = [(west, north), (west, south), (east, south), (east, north), (west, north)]
            footprint = json.dumps({"type": "Polygon", "coordinates": [ring]})
            copied = int(random.choice(pools[random.random() < share]))
            catalog.execute(
                "INSERT INTO tiles (key, content_hash, x, y, width, height, whole, west, south, east, north, "
                "approximate, footprint, captions, vector) "
                "SELECT ?, ?, ?, ?, ?, ?, 0, ?, ?, ?, ?, 0, ?, captions, vector FROM tiles WHERE key = ?",
                (
                    key,
                    str(sheet),
                    column * _PIXELS,
                    row * _PIXELS,
                    _PIXELS,
                    _PIXELS,
                    west,
                    south,
                    east,
                    north,
                    footprint,
                    copied,
                ),
            )
            catalog.execute(
                "INSERT INTO cells SELECT ?, key_cells, other_cells FROM cells WHERE tile = ?", (key, copied)
            )
            if previews:
                catalog.execute("INSERT INTO previews SELECT ?, jpeg FROM previews WHERE tile = ?", (key, copied))
            catalog.execute("INSERT INTO items VALUES (?, ?, ?, ?)", (key, key.to_bytes(16), source, key))


def processor_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK") + time.process_time()


def measure(served: processes.Served, client: Client, text: str, narrowed: Filter) -> dict[str, float]:
    walls, processors = [], []
    for _ in range(_RUNS):
        wall, processor = time.perf_counter(), processor_seconds(served.pid)
        things = client.find(text, filter=narrowed, quick=True)
        walls.append(time.perf_counter() - wall)
        processors.append(processor_seconds(served.pid) - processor)
    tracemalloc.start()
    sum(1 for _ in client.find(text, filter=narrowed, quick=True))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        "things": len(things),
        "seconds": min(walls),
        "processor_seconds": min(processors),
        "client_peak_megabytes": peak / 2**20,
        "server_megabytes": processes.usage(served.pid)["megabytes"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "real", type=Path, help="a small archive of real scenes, such as `evaluate --protocol ground` leaves"
    )
    parser.add_argument("folder", type=Path, help="where the large archive is made and kept: 3 GB for 100,000 tiles")
    parser.add_argument("--text", default="airplane")
    parser.add_argument("--tiles", type=int, default=100_000)
    parser.add_argument("--share", type=float, default=0.01)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    arguments = parser.parse_args(namespace=argparse.Namespace(clock="wall"))
    if not arguments.folder.exists():
        write_archive(arguments.real, arguments.folder, arguments.text, arguments.tiles, arguments.share)
    with processes.serving(arguments.folder) as served, served.client() as client:
        parts = {"one row of sheets": Filter(sources=["sheets/0"]), "all": Filter()}
        report({name: measure(served, client, arguments.text, part) for name, part in parts.items()}, arguments)


if __name__ == "__main__":
    main()
