"""Lays the cells of neighbouring tiles on one grid, so that a thing that they share is seen once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from matcher_svc.grid.tiles import Affine, Points, mapped
from skycaption.imagery.types import Window

POINTS_A_CELL = 2
"""A mosaic has this many points along each side of a cell."""

_UNIT_SQUARE = np.array([(0, 0), (1, 0), (0, 1), (1, 1)], np.float64)
# A tile reaches this many cells past its edge, so that no point falls between two that meet.
_OVERHANG = 0.1


class Piece(NamedTuple):
    """A tile's strength at each cell, its score, and the way from its source's pixels to the group's."""

    window: Window
    strengths: NDArray[np.float64]
    score: float
    to_group: Affine


@dataclass(frozen=True, slots=True)
class Mosaic:
    """Point (row, column) is at `origin + step * (column, row)` of the group's pixels.

    `home` is the piece that shows each point best, or -1. Where there is none the strength is minus infinity.
    """

    origin: Points
    step: Points
    strengths: NDArray[np.float64]
    scores: NDArray[np.float64]
    home: NDArray[np.intp]

    @classmethod
    def of(cls, pieces: Sequence[Piece], core: int, step: Points) -> Self:
        """It covers the first `core` pieces, and as much of the others as a thing in those could reach."""
        squares = [_from_square(piece) for piece in pieces]
        corners = np.array([mapped(_UNIT_SQUARE, square) for square in squares]) / step
        lows, highs = np.floor(corners.min(1)).astype(int), np.ceil(corners.max(1)).astype(int)
        reach = POINTS_A_CELL * len(pieces[0].strengths)
        first = np.maximum(lows[:core].min(0) - reach, lows.min(0))
        size = np.minimum(highs[:core].max(0) + reach, highs.max(0)) - first
        origin = (first + 0.5) * step
        weights, strengths, scores, heaviest = np.zeros((4, size[1], size[0]))
        home = np.full(weights.shape, -1)
        starts, ends = (np.clip(each - first, 0, size) for each in (lows, highs))
        for number, (piece, square, (left, top), (right, bottom)) in enumerate(
            zip(pieces, squares, starts, ends, strict=True)
        ):
            side, back = len(piece.strengths), np.linalg.inv(square)
            xs, ys = origin[0] + step[0] * np.arange(left, right), origin[1] + step[1] * np.arange(top, bottom)[:, None]
            at = side * np.array([xs * back[0, axis] + ys * back[1, axis] + back[2, axis] for axis in (1, 0)])
            # A cell knows more the further it is from its tile's edge, and the smaller it is.
            inside = (np.minimum(at, side - at).min(0) + _OVERHANG).clip(0)
            weight = inside * abs(back[0, 0] * back[1, 1] - back[0, 1] * back[1, 0])
            part = np.s_[top:bottom, left:right]
            weights[part] += weight
            strengths[part] += weight * ndimage.map_coordinates(piece.strengths, at - 0.5, order=1, mode="nearest")
            scores[part] += weight * piece.score
            home[part][weight > heaviest[part]] = number
            heaviest[part] = np.maximum(heaviest[part], weight)
        weights[home < 0] = 1
        return cls(origin, step, np.where(home < 0, -np.inf, strengths / weights), scores / weights, home)

    def on_grid(self, points: Points) -> Points:
        """From the group's pixels to columns and rows of the grid."""
        return (points - self.origin) / self.step

    def in_group(self, points: Points) -> Points:
        """From columns and rows of the grid to the group's pixels."""
        return self.origin + points * self.step


def _from_square(piece: Piece) -> Affine:
    window = piece.window
    to_source: Affine = np.array([(window.width, 0, 0), (0, window.height, 0), (window.x, window.y, 1)], np.float64)
    return to_source @ piece.to_group
