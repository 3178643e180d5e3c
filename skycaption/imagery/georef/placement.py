"""From pixels to the ground."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import TypeAlias

from skycaption.imagery import earth
from skycaption.imagery.earth import LonLat
from skycaption.imagery.outlines import with_mirror_mark
from skycaption.imagery.types import Geometry, Window

Locate: TypeAlias = Callable[[Sequence[tuple[float, float]]], list[LonLat]]
"""Longitudes and latitudes of (x, y) positions in the upright image. They are not finite off the globe."""

# Edges that are straight in the image curve in longitude and latitude, by about a metre over this length.
_STRAIGHT_METRES = 5000
_MAX_STEPS = 32


@dataclass(frozen=True, slots=True)
class Position:
    """Where the camera was, when it is not known what ground it saw."""

    point: LonLat
    resolution: tuple[float, float] | None = None
    approximate: bool = True

    def footprints(self, windows: Sequence[Window]) -> list[Geometry | None]:
        return [{"type": "Point", "coordinates": list(self.point)} for _ in windows]

    def centre(self, size: tuple[int, int]) -> LonLat | None:
        return self.point


@dataclass(frozen=True, slots=True)
class Outline:
    """The ground that the whole image shows, when it is not known which way up."""

    geometry: Geometry
    resolution: None = None
    approximate: bool = True

    def footprints(self, windows: Sequence[Window]) -> list[Geometry | None]:
        return [self.geometry] * len(windows)

    def centre(self, size: tuple[int, int]) -> LonLat | None:
        from shapely.geometry import shape

        point = shape(self.geometry).representative_point()
        return point.x, point.y


@dataclass(frozen=True, slots=True)
class Georeference:
    """Where each pixel is, and the metres that the central one covers across and down."""

    locate: Locate
    resolution: tuple[float, float]
    approximate: bool

    def footprints(self, windows: Sequence[Window]) -> list[Geometry | None]:
        outlines = [_outline(window, self._steps(window)) for window in windows]
        located = iter(self.locate([point for outline in outlines for point in outline]) if windows else ())
        rings = [list(islice(located, len(outline))) for outline in outlines]
        if len(windows) > 1 and not all(map(_is_finite, rings)):
            # One point that is off the globe can fail them all.
            return [self.footprints([window])[0] for window in windows]
        return list(map(self._polygon, windows, rings))

    def centre(self, size: tuple[int, int]) -> LonLat | None:
        ((longitude, latitude),) = self.locate([(size[0] / 2, size[1] / 2)])
        return (longitude + 180) % 360 - 180, latitude

    def _steps(self, window: Window) -> int:
        metres = max(window.width * self.resolution[0], window.height * self.resolution[1])
        return min(_MAX_STEPS, math.ceil(metres / _STRAIGHT_METRES))

    def _polygon(self, window: Window, points: list[LonLat]) -> Geometry | None:
        # Near a pole even a short edge spans many degrees.
        if any(abs(latitude) > 85 for _, latitude in points):
            points = self.locate(_outline(window, _MAX_STEPS))
        if not _is_finite(points):
            return None
        # The edge of a global grid may lie half a pixel past the pole.
        points = [(longitude, max(-90.0, min(90.0, latitude))) for longitude, latitude in points]
        return earth.polygon(with_mirror_mark(points))


def _outline(window: Window, steps: int) -> list[tuple[float, float]]:
    left, top, right, bottom = window.x, window.y, window.x + window.width, window.y + window.height
    return [
        (x0 + (x1 - x0) * step / steps, y0 + (y1 - y0) * step / steps)
        for (x0, y0), (x1, y1) in pairwise([(left, top), (left, bottom), (right, bottom), (right, top), (left, top)])
        for step in range(steps)
    ]


def _is_finite(points: Sequence[LonLat]) -> bool:
    return all(math.isfinite(longitude + latitude) for longitude, latitude in points)


Placement: TypeAlias = Position | Outline | Georeference


def measure(locate: Locate, size: tuple[int, int], *, approximate: bool) -> Georeference | None:
    """Take the resolution on the ground, as a projection's units may be feet, degrees or stretched metres."""
    x, y = size[0] / 2, size[1] / 2
    points = centre, right, below = locate([(x, y), (x + 1, y), (x, y + 1)])
    if not _is_finite(points):
        return None
    if abs(centre[0]) > 360 or abs(centre[1]) > 90:
        return None
    # Rounded, so that neighbouring sheets and other builds of PROJ get the same grid.
    across, down = (float(f"{earth.distance(centre, point):.4g}") for point in (right, below))
    return Georeference(locate, (across, down), approximate) if across and down else None
