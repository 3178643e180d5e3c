"""A hit's match and spots on the page. They are set in the reply, so that it is known where they must appear."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import search


def amend(page, **fields):
    def reply(route):
        found = route.fetch().json()
        route.fulfill(json=found | {"hits": [hit | fields for hit in found["hits"]]})

    page.route("**/api/v1/search", reply)


def centre_in(frame):
    ring, picture = frame.locator(".ring").bounding_box(), frame.locator("img").bounding_box()
    return [(ring[at] + ring[size] / 2 - picture[at]) / picture[size] for at, size in (("x", "width"), ("y", "height"))]


def test_spots_are_ringed_in_their_place_and_a_weak_best_hit_is_announced(page):
    spot = {"x": 112, "y": 236, "match": 0.9, "longitude": 3.5, "latitude": -45.25}
    window = {"x": 100, "y": 200, "width": 48, "height": 48}
    amend(page, match=0.925, matched_by="appearance", spots=[spot], window=window)
    search(page, "boats")
    expect(page.locator("#nothing-close")).to_be_hidden()
    expect(page.locator(".card .score").first).to_have_text("92%")
    assert centre_in(page.locator(".card").first) == pytest.approx([0.25, 0.75], abs=0.01)

    page.locator(".card a").first.click()
    expect(page.locator(".facts")).to_contain_text("45.25000° S, 3.50000° E")
    assert centre_in(page.locator(".subject")) == pytest.approx([0.25, 0.75], abs=0.01)
    page.get_by_label("Ring the spots").uncheck()
    expect(page.locator(".subject .spots")).to_be_hidden()
    page.keyboard.press("Escape")

    amend(page, match=0.499, matched_by="nothing close")
    search(page, "zebras")
    expect(page.get_by_text("Nothing matches well; these are the nearest")).to_be_visible()
    expect(page.locator(".card .score").first).to_have_text("49%")
