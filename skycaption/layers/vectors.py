"""The features of a vector file, in WGS84 whatever the file's own coordinate system."""

import json
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import shapely
from shapely.errors import ShapelyError
from shapely.geometry import shape

from skycaption.errors import InvalidInputError, needing
from skycaption.text.decoding import read_text

MALFORMED = (ShapelyError, AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError)
"""What shapely raises for a geometry that is not GeoJSON."""

_CRS_CODE = re.compile(r".*?(EPSG|ESRI)\b.*?(\d+)", re.IGNORECASE)
_JSON_SUFFIXES = (".json", ".geojson", ".jsonl", ".gz")
_JSON_START = re.compile(rb"[\xef\xbb\xbf\xff\xfe\0\s]*[{\[]")
# Such a file is no layer, but tells GDAL to open or run something else.
_ELSEWHERE = re.compile(rb"<OGRWFSDataSource|WFS_Capabilities|gdal_streamed_alg|<OGRVRTDataSource")


class Feature(NamedTuple):
    """A shapely geometry or None, and the fields by their names in lower case."""

    geometry: Any
    fields: dict[str, Any]


def read_features(path: Path) -> list[Feature]:
    """Of all the file's layers. Our own JSON and JSON Lines count as layers too."""
    if not path.exists():
        raise InvalidInputError(f"There is no file {str(path)!r}. Check the path.")
    try:
        with path.open("rb") as file:
            start = file.read(4096)
    except IsADirectoryError:
        start = b""
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be read ({error.strerror}). Check the path.") from None
    if _ELSEWHERE.search(start):
        raise InvalidInputError(f"{path} only points to data elsewhere. Export the layer as a GeoPackage.")
    if path.suffix.lower() in _JSON_SUFFIXES or _JSON_START.match(start):
        return _from_json(path)
    return _through_gdal(path)


def _from_json(path: Path) -> list[Feature]:
    """Read here, as GDAL takes only UTF-8, and would fetch a coordinate system that is named by a URL."""
    text, features = read_text(path), []
    try:
        for document in _documents(text, is_lines=path.suffix.lower() in (".jsonl", ".geojsonl", ".geojsons")):
            if document.get("type") == "Topology" or "geometryType" in document or "coordRefSys" in document:
                return _through_gdal(path)
            crs = str(document["crs"]["properties"]["name"]) if document.get("crs") else "CRS84"
            # Only the code is passed on.
            code = _CRS_CODE.fullmatch(crs)
            system = f"{code[1].upper()}:{code[2]}" if code else "EPSG:4326" if crs.upper().endswith("CRS84") else ""
            features += _in_degrees(list(_features(document, {})), system, crs, path)
    except json.JSONDecodeError as error:
        raise InvalidInputError(
            f"{path} is not GeoJSON (line {error.lineno}: {error.msg}). Export the layer again."
        ) from None
    except MALFORMED:
        raise InvalidInputError(f"{path} is not a GeoJSON geometry, feature or feature collection.") from None
    return features


def _documents(text: str, *, is_lines: bool) -> list[Any]:
    if is_lines:
        return [json.loads(line.strip("\x1e")) for line in text.split("\n") if line.strip()]
    return [json.loads(text)]


def _features(node: dict[str, Any], fields: dict[str, Any]) -> Iterator[Feature]:
    match node:
        case {"features": children} | {"geometries": children} | {"things": children} | {"hits": list(children)}:
            for child in children:
                yield from _features(child, fields)
        case {"type": "Feature"} | {"footprint": _}:
            own = (node.get("properties") or {}) if "type" in node else node
            fields = {name.strip().lower(): value for name, value in own.items()}
            geometry = node.get("geometry") or node.get("footprint")
            yield from _features(geometry, fields) if geometry else [Feature(None, fields)]
        case _:
            yield Feature(shapely.force_2d(shape(node)), fields)


def _through_gdal(path: Path) -> list[Feature]:
    with needing("pyogrio"):
        import pyogrio
        from pyogrio.errors import DataLayerError, DataSourceError

    features = []
    try:
        with warnings.catch_warnings(action="ignore"):
            for name, _ in pyogrio.list_layers(path.absolute()):
                if name == "layer_styles":
                    continue
                about, _, shapes, columns = pyogrio.raw.read(
                    path.absolute(), layer=name, force_2d=True, datetime_as_string=True
                )
                names = [field.strip().lower() for field in about["fields"]]
                count = len(shapes) if shapes is not None else len(columns[0]) if len(columns) else 0
                geometries = [None] * count if shapes is None else shapely.from_wkb(shapes, on_invalid="fix")
                values = zip(*(column.tolist() for column in columns), strict=True) if names else [()] * count
                layer = [
                    Feature(geometry, dict(zip(names, row, strict=True)))
                    for geometry, row in zip(geometries, values, strict=True)
                ]
                features += _in_degrees(layer, about["crs"] or "EPSG:4326", about["crs"], path)
    except (DataSourceError, DataLayerError, ShapelyError, UnicodeError):
        raise InvalidInputError(
            f"{path} is not a vector file that GDAL can read. Export the layer as a GeoPackage or GeoJSON."
        ) from None
    return features


def _in_degrees(features: list[Feature], system: str, called: str, path: Path) -> list[Feature]:
    features = [
        each if each.geometry and not each.geometry.is_empty else Feature(None, each.fields) for each in features
    ]
    shapes = [each.geometry for each in features]
    if system == "EPSG:4326" or not any(shapes):
        return features
    import numpy as np
    from rasterio import Env
    from rasterio.warp import transform

    from skycaption.imagery.decode.gdal import GDAL_ERRORS

    try:
        with Env():
            # Straight edges curve in longitude and latitude.
            steps = np.fmax(shapely.length(shapes), 1e-9) / (256 if len(shapes) < 1000 else 8)
            dense = shapely.segmentize(shapes, steps)
            moved = shapely.transform(dense, lambda x, y: transform(system, "EPSG:4326", x, y), interleaved=False)
    except (*GDAL_ERRORS, *MALFORMED):
        raise InvalidInputError(
            f"{path} cannot be converted from {called[:80]!r}. Export it in WGS84 (EPSG:4326)."
        ) from None
    return [Feature(geometry, each.fields) for geometry, each in zip(moved, features, strict=True)]
