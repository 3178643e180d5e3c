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

from skycaption import Client, Filter, Mark
from skycaption.client.finders import Finder
from skycaption.errors import ModelError
from tests.support.browser import PHONE, downloaded, settle
from tests.support.gardens import ROOFS, TILING, garden, on_earth, write_garden
from tests.support.rasters import encode
from tests.support.site import MARKUP, fetch

LEFT = 10_000
DAY = "since=2024-05-20&until=2024-05-20"
ON_THE_DAY = {"since": "2024-05-20T00:00:00Z"}
SECOND_RELEASE = Path(__file__).parents[2] / "formats" / "second_release"


@pytest.fixture
def path(site, tmp_path):
    """Seven roofs, far from the site's scenes and on a day of their own."""
    site.client.index(written := write_garden(tmp_path / "a.tif", garden(ROOFS), left=LEFT, day=20), tiling=TILING)
    yield str(written)
    site.client.delete(*site.client.sources(Filter(sources=[str(tmp_path)])))


@pytest.fixture
def finder(site, path, tmp_path):
    taught = site.client.teach(marks=[Mark(True, path, x, y) for x, y in ROOFS[:4]], questions=0)
    taught.finder.write(file := tmp_path / "roofs.finder")
    return file


def area(left, top, right, bottom):
    (west, south), (east, north) = on_earth(LEFT + left, bottom), on_earth(LEFT + right, top)
    return f"area={west},{south},{east},{north}"


def counts(page):
    page.locator("#lists").wait_for()
    settle(page)
    return {
        name: int(count.replace(",", ""))
        for count, name in map(str.split, page.locator("#lists button").all_text_contents())
    }


def roofs_in(features):
    """Their positions in ROOFS."""
    points = [(each["properties"]["x"], each["properties"]["y"]) for each in features]
    return sorted(next(at for at, roof in enumerate(ROOFS) if math.dist(roof, point) < 14) for point in points)


def layer(page):
    return json.loads(downloaded(page, "Download GeoJSON").read_text())["features"]


def click_ground(page, x, y):
    """The drawn area is the whole garden, so it says where a pixel is on the screen."""
    left, top, width, height = page.locator("#map .area").evaluate(
        "area => { const {x, y, width, height} = area.getBoundingClientRect(); return [x, y, width, height]; }"
    )
    with page.expect_response("**/api/v1/find"):
        page.mouse.click(left + x / 256 * width, top + y / 256 * height)


def test_clicks_and_keys_teach_a_finder_that_is_the_commands_file(page, site, path):
    page.goto(f"{site.url}?do=find&{area(0, 0, 256, 256)}")
    expect(page.locator("#intro")).to_contain_text("Click a few examples on the map")
    settle(page)
    click_ground(page, *ROOFS[2])
    assert counts(page)["found"] == len(ROOFS)
    features = layer(page)
    assert roofs_in(features) == list(range(len(ROOFS)))
    assert roofs_in(each for each in features if each["properties"]["answer"] == "yes") == [2]

    for key in "yyn":
        page.keyboard.press(key)
    assert counts(page)["rejected"] == 1
    saved, shown = Finder.read(downloaded(page, "Save finder")), [each["properties"] for each in layer(page)]
    assert sorted(mark.yes for mark in saved.marks) == [False, True, True, True]
    for mark in saved.marks:
        there = [each["answer"] for each in shown if math.dist((mark.x, mark.y), (each["x"], each["y"])) < 24]
        assert there == (["yes"] if mark.yes else [])
    found = {each.id for each in site.client.find(finder=saved, filter=Filter(sources=[path]))}
    assert {each["id"] for each in shown if not each["answer"]} <= found <= {each["id"] for each in shown}

    page.reload()
    assert counts(page)["rejected"] == 1
    page.locator("#question").focus()
    page.keyboard.press("z")
    assert (counts(page)["found"], counts(page)["rejected"]) == (len(ROOFS), 0)
    assert [mark.yes for mark in Finder.read(downloaded(page, "Save finder")).marks] == [True] * 3


