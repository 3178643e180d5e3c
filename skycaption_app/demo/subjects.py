"""What the drawn scenes show."""

import math
from collections.abc import Callable

from skycaption_app.demo.canvas import SIDE, Canvas, Colour, box, disc, mirrored, slab

_HULL = [(1, 0), (0.7, 0.22), (0.2, 0.32), (-0.95, 0.29)]
_PLANE = [(1, 0), (0.85, 0.09), (0.25, 0.1), (-0.3, 0.95), (-0.42, 0.95), (-0.13, 0.1), (-0.72, 0.07), (-0.97, 0.36)]
_PLANE += [(-1.05, 0.36), (-0.97, 0)]
_WHITE, _CONCRETE, _ASPHALT, _GRASS = (236, 237, 234), (164, 162, 154), (88, 90, 93), (92, 114, 70)
CARS: list[Colour] = [_WHITE, _WHITE, (28, 30, 34), (150, 154, 160), (150, 36, 34), (40, 62, 110), (60, 62, 66)]


def airport(canvas: Canvas) -> None:
    canvas.ground(_GRASS)
    canvas.ground(_CONCRETE, box(0, 0, SIDE, 490))
    canvas.ground(_ASPHALT, box(0, 530, SIDE, 590))
    for x in range(0, SIDE, 50):
        canvas.draw.line((x, 560, x + 28, 560), fill=_WHITE, width=3)
    canvas.draw.line((0, 450, SIDE, 450), fill=(206, 180, 70), width=2)
    canvas.solid(slab(SIDE, 70), (SIDE / 2, 190), (200, 203, 206), height=10)
    for x in range(110, SIDE - 60, 125):
        canvas.draw.line((x, 240, x, 450), fill=(206, 180, 70), width=2)
        canvas.solid(slab(10, 60), (x - 20, 252), (188, 190, 194))
        plane = mirrored(_PLANE, canvas.random.uniform(48, 60))
        canvas.solid(plane, (x, 325), _WHITE, turn=-math.pi / 2, height=6)


def harbour(canvas: Canvas) -> None:
    canvas.ground(canvas.varied((34, 66, 72), 8), mottle=3)
    canvas.ground(_CONCRETE, box(0, 0, SIDE, 150))
    for x in range(90, SIDE, 135):
        canvas.solid(slab(8, 430), (x, 365), (178, 170, 152), height=2)
        for y in range(175, 570, 21):
            for side in (-1, 1):
                if canvas.random.random() < 0.82:
                    length = canvas.random.uniform(16, 25)
                    at = (x + side * (length + 6), y)
                    canvas.solid(mirrored(_HULL, length), at, canvas.varied(_WHITE, 12), turn=math.acos(side), height=2)
                    cabin = canvas.random.choice([(70, 100, 150), (170, 175, 180), (196, 190, 176)])
                    canvas.solid(slab(length * 0.7, length * 0.36), at, cabin, height=1)


def storage_tanks(canvas: Canvas) -> None:
    canvas.ground(canvas.varied((146, 136, 116), 10))
    for edge in range(60, SIDE, 150):
        canvas.draw.line((edge, 0, edge, SIDE), fill=_ASPHALT, width=7)
        canvas.draw.line((0, edge, SIDE, edge), fill=(182, 176, 162), width=4)
    for x in range(135, SIDE, 150):
        for y in range(135, SIDE, 150):
            radius = canvas.random.uniform(40, 56)
            canvas.solid(disc(radius), (x, y), canvas.varied((226, 226, 220), 12), height=13)
            canvas.draw.circle((x, y), radius - 5, outline=(178, 178, 174), width=2)
            canvas.draw.line((x, y, x + radius, y), fill=(140, 140, 138), width=3)


def farmland(canvas: Canvas) -> None:
    crops = [(78, 112, 62), (104, 132, 76), (58, 92, 54), (160, 146, 104), (132, 112, 84)]
    for left in range(0, SIDE, 120):
        top = -canvas.random.randint(0, 100)
        while top < SIDE:
            bottom = top + canvas.random.randint(110, 260)
            canvas.ground(canvas.varied(canvas.random.choice(crops), 8), box(left, top, left + 120, bottom), mottle=4)
            for x in range(left, left + 120, 7):
                canvas.draw.line((x, top, x, bottom), fill=(30, 36, 20, 30), width=2)
            canvas.draw.rectangle((left, top, left + 120, bottom), outline=(150, 144, 116), width=2)
            top = bottom


def forest(canvas: Canvas) -> None:
    canvas.ground((34, 50, 32))
    for _ in range(1500):
        canvas.tree(canvas.anywhere(), canvas.random.uniform(8, 17))


def car_park(canvas: Canvas) -> None:
    canvas.ground(canvas.varied(_ASPHALT, 14), mottle=5)
    for middle in range(60, SIDE, 135):
        for x in range(0, SIDE, 22):
            canvas.draw.line((x, middle - 44, x, middle + 44), fill=(210, 210, 204), width=1)
            for y in (middle - 22, middle + 22):
                if canvas.random.random() < 0.8:
                    paint = canvas.varied(canvas.random.choice(CARS), 10)
                    canvas.solid(slab(15, 36), (x + 11, y), paint, height=2)
                    canvas.draw.rectangle((x + 5, y - 9, x + 17, y + 12), fill=(32, 40, 48))
                    canvas.draw.rectangle((x + 5, y - 3, x + 17, y + 8), fill=paint)


def beach(canvas: Canvas) -> None:
    phase = canvas.random.uniform(0, math.tau)

    def shore(y: float) -> list[tuple[float, float]]:
        return [(x, y + 18 * math.sin(x / 110 + phase) + 5 * math.sin(x / 23 + y)) for x in range(0, SIDE + 1, 6)]

    canvas.ground((208, 190, 152), mottle=5)
    canvas.ground((170, 154, 122), [*shore(290), (SIDE, SIDE), (0, SIDE)], mottle=3)
    for depth in range(14):
        water = (112 - 6 * depth, 156 - 4 * depth, 142 - 2 * depth)
        canvas.ground(water, [*shore(325 + 20 * depth), (SIDE, SIDE), (0, SIDE)], mottle=4)
    for y, spread in ((325, 4), (375, 9), (440, 6)):
        for x, crest in shore(y) * 14:
            at = (x + canvas.random.gauss(0, 5), crest + canvas.random.gauss(0, spread))
            canvas.draw.circle(at, canvas.random.uniform(1, 4), fill=(245, 248, 246, 110))


def running_track(canvas: Canvas) -> None:
    canvas.ground(canvas.varied((128, 130, 116), 10))
    for _ in range(260):
        canvas.tree(canvas.anywhere(), canvas.random.uniform(9, 15))
    canvas.draw.rounded_rectangle((140, 235, 580, 485), 125, fill=(166, 84, 70))
    for lane in range(0, 36, 7):
        canvas.draw.rounded_rectangle(
            (142 + lane, 237 + lane, 578 - lane, 483 - lane), 123 - lane, outline=(214, 170, 160)
        )
    canvas.ground((72, 122, 68), box(235, 275, 485, 445), mottle=4)
    for outline in ((240, 280, 480, 440), (240, 280, 360, 440), (240, 318, 278, 402), (442, 318, 480, 402)):
        canvas.draw.rectangle(outline, outline=_WHITE, width=2)
    canvas.draw.circle((360, 360), 24, outline=_WHITE, width=2)


SUBJECTS: dict[str, Callable[[Canvas], None]] = {
    draw.__name__: draw for draw in (airport, beach, car_park, farmland, forest, harbour, running_track, storage_tanks)
}
