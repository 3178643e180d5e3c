"""Where a raster is: by its own tags, a world file, control points or a sensor model."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from affine import Affine, loadsw
from rasterio import warp
from rasterio.crs import CRS
from rasterio.transform import xy

from skycaption.errors import UnreadableImageError
from skycaption.imagery.earth import LonLat
from skycaption.imagery.formats import PICTURE_FORMATS, open_file
from skycaption.imagery.gdal import GDAL_ERRORS, Dataset
from skycaption.imagery.placement import Georeference, measure
from skycaption.imagery.sidecars import PROJECTION, WORLD
from skycaption.text.decoding import decode

_WGS84 = "EPSG:4326"


def georeference(dataset: Dataset, sidecars: Mapping[str, str], notes: list[str]) -> Georeference | None:
    with dataset.access() as raster:
        model, crs, height, approximate = raster.transform, raster.crs, 0.0, False
        # GDAL reads world files too, but takes a byte order mark for a zero and passes over those it cannot read.
        if WORLD in sidecars and (model.is_identity or dataset.kind in PICTURE_FORMATS):
            model = _read_sidecar(sidecars[WORLD], _world, "six numbers, one to a line")
        elif model.is_identity:
            if len(raster.gcps[0]) >= 3:
                (model, crs), approximate = raster.gcps, True
            elif raster.rpcs:
                model, crs, height, approximate = raster.rpcs, CRS.from_string(_WGS84), raster.rpcs.height_off, True
            else:
                return None
        if not crs and PROJECTION in sidecars:
            crs = _read_sidecar(sidecars[PROJECTION], _projection, "a coordinate system in WKT")
        size = (raster.width, raster.height)
    if not crs:
        notes.append("it has coordinates but no coordinate system, so its place is unknown; put a .prj file beside it")
        return None

    def locate(points: Sequence[tuple[float, float]]) -> list[LonLat]:
        columns, rows = np.array(points, float).T
        with dataset.access():
            try:
                xs, ys = xy(model, rows, columns, np.full(len(points), height), offset="ul")
                return list(zip(*warp.transform(crs, _WGS84, xs, ys), strict=True))
            except GDAL_ERRORS:
                return [(math.nan, math.nan)] * len(points)

    placement = measure(locate, size, approximate=approximate)
    if placement is None:
        notes.append("its coordinates are not on Earth in its coordinate system, so its place is unknown")
    elif approximate:
        notes.append("it is not rectified, so its footprints are approximate")
    return placement


def _read_sidecar(path: str, parse: Callable[[str], Any], expected: str) -> Any:
    with open_file(path) as file:
        data = file.read()
    try:
        return parse(decode(data))
    except ValueError:
        raise UnreadableImageError(f"{Path(path).name} beside it is not {expected}; mend or remove it") from None


def _world(text: str) -> Affine:
    # Software in many countries writes decimal commas.
    transform = loadsw(text.replace(",", "."))
    if transform.is_degenerate or not math.isfinite(sum(transform[:6])):
        raise ValueError(text)
    return transform


def _projection(text: str) -> Any:
    # Not GDAL's general parser, which would fetch a URL or open a file.
    text = text.strip()
    if text.upper().startswith("EPSG:"):
        return CRS.from_epsg(int(text[5:]))
    return CRS.from_proj4(text) if text.startswith("+proj=") else CRS.from_wkt(text)
