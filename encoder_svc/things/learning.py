"""Learns a finder: a logistic regression on cells, from marked cells against all the others.

Unmarked cells are mostly not the thing, but some are. So the weights are held close to where they start, which is at
the words if there are any. They are then scaled until marks that were held out stand as high as things do for words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage

from encoder_svc.things.surroundings import surroundings_of
from skycaption.common.v1.things_pb2 import Lesson, Mark, Quality
from skycaption.model.config import GroundConfig
from skycaption.model.hills import POINTS_A_CELL, hills_of, matches_of, sharpened
from skycaption.model.linalg import Matrix, log_sum_exp, sigmoid
from skycaption.values import CELL_WIDTH, Cells, Description, ThingQuery, Vector

_FOLDS = 5
_ENOUGH = 5
_STEPS = 8
_MOST_UNMARKED = 3000
_CELLS_A_SHAPE = 24
# Cells this near to a "yes" may be part of the same thing.
_NEAR_CELLS = 2.5
# A shape that covers this much of its picture marks ground, and not an object.
_WIDE = 0.2


@dataclass(frozen=True, slots=True)
class _Answer:
    """A mark's picture, its row and column there in cells, and the cells that it marks."""

    yes: bool
    picture: int
    point: tuple[float, float]
    cells: Matrix
    covered: NDArray[np.bool_]

    @classmethod
    def of(cls, mark: Mark, lesson: Lesson, picture: int, codes: NDArray[np.int8]) -> Self:
        at, side = lesson.window, len(codes)
        point = ((mark.y - at.y) / at.height * side - 0.5, (mark.x - at.x) / at.width * side - 0.5)
        rows, columns = np.indices((side, side))
        inside = np.zeros((side, side), np.bool_)
        if mark.outline:
            xs, ys = at.x + (columns + 0.5) * at.width / side, at.y + (rows + 0.5) * at.height / side
            inside = shapely.contains_xy(shapely.from_geojson(mark.outline), xs, ys)
        down, across = ((1 - np.abs(np.arange(side) - np.clip(each, 0, side - 1))).clip(0) for each in point)
        cells = np.vstack([np.einsum("r,c,rcw->w", down, across, codes), _some(codes[inside], _CELLS_A_SHAPE)])
        near = np.hypot(rows - point[0], columns - point[1]) <= _NEAR_CELLS * side / 14
        return cls(mark.yes, picture, point, cells.astype(np.float32), near | ndimage.binary_dilation(inside))


class Words(NamedTuple):
    """A finder's words: their weight for each code of a cell, their score for each picture, and if they name ground.

    `query` is what they would find by alone.
    """

    weights: Vector
    scores: NDArray[np.float64]
    extended: bool
    query: ThingQuery


class Learnt(NamedTuple):
    weights: Vector
    tile_weights: Vector
    extended: bool
    words_fit: bool
    quality: Quality


