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
_ENOUGH_OBJECTS = 200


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
    """Platt's. A kind counts by the root of its objects, so that the crowded ones do not decide alone."""
    weights = np.concatenate([np.full(len(each.logits), (1 + each.objects) ** -0.5) for each in kinds])
    logits, right = np.concatenate([each.logits for each in kinds]), np.concatenate([each.right for each in kinds])
    fitted = LogisticRegression(C=100).fit(logits[:, None], right, weights)
    return Calibration(round(float(fitted.coef_[0, 0]), 3), round(float(fitted.intercept_[0]), 3))


def balanced(kinds: Sequence[Peaks]) -> Calibration:
    """Platt's, moved so that a match of one half is the cut-off with the best F1.

    It is for a head that is seldom sure, as of unknown words or after a few marks. Platt's own would list too few.
    """
    shares, slope = np.sqrt([each.objects for each in kinds]), calibrated(kinds).slope
    cut_offs = np.arange(_LEAST_LOGIT, 1, 0.1)
    listed = [each.logits[:, None] >= cut_offs for each in kinds]
    f1 = [
        2 * own[each.right].sum(0) / (own.sum(0) + each.objects + 1e-9) for each, own in zip(kinds, listed, strict=True)
    ]
    best = cut_offs[np.average(f1, axis=0, weights=np.minimum(shares, _ENOUGH_OBJECTS**0.5)).argmax()]
    return Calibration(slope, round(float(-slope * best), 3))
