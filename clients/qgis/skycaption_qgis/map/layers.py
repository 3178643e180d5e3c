"""What was found, as a styled layer of the project."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from qgis.core import QgsFeature, QgsGeometry, QgsJsonUtils, QgsProject, QgsVectorLayer
from qgis.PyQt.QtXml import QDomDocument

from ..server.api import Json
from ..work.asking import Found

_STYLES = Path(__file__).parents[1] / "styles"


def make_layers(found: Found) -> list[QgsVectorLayer]:
    """One of outlines, and one of points for photos of which only the camera's position is known. Any thread may."""
    points = [row for row in found.rows if _is_point(row)]
    outlines = [row for row in found.rows if not _is_point(row)]
    kinds = (("MultiPolygon", outlines, found.title), ("Point", points, f"{found.title} (camera positions)"))
    return [_layer(found, shape, rows, name) for shape, rows, name in kinds if rows]


def add_on_top(layer: QgsVectorLayer) -> None:
    """QGIS would put it above the chosen layer, which may be under the imagery, and then choose it."""
    project = QgsProject.instance()
    project.addMapLayer(layer, False)
    project.layerTreeRoot().insertLayer(0, layer).setCustomProperty("showFeatureCount", True)


def _is_point(row: Json) -> bool:
    return bool(row["footprint"] and row["footprint"]["type"] == "Point")


def _layer(found: Found, shape: str, rows: list[Json], name: str) -> QgsVectorLayer:
    columns = [column for column in rows[0] if column != "footprint"]
    fields = "".join(f"&field={column}:{_type([row[column] for row in rows])}" for column in columns)
    layer = QgsVectorLayer(f"{shape}?crs=EPSG:4326&index=yes{fields}", name, "memory")
    features = []
    for row in rows:
        feature = QgsFeature(layer.fields())
        feature.setAttributes([_cell(row[column]) for column in columns])
        if row["footprint"]:
            feature.setGeometry(_geometry(row["footprint"]))
        features.append(feature)
    layer.dataProvider().addFeatures(features)
    layer.updateExtents()
    metadata = layer.metadata()
    metadata.setAbstract("; ".join(f"{name}: {value}" for name, value in found.about.items()))
    layer.setMetadata(metadata)
    style = QDomDocument()
    style.setContent((_STYLES / f"{found.coloured_by}-{'points' if shape == 'Point' else 'areas'}.qml").read_bytes())
    layer.importNamedStyle(style)
    return layer


def _geometry(footprint: Json) -> QgsGeometry:
    [feature] = QgsJsonUtils.stringToFeatureList(json.dumps({"type": "Feature", "geometry": footprint}))
    geometry = feature.geometry()
    if footprint["type"] == "Polygon":
        geometry.convertToMultiType()
    return geometry


def _type(values: list[Any]) -> str:
    kinds = {type(value) for value in values if value is not None}
    if not kinds or not kinds <= {bool, int, float}:
        return "string(0)"
    return "double" if float in kinds else "integer" if int in kinds else "boolean"


def _cell(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, (list, dict)) else value
