"""Which of GDAL's drivers reads a file. Those that would open whatever the file names are not let to."""

import re
from collections.abc import Iterator

from skycaption.errors import UnreadableImageError
from skycaption.imagery.storage import access, files
from skycaption.imagery.storage.formats import (
    PICTURE_FORMATS,
    RAW,
    RAW_SUFFIXES,
    REMOTE,
    UNKNOWN_FORMAT,
    Format,
    head_of,
    identify,
    signed_as,
    suffix_of,
)
from skycaption.imagery.storage.urls import in_store

_SERVICES = frozenset({"WMS", "WMTS", "WCS", "HTTP", "OGCAPI", "PLMOSAIC", "EEDA", "EEDAI", "DAAS", "NGW"})
_LISTS = frozenset(
    {"GTI", "STACIT", "STACTA", "DERIVED", "DIMAP", "TIL", "PRF", "MAP", "SAFE", "SENTINEL2", "RS2", "RCM", "TSX"}
    | {"RPFTOC", "ECRGTOC", "ISIS3", "PDS", "PDS4", "ESRIC", "Rasterlite", "SQLite", "Zarr", "VRT"}
)
# What marks a file of these formats as one that takes its pixels from another dataset.
_LINKED = {
    "ERS": rb"(?i)translated",
    "MRF": rb"(?i)<source|://|/vsi",
    "PCIDSK": rb"(?i)https?://|/vsi\w+/|LNK +\d|\.xml|\.vrt",
}
_HEADER_BYTES = 2**16
_ELSEWHERE = "it only lists other files; index the folder that holds them"
_KML_LINK = re.compile(rb"<(?:\w+:)?href\b[^>]*>(.*?)<\s*/", re.DOTALL | re.IGNORECASE)


def format_of(path: str) -> str:
    """A `Format`, or the name of another GDAL driver that reads the file without being led elsewhere."""
    if suffix_of(path) in RAW_SUFFIXES:
        raise UnreadableImageError(RAW)
    head = head_of(path)
    if signed_as(head) or not head:
        return identify(head)
    return _driver_for(path)


def _driver_for(path: str) -> str:
    from skycaption.imagery.storage import libgdal

    # In a store GDAL cannot be kept from the network, so only files that hold all their own pixels are tried.
    if in_store(path) and suffix_of(path) in (".kmz", ".ers", ".mrf", ".pix"):
        raise UnreadableImageError("this format is read only from a disk; download it")
    # First, as GDAL tells these by opening them.
    if suffix_of(path) == ".kml":
        raise UnreadableImageError(_ELSEWHERE)
    if suffix_of(path) == ".kmz":
        _check_overlays(path)
    driver = libgdal.driver_of(files.gdal_path(path), access.settings(path))
    if driver is None:
        raise UnreadableImageError(UNKNOWN_FORMAT)
    if driver in _SERVICES:
        raise UnreadableImageError(REMOTE)
    if driver in _LISTS:
        raise UnreadableImageError(_ELSEWHERE)
    if driver in _LINKED and re.search(_LINKED[driver], files.read_file(path, _HEADER_BYTES)):
        raise UnreadableImageError("it takes its pixels from another file or address, which is never followed")
    return driver


def holds_no_raster(path: str) -> bool:
    """Whether it is a GeoPackage, MBTiles or KMZ file of points, lines and polygons alone."""
    suffix = suffix_of(path)
    if suffix == ".kmz":
        documents = [member for member in _members(path) if suffix_of(member) == ".kml"]
        return bool(documents) and not any(b"GroundOverlay" in files.read_file(each) for each in documents)
    if suffix not in (".gpkg", ".mbtiles") or not files.is_plain(path):
        return False
    import sqlite3
    from contextlib import closing
    from pathlib import Path

    rasters = {
        ".gpkg": "SELECT count(*) FROM gpkg_contents WHERE data_type = 'tiles'",
        ".mbtiles": "SELECT count(*) = 0 FROM metadata WHERE name = 'format' AND value IN ('pbf', 'mvt')",
    }
    try:
        with closing(sqlite3.connect(f"{Path(path).as_uri()}?immutable=1", uri=True)) as database:
            return not database.execute(rasters[suffix]).fetchone()[0]
    except sqlite3.Error:
        return False


def _check_overlays(path: str) -> None:
    """A KMZ may link only to its own documents and pictures."""
    members = list(_members(path))
    if not members:
        raise UnreadableImageError(files.failure_of(f"{path}/"))
    for member in members:
        if suffix_of(member) == ".kml":
            for link in _KML_LINK.findall(files.read_file(member)):
                if re.search(rb"[:&<\\]|^\s*/", link) or link.count(b"../") > member.count("/", len(path) + 1):
                    raise UnreadableImageError(REMOTE)
        elif signed_as(head_of(member)) not in {*PICTURE_FORMATS, Format.TIFF}:
            raise UnreadableImageError("it holds more than pictures and KML; convert it to GeoTIFF")


def _members(folder: str) -> Iterator[str]:
    for name, size in files.listing(folder).sizes.items():
        yield from _members(f"{folder}/{name}") if size is None else [f"{folder}/{name}"]
