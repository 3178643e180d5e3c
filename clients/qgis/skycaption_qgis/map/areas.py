"""Places on the map, in any coordinate system, as the API takes them: GeoJSON in WGS84."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsCsException,
    QgsGeometry,
    QgsMapLayer,
    QgsPointXY,
    QgsProject,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.gui import QgsMapCanvas

from ..compat import POLYGONS
from ..errors import PluginError
from ..server.api import Json

WGS84 = QgsCoordinateReferenceSystem("EPSG:4326")

# Edges that are straight on the map curve in longitude and latitude.
_STEPS = 128
_OFF_THE_GLOBE = "The polygons are not on the globe. Check their layer's CRS."


def view_area(canvas: QgsMapCanvas) -> Json | None:
    """None if the view reaches past what its projection can show, as when it holds the whole world."""
    settings = canvas.mapSettings()
    view = QgsGeometry.fromPolygonXY([list(map(QgsPointXY, settings.visiblePolygon()))])
    try:
        return _on_earth([view], to_wgs84(settings.destinationCrs()))
    except QgsCsException:
        return None


def selected_area(layer: QgsMapLayer | None) -> Json:
    is_areas = isinstance(layer, QgsVectorLayer) and layer.geometryType() == POLYGONS
    shapes = [each.geometry() for each in layer.selectedFeatures() if each.hasGeometry()] if layer and is_areas else []
    if not (layer and shapes):
        raise PluginError("No polygon is selected. Click a layer of polygons in the Layers panel, and select some.")
    return area_of(shapes, to_wgs84(layer.crs()))


def area_of(shapes: Iterable[QgsGeometry], transform: QgsCoordinateTransform) -> Json:
    """All the ground that they cover."""
    try:
        return _on_earth(shapes, transform)
    except QgsCsException:
        raise PluginError(_OFF_THE_GLOBE) from None


def polygon_of(shape: QgsGeometry, transform: QgsCoordinateTransform) -> Json | None:
    """As it is drawn, valid or not."""
    if shape.isEmpty():
        return None
    moved = QgsGeometry(shape.constGet().segmentize())
    try:
        moved.transform(transform)
    except QgsCsException:
        raise PluginError(_OFF_THE_GLOBE) from None
    box = moved.boundingBox()
    if box.width() > 180 or max(-box.xMinimum(), box.xMaximum()) > 180:
        return area_of([shape], transform)
    return json_of(moved)


def in_degrees(shape: QgsGeometry, crs: QgsCoordinateReferenceSystem) -> QgsGeometry:
    """For something small, such as a click."""
    moved = QgsGeometry(shape)
    try:
        moved.transform(to_wgs84(crs))
    except QgsCsException:
        raise PluginError("That place is not on the globe. Click on the imagery.") from None
    moved.translate(-360 * round(moved.boundingBox().center().x() / 360), 0)
    return moved


def to_wgs84(
    crs: QgsCoordinateReferenceSystem, context: QgsCoordinateTransformContext | None = None
) -> QgsCoordinateTransform:
    if not crs.isValid():
        raise PluginError("The project or layer has no CRS, so its place is not known. Give it one.")
    return QgsCoordinateTransform(crs, WGS84, context or QgsProject.instance().transformContext())


def geometry_of(shape: Json) -> QgsGeometry:
    """From a GeoJSON point, polygon or multipolygon."""
    if shape["type"] == "Point":
        return QgsGeometry.fromPointXY(QgsPointXY(*shape["coordinates"][:2]))
    parts = [shape["coordinates"]] if shape["type"] == "Polygon" else shape["coordinates"]
    return QgsGeometry.fromMultiPolygonXY([[[QgsPointXY(*at[:2]) for at in ring] for ring in part] for part in parts])


def json_of(shape: QgsGeometry) -> Json:
    flat = QgsGeometry(shape.constGet().clone())
    flat.get().dropZValue()
    flat.get().dropMValue()
    return dict(json.loads(flat.asJson(17)))


def _on_earth(shapes: Iterable[QgsGeometry], transform: QgsCoordinateTransform) -> Json:
    pieces = []
    for shape in shapes:
        for part in polygons_in(QgsGeometry(shape.constGet().segmentize()).makeValid()):
            outer, *holes = (
                _ring(ring, transform) for ring in part.densifyByDistance(part.length() / _STEPS).asPolygon()
            )
            pieces.append(outer.difference(QgsGeometry.unaryUnion(holes)) if holes else outer)
    # Rounded before it is mended, as rounding can make edges cross.
    area = QgsGeometry.collectGeometry(
        polygons_in(QgsGeometry.unaryUnion(pieces).snappedToGrid(1e-8, 1e-8).makeValid())
    )
    if area.isEmpty():
        raise PluginError("That area covers no ground. Move the map to your imagery, or choose another area.")
    return json_of(area)


def _ring(ring: list[QgsPointXY], transform: QgsCoordinateTransform) -> QgsGeometry:
    """The ground within, cut at the antimeridian."""
    reach = QgsGeometry.fromPolylineXY(ring).length() / _STEPS
    points: list[QgsPointXY] = []
    for point in ring:
        place = transform.transform(point)
        # Far from their middle, some projections answer with another place and no error.
        back = transform.transform(place, Qgis.TransformDirection.Reverse)
        if not abs(back.y() - point.y()) <= reach:
            raise QgsCsException("off the globe")
        turns = round((points[-1].x() - place.x()) / 360) if points else 0
        points.append(QgsPointXY(place.x() + 360 * turns, place.y()))
    if abs(points[-1].x() - points[0].x()) > 180:
        pole = math.copysign(90, sum(each.y() for each in points))
        points += [QgsPointXY(points[-1].x(), pole), QgsPointXY(points[0].x(), pole)]
    unwound, pieces = QgsGeometry.fromPolygonXY([points]).makeValid(), []
    box = unwound.boundingBox()
    for turn in range(math.floor((box.xMinimum() + 180) / 360), math.floor((box.xMaximum() + 180) / 360) + 1)[:3]:
        piece = unwound.intersection(QgsGeometry.fromRect(QgsRectangle(360 * turn - 180, -90, 360 * turn + 180, 90)))
        piece.translate(-360 * turn, 0)
        pieces += polygons_in(piece)
    return QgsGeometry.unaryUnion(pieces)


def polygons_in(shape: QgsGeometry) -> list[QgsGeometry]:
    if shape.isNull() or not shape.isMultipart():
        return [shape] if shape.area() > 0 else []
    return [polygon for part in shape.asGeometryCollection() for polygon in polygons_in(part)]