def test_a_no_holds_at_every_date_even_before_there_is_a_finder(page, site, path, finder, tmp_path):
    site.client.index(write_garden(tmp_path / "b.tif", garden(ROOFS), left=LEFT, day=21), tiling=TILING)
    # The tiny model knows no words for roofs, so the page's words get the finder's things.
    reply = site.call(
        "POST", "find", {"finder": json.loads(finder.read_text()), "filter": ON_THE_DAY, "all_dates": True}
    ).json()
    page.route("**/api/v1/find", lambda route: route.fulfill(json=reply))
    page.get_by_role("link", name="Find").click()
    page.get_by_role("searchbox").fill(f"{MARKUP} any sunny")
    page.keyboard.press("Enter")
    assert counts(page)["found"] == 2 * len(ROOFS)
    expect(page.locator("#asking")).to_contain_text(MARKUP)
    page.keyboard.press("n")
    assert counts(page) == {"found": 2 * len(ROOFS) - 2, "doubtful": 0, "rejected": 1}
    expect(page.get_by_role("button", name="Save finder")).to_be_hidden()


def test_an_opened_finder_obeys_the_filters_and_its_layers_hold_what_the_page_counts(page, site, finder, visits):
    page.goto(f"{site.url}?do=find&{DAY}")
    settle(page)
    for text, advice in {"[1, 2": "not a whole finder", '{"skycaption_finder": 99, "lessons": []}': "Upgrade"}.items():
        page.set_input_files("#finder-file", {"name": "a.finder", "mimeType": "", "buffer": text.encode()})
        expect(page.get_by_role("alert")).to_contain_text(advice)
    page.set_input_files("#finder-file", finder)
    expect(page.locator("#chips")).to_contain_text("roofs.finder")
    assert counts(page)["found"] == len(ROOFS)
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.locator("#find li[data-kind=confirmed]")).to_have_count(4)
    assert json.loads(downloaded(page, "Save finder").read_text()) == json.loads(finder.read_text())

    page.goto(f"{page.url}&{area(0, 0, 130, 256)}")
    assert counts(page)["found"] == 3
    assert roofs_in(layer(page)) == [0, 2, 4]
    assert len(list(csv.DictReader(downloaded(page, "Download CSV").read_text().splitlines()))) == 3
    package = shutil.copy(downloaded(page, "Download GeoPackage"), finder.with_suffix(".gpkg"))
    assert pyogrio.list_layers(package)[:, 0].tolist() == ["things", "layer_styles"]
    assert pyogrio.read_info(package, layer="things")["features"] == 3

    shared = visits.open(f"{page.url}#token={site.token}")
    expect(shared.get_by_role("alert")).to_contain_text("Open its file here")


def test_on_a_phone_pictures_with_no_place_are_a_grid_that_can_be_taught(site, visits, finder, tmp_path):
    (tmp_path / "b.png").write_bytes(encode(garden([(64, 24), (192, 128)]), "PNG"))
    site.client.index(tmp_path / "b.png", tiling=TILING)
    page = visits.open(f"{site.url}?do=find#token={site.token}", **PHONE)
    page.get_by_role("searchbox").wait_for()

    def only_that_picture(route):
        route.continue_(post_data=route.request.post_data_json | {"filter": {"sources": [str(tmp_path / "b.png")]}})

    page.route("**/api/v1/find", only_that_picture)
    page.route("**/v1/status", lambda route: route.fulfill(json=route.fetch().json() | {"items_with_place": 0}))
    page.reload()
    expect(page.locator("#intro")).to_contain_text("as a close-up")
    page.set_input_files("#finder-file", finder)
    expect(page.locator("#find li .close-up.drawn")).to_have_count(2)
    page.locator("#find .face").first.tap()
    page.get_by_role("button", name="No", exact=True).tap()
    assert counts(page)["rejected"] == 1
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_thousands_are_all_counted_and_few_are_drawn_and_a_failure_goes_with_its_cause(page, site, finder):
    reply = site.call("POST", "find", {"finder": json.loads(finder.read_text()), "filter": ON_THE_DAY}).json()

    def in_two_pages(route):
        token = route.request.post_data_json.get("page_token")
        things = [reply["things"][0] | {"match": 0.3 if token else 0.9}] * 2500
        route.fulfill(json=reply | {"things": things, "next_page_token": None if token else "more"})

    page.route("**/api/v1/find", in_two_pages)
    page.route(
        "**/api/v1/find",
        lambda route: route.fulfill(status=503, json={"error": {"reason": "BUSY", "message": "Wait."}}),
        times=1,
    )
    page.goto(f"{site.url}?do=find&q=roofs")
    page.get_by_role("button", name="Try again").click()
    assert counts(page) == {"found": 2500, "doubtful": 2500, "rejected": 0}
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
    page.route("**/api/v1/find", lambda route: route.fulfill(status=500, json={"error": error}))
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
