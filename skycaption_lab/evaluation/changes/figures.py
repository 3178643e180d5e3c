"""Cell F1, with each threshold chosen on other pairs than it is scored on, and intervals from drawing pairs again."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from skycaption_lab.evaluation.changes.tallies import Tally
from skycaption_lab.evaluation.tables import Estimate


def chosen_steps(scored: Sequence[Tally], others: Sequence[Tally]) -> list[int]:
    """For each scored pair, the threshold that is best on the others, or with none on the rest of the scored."""
    total = np.sum(others or scored, axis=0)
    return [int(_f1((total if others else total - own).T).argmax()) for own in scored]


def figures(scored: Sequence[Tally], steps: Sequence[int], unit: str = "Cell") -> dict[str, Estimate]:
    counts = [own[step] for own, step in zip(scored, steps, strict=True)]
    return {
        f"{unit} F1": Estimate.of(counts, lambda mean: float(_f1(mean))),
        "Precision": Estimate.of(counts, lambda mean: float(mean[0] / max(mean[1], 1e-9))),
        "Recall": Estimate.of(counts, lambda mean: float(mean[0] / max(mean[2], 1e-9))),
    }


def _f1(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    right, reported, changed = counts
    f1: NDArray[np.float64] = 2 * right / np.maximum(reported + changed, 1e-9)
    return f1
