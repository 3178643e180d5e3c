"""The one reader of users' tables and GIS layers. It gives features in WGS84, whatever the file's own system."""

import re
import warnings
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

import shapely
from shapely.errors import ShapelyError
from shapely.geometry import shape

from skycaption.errors import InvalidInputError, needing
from skycaption.layers import tables
from skycaption.layers.features import WGS84, Feature, in_degrees
from skycaption.layers.fields import MALFORMED, Fields
from skycaption.layers.positions import COLUMNS, positioned

STYLES = "layer_styles"
WKT_COLUMN = "_WKT_EPSG_4326"
"""GDAL takes both the geometry and its coordinate system from a column of this name, with no file beside the CSV."""

_CRS_CODE = re.compile(r".*?(EPSG|ESRI)\b.*?(\d+)", re.IGNORECASE)
_JSON_SUFFIXES = (".json", ".geojson", ".jsonl")
_TABLE_SUFFIXES = (".csv", ".tsv", ".psv", ".txt", ".gz", *tables.WORKBOOKS)
_JSON_START = re.compile(rb"[\xef\xbb\xbf\xff\xfe\0\x1e\s]*[{\[]")
_LISTS = ("features", "geometries", "things", "hits", "changes", "questions", "items", "zones")
# Such a file is no layer, but tells GDAL to open or run something else.
_ELSEWHERE = re.compile(rb"<OGRWFSDataSource|WFS_Capabilities|gdal_streamed_alg|<OGRVRTDataSource")


def read_features(path: Path) -> list[Feature]:
    """Of all the file's layers, or of the one in `project.gpkg:district`. All that we write counts as a layer too."""
    return positioned(read_rows(path), file_and_layer(path)[0])


def file_and_layer(path: Path) -> tuple[Path, str]:
    """The layer is empty unless one is named after a colon."""
    file, _, layer = str(path).rpartition(":")
    return (Path(file), layer) if file and not path.exists() and Path(file).exists() else (path, "")


def read_rows(named: Path) -> list[Feature]:
    """The features as they are stored, so a table's have no geometry until they are `positioned`."""
    path, layer = file_and_layer(named)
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
    suffix, is_our_table = path.suffix.lower(), WKT_COLUMN.encode() in start.partition(b"\n")[0] and b"\0" not in start
    if layer or not (suffix in (*_JSON_SUFFIXES, *_TABLE_SUFFIXES) or is_our_table or _JSON_START.match(start)):
        return _through_gdal(path, layer)
    text = tables.table_text(path)
    if suffix in _JSON_SUFFIXES or tables.is_json(text):
        return _from_json(text, path)
    try:
        return [Feature(None, _by_name(cells), where) for where, cells in tables.table_rows(text, COLUMNS)]
    except InvalidInputError as error:
        raise type(error)(f"{path}, {error}") from None


def result_layers(path: Path) -> dict[str, Fields]:
    """The layers of a GeoPackage that skycaption wrote, each with its metadata and its columns' names as "fields"."""
    with needing("pyogrio"):
        import pyogrio
    with warnings.catch_warnings(action="ignore"):
        layers = [pyogrio.read_info(path.absolute(), name) for name, _ in pyogrio.list_layers(path.absolute())]
    about = {each["layer_name"]: {**(each["layer_metadata"] or {}), "fields": list(each["fields"])} for each in layers}
    return {name: each for name, each in about.items() if _is_result(name, each)}


def _is_result(name: str, about: Fields) -> bool:
    # Up to 0.3.0 no layer was signed, and that of `export` had no metadata at all.
    was_export = name == "hits" and {"id", "source", "namespace", "window"} <= set(about["fields"])
    return about.get("made_by") == "skycaption" or {"query", "model", "fingerprint"} <= about.keys() or was_export


def _by_name(cells: list[tuple[str, str]]) -> Fields:
    return dict(cells) | {name: cell for name, cell in cells if cell}


