"""Draws a result's box or outline on a picture of it."""

from collections.abc import Sequence

from PIL import Image, ImageChops, ImageDraw, ImageOps

from skycaption.client.results.closeups import Ring
from skycaption_app.export.pictures.views import Picture

_COLOUR, _EDGE = "#ffd60a", "#10161a"
# Pillow does not smooth its lines, so they are drawn larger and reduced.
_FINER = 3


def outlined(
    picture: Picture, rings: Sequence[Ring], side: int, colour: str = _COLOUR, *, tinted: bool = False
) -> Image.Image:
    """The picture, enlarged or reduced to fit `side`, with the rings on it. A tint tells inside from out."""
    image, window = ImageOps.contain(picture.image.convert("RGB"), (side * _FINER,) * 2), picture.window
    draw = ImageDraw.Draw(image)
    across, down = image.width / window.width, image.height / window.height
    lines = [[((x - window.x) * across, (y - window.y) * down) for x, y in ring] for ring in rings]
    if tinted:
        inside = Image.new("1", image.size)
        for line in lines:
            ImageDraw.Draw(ring := Image.new("1", image.size)).polygon(line, 1)
            inside = ImageChops.logical_xor(inside, ring)
        image.paste(colour, mask=inside.convert("L").point(lambda value: value // 5))
    for fill, width in ((_EDGE, 4 * _FINER), (colour, 3 * _FINER - 1)):
        for line in lines:
            draw.line(line, fill, width, "curve")
    return image.reduce(_FINER)
