"""Teaching a linear probe the kinds of ground cover, from masks and from pictures' labels."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from skycaption.model import Part
from skycaption.model.ground import Ground
from skycaption.values import CELL_WIDTH, Cells
from skycaption_lab.training.ground.axes import EmbedTexts, prompted

COVER = ("water", "trees", "grass", "fields", "bare ground", "buildings", "roads", "pavement", "rock", "snow", "clouds")

# Water has more looks than one straight boundary can hold, and the labelled pictures lack some of them.
_WORDINGS = {**{kind: kind for kind in COVER}, **dict.fromkeys(("shallow water", "dark green sea", "seaweed"), "water")}
_PULL_TO_WORDS = 0.003
_LEAST_SHARE = 0.08
_STEPS = 60
# Neighbouring cells say much the same.
_SOME_CELLS = slice(1, None, 5)


@dataclass(frozen=True, slots=True)
class LabelledCells:
    """`allowed` says which kinds each cell may be. Each row of `present` holds a kind that is there."""

    cells: Cells
    allowed: NDArray[np.bool_]
    present: NDArray[np.bool_]

    @classmethod
    def of_labels(cls, cells: Cells, present: Sequence[Collection[str]], also: Collection[str] = ()) -> Self:
        """Something of each group of kinds is there, and nothing else but perhaps the kinds in `also`."""
        groups = np.array([kinds_mask(group) for group in present]).reshape(-1, len(COVER))
        return cls(cells, np.tile(groups.any(0) | kinds_mask(also), (len(cells.codes) ** 2, 1)), groups)


def kinds_mask(kinds: Collection[str]) -> NDArray[np.bool_]:
    return np.isin(COVER, list(kinds))


def learn_cover(ground: Ground, embed_texts: EmbedTexts, labelled: Sequence[LabelledCells]) -> Part:
    """The probe starts as the backbone's reading of the kinds' names, and stays so where lessons are silent."""
    words = ground.cell_queries(embed_texts(prompted(ground.config, list(_WORDINGS))))
    weight, bias = torch.tensor(words.vectors), torch.tensor(words.offsets)
    kinds = np.array([kinds_mask([kind]) for kind in _WORDINGS.values()], np.float32)
    if labelled:
        weight, bias = _fitted(weight, bias, torch.tensor(kinds), labelled)
    arrays = {"cover.weight": weight.numpy(), "cover.bias": bias.numpy(), "cover.kinds": kinds}
    return Part({"cover": list(COVER)}, arrays)


def _fitted(weight: Tensor, bias: Tensor, kinds: Tensor, labelled: Sequence[LabelledCells]) -> tuple[Tensor, Tensor]:
    cells = torch.tensor(np.stack([each.cells.codes.reshape(-1, CELL_WIDTH)[_SOME_CELLS] for each in labelled])).float()
    allowed = torch.tensor(np.stack([each.allowed[_SOME_CELLS] for each in labelled]))
    owners = torch.tensor([row for row, each in enumerate(labelled) for _ in each.present], dtype=torch.int64)
    groups = torch.tensor(np.concatenate([each.present for each in labelled]))
    spread = cells.flatten(0, 1).std(0) + 1e-6
    change, shift = torch.zeros_like(weight, requires_grad=True), torch.zeros_like(bias, requires_grad=True)
    optimiser = torch.optim.LBFGS([change, shift], max_iter=_STEPS, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        chances = (cells @ (weight + change / spread).T + bias + shift).softmax(-1) @ kinds
        misplaced = -((chances * allowed).sum(-1) + 1e-6).log().mean()
        shares = (chances.mean(1)[owners] * groups).sum(-1)
        missing = (_LEAST_SHARE / (shares + 1e-6)).log().relu().sum() / len(labelled)
        total = misplaced + missing + _PULL_TO_WORDS * (change.square().sum() + shift.square().mean())
        total.backward()
        return total

    optimiser.step(loss)
    return (weight + change / spread).detach(), (bias + shift).detach()
