import base64
import json
import logging
import traceback
from datetime import UTC, datetime

import numpy as np
import pytest

from skycaption.errors import UnreadableImageError
from skycaption.imagery import Location, Skipped, Window, content_hash, find_images, open_image, stamp
from skycaption.imagery.storage import remote
from skycaption.imagery.storage.urls import public_url
from tests.support.cli import invoke
from tests.support.pictures import picture
from tests.support.rasters import encode, noise, opened, picture_of, tiles_of, write_raster, write_vrt

SIGNED = "X-Amz-Expires=60&X-Amz-Signature=s3cr3t%2B"
FIRST, LAST = Window(0, 0, 256, 256), Window(768, 768, 256, 256)


@pytest.fixture
def cog(web):
    write_raster(web.folder / "港 a.tif", noise(1024, 1024), driver="COG", blocksize=256, compress="none")
    web.required_query = SIGNED
    return f"{web.url}/港 a.tif?{SIGNED}"


def item(name, assets, **properties):
    return {"type": "Feature", "stac_version": "1.0.0", "id": name, "properties": properties, "assets": assets}


def save(path, document):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(document))
    return str(path)


@pytest.mark.parametrize(
    ("url", "name"),
    [
        (f"https://me:pw@Example.org/a.tif?{SIGNED}#part", "https://example.org/a.tif"),
        ("https://example.org/a.tif?st=1&se=2&sp=r&sv=3&sr=c&skoid=4&sig=5", "https://example.org/a.tif"),
        ("https://example.org/a.tif?Policy=1&Key-Pair-Id=2&GoogleAccessId=3&c2VjcmV0", "https://example.org/a.tif"),
        (
            "https://example.org/get?id=7&api_key=1&access_token=2&versionId=3",
            "https://example.org/get?id=7&versionId=3",
        ),
    ],
)
def test_a_name_keeps_what_identifies_and_drops_what_signs(url, name):
    assert public_url(url) == name
    assert repr(Location.of(url)) == repr(Location.of(name))


def test_a_cog_is_read_in_parts_and_equals_the_local_file(web, cog):
    web.required_query = ""
    [location] = find_images([public_url(cog)])
    stamp(location), content_hash(location)
    with open_image(location) as served, opened(web.folder / "港 a.tif") as local:
        assert served.windows() == local.windows()
        assert served.footprint(LAST) == local.footprint(LAST)
        assert np.array_equal(served.read(LAST).pixels, noise(1024, 1024)[768:, 768:])
    assert web.bytes_sent < (web.folder / "港 a.tif").stat().st_size / 8


