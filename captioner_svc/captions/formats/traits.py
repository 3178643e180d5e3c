"""Traits with a popularity, which a query takes off its score: how readily a picture matches a bank of captions."""

import torch
from torch import Tensor

from captioner_svc.embedding.traits import Traits
from skycaption.model import Part
from skycaption.model.formats.second_traits import SHARPNESS, item_traits
from skycaption.model.linalg import Matrix


class PopularityTraits(Traits):
    def __init__(self, part: Part, device: torch.device) -> None:
        super().__init__(part, device)
        self._bank = torch.tensor(part.arrays["popularity.bank"], dtype=torch.float32, device=device)
        self._mean, self._floor = part.arrays["popularity.levels"].tolist()

    def of(self, inputs: Tensor, levels: Tensor) -> Matrix:
        directions = self._tower(self._tower.whiten(inputs))
        popularity = (SHARPNESS * directions @ self._bank.T).logsumexp(1).clamp(min=self._floor) - self._mean
        return item_traits(directions.cpu().numpy(), popularity.cpu().numpy())
