"""The HTTP API gives what gRPC gives, to the same callers."""

import base64
import csv
import io
import json
from dataclasses import asdict
from datetime import UTC, datetime

import pytest

from gateway.web.fence import MAX_BODY_BYTES
from skycaption import Filter, Finder, limits
from tests.support.pictures import picture
from tests.support.site import EACH, ITEMS, MARKUP, READER, fetch

NO_SUCH_ID = "0" * 32


def test_a_search_over_http_equals_the_same_search_over_grpc(site):
    example, avoided = site.client.search("boats", k=2)
    asked = {
        "text": "green trees",
        "images": [{"file": base64.b64encode(picture(1)).decode()}, {"id": example.id}],
        "not_texts": ["snow"],
        "not_images": [{"id": avoided.id}],
        "filter": {"since": "2024-05-03", "before": "2024-05-05T00:00:00Z"},
        "k": 7,
    }
    wanted = site.client.search(
        "green trees",
        images=[picture(1), example],
        not_texts=["snow"],
        not_images=[avoided],
        filter=Filter(since=datetime(2024, 5, 3, tzinfo=UTC), before=datetime(2024, 5, 5, tzinfo=UTC)),
        k=12,
    )
    first = site.call("POST", "search", asked).json()
    second = site.call("POST", "search", asked | {"page_token": first["next_page_token"]}).json()
    assert first["hits"] + second["hits"] == [hit.to_json() for hit in wanted]
    assert (first["without_time"], second["next_page_token"]) == (1, None)
    assert first["example_captions"] == [asdict(caption) for caption in wanted.example_captions]
    by_words = site.call("GET", "search?text=boats&k=3&mode=wmd").json()["hits"]
    assert by_words == [hit.to_json() for hit in site.client.search("boats", k=3, mode="wmd")]


def test_counts_captions_and_previews_equal_those_over_grpc(site):
    assert site.call("GET", "status").json() == asdict(site.client.status())
    assert site.call("POST", "caption", picture(2)).json()["captions"] == list(
        map(asdict, site.client.caption(picture(2)))
    )
    (item,) = site.client.get_items(site.ranking("boats", k=1), previews=True)
    assert site.call("GET", f"items/{item.id}/preview").body == item.preview
    found = site.call("GET", f"items?id={NO_SUCH_ID}&id={item.id}&previews=true").json()["items"]
    assert found == [item.to_json() | {"preview": base64.b64encode(item.preview).decode()}]
    overview = site.call("GET", "overview").json()
    assert sum(box["items"] for box in overview["coverage"]) == ITEMS - 1
    assert (overview["first_time"], overview["last_time"]) == (
        "2024-05-01T12:00:00+00:00",
        f"2024-05-0{EACH}T12:00:00+00:00",
    )


def test_a_source_can_be_added_and_deleted_but_not_with_a_read_only_key(site):
    adding = ("POST", "sources?id=new/one&caption=a+windmill&metadata=site=a=b", picture(3))
    assert site.call(*adding, key=READER).failure == (403, "READ_ONLY")
    added = site.call(*adding).json()
    assert (added["captions"], added["metadata"]) == (["a windmill"], {"site": "a=b"})
    assert added in site.call("GET", "sources", key=READER).json()["sources"]
    assert site.call("DELETE", "sources?id=new/one", key=READER).failure == (403, "READ_ONLY")
    assert site.call("DELETE", "sources?id=new/one").json() == added
    assert site.call("DELETE", "sources?id=new/one").failure == (404, "NOT_FOUND")


@pytest.mark.parametrize("headers", [{}, {"authorization": "Bearer guess"}, {"authorization": "Bearer cl\xe9"}])
def test_every_route_of_the_openapi_document_needs_a_key(site, headers):
    routes = [
        (method.upper(), path.format(id=NO_SUCH_ID, z=0, x=0, y=0))
        for path, methods in fetch(site.url, "GET", "/openapi.json").json()["paths"].items()
        for method in methods
    ]
    assert {("POST", "/api/v1/search"), ("DELETE", "/api/v1/sources")} < set(routes)
    for method, path in [*routes, ("GET", "/api/base-map"), ("POST", "/api/v1/download/shown")]:
        body = {"text": "a", "k": 1} if "download" in path else {"text": "a"}
        reply = fetch(site.url, method, f"{path}?text=a&id={NO_SUCH_ID}", body, headers)
        assert reply.failure == (401, "ACCESS"), path


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ({}, "has no words"),
        ({"text": "a", "k": limits.HITS + 1}, "must be from 1 to 1,000"),
        ({"text": "a" * (limits.TEXT_CHARACTERS + 1)}, "Shorten it"),
        ({"text": "a", "mode": "fast"}, "'mode' is not valid"),
        ({"txt": "a"}, "'txt' is not valid"),
        ({"text": "a\ud800"}, "nicode"),
        ({"text": "a", "page_token": "x"}, "not from this request"),
        ({"text": "a", "filter": {"areas": [{"type": "Point"}]}}, "not a GeoJSON Polygon"),
        ({"text": "a", "filter": {"when": "2024-02-30"}}, "is not a date"),
        ({"text": "a", "filter": {"when": "2024", "since": "2024-01-01"}}, "not both"),
        ({"text": "a", "filter": {"since": "0001-01-01T00:00:00+10:00"}}, "years 1 to 9999"),
        ({"images": [{}]}, "either 'file' or 'id'"),
        ({"images": [{"file": "photo.png"}]}, "not base64"),
        ({"images": [{"file": "AAAA"}]}, "picture cannot be used"),
        (b"text=a", "not a JSON object"),
    ],
)
def test_bad_input_is_refused_with_its_cause(site, body, advice):
    reply = site.call("POST", "search", body)
    assert reply.status == 400
    assert advice in json.loads(reply.body)["error"]["message"]


