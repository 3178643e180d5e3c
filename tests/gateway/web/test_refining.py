"""Refining a search and moving between tabs lose nothing: no rejection, focus or scroll. In Chromium."""

import pytest
from playwright.sync_api import expect

from skycaption.client.queries import ItemId
from tests.support.browser import drag, ranking_after, search, send_file, shown_ids, tabs_to
from tests.support.find_tab import answer, expect_counts, hold_teaching, open_finder
from tests.support.rasters import encode
from tests.support.site import ITEMS
from tests.support.tiny_model import draw_scene

PAGE = 40
TOWN = encode(draw_scene("town", 50), "PNG")


def reject(page, position):
    card = page.locator(".card").nth(position)
    card.hover()
    rejected = ItemId(card.get_attribute("data-id"))
    ranking_after(page, card.get_by_role("button", name="Less like this").click)
    return rejected


def avoid(page, words):
    page.get_by_label("Avoid", exact=True).click()
    page.keyboard.type(words)
    return ranking_after(page, lambda: page.keyboard.press("Enter"))


def scroll_to_the_end(page):
    page.locator(".card").first.hover()
    page.mouse.wheel(0, 10_000)
    expect(page.locator("#end")).to_have_text("That is everything.")


def test_each_thing_to_avoid_is_added_and_an_images_words_keep_what_was_ruled_out(page, site):
    ranking_after(page, lambda: send_file(page, "drop", TOWN))
    rejected = reject(page, 0)
    for words in ("snow", "sand", "boats"):
        avoid(page, words)
    ranking_after(page, page.get_by_label("Remove: Avoiding sand").click)
    expect(page.get_by_label("Remove: Avoiding boats")).to_be_focused()
    page.get_by_label("The image seems to show").fill("buildings")
    ranked = ranking_after(page, page.get_by_role("button", name="Search these words").click)
    assert ranked == site.ranking("buildings", not_texts=["snow", "boats"], not_images=[rejected], k=PAGE)


def test_a_refinement_keeps_the_focus_and_the_scroll_and_the_downloads_are_a_few_tabs_away(page, site):
    search(page, "boats")
    scroll_to_the_end(page)
    page.get_by_role("searchbox").click()
    assert tabs_to(page, page.locator(".card a").first) < 20
    assert tabs_to(page, page.get_by_role("button", name="Download GeoJSON")) == 4

    card = page.locator(".card").nth(PAGE + 1)
    card.locator("a").focus()
    rejected, top = card.get_attribute("data-id"), card.bounding_box()["y"]
    assert tabs_to(page, card.get_by_role("button", name="Less like this")) == 2
    ranked = ranking_after(page, lambda: page.keyboard.press("Enter"))
    assert ranked == site.ranking("boats", not_images=[ItemId(rejected)])
    expect(card.locator("a")).to_be_focused()
    assert card.bounding_box()["y"] == pytest.approx(top, abs=2)

    card.get_by_role("button", name="Less like this").hover()
    page.mouse.down()
    ranking_after(page, page.mouse.up)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.url.count("unlike=") == 2


def test_a_search_comes_back_from_another_tab_as_it_was_left(page, site, visits):
    def look():
        return page.url, shown_ids(page), page.evaluate("scrollY")

    def at_rest():
        """The scroll and the map both glide on after the hand has left them."""
        views = []
        while len(views) < 3 or views[-3:] != views[-1:] * 3:
            page.wait_for_timeout(300)
            views.append((look(), page.locator("#map svg[data-id]").first.bounding_box()))
        return views[-1]

    ranking_after(page, lambda: send_file(page, "drop", TOWN))
    reject(page, 1)
    avoid(page, "snow")
    page.get_by_label("The image seems to show").fill("my own words")
    page.get_by_label("Cut-off").press("ArrowLeft")
    scroll_to_the_end(page)
    drag(page, (1100, 500), (1040, 470))
    (left, pictured), searches = at_rest(), visits.requests.count(f"{site.url}api/v1/search")
    assert (len(left[1]), left[2] > 0) == (ITEMS - 1, True)

    page.get_by_role("link", name="Changes").click()
    expect(page.locator("#chips li")).to_have_count(0)
    page.get_by_role("link", name="Find").click()
    page.get_by_role("link", name="Search").click()
    assert at_rest() == (left, pytest.approx(pictured, abs=1))
    expect(page.get_by_label("The image seems to show")).to_have_value("my own words")
    assert visits.requests.count(f"{site.url}api/v1/search") == searches

    page.get_by_role("link", name="Changes").click()
    page.reload()
    page.get_by_role("link", name="Search").click()
    expect(page).to_have_url(left[0])


def test_words_go_along_to_a_tab_that_is_not_in_use_or_when_they_are_newly_typed(page):
    box = page.get_by_role("searchbox")
    search(page, "boats")
    page.get_by_role("link", name="Changes").click()
    expect(box).to_have_value("boats")
    page.get_by_role("link", name="Search").click()
    search(page, "snow")
    page.get_by_role("link", name="Changes").click()
    expect(box).to_have_value("boats")
    box.fill("trees")
    page.get_by_role("link", name="Search").click()
    expect(box).to_have_value("trees")


@pytest.mark.blank
def test_an_opened_finder_and_its_answers_outlast_a_visit_to_the_other_tabs(page, site, finder):
    hold_teaching(page)
    open_finder(page, site, finder)
    answer(page, "n")
    expect_counts(page, rejected=2)
    left = page.url
    page.get_by_role("link", name="Search").click()
    search(page, "boats")
    page.get_by_role("link", name="Changes").click()
    page.get_by_role("link", name="Find").click()
    expect(page).to_have_url(left)
    expect(page.locator("#chips")).to_contain_text("roofs.finder")
    expect_counts(page, rejected=2)
    expect(page.locator("#lists")).to_be_visible()
