"""Rings round the places where a query matched."""

from PIL import Image, ImageDraw

from skycaption_app.export.results import Row

_RADIUS, _STROKE = 1 / 12, 1 / 112
"""As shares of the picture's longer side. A ring is wider than a cell, so that it leaves a small thing clear."""

_LIKELY, _UNLIKELY, _EDGE = "#ffd60a", "white", "#10161ab0"
_DASHES = 8
# Pillow does not smooth its curves, so they are drawn larger and reduced.
_DRAWN_SIDE = 1024


def with_spots(picture: Image.Image, row: Row) -> Image.Image:
    """`picture` shows the hit's window, at any size. The best ring is boldest, and a weak match's is dashed."""
    if not row["spots"]:
        return picture
    window, side = row["window"], max(_DRAWN_SIDE, *picture.size)
    rings = Image.new("RGBA", (picture.width * side // max(picture.size), picture.height * side // max(picture.size)))
    draw, weak = ImageDraw.Draw(rings), row["matched_by"] == "nothing close"
    arcs = [(360 * dash / _DASHES, 360 * (dash + 0.6) / _DASHES) for dash in range(_DASHES)] if weak else [(0, 360)]
    for number, spot in reversed(list(enumerate(row["spots"]))):
        x = (spot["x"] - window["x"]) / window["width"] * rings.width
        y = (spot["y"] - window["y"]) / window["height"] * rings.height
        stroke = _STROKE * side * (0.7 if number else 1.2)
        for colour, width in ((_EDGE, stroke + _STROKE * side), (_UNLIKELY if weak else _LIKELY, stroke)):
            reach = _RADIUS * side + width / 2
            for start, end in arcs:
                draw.arc((x - reach, y - reach, x + reach, y + reach), start, end, colour, round(width))
    rings, ringed = rings.resize(picture.size, Image.Resampling.BOX), picture.convert("RGB")
    ringed.paste(rings, mask=rings)
    return ringed