def test_a_body_that_is_too_large_or_a_strangers_is_refused_before_it_is_sent(site):
    assert site.call("POST", "caption", content_length=str(MAX_BODY_BYTES + 1)).failure == (413, "TOO_LARGE")
    assert site.call("POST", "caption", key="guess", content_length=str(MAX_BODY_BYTES)).failure == (401, "ACCESS")


@pytest.mark.parametrize("route", ["caption", "search"])
def test_a_body_of_unstated_length_is_held_to_the_same_limit(site, route):
    assert site.call("POST", route, iter([bytes(MAX_BODY_BYTES), b"x"])).failure == (413, "TOO_LARGE")


def test_only_the_servers_own_names_and_origin_are_answered(site):
    for host in ("localhost:1", "[::1]:1", "IMAGERY.example"):
        assert site.call("GET", "status", host=host, origin=f"https://{host.lower()}").status == 200
    for host in ("rebound.example", "localhost.rebound.example", "127.0.0.1.rebound.example", "["):
        assert site.call("GET", "status", host=host).failure == (403, "HOST")
    for origin in ("https://other.example", "null", f"http://{site.neighbour.host}"):
        assert site.call("POST", "sources", picture(4), origin=origin).failure == (403, "ORIGIN")
    assert site.call("GET", "status", sec_fetch_site="same-site").failure == (403, "ORIGIN")
    assert fetch(site.url, "GET", "/?q=shared", headers={"sec-fetch-site": "cross-site"}).status == 200
    assert site.client.status().items == ITEMS


@pytest.mark.parametrize(
    "hits",
    [[{"footprint": "here"}], [{"footprint": {"type": "Polygon", "coordinates": [[[0]]]}}], [{"a": 1}, {"b": 1}]],
)
def test_hits_that_no_search_gave_are_refused_as_a_download(site, hits):
    assert site.call("POST", "download/shown", {"hits": hits, "format": "csv"}).failure == (400, "INVALID_INPUT")


def test_a_download_stops_at_the_score_and_keeps_formulas_out_of_spreadsheets(site):
    hits = site.client.search("zeppelin", k=ITEMS)
    asked = {"text": "zeppelin", "k": 5000}
    features = site.call("POST", "download", asked | {"min_score": hits[9].score}).json()["features"]
    assert [(each["properties"]["id"], each["geometry"]) for each in features] == [
        (h.id, h.footprint) for h in hits[:10]
    ]
    rows = list(csv.DictReader(io.StringIO(site.call("POST", "download", asked | {"format": "csv"}).body.decode())))
    assert [row["id"] for row in rows] == [hit.id for hit in hits]
    assert f"'{MARKUP}" in [row["source"] for row in rows]


def test_teaching_and_finding_over_http_equal_those_over_grpc(site):
    marks = [{"source": f"town_{number}.tif", "x": 24, "y": 24, "answer": "yes"} for number in range(3)]
    taught = site.call("POST", "teach", {"marks": [*marks, marks[0] | {"source": "none"}]}, key=READER).json()
    assert (taught["unplaced"], taught["quality"]["yes"]) == ([3], 3)
    found = site.call("POST", "find", {"finder": taught["finder"], "shape": "areas"}, key=READER).json()
    expected = site.client.find(finder=Finder.from_json(taught["finder"]), shape="areas")
    assert found["things"] == [thing.to_json() for thing in expected]
    assert found["count"] == sum("/town_" in thing.source for thing in expected) > len(marks)
    assert site.call("GET", "find?text=boats&min_match=2").failure == (400, "INVALID_INPUT")
    assert site.call("POST", "find", {"finder": {"text": "a"}}).failure == (400, "INVALID_INPUT")


def test_a_sample_is_drawn_and_checked_over_http(site):
    town = next(each for each in site.client.search("houses") if each.footprint)
    narrowed = {"sources": [town.source]}
    marks = [{"answer": "yes", "geometry": town.footprint}]
    taught = site.call("POST", "teach", {"marks": marks, "filter": narrowed, "sample": 100}, key=READER).json()
    assert [each["number"] for each in taught["sample"]] == [*range(1, len(taught["sample"]) + 1)]
    marks = [{"answer": "checked", "geometry": each["footprint"]} for each in taught["sample"]]
    finder = site.call("POST", "teach", {"marks": marks, "filter": narrowed, "finder": taught["finder"]}).json()[
        "finder"
    ]
    found = site.call("POST", "find", {"finder": finder, "filter": narrowed}, key=READER).json()
    assert found["estimate"]["squares"] == len(marks)
    assert found["estimate"]["square_metres"] == pytest.approx(found["searched"]["square_metres"], rel=0.02)
    assert site.call("POST", "teach", {"sample": 5}).failure == (400, "INVALID_INPUT")


def test_a_span_takes_in_both_its_ends(site):
    def found(**narrowed):
        reply = site.call("POST", "search", {"text": "boats", "k": 100, "filter": narrowed})
        return [hit["id"] for hit in reply.json()["hits"]]

    assert found() != found(when="2024-05-03..2024-05-04") == found(since="2024-05-03", before="2024-05-05") != []
