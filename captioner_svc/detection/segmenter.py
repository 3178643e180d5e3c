"""Outlines whatever lies at given points of a picture, by SAM 2.1 (Ravi et al. 2024). It knows no names."""

import threading
from typing import Any

import numpy as np
import shapely
import torch
from numpy.typing import NDArray
from rasterio import features
from torch import Tensor
from torch.nn import functional

from captioner_svc.devices import needing_gpu_memory, usable_device
from captioner_svc.embedding.preprocessing import squares_by_pillow
from skycaption.model.config import Pretrained
from skycaption.model.pretrained import load_transformer
from skycaption.values import Outline, Pixels

SAM = Pretrained(source="facebook/sam2.1-hiera-tiny", revision="de431c4043854a71d8101e17995dfe596bf101a5")

# Half the side that it was trained on, which is a quarter of the work and still enlarges a tile.
_SIDE = 512
_MASK_SIDE = 256
_POINTS_AT_ONCE = 4
_MOST_POINTS = 40
_LEAST_QUALITY, _SURE_QUALITY = 0.4, 0.75
# Shares of the picture. A wider mask is the ground that things stand on, or a group of them.
_SMALLEST, _WIDEST, _WIDEST_SURE = 0.0005, 0.2, 0.1


class Segmenter:
    def __init__(self, device: str | None = None) -> None:
        self._device = usable_device(device)
        with needing_gpu_memory():
            self._network = load_transformer("Sam2Model", SAM, _for_our_side).to(self._device)
        # One picture keeps every core busy, and each further one at the same time would only take memory.
        self._turn = threading.Lock()

    @torch.inference_mode()
    def outlines(self, picture: Pixels, points: NDArray[np.float32]) -> list[Outline]:
        """Up to three for each point, such as a part, the whole and a group. Points and outlines run from 0 to 1.

        The first points come first, and one that lies in a sure outline is passed over.
        """
        found: list[Outline] = []
        with self._turn, needing_gpu_memory():
            pixels = squares_by_pillow([picture], _SIDE, self._device) / 255
            mean, deviation = pixels.new_tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 3, 1, 1)
            seen = self._network.get_image_embeddings((pixels - mean) / deviation)
            for _ in range(_MOST_POINTS // _POINTS_AT_ONCE):
                asked, points = np.split(points, [_POINTS_AT_ONCE])
                for own in self._at(seen, asked) if len(asked) else ():
                    found += own
                    best = max(own, key=lambda each: each.quality, default=None)
                    if best and best.quality > _SURE_QUALITY and best.shape.area < _WIDEST_SURE:
                        points = points[~shapely.contains_xy(best.shape, *points.T)]
        return found

    def _at(self, seen: list[Tensor], points: NDArray[np.float32]) -> list[list[Outline]]:
        prompts = torch.tensor(points * _SIDE, device=self._device)[None, :, None]
        output = self._network(image_embeddings=seen, input_points=prompts, multimask_output=True)
        masks = functional.interpolate(output.pred_masks[0], (_MASK_SIDE, _MASK_SIDE), mode="bilinear") > 0
        return [
            [
                Outline(shape, quality)
                for mask, quality in zip(own, qualities, strict=True)
                if quality >= _LEAST_QUALITY and (shape := _largest_piece(mask))
            ]
            for own, qualities in zip(masks.cpu().numpy(), output.iou_scores[0].tolist(), strict=True)
        ]


def _largest_piece(mask: NDArray[np.bool_]) -> Any:
    """Without its holes. None if it is too small or too wide for a thing."""
    if not _SMALLEST <= mask.mean() <= _WIDEST:
        return None
    pieces = (shapely.Polygon(each["coordinates"][0]) for each, _ in features.shapes(mask.view(np.uint8), mask))
    shape = shapely.transform(max(pieces, key=shapely.area).simplify(0.9), lambda points: points / _MASK_SIDE)
    return shape if _SMALLEST <= shape.area <= _WIDEST else None


def _for_our_side(config: Any) -> None:
    config.prompt_encoder_config.image_size = _SIDE
    config.vision_config.backbone_feature_sizes = [[_SIDE // stride] * 2 for stride in (4, 8, 16)]
