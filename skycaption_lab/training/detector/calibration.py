"""Fits the way from a peak's logit to a match, on objects that the head was not trained on."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from captioner_svc.detection.cues import Cue
from captioner_svc.detection.head import STRIDE, Head, peaks
from captioner_svc.detection.targets import Target
from skycaption.model.detection import Calibration
from skycaption_lab.training.detector.samples import Window

_LEAST_LOGIT = -2.5


class Peaks(NamedTuple):
    """Whether each peak is an object that no higher one took, and how many objects there are."""

    logits: NDArray[np.float32]
    right: NDArray[np.bool_]
    objects: int


@torch.no_grad()
def peaks_of(head: Head, cue: Cue, tried: Iterable[tuple[Window, Target]]) -> Peaks:
    logits, right, objects = [], [], 0
    for window, target in tried:
        heat, taken = head([window.features], [cue]), set()
        objects += target.objects
        for logit, box in zip(*peaks(heat.logits[0], heat.boxes[0], _LEAST_LOGIT), strict=True):
            column, row = ((box[:2] + box[2:]) / 2 // STRIDE).clamp(max=len(target.heat) - 1).int().tolist()
            if target.weights[row, column]:
                nearest = tuple(target.boxes[row, column].tolist())
                logits.append(float(logit))
                right.append(bool(target.heat[row, column] > 0.05) and nearest not in taken)
                taken |= {nearest} if right[-1] else set()
    return Peaks(np.array(logits, np.float32), np.array(right, np.bool_), objects)


def calibrated(kinds: Sequence[Peaks]) -> Calibration:
    """Platt's scaling. A kind counts by the root of its objects, so that the crowded ones do not decide alone."""
    weights = np.concatenate([np.full(len(each.logits), (1 + each.objects) ** -0.5) for each in kinds])
    logits, right = (np.concatenate([each[part] for each in kinds]) for part in (0, 1))
    fitted = LogisticRegression(C=100).fit(logits[:, None], right, weights)
    return Calibration(round(float(fitted.coef_[0, 0]), 3), round(float(fitted.intercept_[0]), 3))
