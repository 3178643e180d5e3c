"""The HTTP API does what its reference says: each example runs, and no parameter is ignored."""

import json
import socket
import threading
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from gateway.web.app import create_app
from gateway.web.routes.signing_in import Links
from gateway.web.server import listen, running
from gateway.web.settings import WebSettings
from matcher_svc.changes import parts
from skycaption import Client, Tiling
from skycaption.rpc.access import Access
from skycaption_app.launcher.page import Page
from skycaption_app.launcher.stack import Stack
from tests.support.flights import fly, landscape, paint
from tests.support.pictures import picture
from tests.support.processes import wait_for
from tests.support.site import ITEMS, fetch

KEY = "the-owners-key"


def two_flights(client, folder):
    """Small, as the examples put all of their ground through the detector."""
    folder.mkdir()
    fly(folder / "a.tif", landscape(64, 64), "2025-06-01", scale=0.25, metres=0.25)
    fly(folder / "b.tif", paint(landscape(64, 64), "town", 0, 0, 32, 32), "2026-02-03", scale=0.25, metres=0.25)
    client.index(folder, tiling=Tiling("32px"))


@pytest.fixture
def served(archive, tiny, tmp_path):
    with Stack(archive=archive, model=tiny) as stack, Page("127.0.0.1:0", stack.side_door(), KEY) as page:
        with Client(stack.start_all(access=Access((KEY,))), token=KEY) as client:
            two_flights(client, tmp_path / "flights")
        with page.serving(None):
            yield page


@pytest.mark.usefixtures("brief_teaching")
def test_every_example_runs_as_the_reference_fills_it_in(served, visits):
    page = visits.open(served.link)
    page.get_by_role("searchbox").wait_for()
    page.goto(f"{served.url}docs")
    page.locator(".opblock").first.wait_for()
    statuses = {}
    for block in page.locator(".opblock").all():
        block.locator(".opblock-summary-control").click()
        block.locator("button", has_text="Try it out").click()
        if block.locator("input[type=file]").count():
            block.locator("input[type=file]").set_input_files(
                {"name": "a", "mimeType": "image/png", "buffer": picture(1)}
            )
        with page.expect_response("**/api/v1/**") as reply:
            block.locator("button.execute").click()
        statuses[block.get_attribute("id")] = reply.value.ok or reply.value.text()
        # Each open block is drawn again at every later click.
        block.locator(".opblock-summary-control").click()
    paths = fetch(served.url, "GET", "/openapi.json").json()["paths"]
    assert len(statuses) == sum(map(len, paths.values()))
    assert statuses == dict.fromkeys(statuses, True)


def test_every_route_refuses_a_parameter_that_it_would_ignore(site):
    for path, methods in fetch(site.url, "GET", "/openapi.json").json()["paths"].items():
        for method in methods:
            reply = site.call(method.upper(), path.removeprefix("/api/v1/").format(id=0, z=0, x=0, y=0) + "?snce=2024")
            assert reply.failure == (400, "INVALID_INPUT")
            assert "no parameter 'snce'" in json.loads(reply.body)["error"]["message"]
    assert b"It takes text, min_match" in site.call("GET", "find?text=boats&since=2024").body
    assert b"2024-01-01" in site.call("GET", "map/0/0/0?since=2024").body
    assert b"2024-01-01" in site.call("POST", "search", {"text": "boats", "filter": {"since": 2024}}).body
    assert b"'text' is given 2 times" in site.call("GET", "search?text=boats&text=cars").body


def test_a_paging_loop_over_get_ends_with_each_hit_once(site):
    found, token = [], ""
    for _ in range(ITEMS // 10 + 1):
        page = site.call("GET", f"search?text=boats&k=10&page_token={token}").json()
        found, token = [*found, *(hit["id"] for hit in page["hits"])], page["next_page_token"]
    assert (found, token) == (site.ranking("boats"), None)


def test_a_comparison_stops_in_the_matcher_when_its_http_caller_hangs_up(client, tmp_path, monkeypatch):
    two_flights(client, tmp_path / "flights")
    compare, started, outcomes = parts.compare_part, threading.Event(), []

    def held_until_unwanted(request, connection, is_wanted):
        started.set()
        wait_for(lambda: not is_wanted(), "the cancellation")
        try:
            return compare(request, connection, is_wanted)
        except Exception as error:
            outcomes.append(type(error).__name__)
            raise

    monkeypatch.setattr(parts, "compare_part", held_until_unwanted)
    with (
        listen("127.0.0.1:0") as listener,
        running(create_app(client.stub, WebSettings(), Links(None), print, print), listener) as url,
    ):
        with closing(socket.create_connection(("127.0.0.1", urlsplit(url).port))) as caller:
            caller.sendall(b"GET /api/v1/changes?before=2025&after=2026 HTTP/1.1\r\nhost: localhost\r\n\r\n")
            wait_for(started.is_set, "the comparison")
        assert wait_for(lambda: outcomes, "its end") == ["DeadlineError"]
