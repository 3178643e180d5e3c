"""How much the look of an object's place has changed: by the cells, and by the stored pictures of the object itself."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from matcher_svc.changes import aligning
from matcher_svc.changes.squares import Comparison
from matcher_svc.grid.drawing import Picture, draw
from matcher_svc.grid.projection import Tiles, from_degrees
from matcher_svc.grid.tiles import Affine, Points, mapped
from skycaption.model.detection import BLANK
from skycaption.model.linalg import Matrix

BOXES_AROUND = 2
"""The ground around an object reaches this many times its own box each way."""

_SAMPLES = (np.arange(6) + 0.5) / 6
_LEAST_COMPARED = 2 / 3
_LONGEST_SIDE = 2048
# An object's box is read as this many points a side, with a rim round it. It may slide, as a roof leans with the view.
_POINTS, _RIM, _SLIDE = 16, 1, 3
# Its neighbours may have changed too, so the ground around is as alike as this quantile of its boxes.
_UNCHANGED = 0.85
# Ground is even, as open water is, if its variance is this small, or this share of the object's.
_EVEN, _EVEN_SHARE = 4.0, 0.03
_LEAST_SHOWN = 0.25
# In grey levels. Any edge this strong counts alike, so that one bright roof does not align the dates by itself.
_EDGE = 4.0


class Look(NamedTuple):
    """The log-odds that the cells give for any change, and the day of the flight that shows the place on each date."""

    odds: float
    days: tuple[int, int]


class Likeness(NamedTuple):
    """The correlation of the dates' pictures in an object's box, and that of the ground `around` it."""

    own: float
    around: float


class Cells:
    """The comparison of two dates' cells, at each square. `to_earth` is from the plane, or None for bare pictures."""

    def __init__(self, comparison: Comparison, before: Tiles, after: Tiles, to_earth: Affine | None) -> None:
        self._to_earth = to_earth
        self._grids: list[tuple[float, dict[tuple[int, int], Look]]] = []
        for overlap, step, squares in comparison.every_square(before, after):
            days = zip(
                *(date.days[squares["tile"][:, at]].tolist() for at, date in enumerate(overlap.dates)), strict=True
            )
            looks = map(Look, squares["odds"].tolist(), days)
            self._grids.append((step, dict(zip(map(tuple, squares["at"].tolist()), looks, strict=True))))

    def of(self, shape: Any) -> Look | None:
        """None unless most of the shape was compared: so not in nodata, cloud or unlike colours."""
        (left, top, right, bottom), middle = shape.bounds, shapely.get_coordinates(shape.point_on_surface())
        across, down = np.meshgrid(left + (right - left) * _SAMPLES, top + (bottom - top) * _SAMPLES)
        inside = shapely.intersects_xy(shape, across, down)
        points = np.vstack([middle, np.column_stack([across[inside], down[inside]])])
        if self._to_earth is not None:
            points = from_degrees(mapped(points, self._to_earth))
        for step, grid in self._grids:
            looks = [look for x, y in np.floor(points / step).astype(int).tolist() if (look := grid.get((x, y)))]
            if len(looks) >= _LEAST_COMPARED * len(points):
                return Look(float(np.mean([each.odds for each in looks])), looks[0].days)
        return None


