"""The values in a row's cells: text, numbers, degrees, shapes and the names of sources."""

import json
import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import shapely
from shapely.errors import ShapelyError

from skycaption.errors import InvalidInputError

Fields: TypeAlias = Mapping[str, Any]

MALFORMED = (ShapelyError, AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError)
"""What shapely raises for a geometry that is not GeoJSON."""

_GROUPED = re.compile(r"-?[1-9]\d{0,2}([\s'\u2019,.])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_DEGREES = re.compile(
    r"([NSEW-]?)\s*([\d.,]+)\s*[°º]?(?:\s*([\d.,]+)\s*['\u2032\u2019](?:\s*([\d.,]+)\s*(?:[\"\u2033\u201d]|''))?)?\s*([NSEW]?)"
)


def text_of(value: object) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    text = "" if value is None or (isinstance(value, float) and math.isnan(value)) else str(value).strip()
    return re.sub(r"^'(?=\s*[-=+@])", "", text)


def number_of(fields: Fields, name: str) -> float | None:
    """With a decimal point or comma, and perhaps its thousands set apart."""
    if not (text := text_of(fields.get(name)).replace("\N{MINUS SIGN}", "-")):
        return None
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        raise InvalidInputError(
            f"its {name} is {text!r}, which may be thousands or decimals. Write it without a comma."
        )
    grouped = _GROUPED.fullmatch(text)
    is_grouped = grouped and (grouped[1] != "." or grouped[2] or grouped[3])
    return _finite(text.replace(grouped[1], "") if grouped and is_grouped else text, name, text)


def degrees_of(fields: Fields, name: str) -> float | None:
    """From 4.48, 4,48, 4.48° E or 4°28'48"E."""
    if not (text := text_of(fields.get(name)).replace("\N{MINUS SIGN}", "-")):
        return None
    if not (parts := _DEGREES.fullmatch(text.upper())):
        return _finite(text, name, text)
    degrees = sum(_finite(part or "0", name, text) / 60**rank for rank, part in enumerate(parts.group(2, 3, 4)))
    return -degrees if {parts[1], parts[5]} & {"-", "S", "W"} else degrees


def object_of(value: object) -> Fields | None:
    """A field that is an object, which a table holds as JSON text."""
    try:
        found = json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return None
    return found if isinstance(found, dict) else None


def shape_of(value: object) -> Any:
    """The shapely geometry of a cell of WKT, hex WKB or GeoJSON. It is None if the cell is none of them."""
    text = re.sub(r"(?i)^SRID=\d+;", "", value.strip()) if isinstance(value, str) else ""
    try:
        if re.fullmatch(r"[0-9A-Fa-f]{42,}", text):
            found = shapely.from_wkb(text, on_invalid="fix")
        elif geojson := object_of(value):
            found = shapely.geometry.shape(geojson)
        else:
            found = shapely.from_wkt(text, on_invalid="fix")
    except (*MALFORMED, NotImplementedError):
        return None
    return shapely.force_2d(found)


def source_path(name: str, folder: Path) -> str:
    """A file's real path, if it is found from the table's folder or the working folder. Else the name as it is."""
    spellings = (name, name.replace("\\", "/")) if name and "\0" not in name else ()
    files = (path for each in spellings for path in (folder / each, Path(each)) if os.path.isfile(path))  # noqa: PTH113
    return next(map(os.path.realpath, files), name)


def _finite(digits: str, name: str, written: str) -> float:
    try:
        number = float(digits.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InvalidInputError(f"its {name} is {written[:40]!r}. Give a number.")
    return number
