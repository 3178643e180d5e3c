"""Finding and teaching on the page, in Chromium."""

import base64
import csv
import gzip
import json
import math
import re
import shutil
from io import BytesIO
from pathlib import Path

import numpy as np
import pyogrio
import pytest
from PIL import Image
from playwright.sync_api import expect

from skycaption import Client, Filter
from skycaption.client.finders import Finder
from skycaption.errors import ModelError
from tests.support.browser import PHONE, downloaded, settle
from tests.support.find_tab import (
    DAY,
    GUARD_MS,
    LEFT,
    ON_THE_DAY,
    answer,
    area,
    click_ground,
    expect_counts,
    hold_teaching,
    layer,
    open_finder,
    roofs_in,
)
from tests.support.gardens import ROOFS, TILING, garden, write_garden
from tests.support.rasters import encode
from tests.support.site import MARKUP, fetch

pytestmark = pytest.mark.blank

SECOND_RELEASE = Path(__file__).parents[2] / "formats" / "second_release"


@pytest.fixture
def reply(site, finder):
    """A page of the seven roofs, none confirmed. The tiny model knows no words for them, so tests give it for words."""
    found = site.call("POST", "find", {"finder": json.loads(finder.read_text()), "filter": ON_THE_DAY}).json()
    in_order = sorted(found["things"], key=lambda each: roofs_in([each]))
    return found | {"things": [each | {"confirmed": False, "match": 0.9 - at / 50} for at, each in enumerate(in_order)]}


def ask_for_roofs(page, site, reply, words="roofs", narrowed=DAY):
    hold_teaching(page)
    page.context.route("**/api/v1/find", lambda route: route.fulfill(json=reply))
    page.goto(f"{site.url}?do=find&{narrowed}")
    page.get_by_role("searchbox").fill(words)
    page.keyboard.press("Enter")
    expect_counts(page, found=len(reply["things"]))
    settle(page)


def expect_kinds(page, kinds):
    expect(page.locator("#find .gallery li")).to_have_count(len(kinds))
    for at, kind in enumerate(kinds):
        expect(page.locator("#find .gallery li").nth(at)).to_have_attribute("data-kind", kind)


def test_clicks_and_keys_teach_a_finder_that_is_the_commands_file(page, site, path):
    page.goto(f"{site.url}?do=find&{area(0, 0, 256, 256)}")
    expect(page.locator("#intro")).to_contain_text("Click a few examples on the map")
    settle(page)
    click_ground(page, *ROOFS[2])
    expect(page.locator("#map-tip")).to_contain_text("Added as a yes")
    expect_counts(page, found=len(ROOFS))
    settle(page)
    rows = layer(page)
    assert roofs_in(rows) == list(range(len(ROOFS)))
    assert roofs_in(each for each in rows if each["answer"] == "yes") == [2]
    assert all(each["outline"] for each in rows)

    answer(page, "yy")
    expect(page.locator("#taught")).to_contain_text("3 yes, 0 no")
    answer(page, "n")
    expect_counts(page, rejected=1)
    settle(page)
    saved, shown = Finder.read(downloaded(page, "Save finder")), layer(page)
    assert sorted(mark.yes for mark in saved.marks) == [False, True, True, True]
    for mark in saved.marks:
        there = [each["answer"] for each in shown if math.dist((mark.x, mark.y), (each["x"], each["y"])) < 24]
        assert there == (["yes"] if mark.yes else [])
    assert {each.id for each in site.client.find(finder=saved, filter=Filter(sources=[path]))} == {
        each["id"] for each in shown
    }
    expect(page.locator("#taught")).not_to_contain_text("not yet in a file")

    hold_teaching(page)
    page.reload()
    expect(page.locator("#progress")).to_contain_text("Searched")
    expect_counts(page, found=len(shown), rejected=1)
    page.locator("#question").focus()
    page.keyboard.press("z")
    expect_counts(page, found=len(shown) + 1, rejected=0)


