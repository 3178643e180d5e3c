"""Where a raster is: by its own tags, a world file, control points or a sensor model."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from affine import Affine
from rasterio import warp
from rasterio.crs import CRS
from rasterio.rpc import RPC
from rasterio.transform import xy

from skycaption.errors import UnreadableImageError
from skycaption.imagery.decode.gdal import GDAL_ERRORS, Dataset
from skycaption.imagery.earth import LonLat
from skycaption.imagery.georef import dialects
from skycaption.imagery.georef.control import ToMap, fit_points
from skycaption.imagery.georef.placement import Georeference, measure
from skycaption.imagery.storage import libgdal
from skycaption.imagery.storage.files import read_file
from skycaption.imagery.storage.formats import PICTURE_FORMATS, REMOTE
from skycaption.imagery.storage.sidecars import OVERLAY, POINTS, PROJECTION, QGIS_PROJECTION, REFINED_WORLD, WORLD
from skycaption.text.decoding import decode

T = TypeVar("T")

_WGS84 = "EPSG:4326"
_UNKNOWN = "so its place is unknown"


@dataclass(frozen=True, slots=True)
class _Model:
    """A transform, a sensor model or control points, with the coordinate system that came with it."""

    ties: Affine | RPC | Sequence[Sequence[float]]
    crs: CRS | None


def georeference(dataset: Dataset, sidecars: Mapping[str, str], notes: list[str]) -> Georeference | None:
    """By the first model and coordinate system that together put it on Earth."""
    troubles: list[str] = []
    with dataset.access() as raster:
        size, models = (raster.width, raster.height), list(_models(raster, dataset.kind, sidecars, troubles))
    beside = [
        crs
        for kind in (PROJECTION, QGIS_PROJECTION)
        if models and (crs := _read(sidecars.get(kind), dialects.projection, "a coordinate system", troubles))
    ]
    for model in models:
        systems = [crs for crs in (model.crs, *beside) if crs]
        for crs in systems:
            if placement := _placed(model, crs, size):
                notes += ["it is not rectified, so its footprints are approximate"] * placement.approximate
                return placement
        if not systems:
            troubles.append(f"it has coordinates but no coordinate system, {_UNKNOWN}; put a .prj file beside it")
        elif isinstance(model.ties, list):
            troubles.append(f"its control points are too few, in a line or not on Earth, {_UNKNOWN}")
        else:
            troubles.append(f"its coordinates are not on Earth in its coordinate system, {_UNKNOWN}")
    if not models and ".map" in sidecars:
        troubles.append(f"{Path(sidecars['.map']).name} beside it is not read, {_UNKNOWN}; save a world file")
    notes += troubles[:1]
    return None


def projected(crs: str, transform: Affine, size: tuple[int, int]) -> Georeference | None:
    """As a catalog gives it."""
    try:
        return _placed(_Model(transform, None), dialects.projection(crs), size)
    except (ValueError, *GDAL_ERRORS):
        return None


def _models(raster: Any, kind: str, sidecars: Mapping[str, str], troubles: list[str]) -> Iterator[_Model]:
    # GDAL reads world files too, but takes a byte order mark for a zero and passes over those it cannot read.
    paths = (sidecars.get(each) for each in (REFINED_WORLD, WORLD))
    worlds = [_read(path, dialects.world, "six numbers, one to a line", troubles) for path in paths]
    own = raster.transform
    if own.is_identity or own.is_degenerate or (WORLD in sidecars and kind in PICTURE_FORMATS):
        own = None
    # ArcGIS writes a .tfwx to correct a file's own place, and GDAL may have taken its own from a plain world file.
    transforms = [worlds[0], own, worlds[1]]
    yield from (_Model(transform, raster.crs) for transform in transforms if transform is not None)
    if points := [(point.col, point.row, point.x, point.y) for point in raster.gcps[0]]:
        yield _Model(points, raster.gcps[1])
    if picked := _read(sidecars.get(POINTS), dialects.control_points, "a table of control points", troubles):
        yield _Model(*picked)
    corners = partial(dialects.overlay, name=Path(raster.name).name, size=(raster.width, raster.height))
    if overlaid := _read(sidecars.get(OVERLAY), corners, "a KML overlay", troubles):
        yield _Model(overlaid, CRS.from_string(_WGS84))
    if raster.rpcs:
        yield _Model(raster.rpcs, CRS.from_string(_WGS84))


def _placed(model: _Model, crs: CRS, size: tuple[int, int]) -> Georeference | None:
    ties = model.ties
    to_map: ToMap
    if isinstance(ties, Affine):

        def to_map(columns: Any, rows: Any) -> tuple[Any, Any]:
            return ties.a * columns + ties.b * rows + ties.c, ties.d * columns + ties.e * rows + ties.f
    elif isinstance(ties, RPC):

        def to_map(columns: Any, rows: Any) -> tuple[Any, Any]:
            xs, ys = xy(ties, rows, columns, np.full(len(rows), ties.height_off), offset="ul")
            return xs, ys
    else:
        with libgdal.session({}):
            if not (fitted := fit_points(ties, crs, size)):
                return None
        to_map, crs = fitted

    with libgdal.session({}):
        wgs84 = CRS.from_string(_WGS84)

    def locate(points: Sequence[tuple[float, float]]) -> list[LonLat]:
        columns, rows = np.array(points, float).T
        with libgdal.session({}):
            try:
                return list(zip(*warp.transform(crs, wgs84, *to_map(columns, rows)), strict=True))
            except GDAL_ERRORS:
                return [(math.nan, math.nan)] * len(points)

    return measure(locate, size, approximate=not isinstance(ties, Affine))


def _read(path: str | None, parse: Callable[[str], T], expected: str, troubles: list[str]) -> T | None:
    if path is None:
        return None
    data, name = read_file(path), Path(path).name
    if re.match(rb"\s*(/vsi|\w+://)", data):
        raise UnreadableImageError(f"{name} beside it cannot be used: {REMOTE}")
    try:
        return parse(decode(data))
    except (ValueError, *GDAL_ERRORS):
        troubles.append(f"{name} beside it is not {expected}, {_UNKNOWN}; mend it")
        return None
