"""One row of a user's table or GIS layer, and its way to WGS84."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from skycaption.errors import InvalidInputError
from skycaption.layers.fields import MALFORMED, Fields
from skycaption.layers.tables import field_name

WGS84 = "EPSG:4326"

# In metres or feet. An edge of this length curves by less than a millimetre.
_STRAIGHT = 100


@dataclass(frozen=True)
class Feature:
    """`geometry` is shapely's, in WGS84, or None. `columns` are by their names as written. `where` is like "line 7".

    A row that a GIS did not draw may also have a `point` in WGS84, and a `pixel` of its source. `drawn` is the
    geometry as the file has it, in its `system`. A table has it in the `shape_column`.
    """

    geometry: Any
    columns: Fields = field(default_factory=dict)
    where: str = ""
    layer: str = ""
    point: Any = None
    pixel: tuple[float, float] | None = None
    drawn: Any = None
    system: str = WGS84
    shape_column: str = ""

    @cached_property
    def fields(self) -> Fields:
        """The columns by their `field_name`. Of two with one name, the last that is filled counts."""
        named = [(field_name(name), value) for name, value in self.columns.items()]
        return dict(named) | {name: value for name, value in named if value is not None and value != ""}

    @contextmanager
    def named_in_errors(self, path: Path) -> Iterator[None]:
        try:
            yield
        except InvalidInputError as error:
            raise InvalidInputError(f"{path}, {self.where}: {error}") from None


def in_degrees(features: Sequence[Feature], system: str, path: Path, called: str = "") -> list[Feature]:
    """From the coordinate system that their geometries are in. An empty geometry becomes None."""
    shapes = [each.geometry or None for each in features]
    if system != WGS84 and any(shapes):
        from rasterio import Env
        from rasterio.warp import transform

        from skycaption.imagery.decode.gdal import GDAL_ERRORS

        try:
            with Env():
                # Straight edges curve in longitude and latitude.
                steps = np.fmax(shapely.length(shapes) / (256 if len(shapes) < 1000 else 8), _STRAIGHT)
                # Adding points would drop a part of a polygon that crosses itself.
                dense = np.array(shapes, object)
                valid = shapely.is_valid(dense)
                dense[valid] = shapely.segmentize(dense[valid], steps[valid])
                shapes = shapely.transform(dense, lambda x, y: transform(system, WGS84, x, y), interleaved=False)
        except (*GDAL_ERRORS, *MALFORMED):
            raise InvalidInputError(
                f"{path} cannot be converted from {(called or system)[:80]!r}. Export it in WGS84 (EPSG:4326)."
            ) from None
    placed = zip(shapes, features, strict=True)
    return [replace(each, geometry=shape, drawn=each.geometry, system=system) for shape, each in placed]


def check_degrees(longitudes: Any, latitudes: Any) -> None:
    longitude, latitude = (float(values[np.argmax(np.abs(values))]) for values in (longitudes, latitudes))
    if abs(longitude) <= 180 and abs(latitude) <= 90:
        return
    if abs(longitude) <= 90 and abs(latitude) <= 180:
        raise InvalidInputError(f"Latitude {latitude:g} is out of range. Is the order swapped? Longitude comes first.")
    name, value, limit = ("Latitude", latitude, 90) if abs(longitude) <= 180 else ("Longitude", longitude, 180)
    raise InvalidInputError(f"{name} {value:.10g} is not from -{limit} to {limit}. Give degrees in WGS84 (EPSG:4326).")
