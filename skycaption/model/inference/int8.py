"""Linear layers in 8-bit integers, which an x86 processor multiplies twice as fast as float32."""

import math
from typing import Any

import torch
from torch import Tensor, nn

_BLOCK = 32
# In a narrower layer, rounding the inputs takes longer than the product saves.
_NARROWEST = 256
_ZERO = 128
# Adding this to a float32 rounds it, and leaves it in the lowest byte. torch's own conversion is far slower.
_TO_LOWEST_BYTE = 2.0**23 + _ZERO

_onednn: Any = torch.ops.onednn


def is_supported() -> bool:
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def convert(network: nn.Module) -> bool:
    """Replaces the layers that gain by it, and says whether there were any."""
    converted = False
    for parent in list(network.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, nn.Linear) and layer.in_features >= _NARROWEST and layer.in_features % _BLOCK == 0:
                setattr(parent, name, Int8Linear(layer))
                converted = True
    return converted


class Int8Linear(nn.Module):
    """Each token, and each output's weights, have a scale of their own, so nothing is calibrated on sample pictures.

    A few channels of a transformer are far larger than the rest, and would take all 8 bits. So inputs and weights are
    first turned by the same rotation, which leaves their product as it is and shares each channel among 32 (Ashkboos
    et al. 2024, QuaRot).
    """

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._rotation, self._bias = _hadamard(_BLOCK), layer.bias.detach().clone()
        weights = (layer.weight.detach().reshape(-1, _BLOCK) @ self._rotation).view(layer.weight.shape)
        # Without VNNI, the products of two neighbouring weights are summed in 16 bits, which must not overflow.
        largest = torch.maximum(_largest(weights), _largest(weights[:, ::2] + weights[:, 1::2]))
        self._scales, self._zeros = largest[:, 0] / 127, torch.zeros(len(weights), dtype=torch.long)
        self._weights = _onednn.qlinear_prepack(weights.mul_(127 / largest).round_().to(torch.int8), None)

    def forward(self, inputs: Tensor) -> Tensor:
        """The first axis is the pictures. Sums of integers are exact, so no picture's result depends on the others."""
        tokens = inputs.new_empty(inputs.shape)
        for picture, turned in zip(inputs, tokens, strict=True):
            torch.mm(picture.reshape(-1, _BLOCK), self._rotation, out=turned.view(-1, _BLOCK))
        tokens = tokens.flatten(0, -2)
        steps = _largest(tokens) / 127
        codes = tokens.mul_(1 / steps).add_(_TO_LOWEST_BYTE).view(torch.int32).to(torch.uint8)
        sums = _onednn.qlinear_pointwise(
            codes, 1.0, _ZERO, self._weights, self._scales, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self._bias, sums, steps, out=sums).view(*inputs.shape[:-1], -1)


def _largest(rows: Tensor) -> Tensor:
    return torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_(min=1e-12)


def _hadamard(size: int) -> Tensor:
    pair, matrix = torch.tensor([[1.0, 1.0], [1.0, -1.0]]), torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(matrix, pair)
    return matrix / math.sqrt(size)
