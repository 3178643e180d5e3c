"""A person's answers for places, as a program gives them or as a file holds them."""

import csv
import io
import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skycaption.common.v1 import things_pb2
from skycaption.errors import InvalidInputError, needing
from skycaption.imagery.types import Geometry

_ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "1.0"), True) | dict.fromkeys(
    ("no", "n", "false", "0", "0.0"), False
)
_TABLES = (".csv", ".tsv", ".txt")
_COLUMNS = "the columns source, x, y and answer"
_MOST_TITLE_LINES = 30


@dataclass(frozen=True, slots=True)
class Mark:
    """Whether the thing is at a point of a source's pixels, or else at a GeoJSON point or polygon in WGS84.

    With a `geometry`, the source only chooses among the dates of that place. Without one the latest is taken.
    """

    yes: bool
    source: str = ""
    x: float | None = None
    y: float | None = None
    geometry: Geometry | None = None

    def message(self) -> things_pb2.Mark:
        message = things_pb2.Mark(yes=self.yes, source=self.source, x=self.x, y=self.y)
        match self.geometry:
            case {"type": "Point", "coordinates": [int() | float() as longitude, int() | float() as latitude, *_]}:
                message.longitude, message.latitude = longitude, latitude
            case {"type": _}:
                message.footprint = json.dumps(self.geometry)
        return message

    def __str__(self) -> str:
        if self.x is not None and self.y is not None:
            return f"{self.source} at {self.x:g},{self.y:g}"
        point = (self.geometry or {}).get("coordinates", ())
        while point and isinstance(point[0], list | tuple):
            point = point[0]
        return ",".join(f"{degrees:.6f}" for degrees in point[:2])


def read_marks(path: Path) -> list[Mark]:
    """From a table with `source,x,y,answer`, or a GIS layer with `answer`. A row with no answer is passed over."""
    with needing("skycaption-client[files]"):
        rows = list(_table(path) if path.suffix.lower() in _TABLES else _layer(path))
    marks = []
    for place, fields, geometry in rows:
        try:
            marks += _marks(fields, geometry, path.parent)
        except InvalidInputError as error:
            raise InvalidInputError(f"{path}, {place}: {error}") from None
    if not marks:
        raise InvalidInputError(f"{path} has no marks. Put yes or no in a column named 'answer'.")
    return marks


def _table(path: Path) -> Iterator[tuple[str, Mapping[str, Any], Any]]:
    from skycaption.text.decoding import read_text

    lines = list(io.StringIO(read_text(path), newline=None))
    try:
        for start, line in enumerate(lines[:_MOST_TITLE_LINES]):
            for separator in ",;\t|":
                names = [name.strip(" \"'").lower() for name in next(csv.reader([line], delimiter=separator), [])]
                if "answer" not in names or len(names) < 2:
                    continue
                reader = csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=True, strict=False)
                for cells in reader:
                    place = f"line {start + 1 + reader.line_num}"
                    if any("\n" in cell for cell in cells) or any(map(str.strip, cells[len(names) :])):
                        raise InvalidInputError(f"{path}, {place}: its cells do not fit the header. Check its quotes.")
                    if [cell.strip().lower() for cell in cells] != names:
                        yield place, dict(zip(names, cells, strict=False)), None
                return
    except csv.Error as error:
        raise InvalidInputError(f"{path} is not a table ({error}). Save it as CSV.") from None
    raise InvalidInputError(f"{path} has no header with {_COLUMNS}. Add one.")


def _layer(path: Path) -> Iterator[tuple[str, Mapping[str, Any], Any]]:
    from skycaption.layers.vectors import read_features

    return ((f"feature {number}", each.fields, each.geometry) for number, each in enumerate(read_features(path), 1))


def _marks(fields: Mapping[str, Any], shape: Any, folder: Path) -> list[Mark]:
    answer = _text(fields.get("answer")).lower()
    if not answer:
        return []
    if answer not in _ANSWERS:
        raise InvalidInputError(f"the answer is {answer[:40]!r}. Write yes or no.")
    yes, source = _ANSWERS[answer], _source(_text(fields.get("source")), folder)
    if shape is None and (wkt := next((_text(value) for name, value in fields.items() if "wkt" in name), "")):
        import shapely

        shape = shapely.from_wkt(wkt, on_invalid="ignore")
    elif shape is not None:
        # In a GIS it is the shape that is moved, and the fields stay as they were.
        fields = {}
    x, y, longitude, latitude = (_number(fields, name) for name in ("x", "y", "longitude", "latitude"))
    if longitude is not None and latitude is not None:
        geometries = [{"type": "Point", "coordinates": [longitude, latitude]}]
    else:
        geometries = [] if shape is None else _geometries(shape)
    if source and x is not None and y is not None:
        return [Mark(yes, source, x, y, geometries[0] if geometries else None)]
    if not geometries:
        raise InvalidInputError("it has no place. Give it a source, x and y, or a longitude and latitude.")
    return [Mark(yes, source, geometry=geometry) for geometry in geometries]


def _geometries(shape: Any) -> list[Geometry]:
    import shapely

    parts = shapely.get_parts(shapely.make_valid(shape, method="structure", keep_collapsed=False))
    if not len(parts) or any(part.geom_type not in ("Point", "Polygon") for part in parts):
        raise InvalidInputError(f"it is a {shape.geom_type}. Mark with points or polygons.")
    return [json.loads(shapely.to_geojson(part.simplify(part.length / 500))) for part in parts]


def _text(value: object) -> str:
    return "" if value is None or (isinstance(value, float) and math.isnan(value)) else str(value).strip()


def _number(fields: Mapping[str, Any], name: str) -> float | None:
    if not (text := _text(fields.get(name))):
        return None
    if name in ("x", "y") and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise InvalidInputError(
            f"its {name} is {text!r}, which may be thousands or decimals. Write it without a comma."
        )
    try:
        number = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InvalidInputError(f"its {name} is {text[:40]!r}. Give a number.")
    return number


def _source(name: str, folder: Path) -> str:
    """A file's real path, if it is beside the marks or the working folder. Else the server looks for the name."""
    spellings = (name, name.replace("\\", "/")) if name and "\0" not in name else ()
    files = (path for each in spellings for path in (folder / each, Path(each)) if os.path.isfile(path))  # noqa: PTH113
    return next(map(os.path.realpath, files), name)
