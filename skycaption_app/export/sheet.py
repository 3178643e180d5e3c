"""Draws hits as a contact sheet."""

import math
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from skycaption import Client
from skycaption_app.export import fonts, results
from skycaption_app.export.files import replacing
from skycaption_app.export.spots import with_spots
from skycaption_app.terminal import plain, say

_MOST_HITS = 200
_SIDE, _GAP, _HEADER, _LINE = 224, 18, 62, 17
_TEXT_LINES = 7
_INK, _FAINT, _WARNING = "#1b2430", "#5d6878", "#a35200"
_VERDICTS = {"words": "#16703c", "appearance": "#1d5fa8", "nothing close": _WARNING}


def save_sheet(client: Client, rows: Sequence[results.Row], title: str, path: Path) -> None:
    shown = rows[:_MOST_HITS]
    previews = {item.id: item.preview for item in client.get_items([row["id"] for row in shown], previews=True)}
    columns = min(len(shown), 5 if len(shown) <= 30 else 10)
    cell = (_SIDE + _GAP, _SIDE + _TEXT_LINES * _LINE + _GAP + 6)
    small = fonts.font(14)
    notice = _lines(results.NOTHING_CLOSE, small, columns * cell[0] - _GAP, 2) if results.is_weak(shown[0]) else []
    top = _HEADER + len(notice) * _LINE
    size = (columns * cell[0] + _GAP, top + math.ceil(len(shown) / columns) * cell[1])
    sheet = Image.new("RGB", size, "white")
    draw, large = ImageDraw.Draw(sheet), fonts.font(22)
    draw.text((_GAP, _GAP), _lines(title, large, size[0] - 2 * _GAP, 1)[0], _INK, large)
    draw.text((_GAP, _HEADER - 12), "\n".join(notice), _WARNING, small, spacing=2)
    for position, row in enumerate(shown):
        x, y = _GAP + position % columns * cell[0], top + position // columns * cell[1]
        if jpeg := previews.get(row["id"]):
            picture = with_spots(ImageOps.contain(Image.open(BytesIO(jpeg)), (_SIDE, _SIDE)), row)
            sheet.paste(ImageOps.pad(picture, (_SIDE, _SIDE), color="#eef0f3"), (x, y))
        _label(draw, row, x, y + _SIDE + 6)
    with replacing(path) as draft:
        sheet.save(draft)
    say(f"Drew {'the hits' if len(shown) == len(rows) else f'the first {len(shown)} hits'} in {path}")


def _label(draw: ImageDraw.ImageDraw, row: results.Row, x: int, y: int) -> None:
    font = fonts.font(12)
    score = f"{row['score']:.3f}"
    draw.text((x + _SIDE, y), score, _FAINT, font, anchor="ra")
    name = _lines(f"{row['rank']}. {Path(row['source']).name}", font, _SIDE - font.getlength(score) - 8, 1)
    caption = _lines(results.caption_label(row), font, _SIDE, 3)
    why = _lines(results.reason(row), font, _SIDE, 2)
    colour = _VERDICTS[row["matched_by"]]
    coloured = [(name[0], _FAINT), *((line, _INK) for line in caption), *((line, colour) for line in why)]
    if match := results.match_label(row):
        coloured.insert(1, (match, colour))
    for number, (line, fill) in enumerate(coloured):
        draw.text((x, y + number * _LINE), line, fill, font)


def _lines(text: str, font: ImageFont.FreeTypeFont, width: float, most: int) -> list[str]:
    """The text wrapped to a width in pixels, and cut short with dots if it does not fit."""
    lines = [""]
    for word in plain(text[:400]).split():
        if lines[-1] and len(lines) < most and font.getlength(f"{lines[-1]} {word}") > width:
            lines.append(word)
        else:
            lines[-1] = f"{lines[-1]} {word}".strip()
    for number, line in enumerate(lines):
        while font.getlength(lines[number]) > width:
            line = line[:-1]
            lines[number] = f"{line}..."
    return lines
