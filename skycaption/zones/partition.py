"""Makes a user's polygons valid, and gives each piece of ground to one of them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from skycaption import limits
from skycaption.errors import InvalidInputError
from skycaption.zones.overlay import Shapes

# About five centimetres. Neighbours overlap by less through rounding, and through a change of coordinate system.
_SLIVER = 5e-7
_MOST_NAMED = 3
_AT_ONCE = 64


class Partition:
    """`shapes` are the polygons as they count. Ground that several hold goes to the smallest, and then to the first.

    `repaired`, `overlapping` and `empty` are positions, for each of which there is one of the `remarks`.
    """

    def __init__(self, polygons: Sequence[Any], name: Callable[[int], str] = lambda at: f"polygon {at + 1}") -> None:
        self.name = name
        self.remarks: dict[int, str] = {}
        self.shapes: Shapes = np.fromiter((each or shapely.Polygon() for each in polygons), object, len(polygons))
        self.repaired = self._repair()
        self.empty: list[int] = np.flatnonzero(shapely.area(self.shapes) == 0).tolist()
        self.remarks |= dict.fromkeys(self.empty, "It is no polygon, or has no area.")
        self.repaired = sorted({*self.repaired} - {*self.empty})
        self.overlapping = self._separate()
        self.tree = shapely.STRtree(self.shapes)

    def _repair(self) -> list[int]:
        shapes = self.shapes
        for at in np.flatnonzero(~np.isin(shapely.get_type_id(shapes), (3, 6))).tolist():
            parts = shapely.get_parts(shapely.get_parts(shapes[at]))
            shapes[at] = shapely.MultiPolygon([part for part in parts if part.geom_type == "Polygon"])
        invalid = np.flatnonzero(~shapely.is_valid(shapes))
        for at, reason in zip(invalid.tolist(), shapely.is_valid_reason(shapes[invalid]), strict=True):
            self.remarks[at] = f"It was repaired ({reason.partition('[')[0].lower()})."
        shapes[invalid] = shapely.make_valid(shapes[invalid], method="structure", keep_collapsed=False)
        return list(invalid.tolist())

    def _separate(self) -> list[int]:
        whole, givers, others = self.shapes.copy(), defaultdict(list), defaultdict(list)
        # Rounded, so that of two equal parcels the first wins wherever it lies.
        sizes = np.array([float(f"{area:.4g}") for area in shapely.area(whole).tolist()])
        for first, second in _overlaps(whole).T.tolist():
            keeps, gives = (first, second) if sizes[first] <= sizes[second] else (second, first)
            givers[gives].append(keeps)
            others[keeps].append(gives)
        for at, keepers in givers.items():
            rest = whole[at].difference(shapely.union_all(whole[keepers]))
            self.shapes[at] = shapely.Polygon() if _is_sliver(rest) else rest
            self._remark(at, f"The ground that it shares with {self.names(keepers)} is counted there.")
        for at, losers in others.items():
            self._remark(at, f"The ground that it shares with {self.names(losers)} is counted here.")
        return sorted({*givers, *others})

    def _remark(self, at: int, text: str) -> None:
        self.remarks[at] = f"{self.remarks.get(at, '')} {text}".strip()

    def names(self, positions: Sequence[int]) -> str:
        more = f" and {len(positions) - _MOST_NAMED:,} more" if len(positions) > _MOST_NAMED else ""
        return ", ".join(map(self.name, sorted(positions)[:_MOST_NAMED])) + more


def _overlaps(shapes: Shapes) -> NDArray[np.intp]:
    """Pairs of positions. Every parcel touches its neighbours, so each is first shrunk a little to part them."""
    bounds = shapely.bounds(shapes)
    middles, radii = (bounds[:, :2] + bounds[:, 2:]) / 2, np.hypot(*(bounds[:, 2:] - bounds[:, :2]).T) / 2
    points, of = shapely.get_coordinates(shapes, return_index=True)
    inwards = (middles[of] - points) * np.minimum(_SLIVER / 2 / np.fmax(radii[of], _SLIVER), 0.5)[:, None]
    shrunk = shapely.set_coordinates(shapes.copy(), points + inwards)
    tree, found, left = shapely.STRtree(shrunk), [np.empty((2, 0), np.intp)], limits.ZONE_OVERLAPS
    for start in range(0, len(shapes), _AT_ONCE):
        near = tree.query(shrunk[start : start + _AT_ONCE], "intersects") + np.array([[start], [0]])
        found.append(near[:, near[0] < near[1]])
        if (left := left - found[-1].shape[1]) < 0:
            raise InvalidInputError(
                f"Over {limits.ZONE_OVERLAPS:,} pairs of the polygons overlap. Dissolve them, or remove the copies."
            )
    pairs = np.hstack(found)
    return pairs[:, ~_is_sliver(shapely.intersection(*shapes[pairs]))]


def _is_sliver(shapes: Any) -> Any:
    return 2 * shapely.area(shapes) <= _SLIVER * shapely.length(shapes)
