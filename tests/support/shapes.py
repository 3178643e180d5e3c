"""Seeded footprints and areas that are hard to tell apart, and the plain predicate that filters must agree with."""

import numpy as np
import shapely
import shapely.affinity

from skycaption.imagery import earth

# Whole degrees are exact, so shapes share corners and edges. The others are rounded, so they miss or cut by a hair.
LATTICES = {"exact": ((170, -10), 1.0), "across 180": ((179.9987, -16.6), 1e-4), "about zero": ((-1.3, -0.7), 0.1)}


class Shapes:
    def __init__(self, seed, lattice):
        self.random = np.random.default_rng(seed)
        self._origin, self._step = LATTICES[lattice]

    def footprint(self):
        kind = self.random.integers(10)
        if kind == 0:
            return None
        if kind == 1:
            longitude, latitude = self._placed(self.random.integers(0, 24, 2))
            return shapely.Point(longitude - 360 * (longitude > 180), latitude)
        return self._polygons(self.random.choice([1, 3, 3, 12]), parts=1 + (kind == 2), holed=kind == 3)

    def area(self):
        size, parts, holed = self.random.choice([1, 4, 16, 30]), *self.random.integers((1, 0), (4, 2))
        return self._polygons(size, parts, holed)

    def _polygons(self, size, parts, holed):
        shape = shapely.union_all([self._polygon(size) for _ in range(parts)])
        if holed:
            shape = shape.difference(shapely.affinity.scale(shape, 0.5, 0.5))
        shape = shapely.make_valid(shapely.transform(shape, self._placed), method="structure", keep_collapsed=False)
        if shape.is_empty:
            return self._polygons(size, parts, holed)
        return earth.wrapped(shape) if shape.bounds[2] > 180 else shape

    def _polygon(self, size):
        corner = self.random.integers(0, 24, 2) - size // 2
        points = shapely.multipoints(corner + self.random.integers(0, size + 1, (5, 2)))
        shape = shapely.concave_hull(points) if self.random.random() < 0.7 else shapely.envelope(points)
        return shape if shape.area else self._polygon(size)

    def _placed(self, points):
        return self._origin + points * self._step


def passing(items, since, before, areas):
    """From each item's footprint and time: those that pass, and how many lack a place, or a time, and meet the rest."""
    passed, without_place, without_time = set(), 0, 0
    is_timed = since is not None or before is not None
    for name, (footprint, time) in items.items():
        if time is not None and ((since is not None and time < since) or (before is not None and time >= before)):
            continue
        if areas and footprint is None:
            without_place += 1
        elif all(area.intersects(footprint) for area in areas):
            if is_timed and time is None:
                without_time += 1
            else:
                passed.add(name)
    return passed, without_place, without_time