def test_the_first_look_gives_way_to_the_detector_which_can_be_stopped(page, site, reply):
    things, held = reply["things"], []
    first_look = reply | {"things": [each | {"id": f"first {each['id']}", "outline": None} for each in things]}
    page.route(
        "**/api/v1/find",
        lambda route: route.fulfill(json=first_look) if route.request.post_data_json["quick"] else held.append(route),
    )

    def give(count, fields):
        while len(held) < count:
            page.wait_for_timeout(50)
        held[-1].fulfill(json=reply | fields)
        return held[-1].request.post_data_json["page_token"]

    page.goto(f"{site.url}?do=find&q=roofs&{DAY}")
    expect(page.locator("#progress")).to_contain_text("A first look marks 7 places")
    expect_kinds(page, ["glimpsed"] * 7)
    seen = [each["item"] for each in things[:3]]
    give(1, {"things": things[:2], "looked_at": seen, "done": 0.4, "next_page_token": "more"})
    expect(page.locator("#progress")).to_contain_text("40%")
    expect_kinds(page, ["found"] * 2 + ["glimpsed"] * 4)

    with page.expect_event("requestfailed"):
        page.get_by_role("button", name="Stop").click()
    expect(page.locator("#progress")).to_contain_text("Stopped at 40% of the ground")
    expect(page.locator("#lists")).to_contain_text("2 found so far")
    expect(page.get_by_role("button", name="Download CSV")).to_be_hidden()
    expect(page.get_by_role("button", name="Check a sample")).to_be_disabled()
    page.get_by_role("button", name="Continue").click()
    assert give(3, {"things": things[3:], "searched": None}) == "more"
    expect_kinds(page, ["found"] * 6)
    assert roofs_in(layer(page)) == [0, 1, 3, 4, 5, 6]


def test_answers_show_at_once_move_no_card_and_outlast_the_tab(page, site, reply):
    ask_for_roofs(page, site, reply, words := f"{MARKUP} roofs")
    expect(page.locator("#asking")).to_contain_text(MARKUP)
    page.locator("#yes").dblclick(delay=GUARD_MS / 2)
    expect_kinds(page, ["confirmed", *["found"] * 6])
    for at, name in ((5, "This is one"), (3, "This is not one")):
        page.wait_for_timeout(GUARD_MS)
        page.locator("#find .gallery li").nth(at).hover()
        page.get_by_role("button", name=name).click()
    expect(page.locator("#taught")).to_contain_text("2 yes, 1 no, 4 unchecked")
    expect_kinds(page, ["confirmed", "found", "found", "rejected", "found", "confirmed", "found"])
    page.mouse.move(0, 0)
    expect_kinds(page, kinds := ["confirmed", "found", "found", "found", "confirmed", "found"])
    answer(page, "ssss")
    expect(page.locator("#asking")).to_have_text("4 skipped ones still unchecked")

    for task in ("Search", "Find"):
        page.get_by_role("link", name=task, exact=True).click()
    expect_kinds(page, kinds)
    later = page.context.new_page()
    page.close()
    later.goto(f"{site.url}?do=find")
    expect(later.locator(".unsaved")).to_contain_text("3 answers")
    later.get_by_role("button", name=words, exact=True).click()
    expect_counts(later, found=6, rejected=1)
    expect(later.locator("#taught")).to_contain_text("2 yes, 1 no")

    later.on("dialog", lambda asked: asked.accept())
    later.get_by_role("button", name="Sign out").first.click()
    later.locator(".sign-in").wait_for()
    later.goto(f"{site.url}?do=find#token={site.token}")
    expect(later.locator("#intro")).to_contain_text("Find every one")
    expect(later.locator(".unsaved")).to_have_count(0)


def test_a_second_view_of_a_thing_is_one_thing_and_a_click_says_what_it_did(page, site, reply):
    first, *others = reply["things"][:3]
    box = first["box"] | {"x": first["box"]["x"] + 24}
    twin = first | {"id": "twin", "x": first["x"] + 24, "box": box, "outline": None, "match": 0.89}
    ask_for_roofs(page, site, reply | {"things": [first, twin, *others]}, narrowed=area(0, 0, 256, 256))
    expect(page.locator("#same")).to_be_disabled()
    for keys in ("yn", "zd"):
        answer(page, keys)
        expect(page.locator("#taught")).to_contain_text(f"1 yes, {keys.count('n')} no")
        expect_kinds(page, ["confirmed", "found", "found"])

    click_ground(page, *ROOFS[5])
    expect(page.locator("#map-tip")).to_contain_text("Added as a yes")
    expect_counts(page, found=4)
    # A thing with no footprint is not on the map, so the click goes through to the ground.
    hidden = reply | {"things": [others[0] | {"footprint": None}]}
    page.route("**/api/v1/find", lambda route: route.fulfill(json=hidden))
    page.reload()
    expect_counts(page, found=3)
    expect(page.locator("#find li[data-kind=found]")).to_have_count(1)
    click_ground(page, *ROOFS[1])
    expect(page.locator("#map-tip")).to_contain_text("That one was counted already")
    expect_counts(page, found=3)


