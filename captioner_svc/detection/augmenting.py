"""Varied views of a picture and its boxes, for training the detector and for tuning it."""

from collections.abc import Iterable
from io import BytesIO
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageEnhance

from skycaption.model.detection import BLANK

Boxes: TypeAlias = NDArray[np.float32]
"""Rows of left, top, right and bottom."""

Bounds: TypeAlias = tuple[float, float, float, float]


class View(NamedTuple):
    """A square of `side` pixels, enlarged by `zoom` from `corner`, and then turned in one of eight ways."""

    corner: tuple[float, float]
    zoom: float
    side: int
    turn: int = 0

    @classmethod
    def holding(
        cls, point: tuple[float, float], bounds: Bounds, zoom: float, side: int, chance: np.random.Generator
    ) -> "View":
        """A random one that has the point, and as little as it can beyond those bounds."""
        span = side / zoom
        near, far = np.array(bounds[:2]), np.subtract(bounds[2:], span)
        x, y = np.clip(point - span * chance.uniform(0.15, 0.85, 2), np.minimum(near, far), np.maximum(near, far))
        return cls((x, y), zoom, side, int(chance.integers(8)))

    def of(self, picture: Image.Image) -> Image.Image:
        return self.of_parts([(picture, (0, 0, *picture.size))])

    def of_parts(self, parts: Iterable[tuple[Image.Image, Bounds]]) -> Image.Image:
        """Each part is a picture, and the bounds that it shows."""
        (x, y), span, square = self.corner, self.side / self.zoom, Image.new("RGB", (self.side,) * 2, (BLANK,) * 3)
        for picture, bounds in parts:
            low, high = np.tile(bounds[:2], 2), np.tile(bounds[2:], 2)
            part = np.clip([x, y, x + span, y + span], low, high)
            left, top, right, bottom = np.round((part - [x, y, x, y]) * self.zoom).astype(int).tolist()
            if right > left and bottom > top:
                own = ((part - low) * (np.tile(picture.size, 2) / (high - low))).clip(0, picture.size * 2)
                square.paste(
                    picture.resize((right - left, bottom - top), Image.Resampling.BICUBIC, tuple(own)), (left, top)
                )
        turns = (Image.Transpose.FLIP_LEFT_RIGHT, Image.Transpose.FLIP_TOP_BOTTOM, Image.Transpose.TRANSPOSE)
        for bit, turn in enumerate(turns):
            square = square.transpose(turn) if self.turn >> bit & 1 else square
        return square

    def placed(self, points: NDArray[Any]) -> NDArray[np.float64]:
        """From the picture's pixels. The last axis is x and y."""
        placed: NDArray[np.float64] = (points - np.array(self.corner)) * self.zoom
        placed = np.where([self.turn & 1, self.turn & 2], self.side - placed, placed)
        return placed[..., ::-1] if self.turn & 4 else placed

    def moved(self, boxes: NDArray[Any]) -> Boxes:
        return np.sort(self.placed(boxes.reshape(-1, 2, 2)), axis=1).reshape(-1, 4).astype(np.float32)


def recoloured(picture: Image.Image, chance: np.random.Generator, by: float) -> Image.Image:
    for change in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        picture = change(picture).enhance(float(np.exp(chance.normal(-0.3 * by, by))))
    gains = np.exp(chance.normal(0, by / 5, 3))
    return Image.fromarray((np.asarray(picture) * gains).clip(0, 255).astype(np.uint8))


def coarsened(picture: Image.Image, times: float) -> Image.Image:
    """As an archive would keep it, had its pixels been so many times as large."""
    jpeg = BytesIO()
    picture.resize((round(picture.width / times), round(picture.height / times))).save(jpeg, "JPEG", quality=75)
    return Image.open(jpeg).resize(picture.size, Image.Resampling.BICUBIC)
