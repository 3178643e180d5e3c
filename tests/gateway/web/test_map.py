"""The map and the filters, in Chromium."""

import math
import re
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from affine import Affine
from PIL import Image
from playwright.sync_api import expect

from skycaption import Filter, Tiling
from tests.support.browser import drag, ranking_after, search, settle
from tests.support.rasters import write_raster
from tests.support.site import EACH, ITEMS, MARKUP, fetch

QUARTERS = [[[200, 40, 40], [40, 200, 40]], [[40, 40, 200], [230, 230, 230]]]
HAS_IMAGERY = """() => [...document.querySelectorAll(".leaflet-imagery-pane canvas")].some((canvas) =>
  canvas.getContext("2d").getImageData(0, 0, 512, 512).data.some(Boolean))"""
COVERAGE = """() => [...document.querySelectorAll("#map .coverage")].filter((each) => each.getBBox().width)
  .map((each) => each.getBoundingClientRect()).flatMap(({left, top, right, bottom}) => [left, top, right, bottom])"""
CORNERS = """image => [[0, 0], [0, 1], [1, 1], [1, 0]].map(([x, y]) => {
  const point = new DOMPoint(x, y).matrixTransform(image.getScreenCTM());
  return [point.x, point.y];
})"""


@pytest.fixture
def ids(site):
    return {Path(item.source).stem: item.id for item in site.client.items()}


def on_map(page, item_id):
    return page.locator(f'#map svg[data-id="{item_id}"]')


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.fixture
def everything(page, site):
    """The page with every item on its map."""
    page.goto(f"{site.url}?q=boats&cut={ITEMS}")
    expect(page.locator("#map image[href]")).to_have_count(ITEMS - 1)
    return page


@pytest.mark.blank
def test_a_preview_lies_on_its_footprint_the_right_way_up(everything, ids):
    page = everything
    page.locator(f'.card[data-id="{ids["town_4"]}"]').hover()
    top_left, bottom_left, bottom_right, top_right = on_map(page, ids["town_4"]).locator("image").evaluate(CORNERS)
    # The scenes are turned 3 degrees anticlockwise.
    assert (top_left[1] - top_right[1]) / (top_right[0] - top_left[0]) == pytest.approx(0.052, abs=0.01)
    assert top_left[0] < top_right[0]
    assert top_left[1] < bottom_left[1]
    centre = [(a + b) / 2 for a, b in zip(top_left, bottom_right, strict=True)]
    assert middle(page.locator("#map path.pointed")) == pytest.approx(centre, abs=1.5)


@pytest.mark.blank
def test_pointing_at_the_map_marks_the_card_and_a_click_opens_the_hit(everything, ids):
    page = everything
    page.mouse.move(*middle(on_map(page, ids["forest_2"])))
    expect(page.locator(".card.pointed .name")).to_have_text("forest_2.tif")
    page.mouse.click(*middle(on_map(page, ids["forest_2"])))
    expect(page.locator("#detail-title")).to_contain_text("forest_2.tif")


@pytest.mark.blank
def test_a_drawn_area_and_dates_narrow_the_search(everything, ids):
    page = everything
    page.get_by_role("button", name="Draw an area").click()
    page.mouse.move(*middle(on_map(page, ids["desert_1"])))
    page.mouse.down()
    page.mouse.move(*middle(on_map(page, ids["airport_4"])), steps=3)

    def scenes(columns):
        return {ids[f"{name}_{column}"] for name in ("desert", "airport") for column in columns}

    assert set(ranking_after(page, page.mouse.up)) == scenes([1, 2, 3, 4])
    expect(page.locator("#summary")).to_contain_text("Left out: 1 image with no known place.")
    ranking_after(page, lambda: page.get_by_label("From", exact=True).fill("2024-05-03"))
    assert set(ranking_after(page, lambda: page.get_by_label("To", exact=True).fill("2024-05-04"))) == scenes([2, 3])
    assert set(ranking_after(page, page.reload)) == scenes([2, 3])
    assert len(ranking_after(page, page.get_by_label("Remove: In the area").click)) == 2 * (ITEMS - 1) / EACH
    assert ranking_after(page, page.get_by_role("button", name="Search this view").click)
    expect(page).to_have_url(re.compile(r"area=[\d.]+,45\."))


