"""Reads a polygon layer that was sent to the server.

Some GIS formats can tell GDAL to open another file or a URL. So only three are taken, and only their plain data.
"""

import base64
import hashlib
import json
import re
import sqlite3
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from io import BytesIO
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

from skycaption.errors import InvalidInputError, disk_errors
from skycaption.runtime.recent import Recent

if TYPE_CHECKING:
    from skycaption.zones.polygons import Polygons

_SHAPEFILE = (".shp", ".shx", ".dbf", ".prj", ".cpg")
_SHP_START, _SQLITE_START = b"\0\0\x27\x0a", b"SQLite format 3\0"
_MOST_UNZIPPED_BYTES = 256 * 2**20
_PLAIN_SQL = re.compile(r"CREATE (TABLE|(UNIQUE )?INDEX) ", re.IGNORECASE)
_GRID_FILE = re.compile(r"(\+(\w*grids|init|file)\s*=|PARAMETERFILE|PROJ4_GRIDS)[^\]]*[/\\]", re.IGNORECASE)
_FORMATS = "Give a GeoPackage, GeoJSON, or a shapefile's files together or in a zip."


class Sent(NamedTuple):
    """`layers` are all the polygon layers of a GeoPackage, of which `layer` was read."""

    polygons: "Polygons"
    layer: str
    layers: list[str]


# The page sends the same layer again with each new count.
_latest = Recent[Sent](1)


def read_sent(encoded: Mapping[str, str], layer: str) -> Sent:
    """`encoded` has each file in base64, by its name. With no `layer`, it is a GeoPackage's first."""
    digest = hashlib.sha256(json.dumps([encoded, layer]).encode()).digest()
    return _latest.get(digest, lambda: _read(encoded, layer))


def _read(encoded: Mapping[str, str], layer: str) -> Sent:
    from skycaption.zones.polygons import Polygons

    try:
        files = {name: base64.b64decode(text, validate=True) for name, text in encoded.items()}
    except ValueError:
        raise InvalidInputError("A file is not base64. Send its bytes, not its name.") from None
    shown = next((name for name in files if _suffix(name) == ".shp"), next(iter(files)))
    with disk_errors(), TemporaryDirectory(prefix="skycaption-") as folder:
        path, layers = _written(files, shown, Path(folder))
        layer = layer or next(iter(layers), "")
        if layer and layer not in layers:
            raise InvalidInputError(f"{shown} has no polygon layer {layer[:80]!r}.")
        try:
            polygons = Polygons.of(f"{path}:{layer}" if layer else path)
        except InvalidInputError as error:
            raise InvalidInputError(str(error).replace(str(path), shown)) from None
    return Sent(replace(polygons, name=f"{shown}:{layer}" if layers[1:] else shown), layer, layers)


def _written(files: Mapping[str, bytes], shown: str, folder: Path) -> tuple[Path, list[str]]:
    content = files[shown]
    if _suffix(shown) == ".zip":
        return _shapefile(_unzipped(content, shown), shown, folder), []
    if _suffix(shown) in _SHAPEFILE:
        return _shapefile(files, shown, folder), []
    if content.startswith(_SQLITE_START):
        (path := folder / "layer.gpkg").write_bytes(content)
        return path, _keep_only_tables(path, shown)
    try:
        document = json.loads(content)
        plain = {name: document[name] for name in ("type", "crs", "features") if name in document}
    except (ValueError, TypeError, RecursionError):
        plain = {}
    if plain.get("type") != "FeatureCollection" or "coordRefSys" in document:
        raise InvalidInputError(f"{shown} is not a layer that this page can read. {_FORMATS}")
    (path := folder / "layer.geojson").write_text(json.dumps(plain))
    return path, []


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _unzipped(content: bytes, shown: str) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(BytesIO(content)) as archive:
            own = [e for e in archive.infolist() if _suffix(e.filename) in _SHAPEFILE and "__MACOSX" not in e.filename]
            if sum(each.file_size for each in own) <= _MOST_UNZIPPED_BYTES:
                return {each.filename: archive.read(each) for each in own}
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError):
        raise InvalidInputError(f"{shown} is damaged, or has a password. {_FORMATS}") from None
    raise InvalidInputError(f"{shown} unpacks to over {_MOST_UNZIPPED_BYTES // 2**20} MiB. Use 'skycaption find --by'.")


def _shapefile(files: Mapping[str, bytes], shown: str, folder: Path) -> Path:
    if sum(_suffix(name) == ".shp" for name in files) > 1:
        raise InvalidInputError(f"{shown} comes with several shapefiles. Give one at a time.")
    parts = {_suffix(name): content for name, content in files.items() if _suffix(name) in _SHAPEFILE}
    if not (parts.get(".shp", b"").startswith(_SHP_START) and {".shx", ".dbf"} <= parts.keys()):
        raise InvalidInputError(f"{shown} is not a whole shapefile. Give its .shp, .shx, .dbf and .prj together.")
    _require_no_grid_file(parts.get(".prj", b"").decode(errors="replace"), shown)
    for suffix, content in parts.items():
        (folder / f"layer{suffix}").write_bytes(content)
    return folder / "layer.shp"


def _keep_only_tables(path: Path, shown: str) -> list[str]:
    """Views and virtual tables can read other files. It gives the polygon layers, with our own results last."""
    from skycaption.layers.vectors import result_layers

    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.execute("PRAGMA writable_schema = ON")
            for row, sql in database.execute("SELECT rowid, sql FROM sqlite_master WHERE sql IS NOT NULL").fetchall():
                if not _PLAIN_SQL.match(str(sql)):
                    database.execute("DELETE FROM sqlite_master WHERE rowid = ?", [row])
        with closing(sqlite3.connect(path)) as database:
            _require_no_grid_file(str(database.execute("SELECT * FROM gpkg_spatial_ref_sys").fetchall()), shown)
            listed = database.execute(
                "SELECT table_name FROM gpkg_geometry_columns JOIN sqlite_master ON name = table_name "
                "WHERE geometry_type_name NOT LIKE '%POINT' AND geometry_type_name NOT LIKE '%LINESTRING'"
            )
            layers = [str(name) for (name,) in listed]
    except sqlite3.Error:
        raise InvalidInputError(f"{shown} is not a whole GeoPackage. Export the layer again.") from None
    if not layers:
        raise InvalidInputError(f"{shown} has no layer of polygons. Buffer its points or lines to make some.")
    return sorted(layers, key=result_layers(path).__contains__) if layers[1:] else layers


def _require_no_grid_file(system: str, shown: str) -> None:
    if _GRID_FILE.search(system):
        raise InvalidInputError(f"The coordinate system of {shown} names another file. Export it with an EPSG code.")
