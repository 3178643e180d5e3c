"""Commons and Cloud Vision, against loopback servers that answer as their documentation says."""

import json
from base64 import b64decode
from io import BytesIO

import pytest
from PIL import Image
from pydantic import SecretStr

from gateway.describe.fetching import Site
from gateway.describe.page_text import UnusableError
from gateway.describe.providers.base import Search
from gateway.describe.providers.commons import Commons
from gateway.describe.providers.vision import Vision
from tests.support.tiny_model import draw_scene
from tests.support.websites import Answer, article

API, ANNOTATE, KEY = "/w/api.php", "/v1/images:annotate", "key-of-the-tests"


@pytest.fixture
def search(engine):
    return Search(engine, draw_scene("harbour", 99), "boat", pages=3, seconds=60)


@pytest.fixture
def commons(site):
    return Commons(Site(site.url + API, "the tests"))


@pytest.fixture
def vision(site):
    return Vision(Site(site.url + ANNOTATE), SecretStr(KEY))


def file_of(site, scene, index, description=None):
    thumbnail = BytesIO()
    Image.fromarray(draw_scene(scene)).save(thumbnail, "PNG")
    site.routes[f"/thumb/{scene}"] = Answer(thumbnail.getvalue(), kind="image/png")
    info = {
        "descriptionurl": f"{site.url}/wiki/File:{scene}.png",
        "thumburl": f"{site.url}/thumb/{scene}",
        "extmetadata": {"ImageDescription": {"value": description or f"A {scene}.", "source": "commons-desc-page"}},
    }
    return {"pageid": index, "ns": 6, "title": f"File:{scene}.png", "index": index, "imageinfo": [info]}


def results(*files, offset=None):
    more = {"continue": {"gsroffset": offset, "continue": "gsroffset||"}} if offset else {}
    return Answer({"batchcomplete": True, **more, "query": {"pages": list(files)}})


def test_commons_is_paged_and_its_results_are_ranked_by_the_photo(site, commons, search):
    harbour = file_of(
        site, "harbour", 4, '<div lang="en">Boats in <a href="/x">port</a> &amp; at sea.</div>Taken in May.'
    )
    site.routes[API] = [
        results(file_of(site, "desert", 2), file_of(site, "town", 1), offset=2),
        results(harbour, file_of(site, "snow", 3), offset=4),
    ]
    found = commons.find(search)
    assert len(found.pages) == 3
    assert found.pages[0].name == f"{site.url}/wiki/File:harbour.png"
    assert found.pages[0].sentences == ("Boats in port & at sea.", "Taken in May.")
    first, second = (asked for asked in site.asked if asked.path == API)
    assert (first.query["gsrsearch"], first.query["gsrnamespace"]) == ("boat filetype:bitmap", "6")
    assert (second.query["gsroffset"], second.query["continue"]) == ("2", "gsroffset||")
    assert first.headers["User-Agent"].startswith("skycaption/")
    assert not any(asked.body for asked in site.asked)


def test_commons_with_no_results_gives_no_pages(site, commons, search):
    site.routes[API] = Answer({"batchcomplete": True})
    assert commons.find(search).pages == []


def test_commons_files_with_a_dead_thumbnail_or_no_description_are_skipped(site, commons, search):
    dead, silent, good = (file_of(site, scene, index) for index, scene in enumerate(("town", "snow", "forest")))
    del site.routes["/thumb/town"]
    silent["imageinfo"][0]["extmetadata"] = []
    site.routes[API] = results(dead, silent, good, {"index": 9, "title": "File:Gone.png", "missing": True})
    found = commons.find(search)
    assert [page.sentences for page in found.pages] == [("A forest.",)]
    assert [each.reason for each in found.skipped] == ["it answered HTTP 404", "it has no description"]


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (Answer({"error": {"code": "cirrussearch-too-busy-error", "info": "Search is too busy."}}), "too busy"),
        (Answer("<html>Maintenance</html>"), "not that of the MediaWiki API"),
        (Answer({"query": {"pages": "none"}}), "not that of the MediaWiki API"),
        (Answer(status=403), "HTTP 403"),
        (Answer(status=429, headers={"Retry-After": 0}), "HTTP 429 3 times"),
    ],
)
def test_a_failure_of_commons_is_named(site, commons, search, answer, reason):
    site.routes[API] = answer
    with pytest.raises(UnusableError, match=reason):
        commons.find(search)


