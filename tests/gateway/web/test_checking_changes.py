"""Going through changes and answering for them, in Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect
from shapely.geometry import box, mapping, shape

from skycaption import Filter, Tiling
from tests.support.browser import PHONE, downloaded, settle, tabs_to
from tests.support.find_tab import GUARD_MS
from tests.support.flights import fly, landscape, on_ground, paint
from tests.support.gardens import TILING, garden, write_garden

pytestmark = pytest.mark.blank

TOWNS = [(96, 16, 48, 48), (192, 16, 48, 48), (96, 128, 48, 48)]
EAST = 9000
BOTH = "do=changes&before=2019&after=2021"


@pytest.fixture(scope="module", autouse=True)
def folder(site, tmp_path_factory):
    """By 2021 three towns stand in the forest, far from the site's scenes."""
    folder, later = tmp_path_factory.mktemp("towns"), landscape()
    for town in TOWNS:
        paint(later, "town", *town)
    fly(folder / "a.tif", landscape(), "2019-06-01", error=(EAST, 0))
    fly(folder / "b.tif", later, "2021-02-03", error=(EAST, 0))
    site.client.index(folder, tiling=Tiling("32px"))
    yield folder
    site.client.delete(*site.client.sources(Filter(sources=[str(folder)])))


def expect_lists(page, *texts):
    expect(page.locator("#change-lists button").filter(visible=True)).to_have_text(texts)


def say(page, key):
    page.locator("#change-picture .close-up.drawn").nth(1).wait_for()
    page.wait_for_timeout(GUARD_MS)
    page.keyboard.press(key)


def layer(page, button="Download GeoJSON"):
    return json.loads(downloaded(page, button).read_text())["features"]


def answers_in(features):
    return [(each["geometry"], each["properties"]["answer"]) for each in features]


def test_keys_step_through_the_changes_and_the_answers_outlast_the_tab(page, site, visits):
    first, second, third = (each.footprint for each in site.client.changes(before=2019, after=2021))
    page.goto(f"{site.url}?{BOTH}")
    about = page.locator("#change-about")
    expect(about).to_contain_text("1 of 3")
    for key, position in (("ArrowRight", 2), ("s", 3), ("s", 1), ("y", 2), ("y", 3), ("z", 2), ("n", 3)):
        say(page, key)
        expect(about).to_contain_text(f"{position} of 3")
    expect_lists(page, "2 changes", "1 rejected")
    expect(page.locator("#changes li").nth(1)).to_contain_text("✕ No")
    expect(page.locator("#change-standing")).to_contain_text("1 yes, 1 no, 1 unchecked. Kept in this browser")
    assert answers_in(layer(page)) == [(first, "yes"), (third, "")]
    page.locator("#change-question").focus()
    assert tabs_to(page, page.get_by_role("button", name="Download GeoJSON")) < 12

    compared = visits.requests.count(f"{site.url}api/v1/changes")
    for name in ("Search", "Changes"):
        page.get_by_role("link", name=name).click()
    expect(about).to_contain_text("3 of 3")
    assert visits.requests.count(f"{site.url}api/v1/changes") == compared

    page.once("dialog", lambda dialog: dialog.dismiss())
    page.get_by_role("button", name="Sign out").click()
    again = page.context.new_page()
    page.close()
    again.goto(f"{site.url}?do=changes&before=2019-06-01&after=2021-02")
    expect_lists(again, "2 changes", "1 rejected")
    saved = downloaded(again, "Save answers")
    assert answers_in(json.loads(saved.read_text())["features"]) == [(first, "yes"), (second, "no")]
    expect(again.locator("#change-standing")).not_to_contain_text("Kept in this browser")

    elsewhere = visits.open(f"{site.url}?do=changes#token={site.token}")
    elsewhere.get_by_role("button", name="open saved answers").wait_for()
    for content in (saved.read_bytes()[:200], saved.read_bytes().replace(b'"outline"', b'"lost"')):
        elsewhere.set_input_files("#answers-file", {"name": "a.geojson", "mimeType": "", "buffer": content})
        expect(elsewhere.get_by_role("alert")).to_contain_text("a.geojson is not a whole file of answers")
        elsewhere.reload()
        elsewhere.locator("#tasks").wait_for()
    elsewhere.set_input_files("#answers-file", saved)
    expect_lists(elsewhere, "2 changes", "1 rejected")


