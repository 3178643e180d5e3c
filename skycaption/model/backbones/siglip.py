"""SigLIP (Zhai et al. 2023)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from skycaption.model.backbones import Seen
from skycaption.model.config import BackboneConfig
from skycaption.model.inference.speedups import one_by_one, speed_up
from skycaption.model.pretrained import load_transformer
from skycaption.model.siglip_texts import SiglipTexts


class SiglipImages:
    def __init__(self, config: BackboneConfig, *, rounded: bool) -> None:
        self.network = load_transformer("SiglipVisionModel", config)
        self.trunk: nn.Module | None = None
        if rounded:
            self.trunk = nn.ModuleList([self.network.encoder, self.network.head.mlp])
            speed_up(self.network)
        self.side: int = self.network.config.image_size
        depth, count = self.network.config.num_hidden_layers, config.texture_layers
        self._layers = [math.ceil(depth * step / count) for step in range(1, count + 1)]
        # The head is run here, as the cells share its work.
        self.network.use_head = False

    def see(self, pixels: Tensor) -> Seen:
        output = self.network(pixel_values=pixels / 127.5 - 1, output_hidden_states=bool(self._layers))
        with torch.autocast(pixels.device.type, enabled=False):
            mixed = one_by_one(self._attend, output.last_hidden_state.float())
        mixed = mixed + self.network.head.mlp(self.network.head.layernorm(mixed))
        vectors, cells = mixed[:, 0], mixed[:, 1:]
        rows = math.isqrt(cells.shape[1])
        return Seen(vectors, cells.unflatten(1, (rows, rows)), [output.hidden_states[each] for each in self._layers])

    def _attend(self, patches: Tensor) -> Tensor:
        """The head's attention over the whole picture, and then, for the cells, over each patch alone."""
        head, attention = self.network.head, self.network.head.attention
        weights, biases = attention.in_proj_weight.chunk(3), attention.in_proj_bias.chunk(3)
        probe = functional.linear(head.probe[0, 0], weights[0], biases[0]).view(attention.num_heads, -1)
        # The probe is fixed, so it is taken through the keys' weights once. Their bias cancels in the softmax.
        asked = torch.einsum("hd,hdw->wh", probe, weights[1].unflatten(0, probe.shape)) * probe.shape[1] ** -0.5
        values = functional.linear(patches, weights[2], biases[2])
        pooled = torch.einsum("bph,bphd->bhd", (patches @ asked).softmax(1), values.unflatten(2, probe.shape))
        mixed: Tensor = attention.out_proj(torch.cat([pooled.flatten(1)[:, None], values], dim=1))
        return mixed


def image_tower(config: BackboneConfig) -> SiglipImages:
    return SiglipImages(config, rounded=False)


def text_tower(config: BackboneConfig) -> SiglipTexts:
    return SiglipTexts(config, "spiece.model", padding=None)
