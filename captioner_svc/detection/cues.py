"""A query as maps: how well each cell of a window fits its words, and how like its example it looks.

No weight of the head is tied to a word, so it carries over to kinds that it was never trained on.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from captioner_svc.detection.augmenting import Boxes
from captioner_svc.detection.encoders import GRID, Features
from skycaption.model.detection import WINDOW

WIDTHS = (256, 384, 256)
"""Of a cell's look: SigLIP's, DINOv2's and SAM's."""

MAPS = 18

_LOGIT_SCALE = 100
_ODDS_SCALE = 4
# A phrase that is this like the query is no rival of it.
_ALIKE = 0.5


class Cue(NamedTuple):
    """What to look for. `words` is on the detector's axes, `kind` counts from 1, and `example` is a look."""

    words: Tensor | None = None
    kind: int = 0
    example: Tensor | None = None

    def to(self, device: torch.device) -> "Cue":
        words, example = (None if each is None else each.to(device) for each in (self.words, self.example))
        return Cue(words, self.kind, example)


class Cues(nn.Module):
    """It has no trained weights: only the glossary, and the mean and deviation of a cell's look."""

    axes: Tensor
    centre: Tensor
    glossary: Tensor
    ordinary: Tensor
    mean: Tensor
    deviation: Tensor

    def __init__(self, **arrays: Tensor) -> None:
        super().__init__()
        for name, array in arrays.items():
            self.register_buffer(name, array.float())

    def words(self, sentence: Tensor) -> Tensor:
        """From SigLIP's unit vector."""
        return (sentence.to(self.centre.device) - self.centre) @ self.axes

    def looks(self, features: Features) -> Tensor:
        """Standardised, a row for each cell."""
        joined = torch.cat([each.float() for each in (features.cells, features.dino, features.sam)], -1).flatten(0, 1)
        return joined.sub_(self.mean).div_(self.deviation)

    def examples(self, features: Features, boxes: Boxes) -> Tensor:
        """The look of each box, most of all of its middle."""
        corners = torch.tensor(boxes, device=self.mean.device).view(-1, 2, 2) * GRID / WINDOW
        apart = torch.arange(GRID, device=corners.device) + 0.5 - corners.mean(1)[..., None]
        across, down = (-((apart / (corners.diff(dim=1).mT / 4).clamp(min=0.4)) ** 2) / 2).softmax(-1).unbind(1)
        return (down[:, :, None] * across[:, None]).flatten(1) @ self.looks(features)

    def maps(self, features: Features, looks: Tensor, cue: Cue) -> Tensor:
        """A row for each cell."""
        parts = [functional.normalize(part, dim=-1) for part in looks.split(WIDTHS, -1)]
        maps = looks.new_zeros(len(looks), MAPS)
        if cue.words is not None:
            by_words = self._by_words(features, cue.words)
            # The look of the cells that fit the words best is an example too.
            best = (_ODDS_SCALE * (by_words[0] + by_words[3]) / 2).softmax(0)
            by_words += [2 * part @ functional.normalize(best @ part, dim=0) for part in parts[1:]]
            maps[:, :13], maps[:, 13] = torch.stack(by_words, dim=1), 1
        if cue.example is not None:
            likeness = [
                2 * a @ functional.normalize(b, dim=0) for a, b in zip(parts, cue.example.split(WIDTHS), strict=True)
            ]
            maps[:, 14:17], maps[:, 17] = torch.stack(likeness, dim=1), 1
        return maps

    def _by_words(self, features: Features, words: Tensor) -> list[Tensor]:
        glossary, ordinary = (
            _LOGIT_SCALE * rows[functional.cosine_similarity(rows, words[None]) < _ALIKE]
            for rows in (self.glossary, self.ordinary)
        )
        maps = []
        for cells in (features.cells.flatten(0, 1).float(), features.pooled.flatten(0, 1).float()):
            own = (cells @ (_LOGIT_SCALE * words)).float()
            maps += [own - (cells @ rivals.T).float().logsumexp(-1) for rivals in (glossary, ordinary)]
            maps.append(own - own.mean())
        tiles = features.tiles.float()
        whole = _LOGIT_SCALE * tiles @ words - (tiles @ glossary.T).float().logsumexp(-1)
        maps.append(whole.repeat_interleave(GRID // 2, 0).repeat_interleave(GRID // 2, 1).flatten())
        maps += [maps[0] - maps[0].max(), *(each.max().expand_as(each) for each in (maps[0], maps[1], maps[6]))]
        return [each / _ODDS_SCALE for each in maps]
