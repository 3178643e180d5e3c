"""Remakes the docs' screenshots and sample output from the demo's scenes, with the default model.

Sample output is whatever follows a line `$ skycaption search ...` in README.md or docs/. Run it as
`python -m scripts.remake_docs`, or with `make docs`.
"""

import os
import re
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import CompletedProcess

import numpy as np
from affine import Affine
from PIL import Image
from playwright.sync_api import Page, expect

from skycaption_app.demo import draw_scenes
from tests.support.browser import Visits, chromium, search, settle
from tests.support.find_tab import GUARD_MS, answer, hold_teaching
from tests.support.processes import Background, run
from tests.support.rasters import utm_grid, write_raster

ROOT = Path(__file__).parents[1]
PICTURES = ROOT / "docs" / "images"
_SAMPLE = re.compile(r"^\$ skycaption (search .*)\n(?:(?!\$ |```).*\n)+", re.MULTILINE)
_GRID_QUERY, _OPENED_QUERY = "airplanes", "boats moored in a harbour"
_FOUND, _CHANGED = "airplane", "trees"
_SCREEN = {"viewport": {"width": 1440, "height": 900}, "device_scale_factor": 1.5}
_METRES_A_PIXEL, _STEP_METRES, _COLUMNS = 0.5, 136, 4


def main() -> None:
    with empty_folder() as folder:
        os.environ["SKYCAPTION_ARCHIVE"] = str(folder / "archive")
        _lay_out(draw_scenes(folder / "scenes"))
        with Background("serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0") as server:
            link = server.line_with("in your browser").split()[-1]
            _output("index scenes", folder)
            for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md")):
                _remake_samples(page, folder)
            with chromium() as browser, Visits(browser) as visits:
                _show_search(visits.open(link, **_SCREEN))
                _show_find(visits.open(link, **_SCREEN))
                _fly_twice(folder / "scenes", folder / "flights")
                _output("index flights", folder)
                _show_changes(visits.open(link, **_SCREEN))
            server.process.terminate()
            server.wait()
    print("Remade. Look at docs/images/ and 'git diff' before you commit them.")


@contextmanager
def empty_folder() -> Iterator[Path]:
    """A place to run commands in, with none of the developer's own settings."""
    for name in [name for name in os.environ if name.startswith("SKYCAPTION_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as temporary:
        yield Path(temporary).resolve()


def succeeded(*arguments: str | Path, cwd: Path | None = None) -> CompletedProcess[str]:
    done = run(*arguments, cwd=cwd)
    if done.returncode:
        raise SystemExit(f"'skycaption {shlex.join(map(str, arguments))}' failed:\n{done.stderr}")
    return done


def _lay_out(scenes: list[Path]) -> None:
    """Gives each a made-up place, so that the page has a map. The stride keeps scenes of one subject apart."""
    for number, scene in enumerate(scenes):
        row, column = divmod(7 * number % len(scenes), _COLUMNS)
        world = (_METRES_A_PIXEL, 0, 0, -_METRES_A_PIXEL, 500_000 + column * _STEP_METRES, 5e6 - row * _STEP_METRES)
        scene.with_suffix(".pgw").write_text("".join(f"{each}\n" for each in world))
        scene.with_suffix(".prj").write_text("EPSG:32631")


def _fly_twice(scenes: Path, folder: Path) -> None:
    """Woods and fields far from the scenes. By the second flight two woods are cleared, and a field has grown over."""
    folder.mkdir()
    ground = Image.new("RGB", (512, 512))
    for number, name in enumerate(("forest_1", "forest_2", "farmland_3", "forest_3")):
        ground.paste(Image.open(scenes / f"{name}.png"), (number % 2 * 256, number // 2 * 256))
    built = ground.copy()
    for name, corner in (("storage_tanks_1", (290, 50)), ("car_park_1", (40, 30)), ("forest_1", (70, 320))):
        built.paste(Image.open(scenes / f"{name}.png").crop((48, 48, 208, 198)), corner)
    grid = Affine.translation(9000, 0) @ utm_grid(_METRES_A_PIXEL)
    for day, picture in (("2022-06-01", ground), ("2024-05-03", built)):
        write_raster(folder / f"{day}.tif", np.asarray(picture), transform=grid, tags={"ACQUISITION_DATE": day})


def _output(command: str, folder: Path) -> str:
    return succeeded(*shlex.split(command), cwd=folder).stdout


def _remake_samples(page: Path, folder: Path) -> None:
    text = page.read_text(encoding="utf-8")
    page.write_text(_SAMPLE.sub(lambda old: f"$ skycaption {old[1]}\n{_output(old[1], folder)}", text), "utf-8")


def _show_search(page: Page) -> None:
    search(page, _GRID_QUERY)
    page.locator("#cut").fill(str(max(1, page.locator('.card .verdict:not([data-by="nothing close"])').count())))
    page.locator("#cut").blur()
    page.evaluate("scrollTo(0, 0)")
    _settle(page)
    page.screenshot(path=PICTURES / "page.jpg", quality=85)

    search(page, _OPENED_QUERY)
    page.locator(".card a").first.click()
    page.locator("#close").blur()
    _settle(page)
    page.locator("#detail").screenshot(path=PICTURES / "why.png")


def _show_find(page: Page) -> None:
    page.get_by_role("link", name="Find").click()
    page.get_by_role("searchbox").fill(_FOUND)
    hold_teaching(page)
    page.keyboard.press("Enter")
    expect(page.locator("#progress")).to_contain_text("Searched", timeout=600_000)
    answer(page, "yy")
    expect(page.locator("#taught")).to_contain_text("2 yes")
    expect(page.locator(".close-up.loading")).to_have_count(0)
    page.screenshot(path=PICTURES / "find.jpg", quality=85)

    with page.expect_response("**/api/v1/sample") as drawn:
        page.get_by_role("button", name="Check a sample").click()
    sizes = [len(each["things"]) for each in drawn.value.json()["squares"]]
    done = sizes.index(max(sizes[5:]), 5)
    for _ in range(done):
        page.locator(".board.drawn").wait_for()
        page.wait_for_timeout(GUARD_MS)
        page.keyboard.press("Enter")
    expect(page.locator("#sample-estimate")).to_contain_text(f"from {done} checked")
    page.locator(".board.drawn").wait_for()
    page.locator("#sample").screenshot(path=PICTURES / "sample.jpg", quality=85)


def _show_changes(page: Page) -> None:
    page.get_by_role("link", name="Changes").click()
    page.get_by_role("searchbox").fill(_CHANGED)
    page.get_by_role("button", name="Compare", exact=True).click()
    expect(page.locator("#changes .face").first).to_be_visible()
    page.get_by_role("slider").fill("38")
    page.get_by_role("slider").blur()
    settle(page)
    page.screenshot(path=PICTURES / "changes.jpg", quality=85)


def _settle(page: Page) -> None:
    expect(page.locator("img.preview:not([src]), #map image:not([href])")).to_have_count(0)
    page.evaluate("Promise.all(document.getAnimations().map(each => each.finished.catch(() => {})))")


if __name__ == "__main__":
    main()
