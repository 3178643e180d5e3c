"""A logistic regression on cells, from marked cells against all the others.

Unmarked cells are mostly not the thing, but some are. So the weights are held close to where they start, which is at
the words if there are any. They are then scaled until marks that were held out stand as high as things do for words.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from encoder_svc.things.answers import Answer, covered_by, folds_of, some_of
from skycaption.common.v1.things_pb2 import Lesson
from skycaption.model.config import FindingConfig
from skycaption.model.linalg import Matrix, sigmoid
from skycaption.values import Vector

_MOST_UNMARKED = 3000


class Regression:
    """`pictures` are the lessons' cells, and `others` those of other tiles.

    The cells beside the marks, and those elsewhere, each weigh as much as all the marks of "yes" together.
    """

    def __init__(
        self, lessons: Sequence[Lesson], pictures: Sequence[Matrix], others: Sequence[Matrix], *, extended: bool
    ) -> None:
        self._extended = extended
        self._answers = answers = [
            Answer.of(mark, lesson, picture, pictures[picture])
            for picture, lesson in enumerate(lessons)
            for mark in lesson.marks
            if not mark.checked
        ]
        width = pictures[0].shape[-1]
        beside = [each[~covered_by(answers, picture, len(each))] for picture, each in enumerate(pictures)]
        elsewhere = [each.reshape(-1, width) for each in others]
        # Round a mark on extended ground there is mostly more of the same.
        kinds = [elsewhere] if extended and elsewhere else [beside, elsewhere]
        samples = [some_of(np.concatenate(each), _MOST_UNMARKED) for each in kinds if sum(map(len, each))]
        samples = samples or [np.zeros((1, width), np.float32)]
        self.unmarked: Matrix = np.concatenate(samples)
        self._mean, self._spread = self.unmarked.mean(0), self.unmarked.std(0) + 1
        self._unmarked = self._standard(self.unmarked)
        self._shares = np.concatenate([np.full(len(each), 1 / len(each)) for each in samples])

    def fit(self, start: Vector, pull: float, config: FindingConfig) -> Vector:
        """Weights for a cell's numbers, and then an offset. `pull` holds the first of them to the `start`."""
        answers, standard = self._answers, np.zeros(len(self._mean) + 1)
        standard[: len(start)] = start * self._spread[: len(start)]
        final, held_out = self._solved(answers, standard, pull), list[tuple[Vector, Answer]]()
        for fold in folds_of(answers):
            weights = self._solved([each for each in answers if not any(each is held for held in fold)], standard, pull)
            held_out += [(weights, each) for each in fold]
        tried = held_out or [(final, each) for each in answers]
        slope, offset = _scale(tried, self._noise(final), self._extended, config)
        return np.append(slope * final[:-1], slope * final[-1] + offset).astype(np.float32)

    def _solved(self, answers: Sequence[Answer], start: NDArray[np.float64], pull: float) -> Vector:
        """Weights by which unmarked cells score 0, and the marks of "yes" 1."""
        yes, no = ([each for each in answers if each.yes is kind] for kind in (True, False))
        marked = self._standard(np.concatenate([each.cells for each in (*yes, *no)]))
        # A few "no" marks must not outweigh all else, and many may.
        shares = [np.full(len(each.cells), 1 / len(each.cells) / len(yes)) for each in yes]
        shares += [np.full(len(each.cells), 2 / len(each.cells) / max(len(no), len(yes))) for each in no]
        cells, weights = np.vstack([marked, self._unmarked]), np.concatenate([*shares, self._shares])
        right = np.arange(len(cells)) < sum(len(each.cells) for each in yes)
        pulls = np.append(np.full(len(self._mean), pull), 0)

        def loss(fitted: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            odds, moved = (cells @ fitted.astype(np.float32)).astype(np.float64), fitted - start
            slopes = (weights * (sigmoid(odds) - right)).astype(np.float32) @ cells
            return weights @ (np.logaddexp(0, odds) - right * odds) + pulls @ moved**2 / 2, slopes + pulls * moved

        # L-BFGS-B calls SciPy's own BLAS, whose threads then fight NumPy's for the cores.
        fitted = minimize(loss, start, jac=True, method="CG", options={"gtol": 1e-4}).x
        height = max(float(np.average(cells[right, :-1] @ fitted[:-1], weights=weights[right])), 1e-3)
        for_codes = fitted[:-1] / self._spread / height
        return np.append(for_codes, -for_codes @ self._mean).astype(np.float32)

    def _noise(self, weights: Vector) -> float:
        """The deviation of unmarked cells' scores, by their quartiles, as some of them are the thing."""
        low, high = np.quantile(self.unmarked @ weights[:-1], [0.25, 0.75])
        return max(float(high - low) / 1.35, 1e-6)

    def _standard(self, codes: Matrix) -> Matrix:
        return np.column_stack([(codes - self._mean) / self._spread, np.ones(len(codes))]).astype(np.float32)


def _scale(
    held_out: Sequence[tuple[Vector, Answer]], noise: float, extended: bool, finding: FindingConfig
) -> tuple[float, float]:
    """The slope and offset that put a usual "yes" at `taught_peak`, and both other ground and most "no" well below."""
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
