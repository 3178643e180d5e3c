"""A picture's traits: where it lies among the training captions, and how well the glossary fits it."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from skycaption.model import Part
from skycaption.model.fitting import warm_start
from skycaption.model.linalg import Matrix, whitening
from skycaption.model.networks import Head
from skycaption.model.traits import item_traits

_AXES = 256
_NOISE = 0.6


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

    def whiten(self, inputs: Matrix | Tensor) -> Tensor:
        return (torch.as_tensor(inputs) - self.centre) @ self.projection

    def forward(self, whitened: Tensor) -> Tensor:
        if self.training:
            whitened = whitened + _NOISE * torch.randn_like(whitened)
        return functional.normalize(self.head(whitened))


class Traits:
    def __init__(self, part: Part, device: torch.device) -> None:
        self._tower = PictureTower.stored_in(part).eval().to(device)

    def of(self, inputs: Tensor, levels: Tensor) -> Matrix:
        return item_traits(self._tower(self._tower.whiten(inputs)).cpu().numpy(), levels.cpu().numpy())
