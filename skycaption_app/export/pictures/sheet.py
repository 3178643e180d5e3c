"""Draws results as a contact sheet."""

import math
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont, ImageOps

from skycaption import Client
from skycaption.client.files import replacing
from skycaption_app.export import results
from skycaption_app.export.pictures import fonts
from skycaption_app.export.pictures.spots import with_spots
from skycaption_app.terminal import plain, say

MOST_CARDS = 200
SIDE = 224
INK, FAINT, GOOD, WARNING = "#1b2430", "#5d6878", "#16703c", "#a35200"

_GAP, _BETWEEN, _HEADER, _LINE = 18, 4, 62, 17
_VERDICTS = {"words": GOOD, "appearance": "#1d5fa8", "nothing close": WARNING}


class Text(NamedTuple):
    """It is wrapped to at most so many lines."""

    words: str
    colour: str = INK
    lines: int = 1


class Card(NamedTuple):
    """One result: its pictures side by side, then its name with `figure` at the right, then the texts."""

    pictures: Sequence[Image.Image | None]
    name: str
    figure: str = ""
    texts: Sequence[Text] = ()


def save_sheet(client: Client, rows: Sequence[results.Row], title: str, path: Path) -> None:
    shown = rows[:MOST_CARDS]
    previews = {item.id: item.preview for item in client.get_items([row["id"] for row in shown], previews=True)}
    notice = results.NOTHING_CLOSE if all(map(results.is_weak, shown)) else ""
    draw_cards([_card(row, previews.get(row["id"])) for row in shown], title, path, notice)
    say(f"Drew {'the hits' if len(shown) == len(rows) else f'the first {len(shown)} hits'} in {path}")


def draw_cards(cards: Sequence[Card], title: str, path: Path, notice: str = "", side: int = SIDE) -> None:
    across = max(len(card.pictures) for card in cards)
    width = across * (side + _BETWEEN) - _BETWEEN
    columns = min(len(cards), math.ceil((5 if len(cards) <= 30 else 10) / across))
    lines = 1 + max(sum(text.lines for text in card.texts) for card in cards)
    cell = (width + _GAP, side + lines * _LINE + _GAP + 6)
    small = fonts.font(14)
    notices = wrapped(notice, small, columns * cell[0] - _GAP, 2) if notice else []
    top = _HEADER + len(notices) * _LINE
    size = (columns * cell[0] + _GAP, top + math.ceil(len(cards) / columns) * cell[1])
    sheet = Image.new("RGB", size, "white")
    draw, large = ImageDraw.Draw(sheet), fonts.font(22)
    draw.text((_GAP, _GAP), wrapped(title, large, size[0] - 2 * _GAP, 1)[0], INK, large)
    draw.text((_GAP, _HEADER - 12), "\n".join(notices), WARNING, small, spacing=2)
    for position, card in enumerate(cards):
        x, y = _GAP + position % columns * cell[0], top + position // columns * cell[1]
        for number, picture in enumerate(card.pictures):
            if picture:
                sheet.paste(ImageOps.pad(picture, (side, side), color="#eef0f3"), (x + number * (side + _BETWEEN), y))
        _label(draw, card, x, y + side + 6, width)
    with replacing(path) as draft:
        sheet.save(draft)


def _card(row: results.Row, jpeg: bytes | None) -> Card:
    picture = with_spots(ImageOps.contain(Image.open(BytesIO(jpeg)), (SIDE, SIDE)), row) if jpeg else None
    colour = _VERDICTS[row["matched_by"]]
    texts = [Text(results.match_label(row), colour), Text(results.caption_label(row), INK, 3)]
    texts.append(Text(results.reason(row), colour, 2))
    name = f"{row['rank']}. {Path(row['source']).name}"
    return Card([picture], name, f"{row['score']:.3f}", [text for text in texts if text.words])


def _label(draw: ImageDraw.ImageDraw, card: Card, x: int, y: int, width: int) -> None:
    font = fonts.font(12)
    draw.text((x + width, y), card.figure, FAINT, font, anchor="ra")
    coloured = [(wrapped(card.name, font, width - font.getlength(card.figure) - 8, 1)[0], FAINT)]
    coloured += [(line, text.colour) for text in card.texts for line in wrapped(text.words, font, width, text.lines)]
    for number, (line, fill) in enumerate(coloured):
        draw.text((x, y + number * _LINE), line, fill, font)


def wrapped(text: str, font: ImageFont.FreeTypeFont, width: float, most: int) -> list[str]:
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
