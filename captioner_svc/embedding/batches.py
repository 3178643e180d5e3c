"""A batch's embeddings as tensors, which stay on the device from the backbone to the choice of captions."""

from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from skycaption.model.training_data import Embeddings
from skycaption.values import Cells


class Coded(NamedTuple):
    """The `Cells` of each picture."""

    codes: Tensor
    keys: Tensor

    def each(self) -> list[Cells]:
        return cells_of(self.codes.cpu().numpy(), self.keys.cpu().numpy())


class Batch(NamedTuple):
    vectors: Tensor
    textures: Tensor
    cells: Coded | None

    @classmethod
    def of(cls, embeddings: Embeddings) -> Self:
        coded = None
        if cells := embeddings.cells:
            codes, keys = np.stack([each.codes for each in cells]), [each.keys for each in cells]
            coded = Coded(torch.from_numpy(codes), torch.tensor(keys))
        return cls(torch.tensor(embeddings.vectors), torch.tensor(embeddings.textures), coded)

    def to(self, device: torch.device) -> "Batch":
        cells = Coded(*(each.to(device) for each in self.cells)) if self.cells else None
        return Batch(self.vectors.to(device), self.textures.to(device), cells)

    def embeddings(self) -> Embeddings:
        cells = self.cells.each() if self.cells else []
        return Embeddings(self.vectors.cpu().numpy(), self.textures.cpu().numpy(), cells)


def cells_of(codes: NDArray[np.int8], keys: NDArray[np.int64]) -> list[Cells]:
    return list(map(Cells, codes, map(tuple, keys.tolist())))
