"""What the head should give for a window, and the loss against that."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_area, generalized_box_iou_loss

from captioner_svc.detection.augmenting import Boxes
from captioner_svc.detection.head import SIDE, STRIDE, Heat, points

_POINTS = points(torch.device("cpu"))
# An object that is shorter, or less of which shows, is neither asked for nor held against the head.
_SHORTEST, _LEAST_SHOWN = 11, 0.35
# A longer one is for a coarser window to find, and its parts are not objects.
_LONGEST = 340
_USUAL_MASS = 8.0


class Target(NamedTuple):
    """At each point: the heat, how much it counts, and the box of the nearest object with how much that counts."""

    heat: Tensor
    weights: Tensor
    boxes: Tensor
    box_weights: Tensor
    objects: int

    @classmethod
    def of(cls, boxes: Boxes, bounds: Boxes, known: Tensor) -> Self:
        """Each box shows only within its row of `bounds`. `known` weighs the word that a point is no centre."""
        whole, limits = torch.tensor(boxes).view(-1, 4), torch.tensor(bounds).view(-1, 4)
        shown = whole.clamp(limits[:, :2].repeat(1, 2), limits[:, 2:].repeat(1, 2))
        lengths = (shown[:, 2:] - shown[:, :2]).amax(1)
        fitting = ((whole[:, 2:] - whole[:, :2]).amax(1) <= _LONGEST) & (box_area(shown) > 0)
        clear = fitting & (lengths >= _SHORTEST) & (box_area(shown) >= _LEAST_SHOWN * box_area(whole))
        weights = known * ~inside(shown[fitting & ~clear].numpy(), STRIDE / 2)
        if not clear.any():
            return cls(torch.zeros(SIDE, SIDE), weights, torch.zeros(SIDE, SIDE, 4), torch.zeros(SIDE, SIDE), 0)
        shown = shown[clear]
        spreads = ((shown[:, 2:] - shown[:, :2]) / 6).clamp(min=0.55 * STRIDE)
        apart = (_POINTS[0, :, 0] - (shown[:, :2, None] + shown[:, 2:, None]) / 2) / spreads[..., None]
        across, down = (-(apart**2 - (apart**2).amin(-1, keepdim=True)) / 2).exp().unbind(1)
        heat, nearest = (down[:, :, None] * across[:, None]).max(0)
        masses = (across.sum(1) * down.sum(1))[nearest]
        weights = torch.where(heat > 0.1, (_USUAL_MASS / masses).clamp(0.1, 2), weights)
        return cls(heat, weights, shown[nearest], (heat > 0.2) * heat / masses, len(shown))


def inside(boxes: Boxes, margin: float = 0.0) -> Tensor:
    """The points of a heat map that lie in any of the boxes."""
    corners, steps = torch.tensor(boxes).view(-1, 2, 2, 1), _POINTS[0, :, 0]
    across, down = ((steps >= corners[:, 0] - margin) & (steps <= corners[:, 1] + margin)).float().unbind(1)
    return down.T @ across > 0


def loss(heat: Heat, targets: Sequence[Target]) -> Tensor:
    """Quality focal loss (Li et al. 2020) and generalised IoU. A crowded window counts less for each of its objects."""
    device = heat.logits.device
    wanted, weights, boxes, box_weights = (
        torch.stack(part).to(device) for part in zip(*(t[:4] for t in targets), strict=True)
    )
    shares = torch.tensor([(1 + each.objects / 4) ** -0.6 for each in targets], device=device)[:, None, None]
    missed = functional.binary_cross_entropy_with_logits(heat.logits, wanted, reduction="none")
    focal = missed * (heat.logits.sigmoid() - wanted).abs().pow(1.5) * weights * shares
    near = box_weights > 0
    apart = generalized_box_iou_loss(heat.boxes[near], boxes[near]) * (box_weights * shares)[near]
    total: Tensor = (focal.sum() + 2.5 * apart.sum()) / len(targets)
    return total
