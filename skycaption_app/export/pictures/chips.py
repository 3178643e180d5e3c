"""Saves each result as a picture of its own."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from PIL import Image

from skycaption import Client, Window
from skycaption_app.export.outputs import is_same_file
from skycaption_app.export.pictures.geotiffs import grid_of, save_geotiff
from skycaption_app.export.pictures.spots import with_spots
from skycaption_app.export.pictures.views import Picture, View, pictures_of
from skycaption_app.export.results import ChipFormat, Row
from skycaption_app.terminal import counted, say

_LONGEST_SIDE = 2048


def save_chips(
    client: Client,
    rows: Sequence[Row],
    folder: Path,
    form: ChipFormat,
    *,
    draw_spots: bool = False,
    inputs: Sequence[str] = (),
) -> None:
    """Hits' chips are the true pixels unless spots are asked for, as chips often go on to train a model.

    An earlier chip that is among the search's `inputs` stays as it is.
    """
    named = {chip_name(row["rank"], row["source"], row["id"][:8]): row for row in rows}
    names = [name for name in named if not any(is_same_file(Path(each), folder / f"{name}.{form}") for each in inputs)]
    rows = [named[name] for name in names]
    views = [View(row["source"], row["namespace"], Window(**row["window"]), row["id"]) for row in rows]

    def drawn(picture: Picture) -> Image.Image:
        return with_spots(picture.image, rows[picture.position]) if draw_spots else picture.image

    saved = save_views(client, views, names, folder, form, drawn)
    hint = " Add --draw-spots to ring what matched." if not draw_spots and any(row["spots"] for row in rows) else ""
    tell_saved(saved, folder, hint)


def save_views(
    client: Client,
    views: Sequence[View],
    names: Sequence[str],
    folder: Path,
    form: ChipFormat,
    drawn: Callable[[Picture], Image.Image] = lambda picture: picture.image,
) -> Counter[str]:
    """Cuts them from their sources. It counts the "chips", those from "previews", and the tifs with "no place"."""
    folder.mkdir(parents=True, exist_ok=True)
    saved: Counter[str] = Counter()
    for picture in pictures_of(client, views, _LONGEST_SIDE):
        path = folder / f"{names[picture.position]}.{form}"
        grid = grid_of(picture) if form is ChipFormat.TIF else None
        if grid:
            save_geotiff(drawn(picture), grid, path)
        else:
            drawn(picture).save(path)
        saved.update({"chips": 1, "previews": picture.is_preview, "no place": form is ChipFormat.TIF and not grid})
    return saved


def tell_saved(saved: Counter[str], folder: Path, hint: str = "") -> None:
    small = f" {saved['previews']:,} of them are small previews, as their sources are changed or out of reach."
    placeless = f" {saved['no place']:,} of them have no place, as their imagery has no exact one."
    notes = small * bool(saved["previews"]) + placeless * bool(saved["no place"])
    say(f"Saved {counted(saved['chips'], 'chip')} in {folder}.{notes}{hint}")


def chip_name(rank: int, source: str, ending: str) -> str:
    """A caller's id may hold anything, so only its letters and digits reach the file system."""
    stem = re.sub(r"[^\w-]+", "_", Path(source).stem)[:40]
    return f"{rank:04}_{stem}_{ending}"
