"""Remakes the docs' screenshots and sample output from the demo's scenes, with the default model.

Sample output is whatever follows a line `$ skycaption search ...` in README.md or docs/. Run it as
`python -m scripts.remake_docs`, or with `make docs`.
"""

import os
import re
import shlex
import tempfile
from pathlib import Path

from playwright.sync_api import Page, expect

from skycaption_app.demo import draw_scenes
from tests.support.browser import Visits, chromium, search
from tests.support.processes import Background, run

ROOT = Path(__file__).parents[1]
_PICTURES = ROOT / "docs" / "images"
_SAMPLE = re.compile(r"^\$ skycaption (search .*)\n(?:(?!\$ |```).*\n)+", re.MULTILINE)
_GRID_QUERY, _OPENED_QUERY = "airplanes", "boats moored in a harbour"
_METRES_A_PIXEL, _STEP_METRES, _COLUMNS = 0.5, 136, 4


def main() -> None:
    for name in [name for name in os.environ if name.startswith("SKYCAPTION_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        os.environ["SKYCAPTION_ARCHIVE"] = str(folder / "archive")
        _lay_out(draw_scenes(folder / "scenes"))
        with Background("serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0") as server:
            link = server.line_with("in your browser").split()[-1]
            _output("index scenes", folder)
            for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
                _remake_samples(page, folder)
            _remake_pictures(link)
            server.process.terminate()
            server.wait()
    print("Remade. Look at docs/images/ and 'git diff' before you commit them.")


def _lay_out(scenes: list[Path]) -> None:
    """Gives each a made-up place, so that the page has a map. The stride keeps scenes of one subject apart."""
    for number, scene in enumerate(scenes):
        row, column = divmod(7 * number % len(scenes), _COLUMNS)
        world = (_METRES_A_PIXEL, 0, 0, -_METRES_A_PIXEL, 500_000 + column * _STEP_METRES, 5e6 - row * _STEP_METRES)
        scene.with_suffix(".pgw").write_text("".join(f"{each}\n" for each in world))
        scene.with_suffix(".prj").write_text("EPSG:32631")


def _output(command: str, folder: Path) -> str:
    done = run(*shlex.split(command), cwd=folder)
    if done.returncode:
        raise SystemExit(f"'skycaption {command}' failed on the demo's scenes:\n{done.stderr}")
    return done.stdout


def _remake_samples(page: Path, folder: Path) -> None:
    text = page.read_text(encoding="utf-8")
    page.write_text(_SAMPLE.sub(lambda old: f"$ skycaption {old[1]}\n{_output(old[1], folder)}", text), "utf-8")


def _remake_pictures(link: str) -> None:
    with chromium() as browser, Visits(browser) as visits:
        page = visits.open(link, viewport={"width": 1440, "height": 900}, device_scale_factor=1.5)
        search(page, _GRID_QUERY)
        page.locator("#cut").fill(str(max(1, page.locator('.card .verdict:not([data-by="nothing close"])').count())))
        page.locator("#cut").blur()
        page.evaluate("scrollTo(0, 0)")
        _settle(page)
        page.screenshot(path=_PICTURES / "page.jpg", quality=85)

        search(page, _OPENED_QUERY)
        page.locator(".card a").first.click()
        page.locator("#close").blur()
        _settle(page)
        page.locator("#detail").screenshot(path=_PICTURES / "why.png")


def _settle(page: Page) -> None:
    expect(page.locator("img.preview:not([src]), #map image:not([href])")).to_have_count(0)
    page.evaluate("Promise.all(document.getAnimations().map(each => each.finished.catch(() => {})))")


if __name__ == "__main__":
    main()
