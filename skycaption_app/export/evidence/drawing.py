"""What is drawn on imagery: outlines, a scale bar, and a caption below."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
from PIL import Image, ImageDraw

from skycaption_app.export.pictures import fonts
from skycaption_app.export.pictures.sheet import FAINT, INK, wrapped

_EDGE = "#10161a"
# Pillow does not smooth its lines, so they are drawn larger and reduced.
_FINER = 2
_MARGIN, _LINE = 12, 22


class Pen(NamedTuple):
    """`tint` is how much of the colour fills the shape. One under `least` pixels long is drawn as a dot."""

    colour: str
    width: float = 2
    tint: float = 0
    edged: bool = True
    least: float = 0


def trace(image: Image.Image, shapes: Any, pen: Pen) -> None:
    """The shapes are in the image's pixels."""
    polygons = shapely.get_parts(shapely.get_parts(np.asarray(shapes, object)))
    polygons = polygons[shapely.intersects(shapely.envelope(polygons), shapely.box(0, 0, *image.size))]
    if not len(polygons):
        return
    bounds = shapely.bounds(polygons)
    is_tiny = (bounds[:, 2:] - bounds[:, :2]).max(1) < pen.least
    polygons[is_tiny] = shapely.buffer(shapely.centroid(polygons[is_tiny]), pen.width / 2, quad_segs=2)
    # The largest first, as one may lie in another's hole.
    rings, whose = shapely.get_rings(
        polygons[np.argsort(-np.prod(bounds[:, 2:] - bounds[:, :2], 1))], return_index=True
    )
    points, ends = (
        (_FINER * shapely.get_coordinates(rings)).ravel().tolist(),
        2 * shapely.get_num_coordinates(rings).cumsum(),
    )
    lines = [points[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    size, width = (_FINER * image.width, _FINER * image.height), round(_FINER * pen.width)
    if pen.tint:
        draw = ImageDraw.Draw(mask := Image.new("L", size))
        for line, is_outer in zip(lines, np.diff(whose, prepend=-1) > 0, strict=True):
            draw.polygon(line, round(255 * pen.tint) if is_outer else 0)
        image.paste(pen.colour, mask=mask.reduce(_FINER))
    strokes = [(_EDGE, width + 3, 170)] * pen.edged + [(pen.colour, width, 255)]
    for colour, thickness, strength in strokes if width else ():
        draw = ImageDraw.Draw(mask := Image.new("L", size))
        for line in lines:
            draw.line(line, strength, thickness, "curve" if len(lines) < 1000 else None)
        image.paste(colour, mask=mask.reduce(_FINER))


def add_scale(image: Image.Image, unit_a_pixel: float, unit: str, *, north_up: bool) -> None:
    """A bar of a round length in the bottom left corner."""
    most = unit_a_pixel * min(image.width / 4, 220)
    power = 10.0 ** math.floor(math.log10(most))
    length = max(step * power for step in (1, 2, 5) if step * power <= most * 1.001)
    words = f"{length / 1000:g} km" if unit == "m" and length >= 1000 else f"{length:g} {unit}"
    words += "    N \N{UPWARDS ARROW}" if north_up else ""
    draw, font = ImageDraw.Draw(image, "RGBA"), fonts.font(15)
    left, right, base = 2 * _MARGIN, 2 * _MARGIN + round(length / unit_a_pixel), image.height - 2 * _MARGIN + 3
    draw.rounded_rectangle((left - 10, base - 19, right + font.getlength(words) + 20, base + 9), 4, "#ffffffe0")
    draw.line([(left, base - 9), (left, base), (right, base), (right, base - 9)], INK, 2)
    draw.text((right + 10, base + 1), words, INK, font, anchor="ls")


def captioned(image: Image.Image, heading: str, lines: Sequence[str]) -> Image.Image:
    large, small, width = fonts.font(17), fonts.font(15), image.width - 2 * _MARGIN
    texts = [(line, INK, large) for line in wrapped(heading, large, width, 2)]
    texts += [(line, FAINT, small) for text in lines for line in wrapped(text, small, width, 1)]
    page = Image.new("RGB", (image.width, image.height + _LINE * len(texts) + 2 * _MARGIN), "white")
    page.paste(image)
    draw = ImageDraw.Draw(page)
    for number, (text, colour, font) in enumerate(texts):
        draw.text((_MARGIN, image.height + _MARGIN + _LINE * number + 16), text, colour, font, anchor="ls")
    return page


def side_by_side(images: Sequence[Image.Image]) -> Image.Image:
    size = sum(each.width + _MARGIN for each in images) - _MARGIN, max(each.height for each in images)
    page, left = Image.new("RGB", size, "white"), 0
    for each in images:
        page.paste(each, (left, 0))
        left += each.width + _MARGIN
    return page