def learn(
    lessons: Sequence[Lesson],
    pictures: Sequence[Description],
    background: Sequence[Description],
    words: Words | None,
    config: GroundConfig,
) -> Learnt:
    """`background` is a sample of the archive's other tiles."""
    finding, cells = config.finding, [each.cells for each in pictures if each.cells]
    answers = [
        _Answer.of(mark, lesson, picture, cells[picture].codes)
        for picture, lesson in enumerate(lessons)
        for mark in lesson.marks
    ]
    extended = bool(words and words.extended) or _are_wide(lessons)
    beside = [each.codes[~_covered(answers, picture, len(each.codes))] for picture, each in enumerate(cells)]
    own = {each.codes.tobytes() for each in cells}
    others = [each for each in background if each.cells and each.cells.codes.tobytes() not in own]
    elsewhere = [each.cells.codes.reshape(-1, CELL_WIDTH) for each in others if each.cells]
    # Round a mark on extended ground there is mostly more of the same.
    unmarked = [elsewhere] if extended and elsewhere else [beside, elsewhere]
    samples = [
        _some(np.concatenate(each), _MOST_UNMARKED).astype(np.float32) for each in unmarked if sum(map(len, each))
    ]
    problem = _Problem(samples or [np.zeros((1, CELL_WIDTH), np.float32)], words.weights if words else None, config)

    folds = _folds(answers)
    tried = [
        (problem.fit([each for each in answers if not any(each is held for held in fold)]), fold) for fold in folds
    ]
    final = problem.fit(answers)
    held_out = [(weights, answer) for weights, fold in tried for answer in fold] or [(final, each) for each in answers]
    slope, offset = _scale(held_out, problem.noise(final), extended, config)

    # A tile as a whole tells much of what is in it. Each part of its score is about 0 for a usual marked tile.
    marked = np.isin(np.arange(len(cells)), [each.picture for each in answers if each.yes and not extended])
    vectors, other_vectors = (np.array([each.joined for each in some]) for some in (pictures, others))
    tile_weights, context = surroundings_of(vectors, marked, other_vectors, finding)
    words_fit = bool(words and not extended and np.quantile(words.scores[marked], 0.2) >= finding.least_tile_score)
    usual = float(np.median(words.scores[marked])) if words and words_fit else finding.taught_peak
    # One or two marks show one look of a thing, and must not overturn what its words know of the others.
    share = max(0, 1 - (len(answers) - 1) / (_ENOUGH - 1)) / 2 if words_fit else 0
    by_words = _as_one_row(words.query, np.concatenate(samples)) if words and share and samples else 0
    usual *= 1 - share
    tile_weights[-1] -= usual

    def scaled(weights: Vector) -> Vector:
        taught = np.append(slope * weights[:-1], slope * weights[-1] + offset)
        return ((1 - share) * taught + share * by_words).astype(np.float32)

    quality = Quality()
    for weights, answer in held_out if tried else ():
        row, seen = scaled(weights), cells[answer.picture]
        best = words.scores[answer.picture] if words and words_fit else (seen.key_codes @ row[:-1]).max() + row[-1]
        score = 0 if extended else context[answer.picture] + best - usual
        found = _is_found(seen, row, finding.taught_tile * score, answer.point, extended, config)
        quality.yes += answer.yes
        quality.found += answer.yes and found
        quality.no += not answer.yes
        quality.passed_over += not (answer.yes or found)
    return Learnt(scaled(final), tile_weights, extended, words_fit, quality)


class _Problem:
    """Each set of `unmarked` cells weighs as much as all the marks of "yes" together."""

    def __init__(self, unmarked: Sequence[Matrix], words: Vector | None, config: GroundConfig) -> None:
        self._config = config.finding
        joined = np.concatenate(unmarked)
        self._mean, self._spread = joined.mean(0), joined.std(0) + 1
        self._unmarked = self._standard(joined)
        self._shares = np.concatenate([np.full(len(each), 1 / len(each)) for each in unmarked])
        self._start = np.zeros(CELL_WIDTH + 1)
        if words is not None:
            self._start[:-1] = self._config.words_share * words * self._spread

    def fit(self, answers: Sequence[_Answer]) -> Vector:
        """Weights for a cell's codes and then an offset, by which unmarked cells score 0 and the marks of "yes" 1."""
        yes, no = ([each for each in answers if each.yes is kind] for kind in (True, False))
        marked = self._standard(np.concatenate([each.cells for each in (*yes, *no)]))
        # A few "no" marks must not outweigh all else, and many may.
        shares = [np.full(len(each.cells), 1 / len(each.cells) / len(yes)) for each in yes]
        shares += [np.full(len(each.cells), 2 / len(each.cells) / max(len(no), len(yes))) for each in no]
        cells, weights = np.vstack([marked, self._unmarked]), np.concatenate([*shares, self._shares])
        right = np.arange(len(cells)) < sum(len(each.cells) for each in yes)
        # The more marks there are, the further they are trusted.
        pull = np.append(np.full(CELL_WIDTH, self._config.pull / (1 + min(len(yes), 2 * len(no)) / 2)), 1e-6)
        fitted = self._start.copy()
        fitted[-1] = -(cells[right] @ fitted).mean() / 2
        for _ in range(_STEPS):
            chances = sigmoid(cells @ fitted.astype(np.float32))
            slopes = (weights * (chances - right)).astype(np.float32) @ cells + pull * (fitted - self._start)
            curvature = (cells.T * (weights * (chances * (1 - chances) + 1e-3)).astype(np.float32)) @ cells
            fitted -= np.linalg.solve(curvature + np.diag(pull), slopes)
        height = max(float(np.average(cells[right, :-1] @ fitted[:-1], weights=weights[right])), 1e-3)
        for_codes = fitted[:-1] / self._spread / height
        return np.append(for_codes, -for_codes @ self._mean).astype(np.float32)

    def noise(self, weights: Vector) -> float:
        """The deviation of unmarked cells' scores, by their quartiles, as some of them are the thing."""
        low, high = np.quantile(self._unmarked[:, :-1] @ (weights[:-1] * self._spread), [0.25, 0.75])
        return max(float(high - low) / 1.35, 1e-6)

    def _standard(self, codes: Matrix) -> Matrix:
        return np.column_stack([(codes - self._mean) / self._spread, np.ones(len(codes))]).astype(np.float32)


