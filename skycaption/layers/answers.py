"""The marks in a table or GIS layer that has the column `answer`."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import shapely

from skycaption.errors import InvalidInputError
from skycaption.imagery.types import Geometry
from skycaption.layers.areas import MAX_FOOTPRINT_VERTICES
from skycaption.layers.features import Feature, check_degrees
from skycaption.layers.fields import Fields, number_of, object_of, source_path, text_of
from skycaption.layers.marks import Mark
from skycaption.layers.positions import positioned
from skycaption.layers.vectors import file_and_layer, read_rows

_ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "1", "1.0"), Mark(yes=True)),
    **dict.fromkeys(("no", "n", "false", "0", "0.0"), Mark(yes=False)),
    "checked": Mark(yes=False, checked=True),
    "duplicate": Mark(yes=False, duplicate=True),
}
_WIDEST_BOX_DEGREES = 0.1


def read_marks(named: Path) -> list[Mark]:
    """A row with no answer is passed over, unless it is a thing in a sampled square that is `checked`."""
    path, rows = file_and_layer(named)[0], read_rows(named)
    rows = positioned([row for row in rows if answer_of(row) or _kind(row) == "thing"], path)
    answered = [(row, _marks(row, answer_of(row), path)) for row in rows if answer_of(row)]
    marks = [mark for _, own in answered for mark in own]
    if not marks:
        raise InvalidInputError(f"{named} has no marks. Put yes or no in a column named 'answer'.")
    if squares := [mark for row, own in answered for mark in own if mark.checked and _kind(row) == "square"]:
        listed = (mark for row in rows if not answer_of(row) for mark in _marks(row, "yes", path))
        agreed = [mark for mark in listed if any(_holds(square, mark) for square in squares)]
        # A later mark replaces an earlier one, and a "yes" that a person drew must outlast what it corrects.
        marks = [*(mark for mark in marks if not mark.yes), *agreed, *(mark for mark in marks if mark.yes)]
    return marks


def answer_of(row: Feature) -> str:
    return text_of(row.fields.get("answer")).lower()


def _kind(row: Feature) -> str:
    return text_of(row.fields.get("kind")).lower()


def _marks(row: Feature, answer: str, path: Path) -> list[Mark]:
    with row.named_in_errors(path):
        if answer not in _ANSWERS:
            raise InvalidInputError(f"the answer is {answer[:40]!r}. Write yes, no or checked.")
        source = source_path(text_of(row.fields.get("source")), path.parent)
        marks = list(_placed(replace(_ANSWERS[answer], source=source), row))
        if not marks:
            raise InvalidInputError("it has no place. Give it a source, x and y, or a longitude and latitude.")
        if any(mark.checked and not mark.width and (mark.geometry or {}).get("type") != "Polygon" for mark in marks):
            raise InvalidInputError("'checked' is for a box or a polygon. Give it a width and a height, or draw one.")
        return marks


def _placed(mark: Mark, row: Feature) -> Iterator[Mark]:
    """In a GIS it is the shape that is moved, and the fields stay as they were: such a row has no `pixel`."""
    is_polygon = row.geometry is not None and row.geometry.area > 0
    shape = row.geometry if mark.checked and is_polygon else row.point or row.geometry
    if row.pixel:
        size = _size(row.fields)
        if size or not (mark.checked and is_polygon):
            yield _in_pixels(mark, row.pixel, size, _geometries(shape))
            return
    elif row.point and not is_polygon and "x" in row.fields and (size := _size(row.fields)):
        shape = _box_in_degrees(row.point, *size)
    if shape is None and (box := _our_box(row.fields)) and mark.source:
        yield _in_pixels(mark, box[:2], box[2:] if mark.checked else None, [])
    yield from (replace(mark, geometry=geometry) for geometry in _geometries(shape))


def _in_pixels(mark: Mark, pixel: Sequence[float], size: Sequence[float] | None, geometries: list[Geometry]) -> Mark:
    width, height = size or (None, None)
    return replace(mark, x=pixel[0], y=pixel[1], width=width, height=height, geometry=next(iter(geometries), None))


def _size(fields: Fields) -> tuple[float, float] | None:
    """A lone `height` is that of a tree or a house."""
    if not {"width", "height"} <= fields.keys():
        return None
    width, height = number_of(fields, "width"), number_of(fields, "height")
    if width is None and height is None:
        return None
    if not (width and height and min(width, height) > 0):
        raise InvalidInputError("its box needs both a width and a height above zero. Give both, or neither.")
    return width, height


def _box_in_degrees(middle: Any, width: float, height: float) -> Any:
    if max(width, height) > _WIDEST_BOX_DEGREES:
        raise InvalidInputError("its x and y are degrees, and its width and height are not. Give all four in pixels.")
    return shapely.box(middle.x - width / 2, middle.y - height / 2, middle.x + width / 2, middle.y + height / 2)


def _our_box(fields: Fields) -> tuple[float, ...] | None:
    """The middle and size of a hit's window."""
    box = object_of(fields.get("window")) or {}
    x, y, width, height = (number_of(box, name) for name in ("x", "y", "width", "height"))
    if x is None or y is None or not (width and height):
        return None
    return x + width / 2, y + height / 2, width, height


def _geometries(shape: Any) -> list[Geometry]:
    if shape is None:
        return []
    check_degrees(*shapely.get_coordinates(shape).T)
    parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(shape, method="structure", keep_collapsed=False)))
    if not len(parts) or any(part.is_empty or part.geom_type not in ("Point", "Polygon") for part in parts):
        raise InvalidInputError(f"it is a {shape.geom_type}. Mark with points or polygons.")
    return [json.loads(shapely.to_geojson(simplified(part))) for part in parts]


def simplified(part: Any) -> Any:
    """Within what a server takes. A forest's smallest clearings go first."""
    if part.geom_type == "Point":
        return part
    tolerance = min(part.exterior.length / 500, math.sqrt(part.area) / 50)
    while shapely.get_num_coordinates(simple := part.simplify(tolerance)) > MAX_FOOTPRINT_VERTICES:
        tolerance *= 2
        part = shapely.Polygon(part.exterior, [ring for ring in part.interiors if ring.length > 8 * tolerance])
    return simple


def _holds(square: Mark, thing: Mark) -> bool:
    """In their source's pixels if both have them, and else on the ground."""
    x, y, width, height = square.x or 0, square.y or 0, square.width, square.height
    if width and height and thing.source == square.source and thing.x is not None and thing.y is not None:
        return abs(thing.x - x) <= width / 2 and abs(thing.y - y) <= height / 2
    if not (square.geometry and thing.geometry):
        return False
    area, shape = (shapely.geometry.shape(each.geometry) for each in (square, thing))
    return bool(area.intersects(shape.centroid))
