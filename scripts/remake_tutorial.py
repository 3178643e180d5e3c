"""Follows the tutorial, and puts what its commands print and draw into the page. `make docs` runs it."""

import re
import textwrap
from pathlib import Path

import geopandas
import numpy as np
import pytest
import rasterio.merge
from PIL import Image, ImageDraw

from scripts.remake_docs import PICTURES, ROOT, empty_folder, succeeded
from tests.support.browser import chromium
from tests.support.tutorial import follow

_PAGE, _OWN = ROOT / "docs" / "tutorial.md", PICTURES / "tutorial"
_COLUMNS, _WIDEST = 110, 1700
_PROGRESS = re.compile(r"\d+/\d+ ")


def main() -> None:
    with empty_folder() as folder, pytest.MonkeyPatch.context() as shell:
        shell.chdir(folder)
        _illustrate(dict(follow(_printed, shell)))


def _printed(arguments: list[str]) -> str:
    done = succeeded(*arguments)
    return done.stderr + done.stdout


def _illustrate(printed: dict[str, str]) -> None:
    _OWN.mkdir(exist_ok=True)
    _save(_parcels_on_imagery(), "parcels")
    for sheet in ("pools", "check"):
        _save(Image.open(f"{sheet}.png"), sheet)
    _save(_top_of(Path("report.html")), "report")
    commands = re.compile(r"^\$ (.*)\n(?:(?!\$ |```).*\n)*", re.MULTILINE)
    page = commands.sub(lambda old: f"$ {old[1]}\n{_wrapped(printed[old[1]])}", _PAGE.read_text("utf-8"))
    _PAGE.write_text(page, "utf-8")


def _wrapped(text: str) -> str:
    lines = (line for line in text.splitlines() if not _PROGRESS.match(line))
    return "".join(f"{textwrap.fill(line, _COLUMNS, break_on_hyphens=False)}\n" for line in lines)


def _parcels_on_imagery() -> Image.Image:
    pixels, grid = rasterio.merge.merge(sorted(Path("orthos").iterdir()))
    picture = Image.fromarray(np.moveaxis(pixels, 0, -1))
    for border in geopandas.read_file("parcels.gpkg").exterior:
        ImageDraw.Draw(picture).line([~grid @ point for point in border.coords], "white", 2)
    return picture


def _top_of(report: Path) -> Image.Image:
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1200, "height": 1450})
        page.goto(report.resolve().as_uri())
        page.screenshot(path="report.png")
    return Image.open("report.png")


def _save(picture: Image.Image, name: str) -> None:
    picture.thumbnail((_WIDEST, _WIDEST), Image.Resampling.LANCZOS)
    picture.convert("RGB").save(_OWN / f"{name}.jpg", quality=78, optimize=True)


if __name__ == "__main__":
    main()
