"""The learned part of the detector: from a window's features and a cue to a heat map of centres, and their boxes."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import nms

from captioner_svc.detection.cues import MAPS, WIDTHS, Cue, Cues
from captioner_svc.detection.encoders import GRID, Features, short_floats
from captioner_svc.detection.layers import Block, Convolution
from captioner_svc.detection.outliner import Outliner
from skycaption.model.detection import USUAL_LENGTH, WINDOW

SIDE = 2 * GRID
STRIDE = WINDOW // SIDE

_WIDTH, _FINE_WIDTH, _SAM_FINE = 96, 48, 64
_DILATIONS = (1, 2, 4, 1)
_SAME_BOX = 0.5


class Heat(NamedTuple):
    """For each window and each of its `SIDE` by `SIDE` points: the logit of a centre there, and that object's box."""

    logits: Tensor
    boxes: Tensor


class Head(nn.Module):
    """A kind that it was trained on has a vector of its own, which helps. Other words have that of kind 0.

    It holds the outliner, so that the two are stored and tuned as one.
    """

    def __init__(self, cues: Cues, kinds: int) -> None:
        super().__init__()
        self.cues = cues
        self.look = nn.Linear(sum(WIDTHS), _WIDTH)
        self.cue = nn.Sequential(Convolution(MAPS, _WIDTH), nn.GELU(), nn.Linear(_WIDTH, 2 * _WIDTH))
        self.kinds = nn.Parameter(torch.zeros(kinds + 1, 2 * _WIDTH))
        self.blocks = nn.Sequential(*(Block(_WIDTH, dilation) for dilation in _DILATIONS))
        self.enlarge = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, 4 * _FINE_WIDTH))
        self.fine = nn.Sequential(nn.LayerNorm(_SAM_FINE), nn.Linear(_SAM_FINE, _FINE_WIDTH))
        self.out = nn.Sequential(Block(_FINE_WIDTH, 1), nn.GELU(), last := Convolution(_FINE_WIDTH, 5))
        nn.init.normal_(last.weight, std=0.005)
        last.bias = nn.Parameter(torch.tensor([-4.0, 0, 0, 0, 0]))
        self.outliner = Outliner(kinds)

    def forward(self, features: Sequence[Features], cues: Sequence[Cue]) -> Heat:
        return self.read(*self.inputs(features, cues), [cue.kind for cue in cues])

    @torch.no_grad()
    def inputs(self, features: Sequence[Features], cues: Sequence[Cue]) -> tuple[Tensor, Tensor, Tensor]:
        """All that no trained weight has a part in."""
        with short_floats(self.kinds.device):
            rows = [self.cues.looks(each) for each in features]
            maps = torch.stack([self.cues.maps(*each) for each in zip(features, rows, cues, strict=True)])
        looks = torch.stack(rows)
        # Given all the features, a head that has only words learns the kinds that it was trained on, and no others.
        looks[[not cue.kind and cue.example is None for cue in cues], :, : -WIDTHS[-1]] = 0
        return looks, maps, torch.stack([each.fine for each in features])

    def read(self, looks: Tensor, maps: Tensor, fine: Tensor, kinds: list[int]) -> Heat:
        with short_floats(looks.device):
            cued = self.cue(maps.unflatten(1, (GRID, GRID))) + self.kinds[kinds, None, None]
            scale, shift = cued.chunk(2, -1)
            seen = self.look(looks).unflatten(1, (GRID, GRID))
            if self.training:
                seen = seen * functional.dropout(torch.ones_like(seen[:, :1, :1]), 0.1)
            coarse = self.enlarge(self.blocks(torch.addcmul(shift, seen, 1 + scale)))
            coarse = coarse.unflatten(-1, (2, 2, -1)).transpose(2, 3).reshape(len(looks), SIDE, SIDE, -1)
            out = self.out(coarse + self.fine(fine.float())).float()
        sizes = USUAL_LENGTH * out[..., 3:].clamp(-4, 3).exp()
        middles = points(out.device) + out[..., 1:3] * sizes.detach() / 2
        return Heat(out[..., 0], torch.cat([middles - sizes / 2, middles + sizes / 2], dim=-1))


def points(device: torch.device) -> Tensor:
    """Where each point of a heat map is in its window: x and y."""
    steps = STRIDE * (torch.arange(SIDE, device=device) + 0.5)
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=-1)


def peaks(logits: Tensor, boxes: Tensor, least: float) -> tuple[Tensor, Tensor]:
    """The logits and the boxes of one window's objects, best first."""
    highest = (logits >= least) & (logits == functional.max_pool2d(logits[None], 3, 1, 1)[0])
    logits, boxes = logits[highest], boxes[highest].clamp(0, WINDOW)
    kept = nms(boxes, logits, _SAME_BOX)
    return logits[kept], boxes[kept]
