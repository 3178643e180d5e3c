"""The frozen networks that turn pictures into vectors and textures."""

import math
from collections.abc import Sequence
from contextlib import nullcontext

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from captioner_svc.embedding.preprocessing import squares_by_pillow, squares_on_device
from skycaption.errors import InvalidInputError
from skycaption.model.config import BackboneConfig
from skycaption.model.linalg import unit
from skycaption.model.pretrained import WEIGHTS, load_transformer, locate, reading_weights
from skycaption.model.training_data import Embeddings
from skycaption.values import Pixels


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


class _Siglip(nn.Module):
    def __init__(self, config: BackboneConfig) -> None:
        super().__init__()
        self.tower = load_transformer("SiglipVisionModel", config)
        self.side: int = self.tower.config.image_size
        depth, count = self.tower.config.num_hidden_layers, config.texture_layers
        self.layers = [math.ceil(depth * step / count) for step in range(1, count + 1)]

    def forward(self, pixels: Tensor) -> tuple[Tensor, list[Tensor]]:
        output = self.tower(pixel_values=pixels / 127.5 - 1, output_hidden_states=bool(self.layers))
        return output.pooler_output, [output.hidden_states[layer] for layer in self.layers]


class _ResNet50(nn.Module):
    side = 224

    def __init__(self, config: BackboneConfig) -> None:
        from torchvision.models import resnet50

        super().__init__()
        folder = locate(config, [WEIGHTS])
        self.network = resnet50()
        with reading_weights(folder):
            self.network.load_state_dict(load_file(folder / WEIGHTS))
        self.network.fc = nn.Identity()
        self.mean = nn.Buffer(torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))
        self.deviation = nn.Buffer(torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))

    def forward(self, pixels: Tensor) -> tuple[Tensor, list[Tensor]]:
        return self.network((pixels / 255 - self.mean) / self.deviation), []


class Backbone:
    """Pictures of any size to vectors. Pictures are squeezed to the network's square, so nothing is cropped away."""

    def __init__(self, config: BackboneConfig, device: str | None = None) -> None:
        self.device = _usable(device or best_device())
        network = _Siglip(config) if config.architecture == "siglip" else _ResNet50(config)
        self._is_cuda = self.device.type == "cuda"
        self.network = network.eval().to(self.device)

    @torch.inference_mode()
    def embed(self, pictures: Sequence[Pixels]) -> Embeddings:
        squares = squares_on_device if self._is_cuda else squares_by_pillow
        pixels = squares(pictures, self.network.side, self.device)
        # Autocast keeps layer norms and residual sums in float32, where half precision would overflow.
        with torch.autocast("cuda", torch.float16) if self._is_cuda else nullcontext():
            pooled, layers = self.network(pixels)
        textures = torch.cat([pooled[:, :0].float(), *map(_texture, layers)], dim=1)
        return Embeddings(unit(pooled.float().cpu().numpy()), textures.cpu().numpy())


def _texture(patches: Tensor) -> Tensor:
    """Each channel's mean and deviation over a picture's patches. They keep colours and patterns that pooling drops."""
    normed = functional.layer_norm(patches.float(), patches.shape[-1:])
    mean = normed.mean(1)
    return torch.cat([mean, (normed - mean[:, None]).square().mean(1).sqrt()], dim=1)


def _usable(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).device
    # torch asserts when it was built without the device.
    except (RuntimeError, AssertionError):
        raise InvalidInputError(f"torch cannot use the device {name!r}. Name cpu, cuda or mps, or none.") from None
