"""Where a table's rows are, going by their columns: a shape, a longitude and latitude, or a source's pixels."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from skycaption.errors import InvalidInputError
from skycaption.layers.features import WGS84, Feature, in_degrees
from skycaption.layers.fields import Fields, degrees_of, number_of, shape_of, text_of
from skycaption.layers.tables import Columns, field_name
from skycaption.text.decoding import read_text

_UNIT = r"(dd|deg|degrees|decimal|wgs84|epsg4326|e|n)*"
_LONGITUDE = re.compile(rf"(decimal|gps)?(longitude|lon|lng|long){_UNIT}")
_LATITUDE = re.compile(rf"(decimal|gps)?(latitude|lat){_UNIT}")
_SHAPE = re.compile(r".*wkt.*|(the)?geom|(wkb)?geometry|geojson|footprint")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
# Marks in degrees lie this close together in one source, and nobody writes pixels to a thousandth.
_WIDEST_DEGREES = 2
_FEWEST_DECIMALS = 3
_MOST_PIXELS = 1_000_000
_SAME_POINT = 1e-3


def _is_header(names: Sequence[str]) -> bool:
    has_point = (_named(_LONGITUDE, names) and _named(_LATITUDE, names)) or {"x", "y"} <= set(names)
    return bool(has_point or _named(_SHAPE, names) or ("answer" in names and len(names) > 1))


def _is_row(names: Sequence[str], cells: Sequence[str]) -> bool:
    row = dict(zip(names, cells, strict=False))
    numbers = [cell for name, cell in row.items() if name in ("x", "y") or _LONGITUDE.fullmatch(name)]
    is_placed = bool(numbers) and all(re.fullmatch(r"-?[\d.,]+", cell) for cell in numbers)
    return len(cells) >= len(names) and (is_placed or any(re.search(r"(POINT|POLYGON) ?\(", cell) for cell in cells))


COLUMNS = Columns("longitude and latitude, with source, x and y, or with WKT", _is_header, _is_row)


def positioned(features: Sequence[Feature], path: Path) -> list[Feature]:
    """Those without a geometry get what their columns give. A .prj file beside the table names their system."""
    beside = path.with_suffix(".prj")
    system = read_text(beside).strip() if beside.is_file() else None
    rows = {number: each for number, each in enumerate(features) if each.geometry is None}
    _refuse_points_for_thousands(list(rows.values()), path)
    by_system: dict[str, list[int]] = defaultdict(list)
    for number, row in rows.items():
        with row.named_in_errors(path):
            point = _point(row.fields)
            shape, own_system = _shape(row.fields, is_needed=point is None)
            pixel = _pixel(row.fields) if text_of(row.fields.get("source")) or not (shape or point) else None
        if system and pixel and not (shape or point):
            shape, pixel = shapely.Point(pixel), None
        # A GIS that exports x and y beside another geometry says the same twice.
        if pixel and shapely.dwithin([shape, point], shapely.Point(pixel), _SAME_POINT).any():
            pixel = None
        column = next((name for name in row.columns if shape and field_name(name) == _shape_name(row.fields)), "")
        rows[number] = replace(row, geometry=shape or point, point=point, pixel=pixel, shape_column=column)
        if shape:
            by_system[own_system or system or WGS84].append(number)
    for name, numbers in by_system.items():
        rows |= zip(numbers, in_degrees([rows[number] for number in numbers], name, path), strict=True)
    bare = {number: row for number, row in rows.items() if row.pixel and not row.geometry}
    rows |= zip(bare, _pixels_or_degrees(list(bare.values()), path), strict=True)
    return [rows.get(number, each) for number, each in enumerate(features)]


def _refuse_points_for_thousands(rows: Sequence[Feature], path: Path) -> None:
    """2.020 is in doubt among whole numbers and decimal commas, where no other number has a decimal point."""
    cells = [(row, name, row.fields.get(name)) for row in rows for name in ("x", "y")]
    numbers = [(row, name, cell.strip()) for row, name, cell in cells if isinstance(cell, str) and cell.strip()]
    others = [text for _, _, text in numbers if not _MAYBE_THOUSANDS.fullmatch(text)]
    if others and not any(re.search(r"\.\d+$", text) for text in others):
        for row, name, text in numbers:
            if _MAYBE_THOUSANDS.fullmatch(text):
                raise InvalidInputError(
                    f"{path}, {row.where}: its {name} is {text!r}, which may be thousands or decimals. "
                    "Write it without a point, or with fewer decimals."
                )


def _named(pattern: re.Pattern[str], names: Iterable[str]) -> str:
    return next(filter(pattern.fullmatch, names), "")


def _point(fields: Fields) -> Any:
    names = _named(_LONGITUDE, fields), _named(_LATITUDE, fields)
    longitude, latitude = (degrees_of(fields, name) if all(names) else None for name in names)
    if (longitude is None) != (latitude is None):
        raise InvalidInputError("it has half a point. Give both its longitude and its latitude.")
    return None if longitude is None else shapely.Point(longitude, latitude)


def _shape_name(fields: Fields) -> str:
    return _named(_SHAPE, (name for name, value in fields.items() if value))


def _shape(fields: Fields, *, is_needed: bool) -> tuple[Any, str]:
    """With its coordinate system, if the cell or the column's name has one."""
    name = _shape_name(fields)
    if not name or not (text := text_of(fields[name])):
        return None, ""
    if (shape := shape_of(fields[name])) is None and is_needed:
        raise InvalidInputError(
            f"its shape {text[:40]!r} is not whole. A spreadsheet cuts long cells short: use a GeoPackage for this."
        )
    code = re.match(r"(?i)SRID=(\d+)", text) or re.search(r"epsg(\d+)", name)
    number = int(code[1]) if code else shape and shapely.get_srid(shape)
    return shape or None, f"EPSG:{number}" if number else ""


def _pixel(fields: Fields) -> tuple[float, float] | None:
    x, y = number_of(fields, "x"), number_of(fields, "y")
    return None if x is None or y is None else (x, y)


def _pixels_or_degrees(rows: list[Feature], path: Path) -> list[Feature]:
    """For rows that have only x and y, which is also what a GIS calls longitude and latitude."""
    by_source: dict[str, list[Any]] = defaultdict(list)
    for row in rows:
        by_source[text_of(row.fields.get("source"))].append(row.pixel)
    points = np.array([row.pixel for row in rows]).reshape(-1, 2)
    are_close = all(np.ptp(own, axis=0).max() < _WIDEST_DEGREES for source, own in by_source.items() if source)
    is_fine = (points.round(_FEWEST_DECIMALS - 1) != points).any()
    is_ours = any("box" in row.fields for row in rows)
    if are_close and is_fine and not is_ours and (abs(points) <= (180, 90)).all():
        located = zip(rows, shapely.points(points), strict=True)
        return [replace(row, geometry=point, point=point, pixel=None) for row, point in located]
    for row, point in zip(rows, points, strict=True):
        with row.named_in_errors(path):
            if not text_of(row.fields.get("source")) or (point.max() > _MOST_PIXELS and not is_ours):
                raise InvalidInputError(
                    "its x and y are neither degrees nor the pixels of a named source. Give a source, or a longitude "
                    "and latitude, or put a .prj file with their coordinate system beside the table."
                )
    return rows
