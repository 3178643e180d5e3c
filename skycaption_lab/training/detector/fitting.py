"""Fits the head."""

from collections.abc import Sequence

import numpy as np
import torch

from captioner_svc.detection.cues import Cues
from captioner_svc.detection.encoders import Features
from captioner_svc.detection.head import Head
from captioner_svc.detection.targets import loss
from skycaption.model.progress import Report
from skycaption_lab.training.detector.samples import Samples
from skycaption_lab.training.detector.words import Words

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


def fit(samples: Samples, cues: Cues, steps: int, report: Report) -> Head:
    torch.manual_seed(0)
    head, chance = Head(cues, len(samples.kinds)).train(), np.random.default_rng(0)
    optimiser = torch.optim.AdamW(head.parameters(), _RATE, betas=(0.9, 0.98), weight_decay=0.08, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min((step + 1) / 100, 1, 2 - 2 * step / steps))
    recent = 0.0
    for step in range(1, steps + 1):
        features, asked, targets = zip(*(samples.draw(chance) for _ in range(_BATCH)), strict=True)
        error = loss(head(features, asked), targets)
        optimiser.zero_grad()
        error.backward()
        torch.nn.utils.clip_grad_norm_(head.parameters(), 5.0)
        optimiser.step()
        schedule.step()
        recent += (error.item() - recent) / min(step, 100)
        report(step, steps, f"loss {recent:.3f}")
    return head.eval()
