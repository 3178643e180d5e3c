"""The algorithm that gives a row for each polygon."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from qgis.core import (
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterFileDestination,
)

from ..compat import POLYGON_SOURCE
from ..map.areas import to_wgs84
from ..map.layers import dress_table
from ..server.api import Api, Json
from ..work.handing_in import FORMATS, Polygons, Table, save
from ..work.listing import Listing
from .base import Algorithm, features_of

_FILES = {"SPREADSHEET": "xlsx", "REPORT": "html"}


class Report(Algorithm):
    """Counts and measures things for each of your polygons, such as pools for each parcel. With two dates, it counts
    what appeared and vanished.

    Each polygon keeps its columns. One that was not searched has an empty count, and not 0.

    The polygons do not narrow the search. If the imagery covers much more, give them under "Only within" too.
    """

    def displayName(self) -> str:
        return "Report for each polygon"

    def initAlgorithm(self, _: Json | None = None) -> None:
        self.addParameter(QgsProcessingParameterFeatureSource("POLYGONS", "Polygons", [POLYGON_SOURCE]))
        self.add_question()
        self.add_finding()
        self.add_dates(optional=True)
        self.addParameter(QgsProcessingParameterFeatureSink("OUTPUT", "Table", POLYGON_SOURCE))
        for name, format in _FILES.items():
            self.addParameter(
                QgsProcessingParameterFileDestination(
                    name, name.title(), FORMATS[format], optional=True, createByDefault=False
                )
            )

    def read(self) -> None:
        self._source = self.source("POLYGONS")
        transform = to_wgs84(self._source.sourceCrs(), self.context.transformContext())
        name, fields = self._source.sourceName(), self._source.fields()
        self._polygons = Polygons.of(name, fields, features_of(self._source), transform)

    def write(self, api: Api, listing: Listing) -> Json:
        polygons, files = self._polygons, {}
        table = Table.of(api, listing, polygons)
        self.feedback.pushInfo(table.summary())
        for note in table.reply["notes"]:
            self.feedback.pushWarning(note)
        for name, format in _FILES.items():
            if path := self.parameterAsFileOutput(self.parameters, name, self.context):
                save(api, listing, polygons, Path(path), format)
                files[name] = path
        kind = table.fields, self._source.wkbType(), self._source.sourceCrs()
        dress = partial(dress_table, about={**listing.about, "by": polygons.name}, names=table.names)
        return {**self.fill(table.features(), kind, f"{listing.title} by {polygons.name}", dress), **files}