def test_an_opened_finder_has_all_its_answers_and_its_layers_hold_what_the_page_counts(
    page, site, finder, visits, tmp_path
):
    page.goto(f"{site.url}?do=find&{DAY}")
    settle(page)
    for text, advice in {"[1, 2": "a.finder is not a whole", '{"skycaption_finder": 99}': "Upgrade"}.items():
        page.set_input_files("#finder-file", {"name": "a.finder", "mimeType": "", "buffer": text.encode()})
        expect(page.get_by_role("alert")).to_contain_text(advice)
    open_finder(page, site, finder)
    expect(page.locator("#chips")).to_contain_text("roofs.finder")
    expect_counts(page, found=len(ROOFS), rejected=1)
    expect(page.locator("#find li[data-kind=confirmed]")).to_have_count(4)
    assert json.loads(downloaded(page, "Save finder").read_text()) == json.loads(finder.read_text())

    page.goto(f"{page.url}&{area(0, 0, 130, 256)}")
    expect_counts(page, found=3)
    assert roofs_in(layer(page)) == [0, 2, 4]
    assert len(list(csv.DictReader(downloaded(page, "Download CSV").read_text().splitlines()))) == 3
    package = shutil.copy(downloaded(page, "Download GeoPackage"), tmp_path / "roofs.gpkg")
    assert pyogrio.list_layers(package)[:, 0].tolist() == ["things", "layer_styles"]
    assert pyogrio.read_info(package, layer="things")["features"] == 3

    shared = visits.open(f"{page.url}#token={site.token}")
    expect(shared.get_by_role("alert")).to_contain_text("Open its file here")


def test_a_finder_of_another_release_shows_its_answers_while_it_is_taught_once(page, site, finder):
    older, held = json.loads(finder.read_text()) | {"skycaption_finder": 2}, []
    for mark in (mark for lesson in older["lessons"] for mark in lesson["marks"]):
        mark.pop("traced", None)
    page.route("**/api/v1/teach", lambda route: held.append(route))
    page.goto(f"{site.url}?do=find&{DAY}")
    settle(page)
    page.set_input_files("#finder-file", {"name": "a.finder", "mimeType": "", "buffer": json.dumps(older).encode()})
    expect(page.locator("#progress")).to_contain_text("Learning this finder's marks again")
    expect_counts(page, found=4, rejected=1)
    while not held:
        page.wait_for_timeout(50)
    held[0].fulfill(json={"finder": json.loads(finder.read_text()), "quality": None})
    expect_counts(page, found=len(ROOFS))
    assert len(held) == 1


