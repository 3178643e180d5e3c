"""Varied views of a picture and its boxes, for training the detector and for tuning it."""

from io import BytesIO
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageEnhance

from skycaption.model.detection import BLANK

Boxes: TypeAlias = NDArray[np.float32]
"""Rows of left, top, right and bottom."""


class View(NamedTuple):
    """A square of `side` pixels, enlarged by `zoom` from `corner`, and then turned in one of eight ways."""

    corner: tuple[float, float]
    zoom: float
    side: int
    turn: int = 0

    @classmethod
    def holding(
        cls, point: tuple[float, float], size: tuple[int, int], zoom: float, side: int, chance: np.random.Generator
    ) -> "View":
        """A random one that has the point, and as little as it can beyond a picture of that size."""
        span = side / zoom
        room = np.subtract(size, span)
        x, y = np.clip(point - span * chance.uniform(0.15, 0.85, 2), np.minimum(room, 0), np.maximum(room, 0))
        return cls((x, y), zoom, side, int(chance.integers(8)))

    def of(self, picture: Image.Image) -> Image.Image:
        (x, y), span = self.corner, self.side / self.zoom
        part = np.clip([x, y, x + span, y + span], 0, picture.size * 2)
        left, top, right, bottom = np.round((part - [x, y, x, y]) * self.zoom).astype(int).tolist()
        square = Image.new("RGB", (self.side, self.side), (BLANK,) * 3)
        if right > left and bottom > top:
            square.paste(
                picture.resize((right - left, bottom - top), Image.Resampling.BICUBIC, tuple(part)), (left, top)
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

    def moved(self, boxes: Boxes) -> Boxes:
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