@pytest.mark.parametrize("fault", [503, 403, "cut"])
def test_a_failure_midway_gets_a_cause_without_the_signature_and_a_second_try_works(web, cog, fault, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    with opened(cog) as reader:
        reader.read(FIRST)
        web.faults = [fault] * 100
        with pytest.raises(UnreadableImageError, match="server") as failure:
            reader.read(LAST)
    web.faults = []
    with opened(cog) as reader:
        assert np.array_equal(reader.read(LAST).pixels, noise(1024, 1024)[768:, 768:])
    assert "s3cr3t" not in "".join([caplog.text, *capfd.readouterr(), *traceback.format_exception(failure.value)])


def test_a_url_that_is_signed_for_get_alone_is_read(web, cog):
    web.answers_head = False
    with opened(cog) as reader:
        assert np.array_equal(reader.read(FIRST).pixels, noise(1024, 1024)[:256, :256])


def test_a_passing_fault_is_retried(web, cog):
    web.faults = [503]
    with opened(cog) as reader:
        web.faults = [503]
        assert np.array_equal(reader.read(LAST).pixels, noise(1024, 1024)[768:, 768:])
    assert web.faults == []


@pytest.mark.parametrize(("fault", "cause"), [(503, "503 Service Unavailable"), ("cut", "cut the connection")])
def test_a_picture_is_asked_for_three_times_and_its_signature_is_never_logged(web, fault, cause, caplog):
    caplog.set_level(logging.DEBUG)
    (web.folder / "a.png").write_bytes(picture(0))
    web.faults = [fault] * 2
    assert remote.download(f"{web.url}/a.png?{SIGNED}") == picture(0)
    web.faults = [fault] * 4
    with pytest.raises(UnreadableImageError, match=cause):
        remote.download(f"{web.url}/a.png?{SIGNED}")
    assert web.faults == [fault]
    assert "s3cr3t" not in caplog.text


def test_the_environments_proxy_is_used(web, monkeypatch):
    (web.folder / "a.png").write_bytes(picture(0))
    monkeypatch.setenv("http_proxy", web.url)
    monkeypatch.setenv("no_proxy", "")
    assert remote.download(f"{web.url}/a.png") == picture(0)
    assert web.requests == [f"{web.url}/a.png"]


def test_a_server_that_is_down_is_named_as_the_cause(web):
    web.shutdown()
    web.server_close()
    with pytest.raises(UnreadableImageError, match=r"cannot be reached \(Connection refused"):
        remote.probe(f"{web.url}/a.png")


def test_a_url_changes_with_its_content_and_not_with_its_signature(web):
    write_raster(web.folder / "a.tif", noise(90, 90))
    location = Location.of(f"{web.url}/a.tif?sig=1")
    before = (stamp(location), content_hash(location))
    assert np.array_equal(picture_of(location.address), noise(90, 90))
    assert content_hash(Location.of(f"{web.url}/a.tif?sig=2")) == before[1]
    write_raster(web.folder / "a.tif", noise(90, 90, seed=1))
    assert not {stamp(location), content_hash(location)} & set(before)
    assert np.array_equal(picture_of(location.address), noise(90, 90, seed=1))


def test_a_password_in_a_url_is_sent_and_not_shown(web):
    write_raster(web.folder / "a.tif", noise(90, 90))
    web.required_authorization = f"Basic {base64.b64encode(b'me:p@ss').decode()}"
    url = f"{web.url.replace('//', '//me:p%40ss@')}/a.tif"
    assert Location.of(url).name == f"{web.url}/a.tif"
    assert np.array_equal(picture_of(url), noise(90, 90))


def test_a_server_without_ranges_has_its_files_downloaded_up_to_a_limit(web, monkeypatch):
    web.serves_ranges = False
    (web.folder / "picture").write_bytes(encode(noise(90, 90), "PNG"))
    write_raster(web.folder / "a.tif", noise(90, 90))
    [location] = find_images([f"{web.url}/picture"])
    assert np.array_equal(picture_of(location.address), noise(90, 90))
    [tile], [own] = tiles_of(f"{web.url}/a.tif"), tiles_of(web.folder / "a.tif")
    assert np.array_equal(tile.pixels, own.pixels)
    assert tile.footprint == own.footprint
    monkeypatch.setattr("skycaption.imagery.storage.remote.MAX_DOWNLOAD_BYTES", 20_000)
    with pytest.raises(UnreadableImageError, match="download the file first"):
        opened(f"{web.url}/a.tif")


def test_urls_that_cannot_be_used_get_their_cause(web, tmp_path):
    write_vrt(web.folder / "a.tif", str(write_raster(tmp_path / "private.tif", noise(8, 8))), (8, 8))
    with pytest.raises(UnreadableImageError, match="VRT at a URL"):
        tiles_of(f"{web.url}/a.tif")
    with pytest.raises(UnreadableImageError, match="404 Not Found"):
        tiles_of(f"{web.url}/b.tif")
    web.required_query = SIGNED
    with pytest.raises(UnreadableImageError, match="sign the URL again"):
        tiles_of(f"{web.url}/a.tif?sig=old")


@pytest.mark.parametrize("by_url", [False, True])
def test_a_catalog_gives_one_dated_image_an_item_and_reports_what_is_broken(web, by_url):
    write_raster(web.folder / "a.tif", noise(8, 8), tags={"TIFFTAG_DATETIME": "2025:01:01 00:00:00"})
    assets = {"nir": {"href": "nir.tif"}, "thumbnail": {"href": "t.jpg"}, "visual": {"href": "../a.tif"}}
    save(web.folder / "c/a.json", item("a", assets, datetime="2021-03-04T05:06:07.5Z"))
    save(web.folder / "c/empty.json", item("empty", {"thumbnail": {"href": "t.jpg"}}))
    links = [{"rel": "item", "href": f"./{name}.json"} for name in ("gone", "a", "empty")]
    save(web.folder / "c/c.json", {"type": "Collection", "links": [*links, {"rel": "child", "href": "../top.json"}]})
    save(web.folder / "top.json", {"type": "Catalog", "links": [{"rel": "child", "href": "c/c.json"}]})
    root = web.url if by_url else str(web.folder)
    gone, location, empty = find_images([f"{root}/top.json"])
    assert gone.source == f"{root}/c/gone.json"
    assert empty == Skipped(f"{root}/c/empty.json#empty", "the item has no image among its assets")
    assert location.name == f"{root}/a.tif"
    with open_image(location) as reader:
        assert reader.read(reader.windows()[0]).time == datetime(2021, 3, 4, 5, 6, 7, 500_000, UTC)


def test_pages_of_an_item_collection_are_followed_and_band_names_are_used(web):
    write_raster(web.folder / "a.tif", noise(8, 8)[..., ::-1])
    bands = [{"common_name": name} for name in ("blue", "green", "red")]
    feature = item(
        "a", {"data": {"href": "a.tif?sig=1", "eo:bands": bands}}, datetime=None, start_datetime="2020-01-02"
    )
    save(web.folder / "more", {"type": "FeatureCollection", "features": ["nonsense", feature]})
    save(web.folder / "search", {"type": "FeatureCollection", "links": [{"rel": "next", "href": "more?token=2"}]})
    nonsense, location = find_images([f"{web.url}/search"])
    assert nonsense == Skipped(f"{web.url}/more", "it is not a STAC item with assets")
    assert (location.name, location.time) == (f"{web.url}/a.tif", datetime(2020, 1, 2, tzinfo=UTC))
    with open_image(location) as reader:
        assert np.array_equal(reader.picture(), noise(8, 8))


def test_a_remote_catalog_cannot_name_a_local_file(web, tmp_path):
    private = write_raster(tmp_path / "private.tif", noise(8, 8))
    features = [item(href[:1], {"data": {"href": href}}) for href in (private.as_uri(), str(private))]
    save(web.folder / "items.json", {"type": "FeatureCollection", "features": features})
    refused, on_server = find_images([f"{web.url}/items.json"])
    assert "file: address" in refused.reason
    assert on_server.name == f"{web.url}{private}"


@pytest.mark.parametrize("document", [[], {"type": "Polygon"}, {"type": "Catalog", "links": 3}])
def test_other_json_is_reported(tmp_path, document):
    [skipped] = find_images([save(tmp_path / "a.json", document)])
    assert "not a STAC" in skipped.reason


def test_urls_are_one_image_only_if_they_differ_in_a_known_signature(web):
    queries = ("key=a", "key=b", "design=1", "design=2", f"key=a&{SIGNED}", "key=a")
    assert len(list(find_images([f"{web.url}/a.tif?{query}" for query in queries]))) == 4


def test_a_contact_sheets_title_has_no_signature(web, cog, client, archive, tmp_path, capsys, monkeypatch):
    titles = []
    monkeypatch.setattr(
        "skycaption_app.export.pictures.sheet.save_sheet", lambda _, rows, title, path: titles.append(title)
    )
    client.add(picture(0))
    invoke(["search", "--image", cog, "--sheet", tmp_path / "out.png", "--archive", archive], capsys, monkeypatch)
    assert titles == [f"like {public_url(cog)}"] != [f"like {cog}"]
