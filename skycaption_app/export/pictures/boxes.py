"""Draws photos with their objects' boxes, the relations between them, and their descriptions."""

import math
import textwrap
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from PIL import Image, ImageDraw

from skycaption import PhotoDescription
from skycaption.client.files import replacing
from skycaption.client.queries import naming
from skycaption.imagery import Location, open_image
from skycaption_app.export.pictures import fonts
from skycaption_app.terminal import plain

Point = tuple[float, float]
Rectangle = tuple[float, float, float, float]

_COLOURS = ("#ffd60a", "#4cc9f0", "#ff8fab", "#80ed99", "#ff9f1c", "#c8b6ff")
_INK, _PAPER = "#1b2430", "white"
_GAP, _LINE, _TEXT_LINES = 16, 24, 3
_ARROWHEAD, _TAG_HEIGHT = 14, 21


def save_drawing(described: Sequence[tuple[str, PhotoDescription]], out: Path) -> None:
    """Several photos are drawn side by side."""
    side = 900 if len(described) == 1 else 560
    panels = [_panel(file, description, side) for file, description in described]
    across = math.ceil(math.sqrt(len(panels)))
    rows = [panels[start : start + across] for start in range(0, len(panels), across)]
    heights = [max(panel.height for panel in row) + _GAP for row in rows]
    width = max(sum(panel.width + _GAP for panel in row) for row in rows)
    sheet = Image.new("RGB", (width + _GAP, sum(heights) + _GAP), _PAPER)
    for number, row in enumerate(rows):
        left = _GAP
        for panel in row:
            sheet.paste(panel, (left, _GAP + sum(heights[:number])))
            left += panel.width + _GAP
    with replacing(out) as draft:
        sheet.save(draft)


def _panel(file: str, description: PhotoDescription, side: int) -> Image.Image:
    with naming(file), open_image(Location.of(file)) as reader:
        picture = Image.fromarray(reader.picture(max_side=side))
    scale = side / max(picture.size)
    photo = picture.resize((max(round(picture.width * scale), 1), max(round(picture.height * scale), 1)))
    _Marks(photo).add(description)
    width = max(photo.width, side // 2)
    lines = textwrap.wrap(plain(description.text), width // 9, max_lines=_TEXT_LINES, placeholder=" ...")
    panel = Image.new("RGB", (width, photo.height + 8 + _LINE * len(lines)), _PAPER)
    panel.paste(photo)
    for number, line in enumerate(lines):
        ImageDraw.Draw(panel).text((0, photo.height + 8 + _LINE * number), line, _INK, fonts.font(15))
    return panel


class _Marks:
    def __init__(self, photo: Image.Image) -> None:
        self._width, self._height = photo.size
        self._draw = ImageDraw.Draw(photo)
        self._font = fonts.font(14)
        self._tags: list[Rectangle] = []

    def add(self, description: PhotoDescription) -> None:
        objects = description.objects
        colours = dict(zip(dict.fromkeys(each.label for each in objects), cycle(_COLOURS)))
        right, bottom = self._width - 1, self._height - 1
        boxes = [(b.left * right, b.top * bottom, b.right * right, b.bottom * bottom) for b in (o.box for o in objects)]
        for each, box in zip(objects, boxes, strict=True):
            self._draw.rectangle(box, outline=colours[each.label], width=3)
        # Several people on one boat share one "on".
        words: dict[tuple[str, str], Point] = {}
        for relation in description.relations:
            start, end = _centre(boxes[relation.subject]), _centre(boxes[relation.object])
            self._arrow(start, end)
            beside = (start[0] + end[0]) / 2 + _ARROWHEAD, (start[1] + end[1]) / 2
            words.setdefault((objects[relation.subject].label, relation.preposition), beside)
        for each, box in zip(objects, boxes, strict=True):
            self._tag(f"{each.label} {each.score:.2f}", (box[0], box[1] - _TAG_HEIGHT), colours[each.label])
        for (_, preposition), corner in words.items():
            self._tag(preposition, corner, _PAPER)

    def _arrow(self, start: Point, end: Point) -> None:
        """White on dark, so that it shows on any photo."""
        angle = math.atan2(end[1] - start[1], end[0] - start[0])
        barbs = [
            (end[0] - _ARROWHEAD * math.cos(angle + turn), end[1] - _ARROWHEAD * math.sin(angle + turn))
            for turn in (-0.5, 0.5)
        ]
        for colour, width in ((_INK, 7), (_PAPER, 3)):
            for point in (start, *barbs):
                self._draw.line([point, end], colour, width)
            self._draw.circle(start, width / 2 + 3, colour)

    def _tag(self, text: str, corner: Point, colour: str) -> None:
        """Moved into the photo, and then up until it hides no other tag."""
        width, height = self._font.getlength(text) + 10, _TAG_HEIGHT
        left, top = max(min(corner[0], self._width - width), 0), max(min(corner[1], self._height - height), 0)
        while top >= 4 and any(
            left < tag[2] and tag[0] < left + width and top < tag[3] and tag[1] < top + height for tag in self._tags
        ):
            top -= 4
        self._tags.append((left, top, left + width, top + height))
        self._draw.rectangle(self._tags[-1], colour)
        self._draw.text((left + 5, top + height / 2), text, _INK, self._font, anchor="lm")


def _centre(box: Rectangle) -> Point:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
