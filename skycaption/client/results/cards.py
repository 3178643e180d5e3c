"""Results as cards of HTML. Plain elements, since Jupyter drops SVG from a notebook that it does not trust."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple, Protocol

from skycaption.imagery.types import Window

SIDE = 176
YELLOW = "#ffd60a"
KIND_COLOURS = {"appeared": "#00c8ff", "vanished": "#ff2d55", "changed": YELLOW}

_GAP = 4


class Previewed(Protocol):
    """An item of the archive."""

    @property
    def window(self) -> Window: ...

    @property
    def preview(self) -> bytes | None: ...


class Frame(NamedTuple):
    """A box or a ring to draw, in the source's pixels."""

    box: Window
    line: str = f"solid {YELLOW}"
    is_round: bool = False


def grid(cards: Iterable[str], notes: Sequence[str]) -> str:
    heading = f'<p class="tex2jax_ignore mathjax_ignore">{escape(" ".join(notes))}</p>' if notes else ""
    return f'{heading}<div style="display:flex;flex-wrap:wrap;gap:12px">{"".join(cards)}</div>'


def card(rank: int, pictures: Sequence[str], figure: str, words: str, source: str) -> str:
    name, width = source.rstrip("/").rpartition("/")[2], len(pictures) * (SIDE + _GAP) - _GAP
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" style="width:{width}px;font-size:12px;overflow-wrap:anywhere">'
        f'<div style="display:flex;gap:{_GAP}px">{"".join(pictures)}</div>'
        f"<b>{rank}</b> · {figure}<br>{escape(words)}{'<br>' if words else ''}"
        f'<span style="opacity:0.65" title="{escape(source)}">{escape(name)}</span></div>'
    )


def match_figure(match: float) -> str:
    """Rounded down, so that no weak match reads as 50%."""
    return f"match {int(100 * match)}%"


def picture(item: Previewed | None, view: Window, frames: Iterable[Frame]) -> str:
    """That window of the source, which lies within the item."""
    if not (item and item.preview):
        return ""
    scale = SIDE / max(view.width, view.height)

    def placed(box: Window) -> str:
        left, top, width, height = (scale * each for each in (box.x - view.x, box.y - view.y, box.width, box.height))
        return f"position:absolute;left:{left:.0f}px;top:{top:.0f}px;width:{width:.0f}px;height:{height:.0f}px"

    drawn = "".join(
        f'<span style="{placed(box)};box-sizing:border-box;border:2px {line};border-radius:{50 * is_round}%"></span>'
        for box, line, is_round in frames
    )
    jpeg = f"data:image/jpeg;base64,{base64.b64encode(item.preview).decode()}"
    image = f'<img src="{jpeg}" alt="" style="{placed(item.window)};max-width:none;margin:0">'
    size = f"width:{scale * view.width:.0f}px;height:{scale * view.height:.0f}px"
    return f'<div style="position:relative;overflow:hidden;{size};margin-bottom:4px">{image}{drawn}</div>'
