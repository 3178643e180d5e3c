"""From the backbone's cells to the bytes that are stored."""

import torch
from torch import Tensor
from torch.nn import functional

from captioner_svc.embedding.batches import Coded
from skycaption.model.ground import Ground
from skycaption.values import Cells


class CellCoder:
    """A stored cell is its place along the ground's axes, and then how little it looks like any ordinary ground."""

    def __init__(self, ground: Ground, device: torch.device) -> None:
        self._config = ground.config
        self._ordinary = torch.tensor(ground.ordinary, device=device)
        self._text_centre = torch.tensor(ground.text_centre, device=device)
        self._axes, self._centre, self._steps = (
            torch.tensor(array, device=device) for array in (ground.axes, ground.centre, ground.steps)
        )

    def code(self, cells: Tensor) -> list[Cells]:
        return self.coded(cells).each()

    def coded(self, cells: Tensor) -> Coded:
        """`cells` has the shape (pictures, side, side, width)."""
        values = self.values(cells) - self._centre
        codes = (values / self._steps).round().clamp(-127, 127).to(torch.int8)
        return Coded(codes, _farthest((codes * self._steps)[..., :-1].flatten(1, 2), self._config.key_cells))

    def values(self, cells: Tensor) -> Tensor:
        """The numbers that are stored, before they are centred and rounded."""
        cells, scale = functional.normalize(cells, dim=-1), self._config.logit_scale
        # What all sentences have in common with a cell is kept exactly, so the axes need only hold the rest.
        unusual = scale * cells @ self._text_centre - (scale * cells @ self._ordinary.T).logsumexp(-1)
        return blurred(torch.cat([cells @ self._axes, unusual[..., None]], dim=-1), self._config.blur)


def blurred(cells: Tensor, deviation: float) -> Tensor:
    """A Gaussian blur over each picture's cells, in which those at the edge stand in for what lies beyond it."""
    side = cells.shape[1]
    reach = torch.arange(-side, 2 * side, device=cells.device)
    weights = (-((torch.arange(side, device=cells.device)[:, None] - reach) ** 2) / (2 * deviation**2)).softmax(1)
    kernel = weights @ functional.one_hot(reach.clamp(0, side - 1), side).float()
    return torch.einsum("ir,jc,prcw->pijw", kernel, kernel, cells)


def _farthest(cells: Tensor, count: int) -> Tensor:
    """Farthest-point sampling: each next cell is the least like those already chosen, so small things get a cell."""
    pictures, chosen = torch.arange(len(cells), device=cells.device), []
    distances = (cells - cells.mean(1, keepdim=True)).square().sum(-1)
    for turn in range(min(count, cells.shape[1])):
        chosen.append(distances.argmax(1))
        to_latest = (cells - cells[pictures, chosen[-1], None]).square().sum(-1)
        distances = torch.minimum(distances, to_latest) if turn else to_latest
        distances.scatter_(1, chosen[-1][:, None], -1)
    return torch.stack(chosen, dim=1)
