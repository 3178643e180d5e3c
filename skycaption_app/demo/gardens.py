"""A house and its garden."""

import math
from collections.abc import Sequence

import numpy as np
from affine import Affine

from skycaption_app.demo.canvas import Canvas, Colour, Point, box, disc, slab
from skycaption_app.demo.subjects import CARS

PIXELS_A_METRE = 10

_ROOFS: list[Colour] = [(168, 106, 78), (150, 96, 76), (184, 132, 100), (112, 110, 112), (136, 128, 120)]
_LAWNS: list[Colour] = [(92, 116, 64), (104, 120, 70), (78, 104, 58), (138, 134, 92)]
_WATERS: list[Colour] = [(70, 178, 208), (92, 196, 212), (52, 150, 200), (112, 200, 200), (62, 128, 122)]
_PAVING, _COPING, _GLASS = (190, 180, 164), (226, 220, 206), (34, 42, 52)
_TO_THE_SUN = np.array([-0.7, -0.7])


class Garden:
    """Lengths are in metres: x runs along the street, and y away from it. `place` takes them to the canvas."""

    def __init__(self, canvas: Canvas, place: Affine, width: float, depth: float) -> None:
        self._canvas, self._random = canvas, canvas.random
        self._place, self._width, self._depth = place, width, depth
        self.border = self._placed(box(0, 0, width, depth))
        self.pool: list[Point] | None = None

    def build(self) -> None:
        pick, width = self._random.uniform, self._width
        self._fill(box(0, 0, width, self._depth), (*self._canvas.varied(self._random.choice(_LAWNS), 8), 150))
        self._canvas.draw.polygon(self.border, outline=(70, 68, 56), width=3)
        left, front = pick(2, 4), pick(5, 8)
        right, back = width - pick(3, 5), front + pick(8, 10)
        self._fill(box(right - 4.5, -2, right, front), paving := self._canvas.varied(_PAVING, 16))
        self._fill(box(left + 1, back, left + pick(7, 11), back + pick(2, 3.5)), paving)
        if self._random.random() < 0.6:
            self._car((right - 2.3, front - 3))
        middle, luck = (pick(8, width - 8), back + pick(9, 11)), self._random.random()
        if luck < 0.48:
            self._pool(middle, paving)
        elif luck < 0.6:
            self._trampoline(middle)
        elif luck < 0.72:
            self._tarpaulin(middle)
        roof = self._canvas.varied(self._random.choice(_ROOFS), 10)
        self._roof(left, front - pick(1, 3.5), left + pick(5.5, 7), back - 3, roof)
        self._roof(left, front, right, back, roof)
        if self._random.random() < 0.4:
            self._roof(1, self._depth - 4, 5, self._depth - 1, self._canvas.varied(self._random.choice(_ROOFS), 20))

    def plant(self) -> None:
        """Comes after all the gardens are built, as trees reach over fences."""
        pick, width, depth = self._random.uniform, self._width, self._depth
        if self._random.random() < 0.6:
            for y in np.arange(pick(1, 18), depth, 0.7):
                self._tree((0, y), pick(0.7, 1))
        for _ in range(self._random.randint(2, 6)):
            spots = [(pick(0, width), depth - pick(0, 2)), (pick(0, 2), pick(20, depth)), (pick(1, width / 2), 1)]
            self._tree(self._random.choice(spots), pick(1.2, 3.6))

    def _placed(self, shape: Sequence[Point], at: Point = (0, 0)) -> list[Point]:
        return [self._place @ (x + at[0], y + at[1]) for x, y in shape]

    def _fill(self, shape: Sequence[Point], colour: Sequence[int], at: Point = (0, 0)) -> None:
        self._canvas.draw.polygon(self._placed(shape, at), fill=tuple(colour))

    def _solid(self, shape: Sequence[Point], colour: Colour, at: Point, metres: float) -> None:
        for share in (0.5, 1):
            self._canvas.solid(self._placed(shape, at), (0, 0), colour, height=share * metres * PIXELS_A_METRE / 2)

    def _roof(self, left: float, top: float, right: float, bottom: float, colour: Colour) -> None:
        """A hipped roof, each of whose four slopes is lit by how far it faces the sun."""
        corners, inset = box(left, top, right, bottom), min(right - left, bottom - top) / 2
        ridge = box(left + inset, top + inset, right - inset, bottom - inset)
        self._solid(corners, colour, (0, 0), 0.9 * inset)
        for side in range(4):
            slope = self._placed([corners[side - 1], corners[side], ridge[side], ridge[side - 1]])
            eave, crest = np.array(slope[:2]), np.array(slope[:1:-1])
            down = eave.mean(axis=0) - crest.mean(axis=0)
            light = 0.98 + 0.24 * down @ _TO_THE_SUN / np.linalg.norm(down)
            self._canvas.draw.polygon(slope, _lit(colour, light), _lit(colour, 1.15))
            for share in np.arange(0, 1, 0.45 / inset):
                course = (eave + share * (crest - eave)).ravel().tolist()
                self._canvas.draw.line(course, (30, 20, 16, self._random.randint(10, 50)), 2)
        if inset > 3.6:
            self._solid(slab(0.9, 0.7), (190, 184, 172), (self._random.uniform(left + 3, right - 3), top + 3), 1)

    def _car(self, at: Point) -> None:
        self._solid(_rounded(1.8, 4.4, 6), paint := self._random.choice(CARS), at, 0.8)
        self._fill(_rounded(1.5, 2.8, 6), _GLASS, at)
        self._fill(slab(1.4, 1.5), paint, (at[0], at[1] - 0.15))

    def _pool(self, at: Point, paving: Colour) -> None:
        length, width = self._random.uniform(7, 10.5), self._random.uniform(3.6, 5)
        roundness = self._random.choice([30, 30, 30, 5, 2.6])
        if self._random.random() < 0.15:
            length, roundness = width, 2
        else:
            self._fill(box(-length / 2 - 1.4, -width / 2 - 3, length / 2 + 1.4, width / 2 + 1.3), paving, at)
            for lounger in range(self._random.randint(0, 3)):
                self._solid(slab(0.7, 1.8), (236, 234, 226), (at[0] + 1.3 * lounger, at[1] - width / 2 - 1.7), 0.4)
        self._fill(_rounded(length + 0.9, width + 0.9, roundness), _COPING, at)
        self.pool = self._placed(_rounded(length, width, roundness), at)
        water = self._canvas.varied(self._random.choice(_WATERS), 10)
        self._canvas.draw.polygon(self.pool, _lit(water, 1.1), _lit(water, 0.7), 2)
        for deeper in np.linspace(0.95, 0.3, 9):
            shape = _rounded(length * deeper, width * (0.6 + 0.3 * deeper), roundness)
            self._fill(shape, (*_lit(water, 0.8), 34), (at[0] + length * (0.95 - deeper) / 2.4, at[1]))

    def _trampoline(self, at: Point) -> None:
        self._solid(disc(2.1), (48, 110, 180), at, 0.9)
        self._fill(disc(1.7), (36, 38, 42), at)

    def _tarpaulin(self, at: Point) -> None:
        """From above, it is much like a pool."""
        pick = self._random.uniform
        length, width, blue = pick(4.5, 7), pick(3, 4), self._canvas.varied((64, 136, 200), 14)
        self._solid([(x + pick(-0.3, 0.3), y + pick(-0.3, 0.3)) for x, y in slab(length, width)], blue, at, 1.5)
        for _ in range(9):
            fold = [(pick(-length, length) / 2.3, side * width / 2.3) for side in (-1, 1)]
            self._canvas.draw.line(self._placed(fold, at), _lit(blue, pick(0.75, 1.25)), 2)

    def _tree(self, at: Point, metres: float) -> None:
        """Clumps of leaves, brighter on the sun's side."""
        canvas, radius, middle = self._canvas, metres * PIXELS_A_METRE, np.array(self._place @ at)
        green = canvas.varied(self._random.choice([(56, 82, 44), (70, 92, 48), (46, 70, 46)]), 8)
        crown = [(x * (reach := self._random.uniform(0.8, 1.05)), y * reach) for x, y in disc(radius)]
        canvas.solid(crown, tuple(middle), _lit(green, 0.5), height=radius / 2)
        for _ in range(round(22 * metres**2)):
            angle, out = self._random.uniform(0, math.tau), math.sqrt(self._random.random())
            offset = out * np.array([math.cos(angle), math.sin(angle)])
            light = self._random.gauss(1 + 0.35 * offset @ _TO_THE_SUN, 0.18)
            canvas.draw.circle(tuple(middle + 0.92 * radius * offset), self._random.uniform(1.5, 4), _lit(green, light))


def _lit(colour: Colour, light: float) -> Colour:
    red, green, blue = (min(255, max(0, round(part * light))) for part in colour)
    return red, green, blue


def _rounded(length: float, width: float, power: float) -> list[Point]:
    """A superellipse: an ellipse at a power of 2, and ever more a rectangle above that."""
    return [
        (length / 2 * math.copysign(abs(x) ** (2 / power), x), width / 2 * math.copysign(abs(y) ** (2 / power), y))
        for x, y in disc(1)
    ]
