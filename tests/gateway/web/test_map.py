"""The map and the filters, in Chromium."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import ranking_after, search
from tests.support.site import EACH, ITEMS, MARKUP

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


def test_pointing_at_the_map_marks_the_card_and_a_click_opens_the_hit(everything, ids):
    page = everything
    page.mouse.move(*middle(on_map(page, ids["forest_2"])))
    expect(page.locator(".card.pointed .name")).to_have_text("forest_2.tif")
    page.mouse.click(*middle(on_map(page, ids["forest_2"])))
    expect(page.locator("#detail-title")).to_contain_text("forest_2.tif")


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
