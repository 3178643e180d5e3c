"""The algorithms that give a layer of things or of changes."""

from __future__ import annotations

from qgis.core import QgsProcessingParameterFeatureSink

from ..compat import MULTIPOLYGON, POLYGON_SOURCE
from ..map.areas import WGS84
from ..map.layers import columns_of, dress, feature_of, fields_of, is_point, style_of
from ..server.api import Api, Json
from ..work.listing import Listing
from .base import Algorithm


class _Lister(Algorithm):
    def write(self, api: Api, listing: Listing) -> Json:
        fields = fields_of(columns_of(listing))
        # A camera's position is no outline, and stays in the columns.
        rows = ({**row, "footprint": None} if is_point(row) else row for row in listing.rows)
        features = (feature_of(row, rank, fields) for rank, row in enumerate(rows, 1))
        kind = fields, MULTIPOLYGON, WGS84
        return self.fill(features, kind, listing.title, lambda layer: dress(layer, style_of(listing), listing.about))


class Find(_Lister):
    """Outlines every thing of a kind in the archive's imagery. Give words, such as "swimming pool", or a finder.

    A finder whose sample is checked also gives the estimated true count, if the area and the dates are the sample's.
    """

    def displayName(self) -> str:
        return "Find things"

    def initAlgorithm(self, _: Json | None = None) -> None:
        self.add_question()
        self.add_finding()
        self.addParameter(QgsProcessingParameterFeatureSink("OUTPUT", "Things", POLYGON_SOURCE))


class Changes(_Lister):
    """Lists what appeared or vanished between two dates. Give words, such as "buildings", or a finder.

    With neither it looks for any change, and is only a rough guide.
    """

    def displayName(self) -> str:
        return "List changes"

    def initAlgorithm(self, _: Json | None = None) -> None:
        self.add_dates(optional=False)
        self.add_question()
        self.addParameter(QgsProcessingParameterFeatureSink("OUTPUT", "Changes", POLYGON_SOURCE))
