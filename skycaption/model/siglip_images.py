"""SigLIP's image tower in plain torch. Importing transformers takes longer than loading torch and the weights both."""

import json
import math
from collections.abc import Callable
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

from skycaption.errors import ModelError
from skycaption.model.config import BackboneConfig
from skycaption.model.pretrained import WEIGHTS, locate, reading_weights
from skycaption.model.seen import Seen
from skycaption.model.siglip_texts import ACTIVATION, BASE

_PREFIX = "vision_model."


class SiglipImages:
    def __init__(self, config: BackboneConfig, *, rounded: bool) -> None:
        folder = locate(config, ["config.json", WEIGHTS])
        lacking = ModelError(f"{folder} lacks SigLIP's image tower. Name a backbone of that architecture.")
        with reading_weights(folder):
            given = json.loads((folder / "config.json").read_bytes())
            weights = _Weights(safe_open(folder / WEIGHTS, "pt"), BASE | (given.get("vision_config") or given), lacking)
            if weights.settings["hidden_act"] != ACTIVATION:
                raise lacking
            patches, head = _Patches(weights), _Head(weights)
            layers = nn.ModuleList(_Layer(weights, at) for at in range(weights.settings["num_hidden_layers"]))
        self._patches, self._layers, self._head = patches, layers, head
        self.network: nn.Module = nn.ModuleList([patches, layers, head]).eval().requires_grad_(False)
        self.trunk: nn.Module | None = nn.ModuleList([layers, head.mlp]) if rounded else None
        self.side: int = weights.settings.get("image_size", 224)
        count = config.texture_layers
        self._textured = [math.ceil(len(layers) * step / count) for step in range(1, count + 1)]

    def see(self, pixels: Tensor) -> Seen:
        states, kept = _one_by_one(self._patches, pixels / 127.5 - 1), {}
        for depth, layer in enumerate(self._layers, 1):
            states = layer(states)
            if depth in self._textured:
                kept[depth] = states
        mixed = self._head(states)
        vectors, cells = mixed[:, 0], mixed[:, 1:]
        rows = math.isqrt(cells.shape[1])
        return Seen(vectors, cells.unflatten(1, (rows, rows)), [kept[depth] for depth in self._textured])


class _Weights:
    """Makes the tower's parts from a checkpoint, in float32."""

    def __init__(self, file: Any, settings: dict[str, Any], lacking: ModelError) -> None:
        self._file, self._names, self.settings, self._lacking = file, set(file.keys()), settings, lacking

    def array(self, *names: str) -> nn.Parameter:
        """Several are joined."""
        if not self._names.issuperset(_PREFIX + name for name in names):
            raise self._lacking
        parts = [self._file.get_tensor(_PREFIX + name).float() for name in names]
        return nn.Parameter(torch.cat(parts) if parts[1:] else parts[0], requires_grad=False)

    def linear(self, *names: str) -> nn.Module:
        outputs, inputs = (weight := self.array(*(f"{name}.weight" for name in names))).shape
        layer = nn.Linear(inputs, outputs, device="meta")
        layer.weight, layer.bias = weight, self.array(*(f"{name}.bias" for name in names))
        return layer

    def norm(self, name: str) -> nn.Module:
        layer = nn.LayerNorm(len(weight := self.array(f"{name}.weight")), self.settings["layer_norm_eps"])
        layer.weight, layer.bias = weight, self.array(f"{name}.bias")
        return layer

    def mlp(self, name: str) -> nn.Module:
        return nn.Sequential(self.linear(f"{name}.fc1"), _Gelu(), self.linear(f"{name}.fc2"))


class _Patches(nn.Module):
    def __init__(self, weights: _Weights) -> None:
        super().__init__()
        names = "patch_embedding.weight", "patch_embedding.bias", "position_embedding.weight"
        self.kernel, self.bias, self.positions = (weights.array(f"embeddings.{name}") for name in names)

    def forward(self, pixels: Tensor) -> Tensor:
        patches = functional.conv2d(pixels, self.kernel, self.bias, stride=self.kernel.shape[-1])
        # They come out transposed, and every residual sum would stay so.
        return patches.flatten(2).mT.contiguous() + self.positions


class _Layer(nn.Module):
    """Queries, keys and values come from one product, so that int8 rounds their input once."""

    def __init__(self, weights: _Weights, number: int) -> None:
        super().__init__()
        name, self._heads = f"encoder.layers.{number}", weights.settings["num_attention_heads"]
        self.first_norm, self.second_norm = (weights.norm(f"{name}.layer_norm{each}") for each in (1, 2))
        self.into = weights.linear(*(f"{name}.self_attn.{part}_proj" for part in "qkv"))
        self.out, self.mlp = weights.linear(f"{name}.self_attn.out_proj"), weights.mlp(f"{name}.mlp")

    def forward(self, states: Tensor) -> Tensor:
        parts = self.into(self.first_norm(states)).unflatten(-1, (3, self._heads, -1)).permute(2, 0, 3, 1, 4)
        states = states + self.out(functional.scaled_dot_product_attention(*parts).transpose(1, 2).flatten(2))
        changed: Tensor = states + self.mlp(self.second_norm(states))
        return changed


class _Head(nn.Module):
    """Gives a row for the whole picture, and then, for the cells, what it makes of each patch alone."""

    def __init__(self, weights: _Weights) -> None:
        super().__init__()
        names = "probe", "attention.in_proj_weight", "attention.in_proj_bias"
        self.probe, self.into, self.bias = (weights.array(f"head.{name}") for name in names)
        self.first_norm, self.second_norm = weights.norm("post_layernorm"), weights.norm("head.layernorm")
        self.out, self.mlp = weights.linear("head.attention.out_proj"), weights.mlp("head.mlp")
        self._heads = weights.settings["num_attention_heads"]

    def forward(self, states: Tensor) -> Tensor:
        with torch.autocast(states.device.type, enabled=False):
            mixed = _one_by_one(self._attend, self.first_norm(states.float()))
        changed: Tensor = mixed + self.mlp(self.second_norm(mixed))
        return changed

    def _attend(self, patches: Tensor) -> Tensor:
        weights, biases = self.into.chunk(3), self.bias.chunk(3)
        probe = functional.linear(self.probe[0, 0], weights[0], biases[0]).view(self._heads, -1)
        # The probe is fixed, so it is taken through the keys' weights once. Their bias cancels in the softmax.
        asked = torch.einsum("hd,hdw->wh", probe, weights[1].unflatten(0, probe.shape)) * probe.shape[1] ** -0.5
        values = functional.linear(patches, weights[2], biases[2])
        pooled = torch.einsum("bph,bphd->bhd", (patches @ asked).softmax(1), values.unflatten(2, probe.shape))
        mixed: Tensor = self.out(torch.cat([pooled.flatten(1)[:, None], values], dim=1))
        return mixed


class _Gelu(nn.Module):
    """By way of a sigmoid, which in float32 on a processor takes torch half as long as tanh does."""

    def forward(self, values: Tensor) -> Tensor:
        if values.dtype != torch.float32 or not values.is_cpu:
            return functional.gelu(values, approximate="tanh")
        slope = math.sqrt(8 / math.pi)
        inner = torch.addcmul(torch.tensor(slope), values, values, value=0.044715 * slope)
        return inner.mul_(values).sigmoid_().mul_(values)


def _one_by_one(work: Callable[[Tensor], Tensor], batch: Tensor) -> Tensor:
    """On a processor, the last bits of a float32 product differ with the batch's size, and rounding magnifies them."""
    return torch.cat([work(each) for each in batch.split(1)]) if batch.is_cpu else work(batch)
