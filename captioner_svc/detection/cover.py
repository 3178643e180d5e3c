"""The learned part of drawing areas: from a window's features and colours to the kind of cover at each point."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from captioner_svc.detection.cues import WIDTHS
from captioner_svc.detection.encoders import GRID, Features, short_floats
from skycaption.model.detection import COVER, WINDOW
from skycaption.values import Pixels

SIDE = 4 * GRID
"""A window has this many points a side."""

STRIDE = WINDOW // SIDE
DETAIL = 32
WORD_MAPS = 11
"""So many of a cue's maps are of its words alone."""

ORDINARY = 384

_WIDTH, _SAM_FINE, _SAM_FINEST, _COLOURS = 64, 64, 32, 6


class Sight(NamedTuple):
    """What the head reads, with channels last: of the cells, at twice their grid, and of the points."""

    looks: Tensor
    fine: Tensor
    finest: Tensor

    @classmethod
    def of(cls, features: Features, window: Pixels) -> Self:
        pixels = torch.tensor(window, device=features.dino.device).permute(2, 0, 1) / 255
        mean, square = functional.avg_pool2d(torch.stack([pixels, pixels**2]), STRIDE)
        (red, green, blue), light = mean, mean.mean(0)
        hues = torch.stack([2 * green - red - blue, red - blue]) / (light + 0.1)
        roughness = (square - mean**2).mean(0).clamp(min=0).sqrt()
        colours = torch.cat([4 * mean - 2, 3 * hues, 15 * roughness[None]]).permute(1, 2, 0)
        looks = torch.cat([features.cells, features.dino, features.sam], -1)
        return cls(looks, features.fine, torch.cat([features.finest, colours.half()], -1))

    def alone(self) -> "Sight":
        """As a batch of one."""
        return Sight(*(each[None] for each in self))


class CoverHead(nn.Module):
    """`by_words` weighs a cue's maps, for words that name no kind of cover.

    `ordinary` has the look and the detail of some points of the training pictures, which finders are taught against.
    """

    mean: Tensor
    deviation: Tensor
    ordinary: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(sum(WIDTHS)))
        self.register_buffer("deviation", torch.ones(sum(WIDTHS)))
        self.register_buffer("ordinary", torch.zeros(ORDINARY, sum(WIDTHS) + DETAIL))
        self.look = nn.Sequential(nn.Dropout2d(0.15), nn.Conv2d(sum(WIDTHS), _WIDTH, 1))
        self.around = nn.Sequential(nn.GELU(), nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1, padding_mode="replicate"))
        self.enlarge = nn.Sequential(nn.GELU(), nn.Conv2d(_WIDTH, DETAIL, 1), _doubling())
        self.fine = nn.Sequential(nn.LayerNorm(_SAM_FINE), nn.Linear(_SAM_FINE, DETAIL))
        self.near = nn.Sequential(nn.GELU(), nn.Conv2d(DETAIL, DETAIL, 3, padding=1, padding_mode="replicate"))
        self.finest = nn.Sequential(nn.LayerNorm(_SAM_FINEST), nn.Linear(_SAM_FINEST, DETAIL))
        self.colours = nn.Linear(_COLOURS, DETAIL)
        self.mix = nn.Sequential(nn.GELU(), nn.Linear(DETAIL, 2 * DETAIL), nn.GELU(), nn.Linear(2 * DETAIL, DETAIL))
        self.kinds = nn.Linear(DETAIL, len(COVER))
        self.by_words = nn.Linear(WORD_MAPS, 1)

    @classmethod
    def load(cls, path: Path) -> Self:
        head = cls()
        head.load_state_dict(load_file(path))
        return head.eval().requires_grad_(False)

    def standardised(self, looks: Tensor) -> Tensor:
        return looks.float().sub_(self.mean).div_(self.deviation)

    def parts(self, sight: Sight) -> tuple[Tensor, Tensor]:
        """For each point of each of a batch of windows: what lies round it, and what it shows itself."""
        with short_floats(self.mean.device):
            cells = self.look(self.standardised(sight.looks).permute(0, 3, 1, 2))
            halves = self.enlarge(cells + self.around(cells)) + self.fine(sight.fine.float()).permute(0, 3, 1, 2)
            around = _doubling()(halves + self.near(halves)).permute(0, 2, 3, 1)
        return around.flatten(1, 2), sight.finest.flatten(1, 2)

    def details(self, around: Tensor, own: Tensor) -> Tensor:
        """A row of unit variance for each point, from its `parts`."""
        with short_floats(self.mean.device):
            finest, colours = own.float().split([_SAM_FINEST, _COLOURS], -1)
            rows = around + self.finest(finest) + self.colours(colours)
            return functional.layer_norm((rows + self.mix(rows)).float(), [DETAIL])

    def odds(self, details: Tensor, kinds: Sequence[str]) -> Tensor:
        """The log-odds of those kinds against the likeliest other, so that all kinds together fill the ground."""
        logits, own = self.kinds(details), torch.tensor([each in kinds for each in COVER], device=details.device)
        odds: Tensor = logits[..., own].logsumexp(-1) - logits[..., ~own].amax(-1)
        return odds


def _doubling() -> nn.Module:
    return nn.Upsample(scale_factor=2, mode="bilinear")
