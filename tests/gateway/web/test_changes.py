"""Comparing dates on the page, in Chromium."""

import json
import re
import zipfile
from io import BytesIO

import numpy as np
import pytest
import shapely
from PIL import Image
from playwright.sync_api import expect

from skycaption import Filter, Tiling
from tests.support.browser import PHONE, downloaded, settle
from tests.support.flights import fly, landscape, paint
from tests.support.rasters import write_raster
from tests.support.site import READER
from tests.support.tiny_model import SCENES

pytestmark = pytest.mark.blank

TOWN = (96, 64, 64, 64)
BOTH = "do=changes&before=2019-06-01&after=2021"


@pytest.fixture
def index(site, tmp_path):
    yield lambda: site.client.index(tmp_path, tiling=Tiling("32px"))
    site.client.delete(*site.client.sources(Filter(sources=[str(tmp_path)])))


@pytest.fixture
def flights(index, tmp_path):
    """By 2021 a town stands in the middle of the forest. Both flights lie far from the site's scenes."""
    fly(tmp_path / "a.tif", landscape(), "2019-06-01", error=(9000, 0))
    fly(tmp_path / "b.tif", paint(landscape(), "town", *TOWN), "2021-02-03", error=(9000, 0))
    index()


def seen_in(page, selector):
    """The kind of scene whose colour is on the screen, a little above the middle of an element."""
    picture = np.asarray(Image.open(BytesIO(page.locator(selector).screenshot())).convert("RGB"))
    row, column = int(0.47 * len(picture)), picture.shape[1] // 2
    colour = picture[row - 8 : row + 8, column - 8 : column + 8].mean((0, 1))
    return min(("forest", "town"), key=lambda name: np.abs(colour - SCENES[name][0]).sum())


def test_two_of_the_archives_dates_give_its_changes_and_a_swipe_that_keys_work(page, site, flights):
    page.goto(f"{site.url}?do=changes")
    before, after = (page.get_by_role("combobox", name=name) for name in ("Before", "After"))
    expect(before.locator("option")).to_have_text(
        ["All of May 2024", *(f"{day} May 2024" for day in range(9, 0, -1)), "3 Feb 2021", "1 Jun 2019"]
    )
    before.select_option("2021-02-03")
    after.select_option("2019-06-01")
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_role("alert")).to_contain_text("“Before” is later than “After”")
    before.select_option("2019-06-01")
    expect(page.get_by_role("alert")).to_contain_text("are the same imagery")
    after.select_option("2021-02-03")
    expect(page.locator("#changes .told strong")).to_have_text(["Trees → buildings"])
    expect(page.get_by_role("alert")).to_have_count(0)

    page.reload()
    page.locator("#changes .face").click()
    settle(page)
    assert [seen_in(page, f"li .pair .close-up:nth-child({number})") for number in (1, 2)] == ["forest", "town"]
    for key, scene in (("End", "forest"), ("Home", "town")):
        page.get_by_role("slider").press(key)
        assert seen_in(page, "#map") == scene
    (feature,) = json.loads(downloaded(page, "Download GeoJSON").read_text())["features"]
    (change,) = site.client.changes(before=2019, after=2021)
    assert (feature["geometry"], feature["properties"]["before_source"]) == (change.footprint, change.before.source)
    report = downloaded(page, "Download Report").read_text()
    assert (report.count("<img "), "<td><span>2019-06-01</span></td>" in report) == (1, True)
    with zipfile.ZipFile(downloaded(page, "Download Excel")) as book:
        assert change.before.source in book.read("xl/worksheets/sheet1.xml").decode()

    page.get_by_role("link", name="Search").click()
    expect(page.locator(".swipe")).to_be_hidden()
    expect(page).to_have_url(site.url)


def test_on_a_phone_a_finger_drags_the_swipe(site, visits, flights):
    page = visits.open(f"{site.url}?{BOTH}#token={site.token}", **PHONE)
    expect(page.locator("#change-ground")).to_contain_text("“After” is from 3 Feb 2021")
    page.locator("#changes .face").tap()
    settle(page)
    x, y, width, height = page.get_by_role("slider").bounding_box().values()
    touches = page.context.new_cdp_session(page)
    for kind, shares in (("touchStart", [0.5]), ("touchMove", [0.6]), ("touchMove", [0.8]), ("touchEnd", [])):
        points = [{"x": x + share * width, "y": y + height / 2} for share in shares]
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    expect(page.get_by_role("slider")).to_have_value(re.compile(r"^8\d"))
    assert seen_in(page, "#map") == "forest"
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_two_dated_pictures_with_no_place_are_swiped_above_the_list(page, site, index, tmp_path):
    for day, pixels in (("2019-06-01", landscape()), ("2021-02-03", paint(landscape(), "town", *TOWN))):
        write_raster(tmp_path / f"{day}.tif", pixels, crs=None, transform=None, tags={"ACQUISITION_DATE": day})
    index()
    page.goto(f"{site.url}?{BOTH}")
    expect(page.locator("#change-ground")).to_contain_text("pixel for pixel")
    settle(page)
    for key, scene in (("End", "forest"), ("Home", "town")):
        page.locator(".swiped").get_by_role("slider").press(key)
        assert seen_in(page, ".swiped") == scene


def test_changes_are_summed_up_for_polygons_over_http_as_by_the_client(site, flights):
    found = site.call("POST", "changes", {"before": 2019, "after": 2021, "with_ground": True}, key=READER).json()
    west, south, east, north = shapely.geometry.shape(found["ground"]).bounds
    halves = [
        shapely.box(west, south, (west + east) / 2, north),
        shapely.box((west + east) / 2, south, east + 1, north),
    ]
    asked = {"polygons": [each.__geo_interface__ for each in halves], "things": found["changes"], "extended": True}
    served = site.call("POST", "zones", asked | {"ground": found["ground"]}, key=READER).json()["zones"]
    wanted = site.client.changes(before=2019, after=2021, by=halves).zones
    names = ("count", "square_metres", "share", "searched_share")
    assert [[zone[name] for name in names] for zone in served] == [[getattr(z, name) for name in names] for z in wanted]
    assert served[0]["square_metres"] > 0
    assert site.call("POST", "zones", asked | {"ground": {"type": "Nothing"}}, key=READER).status == 400