class Pictures:
    """Both dates, drawn alike over those bounds of the plane. `metres` is a pixel of the plane, or zero if unknown."""

    def __init__(
        self, dates: Sequence[Sequence[Picture]], bounds: NDArray[np.float64], zoom: float, metres: float
    ) -> None:
        low, high = bounds.reshape(2, 2)
        self._zoom = min(zoom, _LONGEST_SIDE / (high - low).max())
        # On whole pixels, so that neighbouring blocks draw the same.
        self._corner = low = np.floor(low * self._zoom) / self._zoom
        width, height = np.ceil((high - low) * self._zoom).astype(int).tolist()
        self._drawn = [_cut_out(draw(own, (low[0], low[1]), self._zoom, (width, height))) for own in dates]
        self.shift = self._aligned(metres) if metres else np.zeros(2)
        """How far the earlier date lies from the later, on the plane."""

    def likeness(self, shape: Any) -> Likeness:
        """Of a shape that is where the later date would have it."""
        low, high = np.reshape(shape.bounds, (2, 2))
        point, margin = np.maximum(high - low, 1 / self._zoom) / _POINTS, BOXES_AROUND * _POINTS
        later, earlier = self._patch(1, low, point, margin), self._patch(0, low + self.shift, point, margin + _SLIDE)
        slid = np.moveaxis(sliding_window_view(earlier, later.shape[:2], (0, 1)), 2, -1)
        shown = np.minimum(later[..., 3], slid[..., 3].min((0, 1))) == 255

        def points(left: int, top: int, side: int) -> list[tuple[Matrix, Matrix]]:
            """Those of a box on both dates, unless it is mostly past the imagery."""
            box = np.s_[top : top + side, left : left + side]
            own = shown[box]
            return [(later[box][own, :3], slid[:, :, *box][:, :, own, :3])] if own.mean() > _LEAST_SHOWN else []

        starts = range(0, len(later), _POINTS)
        around = [each for at in product(starts, starts) if at != (margin, margin) for each in points(*at, _POINTS)]
        for now, then in points(margin - _RIM, margin - _RIM, _POINTS + 2 * _RIM):
            spread = max(np.cov(now.T), np.cov(then[_SLIDE, _SLIDE].T), key=np.trace)
            # Along the colour in which it stands out most, so that a roof that has faded is still itself.
            colour = np.linalg.eigh(spread).eigenvectors[:, -1:].astype(np.float32)
            others = [_best_correlation(*each, _EVEN + _EVEN_SHARE * spread.diagonal().mean()) for each in around]
            own = _best_correlation(now @ colour, then @ colour, _EVEN)
            return Likeness(own, float(np.quantile(others or [0], _UNCHANGED)))
        return Likeness(0, 0)

    def _patch(self, date: int, low: Points, point: Points, margin: int) -> Matrix:
        corners = (np.array([low - margin * point, low + (_POINTS + margin) * point]) - self._corner) * self._zoom
        first, last = np.floor(corners[0]).astype(int), np.ceil(corners[1]).astype(int)
        around = self._drawn[date].crop((*first.tolist(), *last.tolist()))
        left, top, right, bottom = (corners - first).ravel().tolist()
        patch = around.resize((_POINTS + 2 * margin,) * 2, Image.Resampling.BILINEAR, (left, top, right, bottom))
        return np.asarray(patch, np.float32)

    def _aligned(self, metres: float) -> Points:
        pixel = metres / self._zoom
        coarser = int(np.ceil(aligning.ERROR_METRES / aligning.FURTHEST / pixel))
        reach = aligning.reach(pixel * coarser)
        (before, seen_before), (after, seen_after) = (_edges(each.reduce(coarser)) for each in self._drawn)
        before, seen_before = np.pad(before, reach), np.pad(seen_before, reach)
        return aligning.best_shift(before[..., None], seen_before, after[..., None], seen_after) * coarser / self._zoom


def _cut_out(picture: Image.Image) -> Image.Image:
    """It is clear where it has no imagery, as two dates that end at one edge are no more alike for that."""
    pixels = np.asarray(picture)
    blank = ndimage.minimum_filter((pixels == BLANK).all(2) | (pixels == 0).all(2), 3)
    return Image.fromarray(np.dstack([pixels, np.where(ndimage.maximum_filter(blank, 5), 0, 255).astype(np.uint8)]))


def _best_correlation(points: Matrix, slid: Matrix, even: float) -> float:
    """The last two axes of each are its points and their colours. Two whose variances are far under `even` agree."""
    points, slid = (each - each.mean(-2, keepdims=True) for each in (points, slid))
    spreads = ((points**2).mean() + even) * ((slid**2).mean((-2, -1)) + even)
    return float((((slid * points).mean((-2, -1)) + even) / np.sqrt(spreads)).max())


def _edges(picture: Image.Image) -> tuple[Matrix, NDArray[np.bool_]]:
    """With where it shows imagery."""
    grey, alpha = np.moveaxis(np.asarray(picture.convert("LA"), np.float32), -1, 0)
    edges = np.tanh((ndimage.gaussian_filter(grey, 1) - ndimage.gaussian_filter(grey, 3)) / _EDGE)
    return edges, ndimage.minimum_filter(alpha == 255, 7)
