"""The learned part of outlining: from a window's features and colours in and round a box to its object's mask."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
import torch
from rasterio import features as rasters
from torch import Tensor, nn
from torch.nn import functional

from captioner_svc.detection.augmenting import Boxes
from captioner_svc.detection.encoders import Features, short_floats
from captioner_svc.detection.layers import Block, Convolution
from skycaption.model.detection import USUAL_LENGTH, WINDOW
from skycaption.values import Pixels

SIDE = 48
"""A mask has this many points a side. They cover its box and a margin."""

_COARSE_SIDE, _WIDTH, _FINE_WIDTH = 16, 64, 16
_DINO, _SAM, _SAM_FINE, _SAM_FINEST = 384, 256, 64, 32
# The margin is this share of the box's side, and this many pixels.
_MARGIN, _LEAST_MARGIN = 0.17, 2.0
_TRACED_SIDE, _SIMPLIFIED = 3 * SIDE, 1.2
# How far a box that it learns from is off, as a share of its side: on the whole, and at each edge.
_LOOSER, _OFF = 0.05, 0.06


class Crops(NamedTuple):
    """For each box: its features on two grids, with channels last, and its width and height."""

    coarse: Tensor
    fine: Tensor
    sides: Tensor


class Outliner(nn.Module):
    """It numbers the kinds as the head does."""

    def __init__(self, kinds: int) -> None:
        super().__init__()
        self.dino, self.sam, self.fine = (_reading(width, _WIDTH) for width in (_DINO, _SAM, _SAM_FINE))
        self.finest = _reading(_SAM_FINEST, _FINE_WIDTH)
        self.kinds = nn.Parameter(torch.zeros(kinds + 1, _WIDTH))
        self.places = nn.Parameter(torch.zeros(_COARSE_SIDE, _COARSE_SIDE, _WIDTH))
        self.sides, self.unlike = nn.Linear(2, _WIDTH), nn.Linear(_WIDTH, _WIDTH)
        self.blocks = nn.Sequential(*(Block(_WIDTH, dilation) for dilation in (1, 2, 4, 1)))
        self.enlarge = _reading(_WIDTH, 2 * _FINE_WIDTH)
        self.colours = nn.Sequential(Convolution(8, _FINE_WIDTH), nn.GELU())
        self.mix = nn.Linear(2 * _FINE_WIDTH, _FINE_WIDTH)
        self.out = nn.Sequential(Block(_FINE_WIDTH, 1), Block(_FINE_WIDTH, 2), nn.GELU(), nn.Linear(_FINE_WIDTH, 1))

    def crops(self, features: Features, window: Pixels, boxes: Tensor) -> Crops:
        colours = torch.tensor(window, device=boxes.device) / 64 - 2
        with short_floats(boxes.device):
            looks = self.dino(features.dino.float()) + self.sam(features.sam.float())
            coarse = sum(_cut(each, boxes, _COARSE_SIDE) for each in (looks, self.fine(features.fine.float())))
            fine = [_cut(each, boxes, SIDE) for each in (self.finest(features.finest.float()), colours)]
        return Crops(torch.as_tensor(coarse), torch.cat(fine, -1), boxes[:, 2:] - boxes[:, :2])

    def forward(self, crops: Crops, kinds: Sequence[int]) -> Tensor:
        """Log-odds. Each point is also told how it differs from the box's middle, which holds for any kind."""
        with short_floats(crops.sides.device):
            told = self.kinds[list(kinds)] + self.sides((crops.sides.clamp(min=1) / USUAL_LENGTH).log())
            coarse = crops.coarse + self.unlike(_from_middle(crops.coarse).abs()) + self.places + told[:, None, None]
            around = self.enlarge(self.blocks(coarse)).permute(0, 3, 1, 2)
            around = functional.interpolate(around, SIDE, mode="bilinear").permute(0, 2, 3, 1)
            shift, scale = around.chunk(2, -1)
            finest, colours = crops.fine.split([_FINE_WIDTH, 3], -1)
            apart = _from_middle(colours)
            distances = [each.float().norm(dim=-1, keepdim=True) for each in (apart, _from_middle(finest) / 4)]
            own = self.mix(torch.cat([finest, self.colours(torch.cat([colours, apart, *distances], -1))], -1))
            logits: Tensor = self.out(torch.addcmul(shift, own, 1 + scale))[..., 0].float()
        return logits


