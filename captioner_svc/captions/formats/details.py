"""Short phrases for what sets a picture apart: "two tennis courts", "red roofs", "trees around pond".

In a long sentence a count or a colour is a small share of the words, and so moves WMD little. Alone, it decides it.
"""

import torch
from torch import Tensor, nn

from skycaption.model import Part
from skycaption.model.fitting import warm_start
from skycaption.model.linalg import Matrix

_AXES = 256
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
