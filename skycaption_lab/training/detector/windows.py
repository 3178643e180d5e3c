"""Training windows, cut at many scales from labelled pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from captioner_svc.detection.augmenting import Boxes, View, coarsened, recoloured
from skycaption.model.detection import BLANK, MOST_ZOOM, USUAL_LENGTH, WINDOW

_QUARTERS = [(x, y) for y in (0, WINDOW // 2) for x in (0, WINDOW // 2)]


@dataclass(frozen=True, slots=True)
class Picture:
    """`boxes` has the objects of each kind. The kinds in `maybe` can be there unlabelled too, and no others can.

    Windows are cut round its `subjects`, or else as for an object of that `length`, and shrink it to no less than
    `least` pixels. One that is `held` validates. `polygons` has the outlines that people drew, by their boxes.
    `mistakes` are things that a detector wrongly took for each kind.
    """

    path: Path
    set: str
    held: bool
    boxes: dict[str, Boxes]
    maybe: frozenset[str]
    subjects: tuple[Boxes, ...] = ()
    least: int = 140
    length: float = USUAL_LENGTH
    polygons: dict[tuple[float, ...], Any] = field(default_factory=dict)
    mistakes: dict[str, Boxes] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Patch:
    """The part of a window that shows one picture."""

    picture: Picture
    view: View
    corner: tuple[int, int] = (0, 0)

    def in_window(self, boxes: Boxes) -> Boxes:
        return self.view.moved(boxes) + np.tile(self.corner, 2).astype(np.float32)

    @property
    def bounds(self) -> Boxes:
        x, y = self.corner
        return np.array([x, y, x + self.view.side, y + self.view.side], np.float32)


def windows_of(
    pictures: Sequence[Picture], others: Sequence[Picture], count: int, seed: int
) -> Iterator[tuple[Image.Image, list[Patch]]]:
    """Each picture in turn. One that would fill little of a window shares it with three more, some of them `others`."""
    for number in range(count):
        chance = np.random.default_rng([seed, number])
        first = pictures[number * len(pictures) // count if count < len(pictures) else number % len(pictures)]
        window, (square, view) = Image.new("RGB", (WINDOW, WINDOW), (BLANK,) * 3), _cut(first, None, chance)
        patches, squares = [Patch(first, view)], [square]
        if view.side < WINDOW:
            for corner in _QUARTERS[1:]:
                among = others if chance.random() < 0.35 else pictures
                picture = among[int(chance.integers(len(among)))]
                square, view = _cut(picture, WINDOW // 2, chance)
                patches.append(Patch(picture, view, corner))
                squares.append(square)
        for patch, square in zip(patches, squares, strict=True):
            window.paste(square, patch.corner)
        yield window, patches


def _cut(picture: Picture, side: int | None, chance: np.random.Generator) -> tuple[Image.Image, View]:
    """Round one of its objects, which is mostly of about the usual length, and now and then far from it."""
    image = Image.open(picture.path).convert("RGB")
    point, length = chance.uniform(0, image.size), picture.length * np.exp(chance.normal(0, 0.4))
    if kinds := [boxes for boxes in picture.subjects if len(boxes)]:
        boxes = kinds[chance.integers(len(kinds))]
        length = np.median((boxes[:, 2:] - boxes[:, :2]).max(1))
        if chance.random() < 0.85:
            point = boxes[chance.integers(len(boxes))].reshape(2, 2).mean(0)
    spread = 0.4 if chance.random() < 0.7 else 0.9
    zoom = USUAL_LENGTH / length * np.exp(chance.normal(0, spread))
    zoom = float(np.clip(zoom, picture.least / max(image.size), MOST_ZOOM))
    side = side or (WINDOW if zoom * np.sqrt(np.prod(image.size)) > 0.7 * WINDOW else WINDOW // 2)
    view = View.holding(tuple(point), (0, 0, *image.size), zoom, side, chance)
    square = recoloured(view.of(image), chance, 0.2)
    # Down to where the object would be a dozen pixels long.
    if chance.random() < 0.45 and (most := min(length * zoom / 12, MOST_ZOOM)) > 1:
        square = coarsened(square, chance.uniform(1, most))
    return square, view
