"""Names that have moved between QGIS 3.22 and QGIS 4."""

from qgis import core
from qgis.core import Qgis

POLYGONS = Qgis.GeometryType.Polygon if hasattr(Qgis, "GeometryType") else core.QgsWkbTypes.GeometryType.PolygonGeometry
MULTIPOLYGON = (getattr(Qgis, "WkbType", None) or core.QgsWkbTypes.Type).MultiPolygon
POLYGON_LAYERS = (getattr(Qgis, "LayerFilter", None) or core.QgsMapLayerProxyModel.Filter).PolygonLayer

if hasattr(Qgis, "ProcessingSourceType"):
    POLYGON_SOURCE = Qgis.ProcessingSourceType.VectorPolygon
    DECIMAL = Qgis.ProcessingNumberParameterType.Double
    ADVANCED = Qgis.ProcessingParameterFlag.Advanced
    ANY_GEOMETRY = Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks
else:
    POLYGON_SOURCE = core.QgsProcessing.SourceType.TypeVectorPolygon
    DECIMAL = core.QgsProcessingParameterNumber.Type.Double
    ADVANCED = core.QgsProcessingParameterDefinition.Flag.FlagAdvanced
    ANY_GEOMETRY = core.QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks
