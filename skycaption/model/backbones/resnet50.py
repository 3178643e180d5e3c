"""ResNet-50 (He et al. 2016), the paper's backbone. It has no cells, and reads no text."""

from typing import NoReturn

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torchvision.models import resnet50

from skycaption.errors import ModelError
from skycaption.model.config import BackboneConfig
from skycaption.model.pretrained import WEIGHTS, locate, reading_weights
from skycaption.model.seen import Seen


class ResNetImages:
    side = 224
    trunk: nn.Module | None = None

    def __init__(self, config: BackboneConfig) -> None:
        folder = locate(config, [WEIGHTS])
        self.network = resnet50().eval()
        with reading_weights(folder):
            self.network.load_state_dict(load_file(folder / WEIGHTS))
        self.network.fc = nn.Identity()

    def see(self, pixels: Tensor) -> Seen:
        mean = torch.tensor([0.485, 0.456, 0.406], device=pixels.device).view(3, 1, 1)
        deviation = torch.tensor([0.229, 0.224, 0.225], device=pixels.device).view(3, 1, 1)
        return Seen(self.network((pixels / 255 - mean) / deviation))


def image_tower(config: BackboneConfig) -> ResNetImages:
    return ResNetImages(config)


def text_tower(config: BackboneConfig) -> NoReturn:
    raise ModelError("ResNet-50 reads no text. Search with `--mode wmd`, or use a model of the default recipe.")