def shapes_of(logits: Tensor, boxes: Boxes) -> list[Any]:
    """The largest piece of each mask, without its holes. The box, if there is none."""
    masks = (functional.interpolate(logits[None], _TRACED_SIDE, mode="bilinear")[0] > 0).cpu().numpy()
    shapes = []
    for mask, box, (low, high) in zip(masks, boxes, _grown(torch.tensor(boxes)).view(-1, 2, 2).numpy(), strict=True):
        ring = shapely.get_coordinates(largest_piece(mask).simplify(_SIMPLIFIED))
        placed = (low + ring * (high - low) / _TRACED_SIDE).clip(0, WINDOW)
        shapes.append(shapely.Polygon(placed) if len(ring) else shapely.box(*box))
    return shapes


def largest_piece(mask: Any) -> Any:
    pieces = (shapely.Polygon(each["coordinates"][0]) for each, _ in rasters.shapes(mask.view(np.uint8), mask))
    return max(pieces, key=shapely.area, default=shapely.Polygon())


class Outlined(NamedTuple):
    """Objects of one window, with the boxes that the head would give them."""

    features: Features
    window: Pixels
    boxes: Boxes
    shapes: Sequence[Any]
    kinds: Sequence[int]


def loss(outliner: Outliner, windows: Sequence[Outlined], chance: np.random.Generator) -> Tensor:
    """Cross-entropy and Dice's loss, from boxes that are somewhat off, and turned in one of eight ways."""
    device, crops, masks = outliner.kinds.device, [], []
    for features, window, boxes, shapes, _ in windows:
        off = chance.normal(0, _OFF, boxes.shape) + chance.normal(0, _LOOSER, (len(boxes), 1)) * [-1, -1, 1, 1]
        moved = torch.tensor(boxes + off * np.tile(boxes[:, 2:] - boxes[:, :2], 2)).float().clamp(0, WINDOW)
        crops.append(outliner.crops(features.to(device), window, moved.to(device)))
        for shape, (across, down) in zip(shapes, _steps(moved, SIDE).numpy(), strict=True):
            masks.append(shapely.contains_xy(shape, across, down[:, None]))
    coarse, fine, sides = map(torch.cat, zip(*crops, strict=True))
    flips = [axis for axis in (1, 2) if chance.random() < 0.5]
    grids = [each.flip(flips) for each in (coarse, fine, torch.tensor(np.stack(masks), device=device).float())]
    if chance.random() < 0.5:
        grids, sides = [each.transpose(1, 2) for each in grids], sides.flip(1)
    coarse, fine, wanted = grids
    logits: Tensor = outliner(Crops(coarse, fine, sides), [kind for each in windows for kind in each.kinds])
    dice = 1 - 2 * (logits.sigmoid() * wanted).sum((1, 2)) / (logits.sigmoid() + wanted).sum((1, 2))
    return functional.binary_cross_entropy_with_logits(logits, wanted) + dice.mean()


def _reading(given: int, made: int) -> nn.Module:
    return nn.Sequential(nn.LayerNorm(given), nn.Linear(given, made))


def _grown(boxes: Tensor) -> Tensor:
    margins = _MARGIN * (boxes[:, 2:] - boxes[:, :2]) + _LEAST_MARGIN
    return torch.cat([boxes[:, :2] - margins, boxes[:, 2:] + margins], 1)


def _steps(boxes: Tensor, side: int) -> Tensor:
    """Where each box's points are in the window: across and down."""
    low, high = _grown(boxes).view(-1, 2, 2, 1).unbind(1)
    return low + (high - low) * (torch.arange(side, device=boxes.device) + 0.5) / side


def _cut(grid: Tensor, boxes: Tensor, side: int) -> Tensor:
    """Resamples a window's grid at each box's points. As two products, it is far quicker than `roi_align`."""
    steps = _steps(boxes, side) * len(grid) / WINDOW - 0.5
    reach = (steps[..., 1:2] - steps[..., :1]).clamp(min=1)[..., None]
    apart = steps.clamp(0, len(grid) - 1)[..., None] - torch.arange(len(grid), device=boxes.device)
    across, down = functional.normalize((1 - apart.abs() / reach).relu(), p=1, dim=-1).unbind(1)
    rows = (down @ grid.flatten(1)).unflatten(-1, grid.shape[1:])
    return torch.einsum("bxw,bywc->byxc", across, rows)


def _from_middle(grids: Tensor) -> Tensor:
    middle = slice(3 * grids.shape[1] // 8, 5 * grids.shape[1] // 8)
    return grids - grids[:, middle, middle].mean((1, 2), keepdim=True)