def _as_one_row(query: ThingQuery, cells: Matrix) -> Vector:
    """The words' strength, with their rivals' part replaced by its best linear fit on these cells."""
    cells = np.column_stack([cells, np.ones(len(cells))])
    rivals: Vector = np.linalg.lstsq(cells, log_sum_exp(cells @ query.rivals.T), rcond=None)[0]
    wanted: Vector = query.wanted[0]
    return wanted - rivals


def _folds(answers: Sequence[_Answer]) -> list[list[_Answer]]:
    """Marks of one picture are alike, so they are held out together where that leaves a "yes" to learn from."""
    yes = [each for each in answers if each.yes]
    by_picture = len({each.picture for each in yes}) > 1
    units: dict[int, list[_Answer]] = {}
    for number, answer in enumerate([*yes, *(each for each in answers if not each.yes)]):
        units.setdefault(answer.picture if by_picture else number, []).append(answer)
    listed = list(units.values())
    folds = [[answer for unit in listed[start::_FOLDS] for answer in unit] for start in range(_FOLDS)]
    return list(filter(None, folds)) if len(yes) > 1 else []


def _scale(
    held_out: Sequence[tuple[Vector, _Answer]], noise: float, extended: bool, config: GroundConfig
) -> tuple[float, float]:
    """The slope and offset that put a usual "yes" at `taught_peak`, and both other ground and most "no" well below."""
    finding = config.finding
    yes, no = (
        [float((each.cells @ weights[:-1]).mean() + weights[-1]) for weights, each in held_out if each.yes is kind]
        for kind in (True, False)
    )
    # Few marks say little, so they are joined by what is usual.
    usual = max(float(np.median([*yes, finding.usual_held_out])), 0.2)
    even = -finding.taught_bias / finding.cell
    # An area ends half way between its own look and that of other ground.
    slope = (2 * (finding.taught_peak - even) if extended else finding.taught_peak - finding.taught_ground) / usual
    # Marks that hardly stand out must not lift other ground with them, though they must themselves be found.
    if not extended:
        slope = max(min(slope, finding.taught_noise / noise), slope * min(usual, 1))
    ground = finding.taught_peak - slope * usual if extended else finding.taught_ground
    if no:
        peak, between = ground + slope * usual, max(usual - float(np.quantile(no, 0.75)), 1e-6)
        slope = float(np.clip((peak - even) / between, slope, 2 * slope))
        ground = peak - slope * usual
    return slope, ground


def _is_found(
    cells: Cells, weights: Vector, context: float, point: tuple[float, float], extended: bool, config: GroundConfig
) -> bool:
    """Whether `find` would give a thing at the point, were the picture all that it read."""
    finding, strengths = config.finding, (cells.codes @ weights[:-1] + weights[-1]).astype(np.float64)
    strengths = strengths if extended else sharpened(strengths, config)
    heights = ndimage.zoom(strengths, POINTS_A_CELL, order=1, mode="nearest", grid_mode=True)
    at = tuple(np.clip((np.add(point, 0.5) * POINTS_A_CELL).astype(int), 0, len(heights) - 1))
    odds = finding.cell * heights + context + finding.taught_bias
    if extended:
        return bool(odds[at] >= 0)
    hills = hills_of(heights, finding.floor, finding.apart)
    if (hill := hills.labels[at] - 1) < 0 or heights[at] < heights[tuple(hills.peaks[hill])] - 2 * finding.extent:
        return False
    return bool(matches_of(hills, heights, odds, finding)[hill] >= 0.5)


def _are_wide(lessons: Sequence[Lesson]) -> bool:
    shares = [
        shapely.from_geojson(mark.outline).area / (each.window.width * each.window.height) if mark.outline else 0
        for each in lessons
        for mark in each.marks
        if mark.yes
    ]
    return bool(np.median(shares) >= _WIDE)


def _covered(answers: Sequence[_Answer], picture: int, side: int) -> NDArray[np.bool_]:
    own = [each.covered for each in answers if each.picture == picture and each.yes]
    covered: NDArray[np.bool_] = np.any([np.zeros((side, side), np.bool_), *own], axis=0)
    return covered


def _some(rows: NDArray[Any], most: int) -> NDArray[Any]:
    return rows if len(rows) <= most else rows[np.random.default_rng(0).choice(len(rows), most, replace=False)]
