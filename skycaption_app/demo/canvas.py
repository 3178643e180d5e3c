"""A patch of ground to draw on, from straight above."""

import math
import random
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

Colour = tuple[int, int, int]
Point = tuple[float, float]
Size = tuple[int, int]

SIDE = 720
# The picture is turned at random, and this middle part has no empty corners at any angle.
_SEEN = 500
_SHADOW = (12, 16, 20, 130)


class Canvas:
    def __init__(self, seed: str, side: int = SIDE) -> None:
        self._size = (side, side)
        self.random = random.Random(seed)
        self._noise = np.random.default_rng(self.random.getrandbits(32))
        clouds = np.sum([self._cloud(cells * side // SIDE) for cells in (5, 18, 70, 240)], axis=0)
        self._mottling = Image.fromarray((128 + 20 * clouds).clip(0, 255).astype(np.uint8))
        self._image = Image.new("RGB", self._size)
        self.draw = ImageDraw.Draw(self._image, "RGBA")

    def ground(self, colour: Colour, outline: Sequence[Point] | None = None, mottle: float = 7) -> None:
        """Fills an outline, or everything, with a colour that varies at several scales."""
        ramps = (
            [min(255, max(0, round(part + (level - 128) * mottle / 40))) for level in range(256)] for part in colour
        )
        texture = Image.merge("RGB", [self._mottling.point(ramp) for ramp in ramps])
        mask = Image.new("L", self._size, 0 if outline else 255)
        if outline:
            ImageDraw.Draw(mask).polygon(list(outline), fill=255)
        self._image.paste(texture, mask=mask)

    def solid(self, shape: Sequence[Point], at: Point, colour: Colour, *, turn: float = 0, height: float = 3) -> None:
        """Something that casts a shadow. `turn` is in radians."""
        cos, sin = math.cos(turn), math.sin(turn)
        points = [(at[0] + x * cos - y * sin, at[1] + x * sin + y * cos) for x, y in shape]
        self.draw.polygon([(x + height, y + height) for x, y in points], fill=_SHADOW)
        self.draw.polygon(points, fill=colour)

    def tree(self, at: Point, radius: float) -> None:
        green = self.varied((48, 74, 42), 12)
        self.solid(disc(radius), at, green, height=radius / 2)
        for _ in range(14):
            x, y = (centre + self.random.uniform(-0.75, 0.65) * radius for centre in at)
            self.draw.circle((x, y), radius * self.random.uniform(0.15, 0.35), fill=self.varied(green, 22))

    def varied(self, colour: Colour, spread: int) -> Colour:
        shift = self.random.randint(-spread, spread)
        red, green, blue = (min(255, max(0, part + shift + self.random.randint(-3, 3))) for part in colour)
        return red, green, blue

    def anywhere(self) -> Point:
        return self.random.uniform(0, self._image.width), self.random.uniform(0, self._image.height)

    def weather(self, strength: float) -> None:
        """Stains all that is drawn, as no real roof or road is of one colour."""
        stains = 1 + strength * (np.asarray(self._mottling, np.float32)[::-1, :, None] - 128) / 40
        self._image.paste(Image.fromarray((np.asarray(self._image) * stains).clip(0, 255).astype(np.uint8)))

    def photograph(
        self, turn: float | None = None, seen: Size = (_SEEN, _SEEN), size: Size = (256, 256)
    ) -> Image.Image:
        """The middle, turned by so many degrees to the left, and hazy, soft and grainy as if through a lens."""
        left, top = ((whole - part) // 2 for whole, part in zip(self._size, seen, strict=True))
        turned = self._image.rotate(self.random.uniform(0, 360) if turn is None else turn, Image.Resampling.BICUBIC)
        soft = turned.crop((left, top, left + seen[0], top + seen[1])).filter(ImageFilter.GaussianBlur(0.9))
        pixels = np.asarray(soft.resize(size, Image.Resampling.LANCZOS)) * 0.9 + 12
        return Image.fromarray((pixels + self._noise.normal(0, 2.5, (*size[::-1], 1))).clip(0, 255).astype(np.uint8))

    def _cloud(self, cells: int) -> np.ndarray:
        coarse = Image.fromarray(self._noise.standard_normal((cells, cells), dtype=np.float32))
        return np.asarray(coarse.resize(self._size, Image.Resampling.BICUBIC))


def box(left: float, top: float, right: float, bottom: float) -> list[Point]:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def slab(length: float, width: float) -> list[Point]:
    return box(-length / 2, -width / 2, length / 2, width / 2)


def disc(radius: float) -> list[Point]:
    return [(radius * math.cos(step * math.tau / 40), radius * math.sin(step * math.tau / 40)) for step in range(40)]


def mirrored(half: Sequence[Point], scale: float) -> list[Point]:
    """A shape that is the same on both sides of the x axis."""
    return [(x * scale, y * scale) for x, y in (*half, *((x, -y) for x, y in reversed(half)))]
