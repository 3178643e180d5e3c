"""From measured values to the 256 levels that the model takes."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

_CLIPPED_PERCENT = 0.5
_DARKEST_MEDIAN = 0.35
_STRONGEST_GAMMA = 0.45
_DARKEST_GROUND = 0.3
# Cloud reflects at least this share of the light, which products store as it is or times 10,000.
_CLOUD_REFLECTANCE = 0.35
_CLOUD_CONTRAST = 2.5
_CLOUD_TINT = 0.2
_LEAST_CLOUD, _LEAST_CLEAR = 0.05, 0.02


@dataclass(frozen=True, slots=True)
class Stretch:
    """One curve for every tile and band of a scene, so that water stays dark and a forest stays green."""

    low: float
    high: float
    gamma: float = 1.0

    @classmethod
    def fit(cls, values: NDArray[Any]) -> Self:
        """`values` are a sample of the scene's pixels, with a row for each band and NaN for no data."""
        values = _without_fill(values)
        whole = cls._between(values[~np.isnan(values)])
        clear = _clear_ground(values)
        if clear.size and whole.apply(np.median(clear, keepdims=True)).item() < _DARKEST_GROUND * 255:
            return cls._between(clear)
        return whole

    @classmethod
    def _between(cls, values: NDArray[Any]) -> Self:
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


def _without_fill(values: NDArray[Any]) -> NDArray[Any]:
    """Fill that is not declared, and cloud that saturates the sensor, are one value that stands far from the rest."""
    for end, inner in ((np.max, 100 - _CLIPPED_PERCENT), (np.min, _CLIPPED_PERCENT)):
        known = values[~np.isnan(values)]
        rest = known[known != end(known)] if known.size else known
        if rest.size and rest.size < known.size * (1 - _CLIPPED_PERCENT / 200):
            near, far = np.percentile(rest, [inner, 100 - inner])
            if 0 < abs(near - far) / 2 < abs(end(known) - near):
                values = np.where(values == end(known), np.nan, values)
    return values


def _clear_ground(values: NDArray[Any]) -> NDArray[Any]:
    """The values between the clouds, or none if the scene does not fall into ground and far brighter white."""
    pixels = values[:, ~np.isnan(values).any(axis=0)]
    light: NDArray[Any] = pixels.mean(axis=0)
    if light.size < 2 or light.min() == light.max():
        return light[:0]
    bright = light > _otsu(np.log(np.maximum(light, abs(light.max()) / 1000)), light)
    if not _LEAST_CLOUD < bright.mean() < 1 - _LEAST_CLEAR:
        return light[:0]
    cloud, ground = np.median(light[bright]), np.median(light[~bright])
    is_white = np.quantile(np.ptp(pixels[:, bright], axis=0) / light[bright], 0.75) < _CLOUD_TINT
    is_bright = cloud > _CLOUD_REFLECTANCE * (1 if light.max() < 10 else 10_000) and cloud > _CLOUD_CONTRAST * ground
    # One band cannot tell cloud from the land beside dark water.
    return pixels[:, ~bright].ravel() if is_white and is_bright and len(values) > 1 else light[:0]


def _otsu(scores: NDArray[Any], values: NDArray[Any]) -> float:
    """The value at which the scores, which rise with the values, part best into two groups."""
    ordered = np.sort(scores) - scores.mean()
    below = np.arange(1, len(ordered))
    return float(np.sort(values)[np.argmax(np.cumsum(ordered)[:-1] ** 2 / (below * (len(ordered) - below)))])
