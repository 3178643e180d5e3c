"""A listing summed up for each of the user's polygons, and as a spreadsheet or a report. The server makes all three."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from qgis.core import QgsCoordinateTransform, QgsFeature, QgsFields, QgsJsonUtils, QgsProcessingUtils

from ..errors import PluginError
from ..map.areas import polygon_of
from ..map.layers import fields_of
from ..server.api import Api, Json
from .files import file_stem, write_file
from .listing import Listing
from .wording import counted, extent

FORMATS = {"xlsx": "Excel workbooks (*.xlsx)", "html": "Reports (*.html)"}

_TABLES = {"things": "polygons/table", "changes": "changes/table"}
_FILES = {"things": "find/download", "changes": "changes/download"}
_TOLD = ("ground", "searched", "compared", "estimate", "notes")


class Polygons(NamedTuple):
    """`sent` is the layer as the server takes it."""

    name: str
    fields: QgsFields
    features: list[QgsFeature]
    sent: Json

    @classmethod
    def of(
        cls, name: str, fields: QgsFields, given: Iterable[QgsFeature], transform: QgsCoordinateTransform
    ) -> Polygons:
        if not (features := list(given)):
            raise PluginError(f"{name} has no polygons. Choose another layer, or clear its filter.")
        entries = [
            {
                "type": "Feature",
                "properties": _columns(each),
                "geometry": polygon_of(each.geometry(), transform),
            }
            for each in features
        ]
        file = json.dumps({"type": "FeatureCollection", "features": entries}, separators=(",", ":")).encode()
        return cls(name, fields, features, {"files": {f"{file_stem(name)}.geojson": base64.b64encode(file).decode()}})


class Table(NamedTuple):
    """`names` says what each of our columns is called, where the layer has its own of that name."""

    polygons: Polygons
    fields: QgsFields
    names: dict[str, str]
    reply: Json

    @classmethod
    def of(cls, api: Api, listing: Listing, polygons: Polygons) -> Table:
        reply = api.call(_TABLES[listing.kind], _found(listing, polygons))
        ours = list(reply["zones"][0])
        fields = QgsProcessingUtils.combineFields(polygons.fields, fields_of(ours))
        return cls(polygons, fields, dict(zip(ours, fields.names()[polygons.fields.count() :])), reply)

    def features(self) -> Iterator[QgsFeature]:
        for polygon, zone in zip(self.polygons.features, self.reply["zones"]):
            feature = QgsFeature(self.fields)
            feature.setGeometry(polygon.geometry())
            feature.setAttributes([*polygon.attributes(), *zone.values()])
            yield feature

    def summary(self) -> str:
        filled, outside = self.reply["filled"], self.reply["outside"]
        text = f"{filled:,} of {counted(len(self.reply['zones']), 'polygon')} {'has' if filled == 1 else 'have'} some."
        if outside["count"] or outside["square_metres"] >= 1:
            text += f" Outside them all: {outside['count']:,}, of {extent(outside['square_metres'])}."
        return text


def save(api: Api, listing: Listing, polygons: Polygons | None, path: Path, format: str) -> None:
    about = listing.about
    settings = {name: about[name] for name in ("min_match", "before", "after", "finder") if name in about}
    layer = {
        "query": about["query"],
        "coloured_by": "match" if listing.kind == "things" else "kind",
        "settings": settings,
    }
    asked = {**_found(listing, polygons), "filter": listing.request["filter"], "layer": layer, "format": format}
    write_file(path, api.fetch(_FILES[listing.kind], asked))


def _columns(feature: QgsFeature) -> Json:
    """Without a GeoPackage's row number, by which the polygon would else be named."""
    columns = dict(json.loads(QgsJsonUtils.exportAttributes(feature)))
    return {name: value for name, value in columns.items() if name != "fid"} or columns


def _found(listing: Listing, polygons: Polygons | None) -> Json:
    return {
        listing.kind: [*listing.rows, *listing.doubtful],
        "min_match": listing.request["min_match"],
        "extended": not listing.is_of_objects,
        **{name: listing.head[name] for name in _TOLD if name in listing.head},
        "by": polygons.sent if polygons else None,
    }
