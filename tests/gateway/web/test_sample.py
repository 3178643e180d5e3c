"""Checking a sample on the page, in Chromium."""

import pytest
from playwright.sync_api import expect

from skycaption import Filter
from skycaption.client.finders import Finder
from tests.support.browser import downloaded
from tests.support.find_tab import GUARD_MS, expect_counts, open_finder, roof_at
from tests.support.gardens import ROOFS

_ON_SCREEN = "(board, [x, y]) => new DOMPoint(x, y).matrixTransform(board.getScreenCTM()).toJSON()"


def on_screen(page, x, y):
    point = page.locator(".board").evaluate(_ON_SCREEN, [x, y])
    return point["x"], point["y"]


def press(page, key):
    page.locator(".board.drawn").wait_for()
    page.wait_for_timeout(GUARD_MS)
    page.keyboard.press(key)


@pytest.mark.blank
def test_corrected_squares_give_the_true_count_while_teaching_waits(page, site, path, finder):
    def with_mistakes(route):
        """Two roofs are missed, one is doubtful, and a patch of grass is listed."""
        reply = route.fetch().json()
        if not route.request.post_data_json["quick"]:
            by_roof = {roof_at(each["x"], each["y"]): each for each in reply["things"]}
            box = {"x": 90, "y": 20, "width": 20, "height": 20}
            grass = by_roof[4] | {"id": "grass", "x": 100, "y": 30, "box": box, "outline": None}
            reply |= {"things": [grass], "doubtful_things": [by_roof[4] | {"match": 0.3}]}
        route.fulfill(json=reply)

    held = []
    page.route("**/api/v1/find", with_mistakes)
    page.route("**/api/v1/teach", lambda route: held.append(route))
    open_finder(page, site, finder)
    expect_counts(page, found=5, doubtful=1)
    with page.expect_response("**/api/v1/sample") as drawn:
        page.get_by_role("button", name="Check a sample").click()
    squares = drawn.value.json()["squares"]
    assert sum(each["box"]["width"] * each["box"]["height"] for each in squares) == 256 * 256

    for done, square in enumerate(squares):
        expect(page.locator("#sample-title")).to_have_text(f"Square {done + 1} of {len(squares)}")
        page.locator(".board.drawn").wait_for()
        left, top, width, height = (square["box"][name] for name in ("x", "y", "width", "height"))
        here = [at for at, (x, y) in enumerate(ROOFS) if 0 <= x - left < width and 0 <= y - top < height]
        if any(each["id"] == "grass" for each in square["things"]):
            page.mouse.click(*on_screen(page, 100, 30))
            key = page.locator(".board .key[data-state=removed]").text_content()
            for each in ("z", key):
                page.keyboard.press(each)
        for at in {4, 5} & {*here}:
            page.mouse.dblclick(*on_screen(page, *ROOFS[at]))
        for x, y in [ROOFS[6]] * (6 in here):
            page.mouse.move(*on_screen(page, x - 15, y - 15))
            page.mouse.down()
            page.mouse.move(*on_screen(page, x + 15, y + 15), steps=3)
            page.mouse.up()
        expect(page.locator("#sample-here strong")).to_have_text(str(len(here)))
        press(page, "Enter")
        if not done:
            expect(page.locator("#sample-estimate")).to_contain_text("95% confidence, from 1 checked square.")
            press(page, "Backspace")
            expect(page.locator("#sample-estimate")).to_contain_text("It comes with the first checked square")
            expect(page.locator("#sample-here strong")).to_have_text(str(len(here)))
            press(page, "Enter")

    expect(page.locator("#sample-estimate")).to_contain_text("All the ground is checked")
    page.keyboard.press("Escape")
    expect(page.locator("#estimate")).to_contain_text(f"The true count is {len(ROOFS)}.")
    expect_counts(page, found=len(ROOFS), doubtful=0, rejected=2)

    while not held:
        page.wait_for_timeout(50)
    held[0].fulfill(status=429, json={"error": {"reason": "BUSY", "message": "Wait."}})
    page.unroute("**/api/v1/teach")
    expect(page.get_by_role("alert")).to_contain_text("The server is busy")
    saved = Finder.read(downloaded(page, "Save finder"))
    things = site.client.find(finder=saved, filter=Filter(sources=[path]), quick=True)
    assert (len(things), things.estimate.count, things.estimate.squares) == (len(ROOFS), len(ROOFS), len(squares))
