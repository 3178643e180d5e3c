"""Folders that are one dataset, in a format that cannot be read here."""

from contextlib import suppress

from skycaption.errors import UnreadableImageError
from skycaption.imagery.storage import files
from skycaption.imagery.storage.formats import suffix_of
from skycaption.imagery.types import SetAside, Skipped, printable

_GEODATABASE_TABLES = "a00000001.gdbtable"
_TABLES_BYTES = 2**22
_GEODATABASE = "it is a file geodatabase; export its rasters as GeoTIFF, with ArcGIS or with gdal_translate"
# Each with its suffix, and the names of which any gives it away.
_FORMATS = {
    _GEODATABASE: (".gdb", {_GEODATABASE_TABLES}),
    "it is a Zarr store; save the bands that you want as GeoTIFF": (".zarr", {".zarray", ".zgroup", "zarr.json"}),
    "it is in Esri's cloud raster format; export it as GeoTIFF": (".crf", set()),
    "it is a TileDB array; export it as GeoTIFF": (".tdb", {"__schema", "__array_schema.tdb"}),
    "it is an N5 store; export it as GeoTIFF": (".n5", set()),
    "it is a GRASS mapset; export its rasters as GeoTIFF, with r.out.gdal": (None, {"cellhd"}),
}
_BUNDLES = "it is a part of an ArcGIS tile cache; index the address of its service, or export it as GeoTIFF"


def as_dataset(folder: str) -> Skipped | None:
    """Why it is left out, or None for a folder of files."""
    names = files.listing(folder).spellings.keys()
    for reason, (suffix, marks) in _FORMATS.items():
        if suffix_of(folder) == suffix or names & marks:
            if reason is _GEODATABASE and _has_only_vectors(folder):
                return SetAside(printable(folder), "it is a file geodatabase with no raster")
            return Skipped(printable(folder), reason)
    return Skipped(printable(folder), _BUNDLES) if any(name.endswith(".bundle") for name in names) else None


def _has_only_vectors(folder: str) -> bool:
    """Its first table names the others, and those of a raster start with `fras_`."""
    with suppress(UnreadableImageError):
        tables = files.read_file(f"{folder}/{_GEODATABASE_TABLES}", _TABLES_BYTES).replace(b"\0", b"")
        return b"GDB_SystemCatalog" in tables and b"fras_" not in tables
    return False
