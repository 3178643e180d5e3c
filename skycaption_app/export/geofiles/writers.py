"""Writing hits as GeoJSON, GeoPackage, CSV or a workbook."""

import csv
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, TextIO, TypeAlias

from skycaption.client.files import replacing
from skycaption.errors import InvalidInputError
from skycaption.imagery import earth
from skycaption.layers.vectors import WKT_COLUMN
from skycaption_app.export.geofiles.table import FOOTPRINT, Placed, Row, tabulate
from skycaption_app.export.layers import UNNAMED, Layer

GeoFormat: TypeAlias = Literal["geojson", "gpkg", "csv", "xlsx"]

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_features(rows: Iterable[Row], out: Path | None, format: GeoFormat, layer: Layer = UNNAMED) -> int:
    """Write rows, whose geometry is under "footprint", to `out` or to standard output, and count them.

    `out` is replaced only once all is written, and a GeoPackage keeps its other layers.
    Memory does not grow with the number of rows.
    """
    if out is None:
        if format in ("gpkg", "xlsx"):
            raise InvalidInputError("A GeoPackage or a workbook cannot go to standard output. Name a file for it.")
        return _write_text(rows, sys.stdout, format, layer, mark=False)
    if format == "gpkg":
        from skycaption_app.export.geofiles.geopackage import write_geopackage

        with tabulate(rows) as table:
            write_geopackage(table, out, layer)
            return table.count
    if format == "xlsx":
        from skycaption_app.export.geofiles.workbook import write_workbook

        with tabulate(rows) as table:
            write_workbook(table, out, layer)
            return table.count
    with replacing(out) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        return _write_text(rows, file, format, layer, mark=True)


def _write_text(rows: Iterable[Row], file: TextIO, format: GeoFormat, layer: Layer, *, mark: bool) -> int:
    return _write_geojson(rows, file, layer) if format == "geojson" else _write_csv(rows, file, mark=mark)


def _write_geojson(rows: Iterable[Row], file: TextIO, layer: Layer) -> int:
    named = {"name": layer.name, "about": dict(layer.about)} if layer.about else {}
    empty = json.dumps({"type": "FeatureCollection", **named, "features": []}, ensure_ascii=False)
    file.write(empty.removesuffix("]}"))
    count = 0
    for count, row in enumerate(rows, 1):
        if isinstance(row, Placed):
            properties, geometry = dict(row), earth.as_geojson(row.geometry) if row.geometry else None
        else:
            properties, geometry = {name: row[name] for name in row if name != FOOTPRINT}, row.get(FOOTPRINT)
        feature = {"type": "Feature", "properties": properties, "geometry": geometry}
        file.write(("\n" if count == 1 else ",\n") + json.dumps(feature, ensure_ascii=False))
    file.write("\n]}\n")
    return count


def _write_csv(rows: Iterable[Row], file: TextIO, *, mark: bool) -> int:
    with tabulate(rows) as table:
        # Excel reads UTF-8 only after a byte order mark. Scripts trip over one, so it is left out when not needed.
        if mark and not table.is_ascii:
            file.write("\ufeff")
        # GDAL opens no CSV of a single column.
        names = list(table.kinds) or ["id"]
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerow([*map(_cell, names), WKT_COLUMN])
        for cells, geometry in table:
            writer.writerow([*(_cell(cells.get(name)) for name in names), geometry.wkt if geometry else None])
        return table.count


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return json.dumps(value)
    # A spreadsheet would run such a caption or file name as a formula, quoted or not.
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value
