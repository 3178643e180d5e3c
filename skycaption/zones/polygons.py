"""A user's layer of parcels or districts, with its own columns and its own coordinate system."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import shapely

from skycaption.errors import InvalidInputError
from skycaption.imagery import earth
from skycaption.layers.features import WGS84, Feature, check_degrees
from skycaption.layers.fields import MALFORMED
from skycaption.layers.vectors import columns_of, file_and_layer, read_features, result_layers
from skycaption.zones.partition import Partition


@dataclass(frozen=True)
class Polygons:
    """Every feature of the layer, in its order. `name` is the file's."""

    features: Sequence[Feature]
    name: str = ""

    @classmethod
    def of(cls, given: Any) -> Self:
        """From a file, a GeoDataFrame, or GeoJSON in WGS84."""
        if isinstance(given, cls):
            return given
        path = Path(given).expanduser() if isinstance(given, str | os.PathLike) else None
        polygons = cls(_one_layer(path), path.name) if path else cls(_features_of(given))
        try:
            check_degrees(*np.vstack([(0, 0), shapely.get_coordinates(polygons.shapes)]).T)
        except InvalidInputError as error:
            raise InvalidInputError(f"{path or 'The layer'} needs its coordinate system. {error}") from None
        if len(polygons.partition.empty) == len(polygons.features):
            raise InvalidInputError(f"{path or 'The layer'} has no polygon. Buffer its points or lines to make some.")
        return polygons

    @cached_property
    def system(self) -> str:
        """That of `drawn`."""
        systems = {each.system for each in self.features if each.geometry}
        return systems.pop() if len(systems) == 1 else WGS84

    @cached_property
    def drawn(self) -> list[Any]:
        """The shapes as the layer has them."""
        return [each.geometry if self.system == WGS84 else each.drawn for each in self.features]

    @cached_property
    def shapes(self) -> Any:
        """In WGS84."""
        shapes = np.fromiter((each.geometry for each in self.features), object, len(self.features))
        west, _, east, _ = shapely.bounds(shapes).T
        for at in np.flatnonzero(east - west > 180) if self.system != WGS84 else ():
            shapes[at] = earth.cut_at_antimeridian(shapes[at])
        return shapes

    @cached_property
    def partition(self) -> Partition:
        return Partition(self.shapes, self.label)

    @cached_property
    def names(self) -> list[str]:
        """Those of its columns."""
        shaped = {each.shape_column for each in self.features} - {""}
        # A separator at the end of each line of a table makes an empty column with no name.
        shaped |= set() if any(each.columns.get("") for each in self.features) else {""}
        return [name for name in {name: 0 for each in self.features for name in each.columns} if name not in shaped]

    @cached_property
    def days(self) -> frozenset[str]:
        """The columns of dates, which `columns` gives as text."""
        kinds = {name: {type(each.columns.get(name)) for each in self.features} - {type(None)} for name in self.names}
        return frozenset(name for name, own in kinds.items() if own == {date})

    def columns(self, position: int) -> dict[str, Any]:
        own = self.features[position].columns
        return {name: _plain(own.get(name)) for name in self.names}

    def label(self, position: int) -> str:
        """By the first column in which no two are equal, such as "parcel 007", or else by its place in the file."""
        feature = self.features[position]
        return f"{self._key} {feature.columns[self._key]}" if self._key else feature.where

    @cached_property
    def _key(self) -> str:
        for name in self.names:
            values = [each.columns.get(name) for each in self.features]
            if all(type(value) in (str, int) and value != "" for value in values) and len(set(values)) == len(values):
                return name
        return ""


def _one_layer(path: Path) -> list[Feature]:
    """Results that were added to a person's GeoPackage are not its polygons."""
    features, file = read_features(path), file_and_layer(path)[0]
    dimensions = shapely.get_dimensions(np.fromiter((each.geometry for each in features), object, len(features)))
    layers = {each.layer for each, dimension in zip(features, dimensions, strict=True) if dimension == 2}
    if len(layers) > 1 and len(layers := layers - result_layers(file).keys() or layers) > 1:
        names = sorted(layers)
        raise InvalidInputError(f"{path} has the layers {', '.join(names)}. Name one, as in {path}:{names[0]}")
    return [each for each in features if each.layer in layers]


def _features_of(given: Any) -> list[Feature]:
    try:
        if hasattr(given, "to_crs"):
            table = given.drop(columns=given.geometry.name) if hasattr(given, "columns") else None
            rows = (
                table.astype(object).where(table.notna(), None).to_dict("index").values() if table is not None else ()
            )
            shapes = (given.to_crs(WGS84) if given.crs else given).geometry
            system = given.crs.to_wkt() if given.crs and not given.crs.equals(WGS84) else WGS84
            parts = list(zip(shapes, rows or [{}] * len(shapes), given.geometry, strict=True))
        else:
            document, system = getattr(given, "__geo_interface__", given), WGS84
            entries = document.get("features", [document]) if isinstance(document, Mapping) else document
            parts = [_part(getattr(each, "__geo_interface__", each)) for each in entries]
    except MALFORMED:
        raise InvalidInputError("The polygons are not a file, a GeoDataFrame or GeoJSON features.") from None
    return [
        Feature(shapely.force_2d(shape) or None, columns, f"feature {number}", drawn=drawn, system=system)
        for number, (shape, columns, drawn) in enumerate(parts, 1)
    ]


def _part(entry: Mapping[str, Any]) -> tuple[Any, Mapping[str, Any], Any]:
    geometry = entry.get("geometry") if entry["type"] == "Feature" else entry
    shape = shapely.from_geojson(json.dumps(geometry)) if geometry else None
    return shape, columns_of(entry), shape


def _plain(value: object) -> object:
    """As JSON can hold it."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, np.ndarray):
        return value.tolist()
    return value.hex() if isinstance(value, bytes) else value
