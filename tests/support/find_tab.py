"""Working the page's Find tab, over a garden of seven roofs."""

import json
import math

from playwright.sync_api import expect

from tests.support.browser import downloaded, settle
from tests.support.gardens import ROOFS, on_earth

LEFT = 10_000
DAY = "since=2024-05-20&until=2024-05-20"
ON_THE_DAY = {"since": "2024-05-20T00:00:00Z"}
# The page takes no second answer this soon after one.
GUARD_MS = 300


def area(left, top, right, bottom):
    (west, south), (east, north) = on_earth(LEFT + left, bottom), on_earth(LEFT + right, top)
    return f"area={west},{south},{east},{north}"


def open_finder(page, site, finder, narrowed=DAY):
    page.goto(f"{site.url}?do=find&{narrowed}")
    settle(page)
    page.set_input_files("#finder-file", finder)
    expect(page.locator("#progress")).to_contain_text("Searched")
    settle(page)


def hold_teaching(page):
    """It never ends, so whatever the page then shows has not waited for it."""
    page.context.route("**/api/v1/teach", lambda route: None)


def expect_counts(page, **counts):
    for name, count in counts.items():
        expect(page.locator(f"#lists [data-kind={name}] strong")).to_have_text(f"{count:,}")


def answer(page, keys):
    for key in keys:
        page.locator("#question .close-up.drawn").wait_for()
        page.wait_for_timeout(GUARD_MS)
        page.keyboard.press(key)


def click_ground(page, x, y):
    """The drawn area is the whole garden, so it says where a pixel is on the screen."""
    box = page.locator("#map .area").evaluate("area => area.getBoundingClientRect().toJSON()")
    page.mouse.click(box["x"] + x / 256 * box["width"], box["y"] + y / 256 * box["height"])


def layer(page):
    return [each["properties"] for each in json.loads(downloaded(page, "Download GeoJSON").read_text())["features"]]


def roof_at(x, y):
    """Its position in ROOFS."""
    return next(at for at, roof in enumerate(ROOFS) if math.dist(roof, (x, y)) < 14)


def roofs_in(rows):
    return sorted(roof_at(each["x"], each["y"]) for each in rows)
