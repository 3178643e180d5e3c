"""The arithmetic that a backbone runs in. It is no part of a model: tests bound what it can change."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from skycaption.model.inference import int8

# Enough to share the reading of the weights, and few enough to stay in the cache.
_INT8_BATCH = 4


@dataclass(frozen=True, slots=True)
class Precision:
    """Float32, unless `half` or `rounded`. Layer norms and residual sums always are, lest they overflow or drift."""

    half: bool = False
    """Whether its products are in float16, on CUDA."""
    rounded: bool = False
    """Whether its weights were rounded to int8."""

    @classmethod
    def quickest(cls, trunk: nn.Module | None, device: torch.device) -> Self:
        """On a processor, this rounds the trunk's weights in place. int8 beats bfloat16 even where that is built in."""
        if device.type == "cuda":
            return cls(half=True)
        return cls(rounded=device.type == "cpu" and trunk is not None and int8.is_supported() and int8.convert(trunk))

    def applied(self) -> AbstractContextManager[object]:
        # All threads would share the cache, though their streams do not wait for each other.
        return torch.autocast("cuda", torch.float16, cache_enabled=False) if self.half else nullcontext()

    def split(self, batch: Tensor) -> Sequence[Tensor]:
        return batch.split(_INT8_BATCH) if self.rounded else [batch]
