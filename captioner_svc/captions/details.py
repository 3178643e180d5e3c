"""Short phrases for what sets a picture apart: "two tennis courts", "red roofs", "trees around pond".

In a long sentence a count or a colour is a small share of the words, and so moves WMD little. Alone, it decides it.
"""

from collections import Counter

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from skycaption.model import Part
from skycaption.model.fitting import Schedule, export_weights, fit, shuffled_batches, warm_start
from skycaption.model.linalg import Matrix, whitening
from skycaption.model.progress import Report
from skycaption.model.training_data import CaptionedImages
from skycaption.text.phrases import details_of

_SCHEDULE = Schedule(epochs=14, learning_rate=2e-3, batch_size=128, weight_decay=0.1, min_steps=100, tolerance=0.03)
_LEAST_PICTURES = 5
_MOST_PHRASES = 1000
_AXES = 256
_NOISE = 1.0
# Captions mention only some of what is true, so even a plain fact has a small chance of being said.
_LEAST_CHANCE = 0.02
_LEAST_CHANCE_ALONE = 0.05
_RARITY_POWER = 0.8


class _Tagger(nn.Module):
    def __init__(self, dimensions: int, phrases: int) -> None:
        super().__init__()
        axes = min(_AXES, dimensions)
        self.centre = nn.Buffer(torch.zeros(dimensions))
        self.projection = nn.Buffer(torch.zeros(dimensions, axes))
        self.log_share = nn.Buffer(torch.zeros(phrases))
        self.layers = nn.Sequential(nn.Linear(axes, 2 * axes), nn.ReLU(), nn.Dropout(0.3), nn.Linear(2 * axes, phrases))

    def forward(self, vectors: Tensor) -> Tensor:
        features = (vectors - self.centre) @ self.projection
        if self.training:
            features = features + _NOISE * torch.randn_like(features)
        logits: Tensor = self.layers(features) + self.log_share
        return logits


class Details:
    def __init__(self, part: Part) -> None:
        self._phrases = part.lists["details"]
        weights = part.under("details")
        self._tagger = _Tagger(len(weights["centre"]), len(self._phrases)).eval()
        warm_start(self._tagger, weights)

    @torch.inference_mode()
    def most_telling(self, pictures: Matrix, count: int, *, alone: bool) -> list[list[str]]:
        """Up to `count` phrases that are far likelier for each picture than for any. To match alone takes more."""
        chances = self._tagger(torch.tensor(pictures)).sigmoid()
        lifts = (chances.log() - _RARITY_POWER * self._tagger.log_share).masked_fill(
            chances < (_LEAST_CHANCE_ALONE if alone else _LEAST_CHANCE), -torch.inf
        )
        best = lifts.topk(min(count, len(self._phrases)))
        rows = zip(best.indices, best.values, strict=True)
        return [[self._phrases[index] for index in indices[values.isfinite()].tolist()] for indices, values in rows]


def learn_details(
    train: CaptionedImages, val: CaptionedImages, earlier: Part | None, rng: np.random.Generator, report: Report
) -> Part:
    """Empty if the captions have no such phrases, as when they are few or not in English."""
    said, val_said = _phrases_of(train), _phrases_of(val)
    counts = Counter(phrase for phrases in said for phrase in phrases)
    common = [phrase for phrase, count in counts.most_common(_MOST_PHRASES) if count >= _LEAST_PICTURES]
    known = earlier.lists.get("details", []) if earlier else []
    phrases = list(dict.fromkeys([*known, *common]))
    if not phrases:
        return Part()
    vectors, val_vectors = torch.from_numpy(train.vectors), torch.from_numpy(val.vectors)
    targets, val_targets = _mark(said, phrases), _mark(val_said, phrases)
    tagger = _Tagger(vectors.shape[1], len(phrases))
    tagger.centre.copy_(vectors.mean(0))
    tagger.projection.copy_(torch.from_numpy(whitening(train.vectors, _AXES, power=0.5)))
    tagger.log_share.copy_((targets.sum(0).clamp(min=1) / len(targets)).log())
    if earlier and known:
        warm_start(tagger, earlier.under("details"))

    def misfit(pictures: Tensor, marks: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(tagger(pictures), marks, reduction="sum") / len(pictures)

    def loss(rows: NDArray[np.int64]) -> Tensor:
        return misfit(vectors[rows], targets[rows])

    def epoch() -> list[NDArray[np.int64]]:
        return shuffled_batches(len(vectors), _SCHEDULE.batch_size, rng)

    fit(tagger, epoch, loss, lambda: float(misfit(val_vectors, val_targets)), _SCHEDULE, report)
    return Part({"details": phrases}, export_weights(tagger, "details"))


def _phrases_of(examples: CaptionedImages) -> list[list[str]]:
    return [
        sorted({detail.phrase for caption in group for detail in details_of(caption)}) for group in examples.captions
    ]


def _mark(said: list[list[str]], phrases: list[str]) -> Tensor:
    columns = {phrase: column for column, phrase in enumerate(phrases)}
    marks = np.zeros((len(said), len(phrases)), dtype=np.float32)
    for row, own in zip(marks, said, strict=True):
        row[[columns[phrase] for phrase in own if phrase in columns]] = 1
    return torch.from_numpy(marks)
