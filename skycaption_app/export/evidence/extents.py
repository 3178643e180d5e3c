"""A piece of ground as a picture with north up."""

import math
from dataclasses import dataclass
from typing import Any, Self

import shapely
from affine import Affine

from skycaption.imagery import earth
from skycaption.imagery.types import Geometry

_LAST_LATITUDE = 89.0
_FLATTEST = 0.4


@dataclass(frozen=True, slots=True)
class Extent:
    """`to_pixels` goes from degrees. `metres` is the side of a pixel at the middle."""

    to_pixels: Affine
    size: tuple[int, int]
    metres: float

    @classmethod
    def around(cls, shape: Any, side: int, *, times: float, least_metres: float = 0, square: bool = True) -> Self:
        """It is so many `times` as long as the shape."""
        west, south, east, north = shape.bounds
        middle = (west + east) / 2, min(max((south + north) / 2, -_LAST_LATITUDE), _LAST_LATITUDE)
        a_metre = [moved - own for moved, own in zip(earth.moved(middle, 1, 1), middle, strict=True)]
        spans = times * (east - west) / a_metre[0], times * (north - south) / a_metre[1]
        metres = max(*spans, least_metres, 1) / side
        width, height = (side if square else math.ceil(max(each / metres, _FLATTEST * side)) for each in spans)
        scale = Affine.scale(1 / a_metre[0] / metres, -1 / a_metre[1] / metres)
        to_pixels = Affine.translation(width / 2, height / 2) @ scale @ Affine.translation(-middle[0], -middle[1])
        return cls(to_pixels, (width, height), metres)

    @property
    def area(self) -> Geometry:
        (west, north), (east, south) = ~self.to_pixels @ (0, 0), ~self.to_pixels @ self.size
        return earth.as_geojson(shapely.box(max(west, -180), max(south, -90), min(east, 180), min(north, 90)))

    def in_pixels(self, shapes: Any) -> Any:
        to = self.to_pixels
        return shapely.transform(shapes, lambda points: points * (to.a, to.e) + (to.c, to.f))