@pytest.mark.parametrize("task", ["search", "find", "changes"])
@pytest.mark.blank
def test_an_area_can_be_drawn_again_and_the_map_leaves_one_that_is_removed(page, site, task):
    page.goto(f"{site.url}?do={task}")
    page.locator("#map .coverage").first.wait_for()
    settle(page)
    scale, at_first = page.locator(".leaflet-control-scale-line"), page.evaluate(COVERAGE)
    for left, top, side in ((900, 250, 300), (1000, 350, 100), (1050, 400, 120)):
        page.get_by_role("button", name="Draw an area").click()
        drag(page, (left, top), (left + side, top + side))
        drawn = page.locator("#map .area").bounding_box()
        assert list(drawn.values()) == pytest.approx([left, top, side, side], abs=10)
        assert page.evaluate("String(getSelection())") == ""

    whole = scale.inner_text()
    page.goto(f"{site.url}?do={task}&area=-70.0002,-33.0002,-70,-33")
    expect(scale).not_to_have_text(whole)
    page.get_by_label("Remove: In the area").click()
    expect(scale).to_have_text(whole)
    assert page.evaluate(COVERAGE) == pytest.approx(at_first, abs=2)


def test_the_base_map_is_fetched_only_when_asked_for_and_learns_no_query_or_key(page, site, visits):
    site.neighbour.seen.clear()
    search(page, "private words")
    assert not [url for url in visits.requests if site.neighbour.host in url]
    visits.allowed_hosts.add(site.neighbour.host)
    page.get_by_role("button", name="Base map").click()
    expect(page.locator(".leaflet-tile-loaded").first).to_be_visible()
    expect(page.locator(".leaflet-control-attribution")).to_contain_text(MARKUP)
    assert {headers["Referer"] for _, headers in site.neighbour.seen} == {site.url}
    assert site.token not in str(site.neighbour.seen)


@pytest.fixture
def lay(site, tmp_path):
    """Adds a scene of 0.004 degrees, with red, green, blue and white quarters, for as long as the test lasts."""

    def add(name, west, north, colours=QUARTERS, year=2024, south_up=False):
        pixels, step = np.array(colours, np.uint8).repeat(32, 0).repeat(32, 1), 0.004 / 64
        grid = Affine(step, 0, west, 0, step, north - 0.004) if south_up else Affine(step, 0, west, 0, -step, north)
        tags, path = {"ACQUISITION_DATE": f"{year}-01-01"}, tmp_path / f"{name}.tif"
        write_raster(path, pixels[::-1] if south_up else pixels, crs="EPSG:4326", transform=grid, tags=tags)
        site.client.index(path, captions={path.name: ["a windmill"]}, tiling=Tiling("whole"))

    yield add
    site.client.delete(*site.client.sources(Filter(sources=[str(tmp_path)])))


def colour_at(site, longitude, latitude, query=""):
    x = (longitude + 180) % 360 / 360 * 2**15
    y = (0.5 - math.log(math.tan(math.radians(45 + latitude / 2))) / math.tau) * 2**15
    reply = site.call("GET", f"map/15/{int(x)}/{int(y)}{query}")
    if reply.status == 204:
        return None
    *colour, alpha = Image.open(BytesIO(reply.body)).convert("RGBA").getpixel((int(x % 1 * 512), int(y % 1 * 512)))
    return pytest.approx(colour, abs=12) if alpha else None


@pytest.mark.parametrize(("west", "south_up"), [(20, False), (20, True), (179.998, False)])
def test_the_archives_own_imagery_is_drawn_where_it_lies(site, lay, west, south_up):
    lay("a", west, -17, south_up=south_up)
    drawn = [[colour_at(site, west + east, -17 - south) for east in (0.001, 0.003)] for south in (0.001, 0.003)]
    assert drawn == QUARTERS
    assert [colour_at(site, west - 0.0002, -17.001), colour_at(site, west + 0.001, -16.9998)] == [None, None]


