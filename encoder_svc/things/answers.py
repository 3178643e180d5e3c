"""A finder's marks as the cells that they mark, and the folds in which they are held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage

from skycaption.common.v1.things_pb2 import Lesson, Mark
from skycaption.model.linalg import Matrix

_FOLDS = 5
_CELLS_A_SHAPE = 24
# Cells this near to a "yes" may be part of the same thing.
_NEAR_CELLS = 2.5


@dataclass(frozen=True, slots=True)
class Answer:
    """A mark's picture, the cells that it marks, its own first, and those that may be part of it."""

    yes: bool
    picture: int
    cells: Matrix
    covered: NDArray[np.bool_]

    @classmethod
    def of(cls, mark: Mark, lesson: Lesson, picture: int, codes: Matrix) -> Self:
        at, side = lesson.window, len(codes)
        point = ((mark.y - at.y) / at.height * side - 0.5, (mark.x - at.x) / at.width * side - 0.5)
        rows, columns = np.indices((side, side))
        inside = np.zeros((side, side), np.bool_)
        if mark.outline:
            xs, ys = at.x + (columns + 0.5) * at.width / side, at.y + (rows + 0.5) * at.height / side
            inside = shapely.contains_xy(shapely.from_geojson(mark.outline), xs, ys)
        down, across = (1 - np.abs(np.arange(side) - np.clip(point, 0, side - 1)[:, None])).clip(0)
        cells = np.vstack([np.einsum("r,c,rcw->w", down, across, codes), some_of(codes[inside], _CELLS_A_SHAPE)])
        near = np.hypot(rows - point[0], columns - point[1]) <= _NEAR_CELLS * side / 14
        return cls(mark.yes, picture, cells.astype(np.float32), near | ndimage.binary_dilation(inside))


def folds_of(answers: Sequence[Answer]) -> list[list[Answer]]:
    """Marks of one picture are alike, so they are held out together where that leaves a "yes" to learn from."""
    yes = [each for each in answers if each.yes]
    by_picture = len({each.picture for each in yes}) > 1
    units: dict[int, list[Answer]] = {}
    for number, answer in enumerate([*yes, *(each for each in answers if not each.yes)]):
        units.setdefault(answer.picture if by_picture else number, []).append(answer)
    listed = list(units.values())
    folds = [[answer for unit in listed[start::_FOLDS] for answer in unit] for start in range(_FOLDS)]
    return list(filter(None, folds)) if len(yes) > 1 else []


def covered_by(answers: Sequence[Answer], picture: int, side: int) -> NDArray[np.bool_]:
    own = [each.covered for each in answers if each.picture == picture and each.yes]
    covered: NDArray[np.bool_] = np.any([np.zeros((side, side), np.bool_), *own], axis=0)
    return covered


def some_of(rows: NDArray[Any], most: int) -> NDArray[Any]:
    return rows if len(rows) <= most else rows[np.random.default_rng(0).choice(len(rows), most, replace=False)]
