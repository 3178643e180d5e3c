"""The vectors of the words that the detector is trained with."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from encoder_svc.things.names import listed, name_of
from skycaption.model.backbones import backbone_of
from skycaption.model.detection import PROMPT, SIGLIP
from skycaption.model.ground import Ground
from skycaption.model.linalg import unit

_AXES = 256


def axes_of(ground: Ground) -> Tensor:
    """The directions in SigLIP's space that words can tell apart: the glossary's principal axes, as columns."""
    _, _, directions = np.linalg.svd((ground.glossary - ground.text_centre).astype(np.float64), full_matrices=False)
    return torch.tensor(directions[:_AXES].T).half().contiguous()


class Words:
    """All are less the glossary's mean, and on the detector's axes."""

    def __init__(self, ground: Ground, axes: Tensor) -> None:
        self.axes, self.centre = axes, torch.tensor(ground.text_centre)
        self.glossary = (torch.tensor(ground.glossary) - self.centre) @ axes.float()
        self.ordinary = self.glossary[ground.rows("ordinary")]
        plain = {*listed()["extended"], *(ground.phrases[row] for row in ground.rows("ordinary"))}
        self.unlabelled = torch.tensor(
            [each not in plain and not name_of(each).usual_metres for each in ground.phrases]
        )
        """The glossary's phrases for things that are neither ground nor a listed kind."""
        self._tower = backbone_of(SIGLIP).text_tower(SIGLIP)
        self.of = cache(self._of)

    def _of(self, text: str) -> Tensor:
        name = name_of(text)
        vectors = unit(self._tower.embed([PROMPT.format(each) for each in (name.singular, name.plural)]))
        return (torch.tensor(unit(vectors.mean(0))) - self.centre) @ self.axes.float()
