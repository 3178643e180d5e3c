"""The arithmetic that a backbone runs in. It is no part of a model: tests bound what it can change."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from skycaption.model import int8

# Enough to share the reading of the weights, and few enough to stay in the cache.
_INT8_BATCH = 4


@dataclass(frozen=True, slots=True)
class Precision:
    """Float32, unless `half` or `rounded`. Layer norms and residual sums always are, lest they overflow or drift."""

    device: torch.device
    half: torch.dtype | None = None
    rounded: bool = False
    """Whether its weights were rounded to bfloat16 or int8."""

    @classmethod
    def quickest(cls, trunk: nn.Module | None, device: torch.device) -> Self:
        """On a processor, this rounds the trunk's weights in place: to bfloat16 where it can, or else to int8."""
        if device.type == "cuda":
            return cls(device, torch.float16)
        if not (trunk and device.type == "cpu"):
            return cls(device)
        if not torch.cpu._is_avx512_bf16_supported():
            return cls(device, rounded=int8.is_supported() and int8.convert(trunk))
        for layer in trunk.modules():
            if isinstance(layer, nn.Linear):
                layer.bfloat16()
        return cls(device, torch.bfloat16, rounded=True)

    def applied(self) -> AbstractContextManager[object]:
        return torch.autocast(self.device.type, self.half) if self.half else nullcontext()

    def split(self, batch: Tensor) -> Sequence[Tensor]:
        """bfloat16 kernels round differently for each size of batch, and a result must not depend on its company."""
        if not self.rounded:
            return [batch]
        return batch.split(1 if self.half else _INT8_BATCH)
