"""Outlines what lies in a box of a window, by SAM 2.1's decoder (Ravi et al. 2024)."""

from typing import Any

import numpy as np
import shapely
import torch
from rasterio import features as rasters
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_iou

from captioner_svc.detection.augmenting import Boxes
from captioner_svc.detection.encoders import Features, short_floats
from skycaption.model.detection import WINDOW

_AT_ONCE = 8
# An outline may pass its box by this share of the box's side.
_SLACK = 0.12
_SIMPLIFIED = 0.8
# A box's neighbour in a row runs along this share of its side.
_ALONGSIDE = 0.8


@torch.no_grad()
def masks(sam: Any, features: Features, boxes: Boxes) -> tuple[Tensor, Tensor]:
    """Three masks for each box, such as a part, the whole and a group, and how well each is expected to fit.

    They are log-odds, of the shape (boxes, 3, rows, columns), at a quarter of the window's side.
    """
    device = sam.device
    seen = [each.to(device).permute(2, 0, 1)[None].float() for each in (features.finest, features.fine, features.sam)]
    outputs = []
    with short_floats(device):
        for some in torch.tensor(boxes, device=device, dtype=torch.float32).split(_AT_ONCE):
            outputs.append(sam(image_embeddings=seen, input_boxes=some[None], multimask_output=True))
    logits = torch.cat([each.pred_masks[0] for each in outputs])
    return logits.float().cpu(), torch.cat([each.iou_scores[0] for each in outputs]).float().cpu()


def fits(logits: Tensor, boxes: Boxes) -> Tensor:
    """The IoU of each box with the box round each of its masks. It is low for a mask that takes in a neighbour."""
    lines = torch.stack([(logits > 0).any(-2), (logits > 0).any(-1)], dim=-2).float()
    own = torch.cat([lines.argmax(-1), lines.shape[-1] - lines.flip(-1).argmax(-1)], dim=-1) * WINDOW / lines.shape[-1]
    return torch.stack([box_iou(each, torch.tensor(box)[None])[:, 0] for each, box in zip(own, boxes, strict=True)])


def trimmed(boxes: Boxes) -> Boxes:
    """Each box, ending halfway through what it shares with a neighbour in its row or column."""
    lows, highs = np.maximum(boxes[:, None, :2], boxes[:, :2]), np.minimum(boxes[:, None, 2:], boxes[:, 2:])
    middles, halfway = (boxes[:, None, :2] + boxes[:, None, 2:]) / 2, (lows + highs) / 2
    alongside = (highs - lows >= _ALONGSIDE * (boxes[:, None, 2:] - boxes[:, None, :2]))[..., ::-1] & (highs > lows)
    before = alongside & (highs < middles) & (boxes[:, :2] < boxes[:, None, :2])
    after = alongside & (lows > middles) & (boxes[:, 2:] > boxes[:, None, 2:])
    starts, ends = np.where(before, halfway, boxes[:, None, :2]), np.where(after, halfway, boxes[:, None, 2:])
    return np.hstack([starts.max(1), ends.min(1)])


def traced(logits: Tensor, box: Boxes) -> Any:
    """The largest piece of a mask in and just round the box, without its holes. The box, if there is none."""
    slack = _SLACK * np.tile(box[2:] - box[:2], 2) * [-1, -1, 1, 1]
    left, top, right, bottom = (box + slack).clip(0, WINDOW).round().astype(int).tolist()
    if right <= left or bottom <= top:
        return shapely.box(*box)
    mask = (
        functional.interpolate(logits[None, None], WINDOW, mode="bilinear")[0, 0, top:bottom, left:right] > 0
    ).numpy()
    if not mask.any():
        return shapely.box(*box)
    pieces = (shapely.Polygon(each["coordinates"][0]) for each, _ in rasters.shapes(mask.view(np.uint8), mask))
    largest = max(pieces, key=shapely.area).simplify(_SIMPLIFIED)
    return shapely.transform(largest, lambda points: points + np.array([left, top]))
