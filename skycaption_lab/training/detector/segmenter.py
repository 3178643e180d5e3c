"""Outlines labelled boxes with SAM 2.1's decoder (Ravi et al. 2024), for the outliner to learn from.

The decoder is too slow for `find`, and draws things as small as the detector's windows show them badly.
"""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from captioner_svc.detection.augmenting import Boxes, View
from captioner_svc.detection.encoders import Encoders, normalised, short_floats
from captioner_svc.detection.outliner import largest_piece
from skycaption.client.files import replacing
from skycaption.model.detection import WINDOW
from skycaption.rpc.pages import chunks
from skycaption.runtime.lazy import Lazy

# A window shows three by three objects, each this long.
_ACROSS, _LENGTH = 3, 104
_CELL = WINDOW // _ACROSS
# An outline is kept if the box round it has this IoU with the box that it was drawn for.
_LEAST_FIT = 0.6


class Boxed(NamedTuple):
    picture: Path
    box: tuple[float, ...]


@torch.no_grad()
def masks(sam: Any, seen: Sequence[Tensor], boxes: Boxes) -> Tensor:
    """Log-odds for each box, at a quarter of the window's side. `seen` are the encoder's layers, the finest first."""
    with short_floats(sam.device):
        prompts = torch.tensor(boxes, device=sam.device, dtype=torch.float32)[None]
        logits: Tensor = sam(image_embeddings=list(seen), input_boxes=prompts, multimask_output=False).pred_masks[0]
    return logits[:, 0].float().cpu()


def outlines_of(objects: Sequence[Boxed], encoders: Lazy[Encoders], cache: Path) -> list[Any]:
    """In their pictures' pixels. One that could not be drawn well is empty."""
    cache.mkdir(parents=True, exist_ok=True)
    paths = [
        cache / hashlib.sha256(each.picture.read_bytes() + repr(each.box).encode()).hexdigest() for each in objects
    ]
    missing = [(each, path) for each, path in zip(objects, paths, strict=True) if not path.exists()]
    for some in chunks(missing, _ACROSS**2):
        for shape, (_, path) in zip(_drawn([each for each, _ in some], encoders.get().sam), some, strict=True):
            with replacing(path) as draft:
                draft.write_bytes(shape.wkb)
    return [shapely.from_wkb(path.read_bytes()) for path in paths]


@torch.no_grad()
def _drawn(objects: Sequence[Boxed], sam: Any) -> list[Any]:
    window, views = Image.new("RGB", (WINDOW, WINDOW)), []
    boxes = np.array([each.box for each in objects], np.float32)
    corners = _CELL * np.array([divmod(at, _ACROSS) for at in range(len(objects))])
    for each, (low, high), corner in zip(objects, boxes.reshape(-1, 2, 2), corners, strict=True):
        zoom = _LENGTH / (high - low).max()
        views.append(View(tuple((low + high - _CELL / zoom) / 2), zoom, _CELL))
        window.paste(views[-1].of(Image.open(each.picture).convert("RGB")), tuple(corner.tolist()))
    prompts = np.vstack([view.moved(box) for view, box in zip(views, boxes, strict=True)]) + np.tile(corners, 2)
    with short_floats(sam.device):
        seen = sam.get_image_embeddings(normalised([np.asarray(window)], sam.device))
    drawn = functional.interpolate(masks(sam, seen, prompts)[None], WINDOW, mode="bilinear")[0].numpy() > 0
    shapes = []
    for mask, view, box, (x, y) in zip(drawn, views, shapely.box(*boxes.T), corners, strict=True):
        piece = largest_piece(mask[y : y + _CELL, x : x + _CELL].copy()).simplify(1)
        shape = shapely.Polygon(shapely.get_coordinates(piece) / view.zoom + view.corner)
        fit = shape.envelope.intersection(box).area / shape.envelope.union(box).area
        shapes.append(shape if fit >= _LEAST_FIT else shapely.Polygon())
    return shapes