def test_a_failure_on_a_later_page_keeps_the_earlier_results(site, commons, search):
    site.routes[API] = [results(file_of(site, "town", 1), offset=1), Answer(status=500)]
    assert len(commons.find(search).pages) == 1


def test_a_short_retry_after_is_waited_out(site, commons, search):
    site.routes[API] = [Answer(status=429, headers={"Retry-After": 1}), results(file_of(site, "town", 1))]
    assert len(commons.find(search).pages) == 1


def test_a_long_retry_after_also_holds_back_the_next_search(site, commons, search):
    site.routes[API] = Answer(status=429, headers={"Retry-After": 3600})
    for _ in range(2):
        with pytest.raises(UnusableError, match="asks for a pause"):
            commons.find(search)
    assert site.paths() == [API]


def test_vision_is_sent_the_photo_and_its_pages_are_read(site, vision, search):
    pages = [{"url": f"{site.url}/{name}", "pageTitle": "<b>Boats</b>"} for name in ("dead", "live", "live")]
    detection = {"pagesWithMatchingImages": pages, "bestGuessLabels": [{"label": "Old Harbour", "languageCode": "en"}]}
    site.routes = {
        ANNOTATE: Answer({"responses": [{"webDetection": detection}]}),
        "/live": Answer(article("Two boats.")),
    }
    found = vision.find(search)
    assert [(page.name, page.sentences) for page in found.pages] == [(f"{site.url}/live", ("Two boats.",))]
    assert [(each.page, each.reason) for each in found.skipped] == [(f"{site.url}/dead", "it answered HTTP 404")]
    assert found.keywords == "old harbour"
    (request,) = json.loads(site.asked[0].body)["requests"]
    assert request["features"] == [{"type": "WEB_DETECTION", "maxResults": 3}]
    assert Image.open(BytesIO(b64decode(request["image"]["content"]))).size == (48, 48)
    assert [asked.path for asked in site.asked if KEY in repr(asked)] == [ANNOTATE]
    assert site.asked[0].headers["X-Goog-Api-Key"] == KEY


@pytest.mark.parametrize("response", [{}, {"webDetection": {"visuallySimilarImages": [{"url": "x"}]}}])
def test_vision_with_no_pages_gives_none(site, vision, search, response):
    site.routes[ANNOTATE] = Answer({"responses": [response]})
    assert vision.find(search).pages == []


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (Answer({"responses": [{"error": {"code": 3, "message": "Bad image data."}}]}), "Bad image data"),
        (Answer({"error": {"code": 400, "message": f"API key {KEY} not valid."}}, 400), r"API key \[key\] not valid"),
        (Answer({"error": {"code": 429, "message": "Quota."}}, 429, headers={"Retry-After": 60}), "pause"),
        (Answer(status=503, headers={"Retry-After": 0}), "HTTP 503"),
        (Answer("Bad gateway", 502), "HTTP 502"),
        (Answer(status=307, headers={"Location": "/elsewhere"}), "HTTP 307"),
    ],
)
def test_a_failure_of_vision_is_named_without_the_key(site, vision, search, answer, reason):
    site.routes[ANNOTATE] = answer
    with pytest.raises(UnusableError, match=reason) as raised:
        vision.find(search)
    assert KEY not in str(raised.value)
    assert site.paths() == [ANNOTATE]


def test_a_key_that_no_header_can_hold_is_not_quoted(site, search):
    with pytest.raises(UnusableError) as raised:
        Vision(Site(site.url + ANNOTATE), SecretStr(f"{KEY}\nmore")).find(search)
    assert KEY not in str(raised.value)