def test_the_latest_imagery_within_the_dates_is_on_top_except_where_it_is_blank(site, lay):
    yellow = [220, 220, 30]
    lay("new", 20, -17, [[yellow, [0, 0, 0]], [yellow, yellow]])
    lay("old", 20, -17, year=2020)
    assert [colour_at(site, 20.001, -17.001), colour_at(site, 20.003, -17.001)] == [yellow, QUARTERS[0][1]]
    assert colour_at(site, 20.001, -17.001, "?before=2021-01-01T00:00:00Z") == QUARTERS[0][0]
    assert site.call("GET", "map/1/2/0").failure == (400, "INVALID_INPUT")
    assert site.call("GET", "map/0/0/0", key="wrong").status == 401


@pytest.mark.blank
def test_a_thing_of_an_earlier_day_is_drawn_on_that_days_imagery(page, site, lay):
    yellow = [220, 220, 30]
    lay("new", 20, -17, [[yellow] * 2] * 2)
    lay("old", 20, -17, year=2020)
    key = {"authorization": f"Bearer {site.token}"}
    thing = fetch(site.url, "GET", "/api/thing-at?longitude=20.001&latitude=-17.001&when=2020", headers=key).json()
    reply = site.call("POST", "find", {"text": "boats", "quick": True, "filter": {"when": "2020"}}).json()
    reply |= {"things": [thing], "extended": False, "tile_sides": {thing["item"]: 64}, "next_page_token": None}
    page.route("**/api/v1/find", lambda route: route.fulfill(json=reply))
    page.goto(f"{site.url}?do=find&q=boats")
    expect(page.locator("#map")).to_contain_text("a thing's own, earlier day")
    settle(page)
    screen = np.asarray(Image.open(BytesIO(page.locator("#map").screenshot())).convert("RGB"))
    row = screen[len(screen) // 2]
    assert [row[len(row) // 2].tolist(), row[20].tolist()] == [
        pytest.approx(colour, abs=15) for colour in (QUARTERS[0][0], yellow)
    ]


def test_the_map_shows_the_archives_imagery_before_any_search_until_it_is_switched_off(page):
    page.wait_for_function(HAS_IMAGERY)
    page.get_by_role("button", name="Imagery").click()
    expect(page.locator(".leaflet-imagery-pane canvas")).to_have_count(0)


@pytest.mark.blank
def test_a_shared_area_with_no_hits_is_in_sight_and_its_chip_says_that_touching_counts(page, site):
    with page.expect_response("**/overview"):
        page.goto(f"{site.url}?q=boats&area=-70.01,-33.01,-70,-33")
    expect(page.locator("#end")).to_contain_text("Nothing passes the filters")
    expect(page.locator(".chip")).to_contain_text("touching")
    area, pane = page.locator("#map .area").bounding_box(), page.locator("#map").bounding_box()
    assert pane["width"] / 2 < area["width"] < pane["width"]
    assert pane["x"] < area["x"] < pane["x"] + pane["width"] / 2


@pytest.mark.blank
def test_a_tile_across_180_is_drawn_whole_beside_its_neighbours_and_can_be_searched_by_area(page, site, lay):
    for name, west in (("west", 179.994), ("across", 179.998), ("east", -179.998)):
        lay(name, west, -17)
    ids = {Path(item.source).stem: item.id for item in site.client.items()}
    page.goto(f"{site.url}?q=windmill&until=2024-02-01")
    expect(page.locator("#map image[href]")).to_have_count(3)
    west, across, east = (on_map(page, ids[name]).bounding_box() for name in ("west", "across", "east"))
    assert across["width"] == pytest.approx(west["width"], abs=2)
    assert across["width"] > 100
    assert [across["x"] - west["x"], east["x"] - across["x"]] == pytest.approx([across["width"]] * 2, abs=2)
    assert len(ranking_after(page, page.get_by_role("button", name="Search this view").click)) == 3
    expect(page).to_have_url(re.compile(r"area=179\.[\d.]+,[-\d.]+,-179\."))
    assert any(cell["east"] == 180 for cell in site.call("GET", "overview").json()["coverage"])
