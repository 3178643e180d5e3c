"""GeoPackage, written by GDAL."""

import errno
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from pyogrio import raw
from pyogrio.errors import DataLayerError, DataSourceError

from skycaption_app.export.geofiles.table import Table
from skycaption_app.export.layers import Layer
from skycaption_app.export.styles import Drawn, qml

_BATCH_ROWS = 5000
_DRAWN_AS: dict[str, list[Drawn]] = {"Point": ["points"], "Unknown": ["areas", "points"]}


def write_geopackage(table: Table, path: Path, layer: Layer) -> None:
    kind = _geometry_type(table.shapes)
    rows = iter(table)
    about = {name: str(value) for name, value in layer.about.items()}
    if about:
        about["DESCRIPTION"] = "; ".join(f"{name}: {value}" for name, value in about.items())
    # An empty result still makes a layer.
    for start in range(0, max(1, table.count), _BATCH_ROWS):
        batch = list(islice(rows, _BATCH_ROWS))
        columns = {name: [cells.get(name) for cells, _ in batch] for name in table.kinds}
        try:
            raw.write(
                path,
                shapely.to_wkb(np.array([geometry for _, geometry in batch], object)),
                [_column(values, table.kinds[name]) for name, values in columns.items()],
                list(columns),
                field_mask=[np.array([value is None for value in values], bool) for values in columns.values()],
                layer=layer.name,
                layer_metadata=about if not start else None,
                driver="GPKG",
                geometry_type=kind,
                promote_to_multi=kind == "MultiPolygon",
                crs="EPSG:4326",
                append=start > 0,
                # Older releases of QGIS warn about the newer versions, which add nothing that we use.
                dataset_options={"VERSION": "1.2"},
            )
            if layer.coloured_by and not start:
                _add_style(path, layer, qml(layer.coloured_by, _DRAWN_AS.get(kind, ["areas"])))
        except (DataLayerError, DataSourceError) as error:
            raise OSError(errno.ENOSPC if "disk is full" in str(error) else errno.EIO, str(error)) from error


def _add_style(path: Path, layer: Layer, style: str) -> None:
    """In the table from which QGIS takes it when it opens the layer."""
    texts = {
        "f_table_catalog": "",
        "f_table_schema": "",
        "f_table_name": layer.name,
        "f_geometry_column": "geom",
        "styleName": layer.name,
        "styleQML": style,
        "styleSLD": "",
        "description": "",
        "owner": "",
        "ui": "",
        "update_time": "",
    }
    columns = [*(np.array([text], object) for text in texts.values()), np.array([True])]
    raw.write(path, None, columns, [*texts, "useAsDefault"], layer="layer_styles", driver="GPKG", append=True)


def _geometry_type(shapes: set[str]) -> str:
    if shapes <= {"Polygon"}:
        return "Polygon"
    if shapes <= {"Polygon", "MultiPolygon"}:
        return "MultiPolygon"
    return "Point" if shapes == {"Point"} else "Unknown"


def _column(values: list[Any], kinds: set[type]) -> NDArray[Any]:
    if kinds and kinds <= {bool, int, float}:
        dtype = bool if kinds == {bool} else np.float64 if float in kinds else np.int64
        return np.array([value or 0 for value in values], dtype)
    return np.array([None if value is None else str(value) for value in values], object)
