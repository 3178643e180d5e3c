"""`skycaption demo`, with the models that ship. It runs once, and stays up with its page."""

import re

import pytest
from playwright.sync_api import expect

from skycaption import Client
from skycaption.runtime.home import demo_folder
from tests.support.browser import search
from tests.support.processes import PATIENCE, Background, wait_for


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    (recorder := folder / "browser").write_text(f'#!/bin/sh\necho "$1" > "{folder}/opened"\n')
    recorder.chmod(0o700)
    with Background("demo", "--open", BROWSER=recorder) as running:
        # It says nothing while the detector goes through its scenes.
        running.token = running.line_with("in your browser", 4 * PATIENCE).split("#token=")[1]
        running.link = wait_for(lambda: (folder / "opened").exists() and (folder / "opened").read_text(), "a browser")
        yield running


def test_it_opens_a_page_that_explains_the_real_models_hits(demo, visits):
    assert demo.token not in demo.link
    page = visits.open(demo.link.strip())
    search(page, "boats moored in a harbour")
    assert [name[:8] for name in page.locator(".card .name").all_inner_texts()[:3]] == ["harbour_"] * 3
    page.locator(".card a").first.click()
    expect(page.locator(".flows")).to_have_attribute("aria-label", re.compile(r"(boats|harbour) to \w+: \d+%"))
    expect(visits.open(demo.link.strip()).get_by_label("Key")).to_be_visible()


def test_it_says_that_its_scenes_are_drawn_and_finds_them_and_stops_cleanly(demo):
    with Client.local(demo_folder() / "archive-drawn") as client:
        for mode in ("hybrid", "wmd", "visual"):
            assert "airport_" in client.search("planes at an airport", mode=mode)[0].source
        planes, forest = client.find("airliners", min_match=0.2), client.find("forest")
        assert (planes.extended, "airport_" in planes[0].source, planes[0].outline["type"]) == (False, True, "Polygon")
        assert (forest.extended, "forest_" in forest[0].source) == (True, True)
        assert max(each.box.width for each in forest) > 200
        hits = client.search("airliners", k=24)
        assert {flow.query_word for flow in hits[0].flows} == {"airliners"}
        assert {(hit.matched_by, hit.flows) for hit in hits if "forest_" in hit.source} == {("nothing close", ())}

    demo.process.terminate()
    assert demo.wait() == 0
    assert "drawn" in "".join(demo.log)
    printed = demo.process.stdout.read()
    found = printed.partition("$ skycaption search")[0]
    assert ("$ skycaption find airplane" in found, found.count("airport_"), "Found " in found) == (True, 3, True)
    by_text, by_image = printed.split("$ skycaption search --image")
    assert (by_text.count("harbour_"), by_image.count("airport_")) == (3, 4)
