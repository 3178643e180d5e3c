"""What the algorithms share: their question, and following its answer."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFeatureRequest,
    QgsFields,
    QgsGeometry,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSource,
    QgsProcessingFeedback,
    QgsProcessingOutputNumber,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterExtent,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterFile,
    QgsProcessingParameterNumber,
    QgsProcessingParameterString,
    QgsProcessingUtils,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import Qt

from ..compat import ADVANCED, ANY_GEOMETRY, DECIMAL, POLYGON_SOURCE
from ..errors import PluginError, StoppedError
from ..map.areas import area_of, to_wgs84
from ..server.api import Api, Json
from ..server.servers import server_named
from ..work import wording
from ..work.files import read_finder
from ..work.listing import Listing

DATE = "a year, month or day, or a span such as 2021..2022"

_WAYS = ("QUICK", "ALL_DATES")
_ESTIMATE = {
    "ESTIMATE": ("count", "Estimated true count"),
    "ESTIMATE_LOW": ("low", "Low end of its 95% interval"),
    "ESTIMATE_HIGH": ("high", "High end of its 95% interval"),
}


class Algorithm(QgsProcessingAlgorithm):
    """QGIS makes one for each run. A run that is cancelled gives no layer, as a part would pass for the whole."""

    parameters: Json
    context: QgsProcessingContext
    feedback: QgsProcessingFeedback

    def __init__(self) -> None:
        super().__init__()
        self._dress: tuple[str, str, Callable[[QgsVectorLayer], None]] | None = None

    def createInstance(self) -> Algorithm:
        return type(self)()

    def name(self) -> str:
        return type(self).__name__.lower()

    def shortHelpString(self) -> str:
        server = "It needs a running 'skycaption serve', or a server that was added in the skycaption panel."
        return "\n".join([*(" ".join(each.split()) for each in (self.__doc__ or "").split("\n\n")), server])

    def add_question(self) -> None:
        self.addParameter(QgsProcessingParameterString("WORDS", "Look for", optional=True))
        finders = "Finders (*.finder *.json);;All files (*.*)"
        self.addParameter(QgsProcessingParameterFile("FINDER", "Or a finder", optional=True, fileFilter=finders))
        self.addParameter(QgsProcessingParameterFeatureSource("AREA", "Only within", [POLYGON_SOURCE], optional=True))
        self.addParameter(QgsProcessingParameterExtent("EXTENT", "Only within an extent", optional=True))
        self.addParameter(QgsProcessingParameterNumber("MIN_MATCH", "Least match", DECIMAL, 0.5, False, 0.01, 0.99))
        self.add_advanced(QgsProcessingParameterString("SIZE", "How long one is, such as 4m or 30px", optional=True))
        self.add_advanced(QgsProcessingParameterBoolean("QUICK", "Only a first look, in seconds", False))
        self.add_advanced(QgsProcessingParameterString("SERVER", "Server, if not the panel's", optional=True))
        self.addOutput(QgsProcessingOutputNumber("COUNT", "How many were found"))

    def add_finding(self) -> None:
        self.addParameter(QgsProcessingParameterString("WHEN", f"Only imagery of {DATE}", optional=True))
        self.add_advanced(QgsProcessingParameterBoolean("ALL_DATES", "List each date's things", False))
        self.addOutput(QgsProcessingOutputNumber("DOUBTFUL", "How many more are doubtful"))
        for name, (_, description) in _ESTIMATE.items():
            self.addOutput(QgsProcessingOutputNumber(name, description))

    def add_dates(self, *, optional: bool) -> None:
        for name in ("Before", "After"):
            self.addParameter(QgsProcessingParameterString(name.upper(), f"{name}: {DATE}", optional=optional))

    def add_advanced(self, parameter: QgsProcessingParameterDefinition) -> None:
        parameter.setFlags(parameter.flags() | ADVANCED)
        self.addParameter(parameter)

    def processAlgorithm(
        self, parameters: Json, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Json:
        self.parameters, self.context, self.feedback = parameters, context, feedback
        try:
            server = server_named(self.text("SERVER"))
            feedback.pushInfo(f"Server: {server.label}")
            api = server.connect()
            feedback.canceled.connect(api.cancel, Qt.ConnectionType.DirectConnection)
            if feedback.isCanceled():
                api.cancel()
            self.read()
            listing = self._listed(api)
            return {**_figures(listing), **self.write(api, listing)}
        except StoppedError:
            raise QgsProcessingException("Cancelled, so nothing was written.") from None
        except PluginError as error:
            raise QgsProcessingException(str(error)) from None

    def postProcessAlgorithm(self, context: QgsProcessingContext, feedback: QgsProcessingFeedback) -> Json:
        if self._dress and context.willLoadLayerOnCompletion(self._dress[0]):
            destination, title, dress = self._dress
            context.layerToLoadOnCompletionDetails(destination).name = title
            if layer := QgsProcessingUtils.mapLayerFromString(destination, context):
                dress(layer)
        return {}

    def read(self) -> None:
        """Reads other inputs, so that a fault in them is known before the long search."""

    def write(self, api: Api, listing: Listing) -> Json:
        """The outputs of this algorithm."""
        raise NotImplementedError

    def text(self, name: str) -> str:
        return str(self.parameterAsString(self.parameters, name, self.context)).strip()

    def source(self, name: str) -> QgsProcessingFeatureSource:
        if (source := self.parameterAsSource(self.parameters, name, self.context)) is None:
            raise PluginError(self.invalidSourceError(self.parameters, name))
        return source

    def fill(
        self,
        features: Iterable[QgsFeature],
        kind: tuple[QgsFields, object, QgsCoordinateReferenceSystem],
        title: str,
        dress: Callable[[QgsVectorLayer], None],
    ) -> Json:
        """`kind` is the output's fields, type of shape and CRS."""
        sink, destination = self.parameterAsSink(self.parameters, "OUTPUT", self.context, *kind)
        for feature in features if sink is not None else ():
            if not sink.addFeature(feature):
                raise PluginError(f"{destination} cannot be written. {sink.lastError()}")
        self._dress = destination, title, dress
        return {"OUTPUT": destination} if sink is not None else {}

    def _listed(self, api: Api) -> Listing:
        listing = self._question()
        for page in listing.pages(api):
            listing.add(page)
            self.feedback.setProgress(100 * listing.done)
        self.feedback.pushInfo(wording.summary(listing))
        if estimate := listing.head.get("estimate"):
            self.feedback.pushInfo(wording.estimate_text(estimate))
        for note in wording.notes(listing):
            self.feedback.pushWarning(note)
        return listing

    def _question(self) -> Listing:
        words, path = self.text("WORDS"), self.parameterAsFile(self.parameters, "FINDER", self.context)
        finder = read_finder(Path(path)) if path else None
        name, dates = Path(path).stem, {"before": self.text("BEFORE"), "after": self.text("AFTER")}
        query = words or str((finder or {}).get("text") or name)
        asked = {
            "text": words,
            "finder": finder,
            "filter": {"areas": self._areas(), "when": self.text("WHEN")},
            "min_match": self.parameterAsDouble(self.parameters, "MIN_MATCH", self.context),
            "size": self.text("SIZE") or None,
        }
        is_quick, all_dates = (self.parameterAsBoolean(self.parameters, each, self.context) for each in _WAYS)
        if any(dates.values()) or not self.parameterDefinition("WHEN"):
            return Listing.of("changes", query, {**asked, **dates, "shape": "areas" if is_quick else None}, name)
        if not query:
            raise PluginError("Say what to look for, such as 'swimming pool', or give a finder.")
        return Listing.of("things", query, {**asked, "quick": is_quick, "all_dates": all_dates}, name)

    def _areas(self) -> list[Json]:
        parameters, context, areas = self.parameters, self.context, []
        if parameters.get("AREA") not in (None, ""):
            source = self.source("AREA")
            if not (shapes := [each.geometry() for each in features_of(source) if each.hasGeometry()]):
                raise PluginError(f"{source.sourceName()} has no polygons to search within. Choose another, or none.")
            areas.append(area_of(shapes, to_wgs84(source.sourceCrs(), context.transformContext())))
        if parameters.get("EXTENT"):
            crs = self.parameterAsExtentCrs(parameters, "EXTENT", context)
            box = QgsGeometry.fromRect(self.parameterAsExtent(parameters, "EXTENT", context))
            areas.append(area_of([box], to_wgs84(crs, context.transformContext())))
        return areas


def features_of(source: QgsProcessingFeatureSource) -> list[QgsFeature]:
    """Invalid ones too, as they are repaired for the count."""
    return list(source.getFeatures(QgsFeatureRequest(), ANY_GEOMETRY))


def _figures(listing: Listing) -> Json:
    estimate = listing.head.get("estimate") or {}
    figures = {"DOUBTFUL": len(listing.doubtful), **{name: estimate.get(key) for name, (key, _) in _ESTIMATE.items()}}
    return {"COUNT": len(listing.rows), **(figures if listing.kind == "things" else {})}