def test_a_double_click_answers_one_change_and_a_finger_can_do_it_all(site, visits):
    page = visits.open(f"{site.url}?{BOTH}#token={site.token}", **PHONE)
    expect_lists(page, "3 changes")
    settle(page)
    page.get_by_role("button", name="No", exact=True).hover()
    for clicks in (1, 2):
        page.mouse.down(click_count=clicks)
        page.mouse.up(click_count=clicks)
        settle(page)
        page.wait_for_timeout(GUARD_MS)
    expect_lists(page, "2 changes", "1 rejected")
    for _ in range(2):
        settle(page)
        page.wait_for_timeout(GUARD_MS)
        page.get_by_role("button", name="Yes", exact=True).tap()
    expect(page.locator("#change-asking")).to_have_text("You have checked every change")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_doubtful_areas_leave_the_count_alone_and_a_yes_stands_whatever_is_found_later(page, site):
    reply = site.call("POST", "changes", {"before": 2019, "after": 2021}).json()
    one, other, faint = reply["changes"]
    joined = one | {"footprint": mapping(shape(one["footprint"]).union(shape(other["footprint"])).envelope)}
    by_match = {0.5: [one, other], 0.25: [joined, faint | {"match": 0.3}]}

    def as_planned(route):
        route.fulfill(json=reply | {"changes": by_match[route.request.post_data_json["min_match"]]})

    page.route("**/api/v1/changes", as_planned)
    page.goto(f"{site.url}?{BOTH}")
    expect_lists(page, "2 changes", "1 doubtful")
    page.get_by_label("Doubtful ones too").check()
    assert [each["geometry"] for each in layer(page)] == [each["footprint"] for each in (one, other, faint)]
    say(page, "n")
    page.get_by_role("button", name="1 doubtful").click()
    say(page, "y")
    expect_lists(page, "2 changes", "0 doubtful", "1 rejected")

    redrawn = one | {"footprint": mapping(shape(one["footprint"]).buffer(5e-5))}
    by_match |= {0.5: [redrawn, other], 0.25: []}
    page.goto(f"{site.url}?{BOTH}")
    expect_lists(page, "2 changes", "1 rejected")
    assert answers_in(layer(page)) == [(other["footprint"], ""), (faint["footprint"], "yes")]
    page.goto(f"{site.url}?{BOTH}&q=other+words")
    expect_lists(page, "2 changes")


def test_the_compared_ground_is_that_of_the_drawn_area(page, site):
    west, south, east, north = on_ground(EAST + 90, 10, 70, 70).bounds
    page.goto(f"{site.url}?{BOTH}&area={west},{south},{east},{north}")
    expect_lists(page, "1 change")
    settle(page)
    told = re.match(r"Compared ([\d,]+) m²", page.locator("#change-ground").inner_text())[1]
    assert int(told.replace(",", "")) == pytest.approx(70 * 70, rel=0.02)
    found = site.client.changes(before=2019, after=2021, filter=Filter(areas=[mapping(box(west, south, east, north))]))
    assert (f"{found.compared.square_metres:,.0f}", found.ground) == (told, None)


def test_a_finder_gives_each_new_or_vanished_object_and_can_be_stopped(page, site, finder, folder):
    old, gone, new = (40, 40), (200, 60), [(80, 160), (160, 200)]
    for day, roofs in ((24, [old, gone]), (25, [old, *new])):
        path = write_garden(folder / f"{day}.tif", garden(roofs, seed=day), left=30_000, day=day)
        site.client.index(path, tiling=TILING)
    held = []

    def holding_the_first_part(route):
        if route.request.post_data_json.get("page_token") and not held:
            held.append(route)
        else:
            route.continue_()

    page.route("**/api/v1/changes", holding_the_first_part)
    page.goto(f"{site.url}?do=changes")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="use a finder").click()
    chooser.value.set_files(finder)
    expect(page.locator("#chips")).to_contain_text("roofs.finder")
    with page.expect_request(lambda request: "page_token" in (request.post_data or "")):
        page.get_by_role("button", name="Compare", exact=True).click()
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#change-ground")).to_have_text("Stopped at 0% of the ground, so the count is not whole.")
    expect(page.locator("#changes .download-bar")).to_be_hidden()
    page.get_by_role("button", name="Continue").click()
    settle(page)
    expect(page.locator("#change-kinds span")).to_have_text(["2 appeared", "1 vanished"])
    page.locator("#changes li[data-kind=vanished] .face").click()
    expect(page.locator("#change-asking")).to_have_text("Has this gone?")
    say(page, "n")
    expect(page.locator("#change-kinds span")).to_have_text(["2 appeared"])
    boxes = sorted((each["properties"]["after_box"] for each in layer(page)), key=lambda each: each["x"])
    middles = [(each["x"] + each["width"] / 2, each["y"] + each["height"] / 2) for each in boxes]
    assert middles == [pytest.approx(each, abs=6) for each in new]
