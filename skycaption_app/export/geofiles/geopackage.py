"""GeoPackage, written by GDAL."""

import errno
import json
import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from pyogrio import raw
from pyogrio.errors import DataLayerError, DataSourceError

from skycaption.client.files import replacing
from skycaption.client.results.zones import FIGURES
from skycaption.layers.vectors import STYLES
from skycaption_app.export.geofiles.existing import Contents, require_closed
from skycaption_app.export.geofiles.systems import converted, metres_a_unit
from skycaption_app.export.geofiles.table import Table
from skycaption_app.export.layers import Layer
from skycaption_app.export.locks import exclusively
from skycaption_app.export.styles import Drawn, qml
from skycaption_app.terminal import say

_BATCH_ROWS = 5000
_STYLE_TEXTS = (
    *("f_table_catalog", "f_table_schema", "f_table_name", "f_geometry_column", "styleName", "styleQML", "styleSLD"),
    *("description", "owner", "ui", "update_time"),
)
_ADD_STYLE = """
    INSERT INTO layer_styles
        (f_table_catalog, f_table_schema, f_table_name, f_geometry_column, styleName, styleQML, useAsDefault)
    SELECT '', '', :name, :column, :name, :style, 1
    WHERE NOT EXISTS (SELECT 1 FROM layer_styles WHERE f_table_name = :name)
"""
_DRAWN_AS: dict[str, list[Drawn]] = {"Point": ["points"], "Unknown": ["areas", "points"]}


def write_geopackage(table: Table, out: Path, layer: Layer) -> None:
    """A file that holds only an earlier result is replaced. Any other gets the layer, and keeps all else."""
    with exclusively(out), replacing(out, ".gpkg") as draft:
        require_closed(out)
        contents = Contents.of(out, layer.beside)
        if contents.is_replaceable:
            _write_layer(table, draft, layer.name, layer)
            return
        shutil.copy(out, draft)
        _write_layer(table, draft, name := contents.name_for(layer.name), layer)
        require_closed(out)
    say(f"{out} keeps its other layers. The new one is named {name}.")


def _write_layer(table: Table, path: Path, name: str, layer: Layer) -> None:
    kind = _geometry_type(table.shapes)
    rows = iter(table)
    about = {name: str(value) for name, value in layer.about.items()}
    if about:
        about["DESCRIPTION"] = "; ".join(f"{name}: {value}" for name, value in about.items())
    about |= {"made_by": "skycaption", "columns": json.dumps(list(table.kinds))}
    system, taken = layer.crs or layer.system, {name.lower() for name in table.kinds}
    own = {"FID": _free(("fid", "ogc_fid"), taken), "GEOMETRY_NAME": _free(("geom", "geometry"), taken)}
    # An empty result still makes a layer.
    for start in range(0, max(1, table.count), _BATCH_ROWS):
        batch = list(islice(rows, _BATCH_ROWS))
        columns = {name: [cells.get(name) for cells, _ in batch] for name in table.kinds}
        shapes = converted(np.array([geometry for _, geometry in batch], object), layer.system, system)
        try:
            raw.write(
                path,
                shapely.to_wkb(shapes),
                [_column(values, name, table, layer) for name, values in columns.items()],
                list(columns),
                field_mask=[np.array([value is None for value in values], bool) for values in columns.values()],
                layer=name,
                layer_metadata=about if not start else None,
                driver="GPKG",
                geometry_type=kind,
                promote_to_multi=kind == "MultiPolygon",
                crs=system,
                layer_options=own,
                append=start > 0,
                # Older releases of QGIS warn about the newer versions, which add nothing that we use.
                dataset_options={"VERSION": "1.2"},
            )
            if layer.coloured_by and not start:
                style = qml(layer.coloured_by, _DRAWN_AS.get(kind, ["areas"]), layer.zones, *metres_a_unit(system))
                _add_style(path, name, own["GEOMETRY_NAME"], style)
        except (DataLayerError, DataSourceError, sqlite3.Error) as error:
            raise OSError(errno.ENOSPC if "disk is full" in str(error) else errno.EIO, str(error)) from error


def _add_style(path: Path, name: str, column: str, style: str) -> None:
    """In the table from which QGIS takes it when it opens the layer. A style that was saved for that name stays."""
    with closing(sqlite3.connect(path)) as database:
        has_table = database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (STYLES,)).fetchone()
    if not has_table:
        columns = [*(np.array([], object) for _ in _STYLE_TEXTS), np.array([], bool)]
        raw.write(path, None, columns, [*_STYLE_TEXTS, "useAsDefault"], layer=STYLES, driver="GPKG", append=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(_ADD_STYLE, {"name": name, "column": column, "style": style})


def _geometry_type(shapes: set[str]) -> str:
    if shapes <= {"Polygon"}:
        return "Polygon"
    if shapes <= {"Polygon", "MultiPolygon"}:
        return "MultiPolygon"
    return "Point" if shapes == {"Point"} else "Unknown"


def _free(names: Sequence[str], taken: set[str]) -> str:
    return next(name for name in chain(names, (f"{names[0]}_{n}" for n in count(2))) if name not in taken)


def _column(values: list[Any], name: str, table: Table, layer: Layer) -> NDArray[Any]:
    if name in layer.days:
        return np.array(values, "datetime64[D]")
    # A polygon's figures are numbers, even where all are empty.
    kinds = table.kinds[name] or {kind for figure, kind in FIGURES.items() if layer.zones.get(figure) == name}
    if kinds and kinds <= {bool, int, float}:
        dtype = bool if kinds == {bool} else np.float64 if float in kinds else np.int64
        return np.array([value or 0 for value in values], dtype)
    return np.array([None if value is None else str(value) for value in values], object)
