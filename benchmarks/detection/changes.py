"""How long `changes` takes on two large dates. The tiles are real pairs' cells and previews, laid out many times."""

import json
import tempfile
import time
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from benchmarks.support.measure import parser_for, report
from matcher_svc.catalog import schema
from matcher_svc.catalog.rows import Row
from matcher_svc.opening import open_catalog
from matcher_svc.settings import MatcherSettings
from skycaption import Client, Tiling
from skycaption.errors import InvalidInputError
from skycaption.imagery import earth
from skycaption_lab.data.pairs import read_pairs

_PAIRS = 40
_METRES = 128
_ORIGIN = (4.4, 51.9)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--sides", type=int, nargs="+", default=[50, 100], help="tiles along a side of each date")
    arguments = parser.parse_args()
    pairs = [pair for pair in read_pairs(arguments.data / "changes") if (pair.set, pair.split) == ("cdd", "val")]
    figures = {}
    with tempfile.TemporaryDirectory(dir=arguments.cache) as scratch:
        real = _real_tiles(Path(scratch, "real"), [(pair.before, pair.after) for pair in pairs[:_PAIRS]])
        for side in arguments.sides:
            with Client.local(_survey(Path(scratch, str(side)), real, side)) as client:
                # The text model is loaded first, as a server's is.
                with suppress(InvalidInputError):
                    client.changes("buildings", before=1990, after=1991, shape="areas")
                for name, text in (("no words", None), ("buildings", "buildings")):
                    wall, cpu = time.perf_counter(), time.process_time()
                    found = client.changes(text, before=2022, after=2024, shape="areas")
                    figures[f"{side**2:,} tiles a date, {name}"] = {
                        "wall_s": time.perf_counter() - wall,
                        "cpu_s": time.process_time() - cpu,
                        "changes": len(found),
                        "square_km": (found.compared.square_metres or 0) / 1e6,
                    }
    report(figures, arguments)


def _real_tiles(folder: Path, pairs: list[tuple[Path, Path]]) -> list[list[Row]]:
    with Client.local(folder) as client:
        client.index([path for pair in pairs for path in pair], tiling=Tiling("whole"))
    looks = schema.published.join(schema.cells).join(schema.previews)
    columns = (
        *schema.cells.c["key_cells", "other_cells"],
        *schema.tiles.c["vector", "captions"],
        schema.previews.c.jpeg,
    )
    with closing(open_catalog(MatcherSettings.load(archive=folder))) as database:
        rows = {row.id: row for row in database.rows(sa.select(schema.sources.c.id, *columns).select_from(looks))}
    return [[rows[str(path)] for path in pair] for pair in pairs]


def _survey(folder: Path, real: list[list[Row]], side: int) -> Path:
    """The later date is three metres out of place."""
    chosen = np.random.default_rng(0).integers(len(real), size=(side, side))
    with closing(open_catalog(MatcherSettings.load(archive=folder))) as database, database.write() as write:
        for date, year in enumerate((2022, 2024)):
            name, taken = f"{year}.tif", int(datetime(year, 6, 1, tzinfo=UTC).timestamp() * 1e6)
            source = {"key": year, "id": name, "namespace": "default", "revision": write.revision, "deleted": False}
            source |= {"item_count": side**2, "content_hash": name, "stamp": "", "settings": ""}
            write.connection.execute(sa.insert(schema.sources), source | {"metadata": {}, "captions": []})
            for row, column in product(range(side), repeat=2):
                key, look = 1 + (date * side + row) * side + column, real[chosen[row, column]][date]
                ring = [
                    earth.moved(_ORIGIN, _METRES * (column + right) + 3 * date, -_METRES * (row + down))
                    for right, down in ((0, 0), (0, 1), (1, 1), (1, 0), (0, 0))
                ]
                tile = {
                    "key": key,
                    "content_hash": name,
                    "x": 256 * column,
                    "y": 256 * row,
                    "width": 256,
                    "height": 256,
                }
                tile |= {"whole": False, "approximate": False, "time": taken, "captions": look.captions}
                tile |= {"vector": look.vector, "footprint": json.dumps({"type": "Polygon", "coordinates": [ring]})}
                for table, values in {
                    schema.tiles: tile,
                    schema.cells: {"tile": key, "key_cells": look.key_cells, "other_cells": look.other_cells},
                    schema.previews: {"tile": key, "jpeg": look.jpeg},
                    schema.items: {"key": key, "id": key.to_bytes(16), "source": year, "tile": key},
                }.items():
                    write.connection.execute(sa.insert(table), values)
    return folder


if __name__ == "__main__":
    main()
