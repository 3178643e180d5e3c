"""Turns pictures into vectors, textures and cells."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from captioner_svc.devices import needing_gpu_memory, usable_device
from captioner_svc.embedding.batches import Batch
from captioner_svc.embedding.cells import CellCoder
from captioner_svc.embedding.preprocessing import squares_by_pillow, squares_on_device
from skycaption.model.backbones import backbone_of
from skycaption.model.config import BackboneConfig
from skycaption.model.ground import Ground
from skycaption.model.inference.precision import Precision
from skycaption.model.seen import Seen
from skycaption.model.training_data import Embeddings
from skycaption.values import Pixels


class Embedder:
    """Pictures of any size are squeezed to the network's square, so nothing is cropped away. `exact` keeps float32."""

    def __init__(
        self, config: BackboneConfig, device: str | None = None, ground: Ground | None = None, *, exact: bool = False
    ) -> None:
        self.device = usable_device(device)
        self._tower = backbone_of(config).image_tower(config)
        self.side = self._tower.side
        with needing_gpu_memory():
            self._tower.network.to(self.device)
        self.precision = Precision() if exact else Precision.quickest(self._tower.trunk, self.device)
        self._coder = CellCoder(ground, self.device) if ground else None

    @torch.inference_mode()
    def see(self, pictures: Sequence[Pixels]) -> Seen:
        squares = squares_on_device if self.device.type == "cuda" else squares_by_pillow
        pixels = squares(pictures, self._tower.side, self.device)
        with self.precision.applied():
            parts = [self._tower.see(batch) for batch in self.precision.split(pixels)]
        cells = [part.cells for part in parts if part.cells is not None]
        return Seen(
            torch.cat([part.vectors for part in parts]).float(),
            torch.cat(cells) if cells else None,
            [torch.cat(layer) for layer in zip(*(part.layers for part in parts), strict=True)],
        )

    def embed(self, pictures: Sequence[Pixels]) -> Embeddings:
        return self.batch(pictures).embeddings()

    @torch.inference_mode()
    def batch(self, pictures: Sequence[Pixels]) -> Batch:
        """On a GPU it returns once the work is queued."""
        vectors, cells, layers = self.see(pictures)
        textures = torch.cat([vectors[:, :0], *map(_texture, layers)], dim=1)
        coded = self._coder.coded(cells) if self._coder and cells is not None else None
        return Batch(functional.normalize(vectors), textures, coded)


def _texture(patches: Tensor) -> Tensor:
    """Each channel's mean and deviation over a picture's patches. They keep colours and patterns that pooling drops."""
    normed = functional.layer_norm(patches.float(), patches.shape[-1:])
    mean = normed.mean(1)
    return torch.cat([mean, (normed - mean[:, None]).square().mean(1).sqrt()], dim=1)
