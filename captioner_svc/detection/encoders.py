"""The frozen networks' view of a window, which is the same for every query."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from captioner_svc.embedding.embedder import Embedder
from skycaption.model.detection import DINO, SAM, SIGLIP, WINDOW
from skycaption.model.inference import int8
from skycaption.model.pretrained import load_transformer
from skycaption.values import Pixels

GRID = 28
_DINO_SIDE = 14 * GRID
_AFFINITY = 12.0


class Features(NamedTuple):
    """Each is in half precision, with its channels last, and of `GRID` cells a side unless it says otherwise."""

    cells: Tensor
    """SigLIP's, on the detector's axes. They can be compared with words."""
    pooled: Tensor
    """The same, each averaged with the cells that DINOv2 finds alike (Lan et al. 2024, ProxyCLIP)."""
    tiles: Tensor
    """SigLIP's vector of each quarter of the window: 2 by 2."""
    dino: Tensor
    sam: Tensor
    fine: Tensor
    """SAM's, at twice the grid."""
    finest: Tensor
    """SAM's, at four times the grid. Only outlines need it."""

    def to(self, device: torch.device) -> "Features":
        return Features(*(each.to(device) for each in self))


def has_bfloat16() -> bool:
    return bool(torch.cpu._is_avx512_bf16_supported())


def short_floats(device: torch.device) -> AbstractContextManager[object]:
    """Products in 16 bits, on devices that are faster so."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.float16)
    return torch.autocast("cpu", torch.bfloat16, enabled=device.type == "cpu" and has_bfloat16())


class Encoders:
    """SigLIP 2 knows names, DINOv2 knows what looks alike, and SAM 2.1 knows edges."""

    def __init__(self, axes: Tensor, device: str | None = None) -> None:
        self._siglip = Embedder(SIGLIP, device)
        self.device = self._siglip.device
        self._axes = axes.float().to(self.device)
        self._dino = load_transformer("Dinov2WithRegistersModel", DINO).to(self.device)
        self.sam = load_transformer("Sam2Model", SAM, _for_our_window).to(self.device)
        if self._siglip.precision.rounded and not has_bfloat16():
            int8.convert(self._dino)
            int8.convert(self.sam.vision_encoder)

    @torch.no_grad()
    def see(self, windows: Sequence[Pixels]) -> list[Features]:
        half = WINDOW // 2
        quarters = [each[y : y + half, x : x + half] for each in windows for y in (0, half) for x in (0, half)]
        vectors, parts, _ = self._siglip.see(quarters)
        assert parts is not None
        cells = functional.normalize(parts.float(), dim=-1).unflatten(0, (-1, 2, 2)).transpose(2, 3)
        cells = cells.reshape(len(windows), GRID**2, -1) @ self._axes

        pixels = normalised(windows, self.device)
        with short_floats(self.device):
            smaller = functional.interpolate(pixels, _DINO_SIDE, mode="bilinear", antialias=True)
            dino = self._dino(smaller).last_hidden_state[:, -(GRID**2) :].float()
            finest, fine, sam = (each.permute(0, 2, 3, 1) for each in self.sam.get_image_embeddings(pixels))
        look = functional.normalize(dino - dino.mean(1, keepdim=True), dim=-1)
        pooled = (_AFFINITY * look @ look.mT).softmax(-1) @ cells
        tiles = (functional.normalize(vectors, dim=-1) @ self._axes).unflatten(0, (-1, 2, 2))
        cells, pooled, dino = (each.unflatten(1, (GRID, GRID)) for each in (cells, pooled, dino))
        # Copies, so that a window that is kept does not keep its whole batch.
        return [
            Features(*(each.to(torch.half, copy=True).contiguous() for each in own))
            for own in zip(cells, pooled, tiles, dino, sam, fine, finest, strict=True)
        ]


def normalised(windows: Sequence[Pixels], device: torch.device) -> Tensor:
    """As DINOv2 and SAM take them."""
    pixels = torch.from_numpy(np.stack(windows)).to(device).permute(0, 3, 1, 2) / 255
    mean, deviation = pixels.new_tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 3, 1, 1)
    return pixels.sub(mean).div(deviation)


def _for_our_window(config: Any) -> None:
    config.prompt_encoder_config.image_size = WINDOW
    config.vision_config.backbone_feature_sizes = [[WINDOW // stride] * 2 for stride in (4, 8, 16)]
