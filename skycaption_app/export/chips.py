"""Saves each result as a picture of its own."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from PIL import Image

from skycaption import Client, Window
from skycaption_app.export.results import Row
from skycaption_app.export.spots import with_spots
from skycaption_app.export.views import Picture, View, pictures_of
from skycaption_app.terminal import counted, say

_LONGEST_SIDE = 2048


def save_chips(client: Client, rows: Sequence[Row], folder: Path, *, draw_spots: bool = False) -> None:
    """Hits' chips are the true pixels unless spots are asked for, as chips often go on to train a model."""
    views = [View(row["source"], row["namespace"], Window(**row["window"]), row["id"]) for row in rows]
    names = [chip_name(row["rank"], row["source"], row["id"][:8]) for row in rows]

    def drawn(picture: Picture) -> Image.Image:
        return with_spots(picture.image, rows[picture.position]) if draw_spots else picture.image

    previews = save_views(client, views, names, folder, drawn)
    hint = " Add --draw-spots to ring what matched." if not draw_spots and any(row["spots"] for row in rows) else ""
    tell_saved(len(rows), previews, folder, hint)


def save_views(
    client: Client,
    views: Sequence[View],
    names: Sequence[str],
    folder: Path,
    drawn: Callable[[Picture], Image.Image] = lambda picture: picture.image,
) -> int:
    """Cuts them from their sources, and returns how many had to come from the stored previews."""
    folder.mkdir(parents=True, exist_ok=True)
    previews = 0
    for picture in pictures_of(client, views, _LONGEST_SIDE):
        drawn(picture).save(folder / names[picture.position])
        previews += picture.is_preview
    return previews


def tell_saved(count: int, previews: int, folder: Path, hint: str = "") -> None:
    small = f" {previews:,} of them are small previews, as their sources are changed or out of reach."
    say(f"Saved {counted(count, 'chip')} in {folder}.{small if previews else ''}{hint}")


def chip_name(rank: int, source: str, ending: str) -> str:
    """A caller's id may hold anything, so only its letters and digits reach the file system."""
    stem = re.sub(r"[^\w-]+", "_", Path(source).stem)[:40]
    return f"{rank:04}_{stem}_{ending}.png"
