"""From measured values to the 256 levels that the model takes."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

_CLIPPED_PERCENT = 0.5
_DARKEST_MEDIAN = 0.35
_STRONGEST_GAMMA = 0.45


@dataclass(frozen=True, slots=True)
class Stretch:
    """One curve for every tile and band of a scene, so that water stays dark and a forest stays green."""

    low: float
    high: float
    gamma: float = 1.0

    @classmethod
    def fit(cls, values: NDArray[Any]) -> Self:
        """`values` are a sample of the scene's valid pixels."""
        if not values.size:
            return cls(0, 1)
        low, median, high = map(float, np.percentile(values, [_CLIPPED_PERCENT, 50, 100 - _CLIPPED_PERCENT]))
        if low == high:
            low, high = float(values.min()), float(values.max())
        if low == high:
            return cls(low - abs(low or 1), high + abs(low or 1))
        # Linear in light, a scene with a few clouds or bright roofs leaves the ground almost black.
        level = (median - low) / (high - low)
        if not 0 < level < _DARKEST_MEDIAN:
            return cls(low, high)
        return cls(low, high, max(_STRONGEST_GAMMA, math.log(_DARKEST_MEDIAN) / math.log(level)))

    def apply(self, values: NDArray[Any]) -> NDArray[np.uint8]:
        levels = (np.clip(values.astype(np.float64), self.low, self.high) - self.low) / (self.high - self.low)
        return np.rint(np.nan_to_num(levels, copy=False) ** self.gamma * 255).astype(np.uint8)
