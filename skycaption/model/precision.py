"""The arithmetic that a backbone runs in. It is no part of a model: tests bound what it can change."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn


@dataclass(frozen=True, slots=True)
class Precision:
    """With no `half`, float32. Layer norms and residual sums always stay in that, as they would overflow or drift."""

    device: torch.device
    half: torch.dtype | None = None

    @classmethod
    def quickest(cls, trunk: nn.Module | None, device: torch.device) -> Self:
        """On a processor with bfloat16 instructions, this rounds the trunk's weights in place."""
        if device.type == "cuda":
            return cls(device, torch.float16)
        if not (trunk and device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()):
            return cls(device)
        for layer in trunk.modules():
            if isinstance(layer, nn.Linear):
                layer.bfloat16()
        return cls(device, torch.bfloat16)

    def applied(self) -> AbstractContextManager[object]:
        return torch.autocast(self.device.type, self.half) if self.half else nullcontext()

    def split(self, batch: Tensor) -> Sequence[Tensor]:
        """bfloat16 kernels round differently for each size of batch, and a result must not depend on its company."""
        return batch.split(1) if self.half is torch.bfloat16 else [batch]
