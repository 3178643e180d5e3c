"""How well the things that `find` gives agree with labelled objects, on whole scenes."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray

from skycaption import Thing, limits
from skycaption_lab.evaluation.ground.objects import POINTING_MARGIN, Counts
from skycaption_lab.evaluation.ground.scenes import Box

MEASURES = ("f1", "count_error", "precision", "recall", "object_ap", "box_ap", "outline_iou")

Objects: TypeAlias = Mapping[str, Sequence[Box]]
"""The boxes of one class, in each scene that is scored."""

_LEAST_IOU = 0.5


@dataclass(frozen=True, slots=True)
class Points:
    """The things that one query found, best first, and how many objects each scene has.

    `outlines` is each one's IoU with its object's polygon, or NaN if there are not both.
    """

    scene: NDArray[np.intp]
    right: NDArray[np.bool_]
    boxed: NDArray[np.bool_]
    outlines: NDArray[np.float64]
    match: NDArray[np.float64]
    objects: NDArray[np.float64]

    @classmethod
    def judged(cls, things: Iterable[Thing], objects: Objects, rows: Mapping[str, int]) -> Self:
        """A point is right if it lies in a grown box that no better point took. It takes the nearest such box."""
        kept = sorted((thing for thing in things if thing.source in objects), key=lambda thing: -thing.match)
        for_points, for_boxes = ({source: list(boxes) for source, boxes in objects.items()} for _ in range(2))
        taken = [_take_by_point(thing, for_points[thing.source]) for thing in kept]
        totals = np.zeros(len(rows))
        totals[[rows[source] for source in objects]] = list(map(len, objects.values()))
        return cls(
            np.array([rows[thing.source] for thing in kept], np.intp),
            np.array([box is not None for box in taken], np.bool_),
            np.array([_take_by_box(thing, for_boxes[thing.source]) for thing in kept], np.bool_),
            np.array([_fit_of_outline(*each) for each in zip(kept, taken, strict=True)]),
            np.array([thing.match for thing in kept]),
            totals,
        )

    def measures(self, counts: Counts) -> dict[str, float]:
        """NaN where there is no object, and for precision also where nothing is found."""
        times, total = counts[self.scene], counts @ self.objects or np.nan
        taken = times * (self.match >= limits.DEFAULT_MATCH)
        right, outlined = taken[self.right].sum(), np.isfinite(self.outlines)

        def average_precision(hits: NDArray[np.bool_]) -> float:
            ranks = np.flatnonzero(np.repeat(hits, times.astype(np.intp))) + 1
            return float((np.arange(1, len(ranks) + 1) / ranks).sum() / total)

        return {
            "f1": 2 * right / (taken.sum() + total),
            "count_error": abs(taken.sum() - total) / total,
            "precision": right / (taken.sum() or np.nan),
            "recall": right / total,
            "object_ap": average_precision(self.right),
            "box_ap": average_precision(self.boxed),
            "outline_iou": taken[outlined] @ self.outlines[outlined] / (taken[outlined].sum() or np.nan),
        }


def _take_by_point(thing: Thing, free: list[Box]) -> Box | None:
    holding = (box for box in free if box.holds(thing.x, thing.y, POINTING_MARGIN))
    if nearest := min(holding, key=lambda box: math.dist(box.middle, (thing.x, thing.y)), default=None):
        free.remove(nearest)
    return nearest


def _take_by_box(thing: Thing, free: list[Box]) -> bool:
    at, corners = thing.box, np.reshape([(box.left, box.top, box.right, box.bottom) for box in free], (-1, 4))
    fits = _iou(shapely.box(at.x, at.y, at.x + at.width, at.y + at.height), shapely.box(*corners.T))
    if found := bool(fits.max(initial=0) >= _LEAST_IOU):
        del free[fits.argmax()]
    return found


def _fit_of_outline(thing: Thing, box: Box | None) -> float:
    if not (box and box.polygon and thing.outline):
        return math.nan
    return float(_iou(shapely.geometry.shape(thing.outline), shapely.make_valid(shapely.Polygon(box.polygon))))


def _iou(shape: Any, others: Any) -> Any:
    shared = shapely.area(shapely.intersection(shape, others))
    return shared / (shape.area + shapely.area(others) - shared)
