"""What an earlier layer already has."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import shapely

from skycaption.common.v1.things_pb2 import Thing
from skycaption.errors import InvalidInputError
from skycaption.layers.vectors import MALFORMED, read_features

# About three metres, by which two flights' georeferencing may differ.
_SLACK_DEGREES = 3e-5
_KNOWN_SHARE = 0.5


class Known:
    """Places on the ground, whatever their date. Things that have no place are compared in their source's pixels."""

    def __init__(self, path: Path) -> None:
        features = read_features(path)
        shapes = shapely.make_valid([each.geometry for each in features if each.geometry])
        if len(shapes) and abs(shapely.total_bounds(shapes)).max() > 180:
            raise InvalidInputError(f"{path} is not in degrees, and names no coordinate system. Export it with one.")
        self._on_earth = shapely.STRtree(shapes)
        in_source: dict[str, list[Any]] = defaultdict(list)
        for each in features:
            if (shape := _in_pixels(each.fields)) is not None:
                in_source[str(each.fields["source"])].append(shape)
        self._in_source = {source: shapely.STRtree(own) for source, own in in_source.items()}
        if features and not (len(shapes) or in_source):
            raise InvalidInputError(
                f"{path} has neither shapes nor the columns source, x and y. Give a layer of things."
            )

    def has(self, thing: Thing) -> bool:
        if thing.HasField("longitude") and len(self._on_earth):
            point, shape = shapely.Point(thing.longitude, thing.latitude), shapely.from_geojson(thing.place.footprint)
            return _among(self._on_earth, point, shape, _SLACK_DEGREES, is_area=thing.extended)
        if thing.source not in self._in_source:
            return False
        box = thing.box
        shape = shapely.box(box.x, box.y, box.x + box.width, box.y + box.height)
        shape = shapely.from_geojson(thing.outline) if thing.outline else shape
        return _among(self._in_source[thing.source], shapely.Point(thing.x, thing.y), shape, 0, is_area=thing.extended)


def _among(known: Any, point: Any, shape: Any, slack: float, *, is_area: bool) -> bool:
    """An object is known if it and a known shape hold one another's middle, and an area if half of it is covered."""
    near = known.geometries[known.query(shape, predicate="dwithin", distance=slack)]
    if not len(near):
        return False
    if is_area:
        return bool(shapely.union_all(near).intersection(shape).area >= _KNOWN_SHARE * shape.area)
    middles = shapely.centroid(near)
    return bool((shapely.intersects(near, point) | shapely.intersects(middles, shape)).any()) or bool(
        shapely.dwithin(middles, point, slack).any()
    )


def _in_pixels(fields: dict[str, Any]) -> Any:
    """The outline or box of one of our own things, or the point of a table's row."""
    try:
        outline, box = (
            json.loads(value or "null") if isinstance(value, str) else value
            for value in (fields.get("outline"), fields.get("box"))
        )
        if not fields["source"]:
            return None
        if isinstance(outline, dict):
            return shapely.geometry.shape(outline)
        if isinstance(box, dict):
            return shapely.box(box["x"], box["y"], box["x"] + box["width"], box["y"] + box["height"])
        return shapely.Point(float(fields["x"]), float(fields["y"]))
    except MALFORMED:
        return None
