"""What an earlier layer already has."""

import logging
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import shapely

from skycaption.common.v1.things_pb2 import Thing
from skycaption.errors import InvalidInputError
from skycaption.layers.features import Feature
from skycaption.layers.fields import MALFORMED, object_of, shape_of, source_path, text_of
from skycaption.layers.lessons import shape_of_thing
from skycaption.layers.sameness import same
from skycaption.layers.vectors import read_features

# About three metres, by which two flights' georeferencing may differ.
_SLACK_DEGREES = 3e-5
_KNOWN_SHARE = 0.5

_log = logging.getLogger(__name__)


class Known:
    """Places on the ground, whatever their date. Things that have no place are compared in their source's pixels."""

    def __init__(self, path: Path) -> None:
        features = read_features(path)
        shapes = shapely.make_valid([each.geometry for each in features if each.geometry])
        if len(shapes) and (abs(shapely.total_bounds(shapes)) > (180, 90, 180, 90)).any():
            raise InvalidInputError(
                f"{path} is not in degrees, longitude first, and names no coordinate system. Export it with one."
            )
        self._on_earth = shapely.STRtree(shapes)
        in_source: dict[str, list[Any]] = defaultdict(list)
        for source, shape in filter(None, map(_in_pixels, features)):
            in_source[source].append(shape)
        self._in_source: dict[str, list[Any]] = defaultdict(list)
        for source, own in in_source.items():
            name = source_path(source, path.parent).replace("\\", "/").removeprefix("./")
            self._in_source[name].append(shapely.STRtree(own))
        if features and not (len(shapes) or in_source):
            raise InvalidInputError(
                f"{path} has no shapes, no longitude and latitude, and no source, x and y. Give a layer of things."
            )
        if (layers := sorted({each.layer for each in features if each.geometry}))[1:]:
            _log.warning("All of these layers count as known: %s. For one alone, write %s:LAYER", layers, path)

    def has(self, thing: Thing) -> bool:
        if thing.HasField("longitude") and len(self._on_earth):
            shape = shapely.from_geojson(thing.place.footprint)
            if _among(self._on_earth, shape, _SLACK_DEGREES, is_area=thing.extended):
                return True
        shape = shape_of_thing(thing)
        return any(_among(known, shape, 0, is_area=thing.extended) for known in self._of_source(thing.source))

    def _of_source(self, source: str) -> list[Any]:
        """As for a mark, a table may name a source by the last parts of its id."""
        parts = source.replace("\\", "/").split("/")
        return [known for start in range(len(parts)) for known in self._in_source.get("/".join(parts[start:]), ())]


def _among(known: Any, shape: Any, slack: float, *, is_area: bool) -> bool:
    """An object is known if it is the same as a known one, and an area if half of it is covered."""
    near = known.geometries[known.query(shape, predicate="dwithin", distance=slack)]
    if not len(near):
        return False
    if is_area:
        return bool(shapely.union_all(near).intersection(shape).area >= _KNOWN_SHARE * shape.area)
    return bool(same(shape, near, slack).any())


def _in_pixels(feature: Feature) -> tuple[str, Any] | None:
    """The source, with the outline or box of one of our own things, hits or changes, or the point of a table's row."""
    fields = feature.fields
    later = {name.removeprefix("after"): value for name, value in fields.items() if name.startswith("after")}
    fields = object_of(fields.get("after")) or later | dict(fields)
    shape = shape_of(fields.get("outline"))
    if shape is None and (box := object_of(fields.get("box")) or object_of(fields.get("window"))):
        with suppress(*MALFORMED):
            shape = shapely.box(box["x"], box["y"], box["x"] + box["width"], box["y"] + box["height"])
    if shape is None and feature.pixel:
        shape = shapely.Point(feature.pixel)
    source = text_of(fields.get("source"))
    return (source, shape) if source and shape else None
