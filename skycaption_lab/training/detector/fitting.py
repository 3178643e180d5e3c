"""Fits the head."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from captioner_svc.detection.cues import Cues
from captioner_svc.detection.descent import descend
from captioner_svc.detection.encoders import Features
from captioner_svc.detection.head import Head
from captioner_svc.detection.targets import loss
from skycaption.model.progress import Report
from skycaption_lab.training.detector.samples import Samples
from skycaption_lab.training.detector.words import Words

DECAY = 0.08

_BATCH = 8
_RATE = 2e-3


def cues_of(words: Words, features: Sequence[Features]) -> Cues:
    looks = torch.cat([torch.cat([each.cells, each.dino, each.sam], -1)[::3, ::3].flatten(0, 1) for each in features])
    deviation, mean = torch.std_mean(looks.float(), 0)
    return Cues(
        axes=words.axes,
        centre=words.centre,
        glossary=words.glossary,
        ordinary=words.ordinary,
        mean=mean,
        deviation=deviation,
    )


def fit(samples: Samples, cues: Cues, steps: int, device: torch.device, report: Report) -> Head:
    torch.manual_seed(0)
    head, chance = Head(cues, len(samples.kinds)).to(device).train(), np.random.default_rng(0)

    def error() -> Tensor:
        features, asked, targets = zip(*(samples.draw(chance) for _ in range(_BATCH)), strict=True)
        return loss(head([each.to(device) for each in features], [each.to(device) for each in asked]), targets)

    descend(head, error, _RATE, steps, DECAY, report)
    return head.eval().cpu()
