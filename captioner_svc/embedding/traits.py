"""A picture's traits: where it lies among the training captions, and how readily it matches any of them.

Some pictures lie near many sentences, and would crowd the results of every search. A picture's popularity measures
that against a bank of captions, so that a query can take it off the score.
"""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from skycaption.model import Part
from skycaption.model.fitting import export_weights, warm_start
from skycaption.model.linalg import Matrix, whitening
from skycaption.model.networks import Head
from skycaption.model.traits import SHARPNESS, item_traits

_AXES = 256
_NOISE = 0.6
_BANK = 2048
# A blank or strange picture is near no caption. Without a floor, that would lift it in every search.
_FLOOR_DEVIATIONS = 2.0


class PictureTower(nn.Module):
    """From a picture's inputs to its direction. It is trained together with the encoder's text adapter."""

    def __init__(self, inputs: int, axes: int, directions: int) -> None:
        super().__init__()
        self.centre = nn.Buffer(torch.zeros(inputs))
        self.projection = nn.Buffer(torch.zeros(inputs, axes))
        self.head = Head(axes, directions, dropout=0.3)

    @classmethod
    def new(cls, inputs: Matrix, traits: int) -> Self:
        projection = whitening(inputs, _AXES, power=0.5)
        tower = cls(inputs.shape[1], projection.shape[1], traits - 1)
        tower.centre.copy_(torch.from_numpy(inputs.mean(0)))
        tower.projection.copy_(torch.from_numpy(projection))
        return tower

    @classmethod
    def stored_in(cls, part: Part) -> Self:
        weights = part.under("traits")
        tower = cls(len(weights["centre"]), *weights["head.direct.weight"].shape[::-1])
        warm_start(tower, weights)
        return tower

    def whiten(self, inputs: Matrix) -> Tensor:
        return (torch.tensor(inputs) - self.centre) @ self.projection

    def forward(self, whitened: Tensor) -> Tensor:
        if self.training:
            whitened = whitened + _NOISE * torch.randn_like(whitened)
        return functional.normalize(self.head(whitened))


class Traits:
    def __init__(self, part: Part) -> None:
        self._tower = PictureTower.stored_in(part).eval()
        self._bank = torch.tensor(part.arrays["popularity.bank"], dtype=torch.float32)
        self._mean, self._floor = part.arrays["popularity.levels"].tolist()

    @torch.inference_mode()
    def of(self, inputs: Matrix) -> Matrix:
        directions = self._tower(self._tower.whiten(inputs))
        popularity = _popularity(directions, self._bank).clamp(min=self._floor) - self._mean
        return item_traits(directions.numpy(), popularity.numpy())


@torch.no_grad()
def export_traits(
    tower: PictureTower, captions: Matrix, inputs: Matrix, earlier: Part | None, rng: np.random.Generator
) -> Part:
    """From the trained tower, the directions of the training captions, and the training pictures' inputs."""
    kept = earlier.arrays.get("popularity.bank", captions[:0]) if earlier else captions[:0]
    bank = np.concatenate([rng.permutation(kept)[: _BANK // 2], rng.permutation(captions)])[:_BANK].astype(np.float16)
    popularity = _popularity(tower.eval()(tower.whiten(inputs)), torch.tensor(bank, dtype=torch.float32)).numpy()
    levels = np.array([popularity.mean(), popularity.mean() - _FLOOR_DEVIATIONS * popularity.std()])
    return Part(arrays={**export_weights(tower, "traits"), "popularity.bank": bank, "popularity.levels": levels})


def _popularity(directions: Tensor, bank: Tensor) -> Tensor:
    return (SHARPNESS * directions @ bank.T).logsumexp(1)