def test_on_a_phone_pictures_with_no_place_are_a_grid_that_can_be_taught(site, visits, finder, tmp_path):
    (tmp_path / "b.png").write_bytes(encode(garden([(64, 24), (192, 128)]), "PNG"))
    site.client.index(tmp_path / "b.png", tiling=TILING)
    page = visits.open(f"{site.url}?do=find#token={site.token}", **PHONE)
    page.get_by_role("searchbox").wait_for()

    def only_that_picture(route):
        route.continue_(post_data=route.request.post_data_json | {"filter": {"sources": [str(tmp_path / "b.png")]}})

    hold_teaching(page)
    page.route(re.compile("/api/v1/(find|review)$"), only_that_picture)
    page.route("**/v1/status", lambda route: route.fulfill(json=route.fetch().json() | {"items_with_place": 0}))
    page.reload()
    expect(page.locator("#intro")).to_contain_text("as a close-up")
    page.set_input_files("#finder-file", finder)
    expect(page.locator("#find li[data-kind=found] .close-up.drawn")).to_have_count(2)
    page.locator("#find .face").first.tap()
    page.locator("#question .close-up.drawn").wait_for()
    page.get_by_role("button", name="No", exact=True).tap()
    expect_counts(page, found=1, rejected=1)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_thousands_are_all_counted_and_few_are_drawn_and_a_failure_goes_with_its_cause(page, site, reply):
    def in_two_pages(route):
        token = route.request.post_data_json.get("page_token")
        many = [reply["things"][0] | {"id": f"{token} {at}", "match": 0.3 if token else 0.9} for at in range(2500)]
        own = {"things": [], "doubtful_things": many} if token else {"things": many, "next_page_token": "more"}
        route.fulfill(json=reply | {"things": []} if route.request.post_data_json["quick"] else reply | own)

    page.route("**/api/v1/find", in_two_pages)
    page.route(
        "**/api/v1/find",
        lambda route: route.fulfill(status=503, json={"error": {"reason": "BUSY", "message": "Wait."}}),
        times=1,
    )
    page.goto(f"{site.url}?do=find&q=roofs")
    page.get_by_role("button", name="Try again").click()
    expect_counts(page, found=2500, doubtful=2500)
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.locator("#find li")).to_have_count(48)
    page.get_by_role("button", name="doubtful").first.click()
    page.locator("#find").get_by_role("button", name="Next").click()
    expect(page.locator("#find .pager")).to_contain_text("49 to 96 of 2,500")
    expect(page).to_have_url(re.compile("list=doubtful"))


def test_an_archive_with_no_cells_gets_the_command_that_upgrades_it(page, site, tmp_path):
    shutil.copytree(SECOND_RELEASE / "model", tmp_path / "model")
    (tmp_path / "catalog.sqlite").write_bytes(gzip.decompress((SECOND_RELEASE / "catalog.sqlite.gz").read_bytes()))
    with Client.local(tmp_path) as old, pytest.raises(ModelError) as refusal:
        old.find("boat")
    error = {"reason": "MODEL", "message": str(refusal.value)}
    page.route("**/api/v1/review", lambda route: route.fulfill(status=500, json={"error": error}))
    page.goto(f"{site.url}?do=find&q=boat")
    expect(page.locator("#find pre")).to_have_text(f"skycaption index --from {tmp_path} --archive NEW_FOLDER")
    expect(page.locator("#find .notice h2")).to_have_text("This archive can only be searched")


def test_a_close_up_joins_tiles_and_that_days_sheets_and_stays_on_the_imagery(site, path, tmp_path):
    first, second = garden(ROOFS), garden([(10, 100)])
    site.client.index(write_garden(tmp_path / "east.tif", second, left=LEFT + 256, day=20), tiling=TILING)
    site.client.index(write_garden(tmp_path / "later.tif", second[::-1], left=LEFT + 256, day=21), tiling=TILING)
    both, items = np.hstack([first, second]), list(site.client.items(Filter(sources=[path])))
    headers = {"authorization": f"Bearer {site.token}"}
    for x, y, side in [
        (-20, -9, 90),
        *np.random.default_rng(0).integers((0, 0, 30), (200, 130, 126), (5, 3)),
        (200, 60, 96),
    ]:
        home = min(
            items, key=lambda each: math.dist((each.window.x + 32, each.window.y + 32), (x + side / 2, y + side / 2))
        )
        address = f"/api/close-up?item={home.id}&x={x}&y={y}&side={side}"
        reply = fetch(site.url, "GET", address, headers=headers).json()
        left, top = max(x, 0), max(y, 0)
        assert reply["window"] == {"x": left, "y": top, "width": side, "height": side}
        picture = Image.open(BytesIO(base64.b64decode(reply["jpeg"]))).resize((side, side))
        wrong = np.abs(np.asarray(picture, int) - both[top : top + side, left : left + side]).max(-1) > 100
        assert wrong.mean() < 0.01
    for refused in (address, "/api/thing-at?longitude=0&latitude=0"):
        assert fetch(site.url, "GET", refused).failure == (401, "ACCESS")
    assert fetch(site.url, "GET", "/api/thing-at?longitude=180&latitude=90", headers=headers).json() is None