def _from_json(text: str, path: Path) -> list[Feature]:
    """Read here, as GDAL takes only UTF-8, and would fetch a coordinate system that is named by a URL."""
    try:
        documents = list(tables.json_values(text))
    except InvalidInputError as error:
        raise InvalidInputError(f"{path} is not GeoJSON: {error}") from None
    except RecursionError:
        documents = [("", None)]
    features = []
    try:
        for line, document in documents:
            top: dict[str, Any] = {"features": document} if isinstance(document, list) else document
            if top.get("type") == "Topology" or "geometryType" in top or "coordRefSys" in top:
                return _through_gdal(path, "")
            crs = str(top["crs"]["properties"]["name"]) if top.get("crs") else "CRS84"
            # Only the code is passed on.
            code = _CRS_CODE.fullmatch(crs)
            system = f"{code[1].upper()}:{code[2]}" if code else WGS84 if crs.upper().endswith("CRS84") else ""
            found = [
                Feature(geometry, columns, line if documents[1:] else f"feature {number}")
                for number, (geometry, columns) in enumerate(_entries(top, {}), 1)
            ]
            features += in_degrees(found, system, path, crs)
    except MALFORMED:
        raise InvalidInputError(f"{path} is not a GeoJSON geometry, feature or feature collection.") from None
    return features


def columns_of(feature: Fields) -> Fields:
    """A GeoJSON feature's properties, and its id unless they have one."""
    columns = dict((feature.get("properties") or {}).items())
    return {"id": feature["id"]} | columns if "id" in feature and "id" not in map(str.lower, columns) else columns


def _entries(node: dict[str, Any], columns: Fields) -> Iterator[tuple[Any, Fields]]:
    if lists := [node[name] for name in _LISTS if isinstance(node.get(name), list)]:
        for child in lists[0]:
            yield from _entries(child, columns)
    elif node.get("type") == "Feature":
        columns = columns_of(node)
        yield from _entries(node["geometry"], columns) if node.get("geometry") else [(None, columns)]
    elif "coordinates" in node:
        yield shapely.force_2d(shape(node)), columns
    elif COLUMNS.is_header(list(map(tables.field_name, node))):
        yield None, node
    else:
        raise ValueError("no feature")


def _through_gdal(path: Path, only: str) -> list[Feature]:
    with needing("pyogrio"):
        import pyogrio
        from pyogrio.errors import DataLayerError, DataSourceError

    features = []
    try:
        with warnings.catch_warnings(action="ignore"):
            layers = [str(name) for name, _ in pyogrio.list_layers(path.absolute()) if name != STYLES]
            if only and only not in layers:
                raise InvalidInputError(f"{path} has no layer {only!r}. Name one of: {', '.join(layers)}.")
            for layer in [only] if only else layers:
                about, ids, shapes, arrays = pyogrio.raw.read(
                    path.absolute(), layer=layer, force_2d=True, datetime_as_string=True, return_fids=True
                )
                columns = _columns(path, layer, about, ids.tolist(), arrays)
                names = [field.strip() for field in columns]
                geometries = [None] * len(ids) if shapes is None else shapely.from_wkb(shapes, on_invalid="fix")
                values = zip(*columns.values(), strict=True) if names else [()] * len(ids)
                of = f" of {layer!r}" if layers[1:] else ""
                found = [
                    Feature(geometry, dict(zip(names, row, strict=True)), f"feature {number}{of}", layer)
                    for number, (geometry, row) in enumerate(zip(geometries, values, strict=True), 1)
                ]
                features += in_degrees(found, about["crs"] or WGS84, path)
    except (DataSourceError, DataLayerError, ShapelyError, UnicodeError):
        raise InvalidInputError(
            f"{path} is not a vector file that GDAL can read. Export the layer as a GeoPackage or GeoJSON."
        ) from None
    return features


def _columns(path: Path, layer: str, about: Fields, ids: list[int], arrays: Any) -> dict[str, list[Any]]:
    """With their own types. A primary key is one of them, unless it only numbers the rows."""
    import pyogrio

    key = pyogrio.read_info(path.absolute(), layer=layer)["fid_column"]
    is_telling = key and (key.lower() not in ("fid", "ogc_fid") or ids != list(range(1, len(ids) + 1)))
    columns: dict[str, list[Any]] = {key: ids} if is_telling else {}
    for name, kind, array in zip(about["fields"], about["dtypes"], arrays, strict=True):
        columns[name] = array.tolist()
        if kind == "datetime64[D]":
            columns[name] = [date.fromisoformat(day) if isinstance(day, str) else day for day in columns[name]]
        elif array.dtype.kind == "f" and kind.startswith(("int", "bool")):
            # With one cell empty they come as floats, which cannot hold a long id.
            filled = '"{}" IS NOT NULL'.format(name.replace('"', '""'))
            _, own, _, (exact,) = pyogrio.raw.read(
                path.absolute(), layer=layer, columns=[name], where=filled, read_geometry=False, return_fids=True
            )
            columns[name] = list(map(dict(zip(own.tolist(), exact.tolist(), strict=True)).get, ids))
    return columns
