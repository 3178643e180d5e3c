"""The places that a finder was told are not what it finds."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely

from matcher_svc.things.tiles import PlacedTile, mapped
from skycaption.common.v1.things_pb2 import Lesson


class Refusals:
    """A mark holds in its source, in any copy of that, and on its ground at any date."""

    def __init__(self, lessons: Iterable[Lesson]) -> None:
        self._in_pixels: dict[str, list[Any]] = defaultdict(list)
        on_earth = []
        for lesson in lessons:
            for mark in (mark for mark in lesson.marks if not mark.yes):
                shape = shapely.from_geojson(mark.outline) if mark.outline else shapely.Point(mark.x, mark.y)
                for name in filter(None, (lesson.content_hash, lesson.source)):
                    self._in_pixels[name].append(shape)
                if mark.footprint:
                    on_earth.append(shapely.from_geojson(mark.footprint))
                elif mark.HasField("longitude"):
                    on_earth.append(shapely.Point(mark.longitude, mark.latitude))
        self._on_earth = shapely.STRtree(on_earth)

    def near(self, tile: PlacedTile) -> list[Any]:
        """Points and polygons in the pixels of the tile's source, within a tile's width of it."""
        row = tile.row
        shapes = [*self._in_pixels.get(row.content_hash, ()), *self._in_pixels.get(row.source, ())]
        if not (shapes or len(self._on_earth)):
            return []
        reach = shapely.box(row.x - row.width, row.y - row.height, row.x + 2 * row.width, row.y + 2 * row.height)
        shapes = [shape for shape, near in zip(shapes, shapely.intersects(reach, shapes), strict=True) if near]
        if len(self._on_earth) and tile.corners is not None:
            placed = self._on_earth.query(shapely.transform(reach, lambda points: mapped(points, tile.to_earth)))
            back = np.linalg.inv(tile.to_earth)
            shapes += list(shapely.transform(self._on_earth.geometries[placed], lambda points: mapped(points, back)))
        return shapes
