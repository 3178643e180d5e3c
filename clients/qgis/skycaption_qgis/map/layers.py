"""Results as styled layers of the project."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from qgis.core import QgsFeature, QgsFields, QgsProject, QgsVectorLayer
from qgis.PyQt.QtXml import QDomDocument

from ..server.api import Json
from ..work.listing import Listing
from .areas import geometry_of

OURS = "skycaption/result"
"""The property by which the plugin knows its own layers."""

_STYLES = Path(__file__).parents[1] / "styles"
_COLUMNS = {
    "things": "rank id source x y box match time longitude latitude square_metres approximate outline namespace item "
    "confirmed",
    "changes": "rank kind match square_metres before_source before_box before_time before_shows before_namespace "
    "before_item after_source after_box after_time after_shows after_namespace after_item confirmed",
}
_TYPES = {
    "integer": "rank count doubtful appeared vanished",
    "boolean": "approximate confirmed unsure whole",
    "double": "x y match longitude latitude square_metres confidence score cosine wmd share searched_share "
    "appeared_square_metres vanished_square_metres",
}


def columns_of(listing: Listing) -> list[str]:
    """Those of an exported layer. Things and changes have them even if there are none, as a model needs."""
    if listing.kind == "hits":
        return ["rank", *(name for row in listing.rows[:1] for name in row if name != "footprint")]
    return _COLUMNS[listing.kind].split()


def fields_of(columns: Iterable[str]) -> QgsFields:
    """By way of a layer, as Qt 5 and Qt 6 name the types differently."""
    types = {name: kind for kind, names in _TYPES.items() for name in names.split()}
    fields = "&".join(f"field={name}:{types.get(name, 'string(0)')}" for name in columns)
    return QgsVectorLayer(f"None?{fields}", "", "memory").fields()


def flat(row: Json, rank: int, columns: Iterable[str]) -> Json:
    """Each date's fields of a change are columns of their own."""
    dated = {f"{date}_{name}": value for date in ("before", "after") for name, value in row.get(date, {}).items()}
    values = {"rank": rank, "confirmed": False, **row, **dated}
    return {name: values[name] for name in (*columns, "footprint")}


def feature_of(row: Json, rank: int, fields: QgsFields) -> QgsFeature:
    feature, (*values, footprint) = QgsFeature(fields), flat(row, rank, fields.names()).values()
    feature.setAttributes(list(map(_cell, values)))
    if footprint:
        feature.setGeometry(geometry_of(footprint))
    return feature


def is_point(row: Json) -> bool:
    """As for a photo of which only the camera's position is known."""
    return bool(row["footprint"] and row["footprint"]["type"] == "Point")


def dress(layer: QgsVectorLayer, style: str, about: Json, names: dict[str, str] | None = None) -> None:
    """`names` says what the style's columns are called in this layer."""
    text, document = (_STYLES / f"{style}.qml").read_text("utf-8"), QDomDocument()
    for name, called in (names or {}).items():
        text = text.replace(f"@{name}@", called)
    document.setContent(text)
    layer.importNamedStyle(document)
    metadata = layer.metadata()
    metadata.setAbstract("; ".join(f"{name}: {value}" for name, value in about.items()))
    layer.setMetadata(metadata)


def style_of(listing: Listing, shape: str = "areas") -> str:
    return f"{'kind' if listing.kind == 'changes' else 'match'}-{shape}"


def add_on_top(layer: QgsVectorLayer, *, visible: bool = True, expanded: bool = True) -> None:
    """QGIS would put it above the chosen layer, which may be under the imagery, and then choose it."""
    project = QgsProject.instance()
    project.addMapLayer(layer, False)
    node = project.layerTreeRoot().insertLayer(0, layer)
    node.setItemVisibilityChecked(visible)
    node.setExpanded(expanded)


def _cell(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, (list, dict)) else value


class LiveLayer:
    """A scratch layer that follows some rows. It is there while it has some, and until the user keeps or removes it."""

    def __init__(
        self, *, of_points: bool = False, visible: bool = True, opacity: float = 1, is_main: bool = False
    ) -> None:
        self._is_main = is_main
        self._of_points, self._is_visible, self._opacity = of_points, visible, opacity
        self._id = ""
        self._held: dict[int, tuple[Json, int]] = {}

    def show(self, listing: Listing, rows: Sequence[Json], name: str) -> None:
        """Of these rows it takes the points, or all the others."""
        ranked = {id(row): (row, rank) for rank, row in enumerate(rows, 1) if is_point(row) == self._of_points}
        if not ranked:
            self.remove()
            return
        if not (layer := self._layer() if self._id else self._make(listing, name)):
            return
        provider, fields = layer.dataProvider(), layer.fields()
        provider.deleteFeatures([self._held.pop(key)[1] for key in self._held.keys() - ranked])
        new = [key for key in ranked if key not in self._held]
        ranks = {fid: {fields.indexOf("rank"): ranked[key][1]} for key, (_, fid) in self._held.items()}
        provider.changeAttributeValues(ranks)
        own = fields_of(columns_of(listing))
        _, added = provider.addFeatures([feature_of(*ranked[key], own) for key in new])
        self._held.update((key, (ranked[key][0], feature.id())) for key, feature in zip(new, added))
        layer.setName(name)
        layer.updateExtents()
        layer.reload()
        layer.triggerRepaint()

    def remove(self) -> None:
        if self._layer():
            QgsProject.instance().removeMapLayer(self._id)
            self._id, self._held = "", {}

    def hide(self) -> None:
        if node := QgsProject.instance().layerTreeRoot().findLayer(self._id):
            node.setItemVisibilityChecked(False)

    def _layer(self) -> QgsVectorLayer | None:
        layer = QgsProject.instance().mapLayer(self._id)
        return layer if layer and layer.providerType() == "memory" and not layer.isEditable() else None

    def _make(self, listing: Listing, name: str) -> QgsVectorLayer:
        shape = "Point" if self._of_points else "MultiPolygon"
        layer = QgsVectorLayer(f"{shape}?crs=EPSG:4326&index=yes", name, "memory")
        layer.dataProvider().addAttributes(fields_of(columns_of(listing)))
        layer.updateFields()
        dress(layer, style_of(listing, "points" if self._of_points else "areas"), listing.about)
        layer.setOpacity(self._opacity)
        layer.setCustomProperty(OURS, True)
        add_on_top(layer, visible=self._is_visible, expanded=self._is_main)
        self._id = layer.id()
        return layer


def dress_table(layer: QgsVectorLayer, about: Json, names: dict[str, str]) -> None:
    dress(layer, f"count-{'degrees' if layer.crs().isGeographic() else 'metres'}", about, names)
