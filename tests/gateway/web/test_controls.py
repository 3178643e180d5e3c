"""The page keeps what a user typed and set, and tells the truth about what went wrong. In Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, downloaded, ranking_after, search, send_file, shown_ids
from tests.support.processes import frozen
from tests.support.rasters import encode
from tests.support.site import ITEMS
from tests.support.tiny_model import draw_scene

PAGE = 40
TOWN = encode(draw_scene("town", 50), "PNG")
LONG = "several rectangular warehouses and shipping containers surrounded by residential neighbourhoods"
SPOILT_TEXTS = """selector => [...document.querySelectorAll(selector)].filter((element) => {
  const node = element.firstChild, range = new Range();
  return element.scrollHeight > element.clientHeight + 1 || element.scrollWidth > element.clientWidth + 1 ||
    [...node?.data.matchAll(/\\w+/g) ?? []].some((word) => {
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      return range.getClientRects().length > 1;
    });
}).map((element) => element.value ?? element.textContent)"""


@pytest.mark.parametrize("earlier", ["", "snow"])
def test_typed_words_outlive_a_filter_that_is_set_before_they_are_sent(page, site, earlier):
    if earlier:
        search(page, earlier)
    page.get_by_role("searchbox").fill("water")
    page.get_by_label("Avoid").fill("boats")
    ranked = ranking_after(page, page.get_by_role("button", name="Search", exact=True).click)
    assert ranked == site.ranking("water", not_texts=["boats"], k=PAGE)
    page.get_by_role("searchbox").fill("trees")
    ranked = ranking_after(page, lambda: page.get_by_label("Rank by").select_option("visual"))
    assert ranked == site.ranking("trees", not_texts=["boats"], mode="visual", k=PAGE)


def test_an_edited_caption_lasts_as_long_as_its_picture(page, site):
    ranking_after(page, lambda: send_file(page, "drop", TOWN))
    (caption := page.get_by_label("The image seems to show")).fill("white snow")
    ranking_after(page, lambda: page.get_by_label("Rank by").select_option("visual"))
    expect(caption).to_have_value("white snow")
    ranking_after(page, lambda: send_file(page, "drop", TOWN))
    expect(caption).to_have_value(site.client.caption(TOWN)[0].text)
    caption.fill("green trees")
    assert ranking_after(page, lambda: caption.press("Enter")) == site.ranking("green trees", mode="visual", k=PAGE)


def test_hits_that_load_move_no_cut_off_and_neither_does_the_same_query(page):
    search(page, "boats")
    slider = page.get_by_label("Cut-off")
    x, y, width, height = slider.bounding_box().values()
    page.mouse.move(x + width - 4, y + height / 2)
    page.mouse.down()
    page.mouse.move(x + 0.97 * width - 8, y + height / 2)
    expect(page.locator(".card")).to_have_count(ITEMS)
    page.mouse.move(x + width / 2, y + height / 2)
    page.mouse.up()
    cut = slider.input_value()
    assert int(cut) == pytest.approx(PAGE / 2, abs=1)
    page.get_by_role("searchbox").press("Enter")
    expect(page).to_have_url(re.compile(f"cut={cut}$"))
    expect(page.locator(".card.below")).to_have_count(ITEMS - int(cut))


def test_an_untouched_cut_off_downloads_all_that_it_shows_as_kept(page):
    search(page, "snow")
    page.locator(".card").first.hover()
    page.mouse.wheel(0, 10_000)
    expect(page.locator(".card")).to_have_count(ITEMS)
    expect(page.locator("#kept strong")).to_have_text(f"Top {ITEMS}")
    features = json.loads(downloaded(page, "Download GeoJSON").read_text())["features"]
    assert [each["properties"]["id"] for each in features] == shown_ids(page, ".card:not(.below)") == shown_ids(page)


def test_the_cut_offs_number_keeps_the_same_hits_as_a_least_score(page, site):
    ranked = search(page, "boats")
    page.get_by_label("Cut-off").focus()
    for kept in range(PAGE, PAGE - 12, -1):
        least = float(page.locator("#kept small").inner_text().removeprefix("score ≥ "))
        assert site.ranking("boats", min_score=least) == ranked[:kept]
        page.keyboard.press("ArrowLeft")


def test_a_frozen_server_is_told_from_a_slow_one_and_the_search_goes_on_when_it_wakes(page, site):
    page.clock.install()
    held = []
    page.route("**/api/v1/search", lambda route: held.append(route), times=1)
    page.get_by_role("searchbox").fill("snow")
    with page.expect_request("**/api/v1/search"):
        page.keyboard.press("Enter")
    for _ in range(3):
        with page.expect_response("**/api/v1/items?id=0*") as probe:
            page.clock.fast_forward(5000)
        probe.value.finished()
    assert page.get_by_text("Searching…").is_visible()
    assert not page.get_by_role("alert").count()

    with frozen(site.pid):
        page.get_by_role("searchbox").fill("boats")
        page.keyboard.press("Enter")
        page.clock.fast_forward(10_000)
        assert "stopped answering" in page.get_by_role("alert").inner_text()
        expect(page.get_by_text("Searching…")).to_be_hidden()
    expect(page.locator(".card[data-id]")).to_have_count(PAGE)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_an_error_goes_when_its_cause_has(page):
    search(page, "boats")
    send_file(page, "drop", b"II*\0", "scene.tif")
    expect(page.get_by_role("alert")).to_be_visible()
    page.get_by_role("searchbox").press("Enter")
    expect(page.get_by_role("alert")).to_have_count(0)

    page.route("**/download/shown", lambda route: route.abort(), times=1)
    page.get_by_role("button", name="Download CSV").click()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    with page.expect_download():
        page.get_by_role("button", name="Download CSV").click()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_search_and_its_previews_come_by_themselves_once_the_server_is_back(page, site):
    page.route("**/api/v1/**", lambda route: route.abort())
    page.get_by_role("searchbox").fill("boats")
    page.get_by_role("searchbox").press("Enter")
    with page.expect_event("requestfailed", lambda request: "/map/" in request.url):
        page.get_by_role("button", name="Zoom in").click()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.route("**/api/v1/items?*", lambda route: route.abort(), times=1)
    page.route("**/api/v1/items?*", lambda route: route.fulfill(status=503), times=1)
    page.unroute("**/api/v1/**")
    expect(page.locator(".card img[src]")).to_have_count(PAGE)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_year_of_two_digits_is_explained_until_it_is_mended(page):
    search(page, "boats")
    page.get_by_label("From", exact=True).press_sequentially("050324")
    search(page, "snow")
    expect(page.locator("#filter-hint")).to_contain_text("“From” is not used. Write it whole, with a year such as 2024")
    ranking_after(page, lambda: page.get_by_label("From", exact=True).fill("2024-05-03"))
    expect(page.locator("#filter-hint")).to_be_hidden()


def test_on_a_phone_no_caption_is_cut_off_and_no_word_is_broken(site, visits):
    def lengthened(route):
        reply = route.fetch().json()
        for each in (*reply.get("subjects", ()), *reply.get("example_captions", ())):
            each["text"] = LONG if "confidence" in each else "residential neighbourhoods"
        for hit in reply.get("hits", ()):
            hit["caption"] = LONG
        route.fulfill(json=reply)

    page = visits.open(site.link, **PHONE)
    page.locator(".subjects").wait_for()
    page.route(re.compile("/v1/(overview|search)"), lengthened)
    page.reload()
    expect(page.locator(".subjects")).to_contain_text("residential")
    assert page.evaluate(SPOILT_TEXTS, ".subjects strong") == []
    ranking_after(page, lambda: send_file(page, "drop", TOWN))
    expect(page.locator("#example-caption")).to_have_value(LONG)
    assert page.evaluate(SPOILT_TEXTS, "#example-caption, .caption") == []
