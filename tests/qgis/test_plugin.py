"""The built zip, in a real QGIS, against a real server."""

import json
import socket
import tomllib
from configparser import ConfigParser
from zipfile import ZipFile

import pytest
import shapely
from affine import Affine
from rasterio.warp import transform
from shapely.geometry import shape

from scripts.build_qgis_plugin import CONTACTS, PLUGIN, build
from skycaption import Filter
from skycaption.runtime.discovery import announce
from skycaption.runtime.home import state_folder
from tests.qgis.garden import ask, box_in, found_layer, layer_named, roofs_in
from tests.support.data import ROOT
from tests.support.flights import lies_on, on_ground
from tests.support.gardens import garden
from tests.support.processes import wait_for
from tests.support.rasters import UTM, encode, write_raster
from tests.support.site import MARKUP, READER

pytestmark = pytest.mark.qgis


def test_its_metadata_suits_qgis_4_and_with_contacts_the_plugin_repository(qgis, tmp_path):
    assert [qgis.loads_in(each) for each in ("3.16.0", "3.22.0", "4.0.0", "4.12.1")] == [False, True, True, True]
    metadata = ConfigParser()
    with ZipFile(build(tmp_path, dict.fromkeys(CONTACTS, "a%20contact"))) as archive:
        metadata.read_string(archive.read(f"{PLUGIN.name}/metadata.txt").decode())
        assert {f"{PLUGIN.name}/{name}" for name in ("LICENSE", metadata["general"]["icon"])} <= {*archive.namelist()}
    required = "name description version qgisMinimumVersion author email about tracker repository homepage"
    assert all(metadata["general"][name] for name in required.split())
    assert metadata["general"]["version"] == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]


def test_it_finds_the_local_server_and_adds_a_styled_layer_past_the_proxy(served, qgis):
    seen = len(qgis.proxy.seen)
    qgis.open_file(served.garden)
    qgis.look_at(UTM, *box_in(UTM))
    qgis.set_number("tabs.find_match", 1)
    things = served.client.find("red roofs", filter=Filter(sources=[str(served.garden)]), min_match=0.01)
    assert ask(qgis, "Find", "red roofs").startswith(f"Found {len(things)} ")
    layer, raster = qgis.layers()
    assert (layer["name"], raster["name"]) == ("red roofs", "garden")
    assert {row["id"]: row["match"] for row in layer["rows"]} == {each.id: each.match for each in things}
    assert set(layer["rows"][0]) - {"wkt"} == set(things.to_geodataframe().columns) - {"geometry"}
    assert (layer["legend"][0], served.client.status().fingerprint in layer["abstract"]) == ("match 90% or more", True)
    assert len(qgis.proxy.seen) == seen


@pytest.mark.parametrize("crs", [UTM, "EPSG:4326", "EPSG:3857", "EPSG:2154", "EPSG:3035", "EPSG:3995"])
def test_the_view_and_the_selection_bound_it_in_any_system(served, qgis, finder, crs):
    qgis.look_at(crs, *box_in(crs, 96, 96, 112, 112), rotation=30)
    qgis.press("finder.load", [finder])
    qgis.press("go")
    assert roofs_in(found_layer(qgis)) == [2]

    # A ring round the middle roof, which takes in all but it and the three in the east.
    ring = shapely.box(*box_in(UTM, 0, 0, 180, 256)) - shapely.box(*box_in(UTM, 70, 70, 138, 138))
    ring = shapely.transform(ring, lambda x, y: transform(UTM, crs, x, y), interleaved=False)
    qgis.select_polygons(crs, [shapely.MultiPolygon([ring]).wkt], [shapely.MultiPolygon([ring.envelope]).wkt])
    qgis.look_at(UTM, 0, 0, 10, 10)
    qgis.choose("question.where", "selected")
    for _ in range(2):
        assert qgis.press("go").startswith("Found 4 things")
        assert roofs_in(found_layer(qgis)) == [0, 1, 4, 5]


def test_views_across_180_round_a_pole_and_of_the_world(served, qgis, tmp_path):
    places = {"fiji-west": (179.99, -17), "fiji-east": (-179.99, -17), "greenwich": (0, -17), "pole": (-100, -89.9)}
    for seed, (name, (longitude, latitude)) in enumerate(places.items()):
        crs = "EPSG:3031" if name == "pole" else "EPSG:3832" if longitude else "EPSG:3857"
        (x,), (y,) = transform("EPSG:4326", crs, [longitude], [latitude])
        grid = Affine(1, 0, x, 0, -1, y)
        served.client.index(write_raster(tmp_path / name, garden([], (32, 32), seed), crs=crs, transform=grid))
    served.client.add(encode(garden([], (32, 32)), "PNG"), id=MARKUP)

    def shown(*view):
        qgis.new_project()
        qgis.look_at(*view)
        qgis.set_number("tabs.hits", 1000)
        message = ask(qgis, "Search", "a forest")
        return {row["source"].rpartition("/")[2] for row in qgis.layers()[0]["rows"]}, message

    try:
        for view in (
            ("EPSG:3832", 3_330_000, -1_920_000, 3_350_000, -1_900_000),
            ("EPSG:4326", 179.9, -17.1, 180.1, -16.9),
            ("EPSG:3857", 20_030_000, -1_930_000, 20_050_000, -1_910_000),
        ):
            sources, message = shown(*view)
            assert (sources, "Left out 1 picture with no known place" in message) == ({"fiji-west", "fiji-east"}, True)
        assert shown("EPSG:3031", -50_000, -50_000, 50_000, 50_000)[0] == {"pole"}
        assert shown("EPSG:4326", -400, -200, 400, 200)[0] == {*places, "garden.tif", "2017.tif", "2019.tif"}
        sources, message = shown("ESRI:54030", -2e7, -1e7, 2e7, 1e7)
        assert (MARKUP in sources, "whole archive" in message, "table: 1." in message) == (True, True, True)
    finally:
        served.client.delete(MARKUP, *(str(tmp_path / name) for name in places))


def test_search_keeps_to_the_days_and_changes_compare_two(served, qgis):
    qgis.choose("question.where", "whole archive")
    qgis.set_day("question.since", "2017-06-02")
    qgis.set_day("question.until", "2019-05-03")
    ask(qgis, "Search", "houses with red roofs")
    hits = served.client.search("houses with red roofs", k=30, filter=Filter(sources=[str(served.after)]))
    rows = qgis.layers()[0]["rows"]
    assert [(row["id"], json.loads(row["spots"])) for row in rows] == [(hit.id, hit.to_json()["spots"]) for hit in hits]
    assert shapely.from_wkt(rows[0]["wkt"]).equals(shape(hits[0].footprint))

    assert "Give both dates" in ask(qgis, "Changes", "buildings")
    qgis.type_in("tabs.before", "2017-02-30")
    qgis.type_in("tabs.after", "2019")
    assert "not a date" in qgis.press("go")
    qgis.type_in("tabs.before", "..2017")
    qgis.press("tabs.as_areas")
    assert qgis.press("go").startswith("Found 1 change (1 appeared). Compared ")
    layer = qgis.layers()[0]
    [row] = layer["rows"]
    assert (layer["name"], layer["legend"]) == ("buildings from ..2017 to 2019", ["appeared", "vanished", "changed"])
    assert (row["kind"], row["before_source"]) == ("appeared", str(served.before))
    assert lies_on(shapely.from_wkt(row["wkt"]), on_ground(128, 64, 64, 48))

    qgis.press("results.step")
    assert "0 confirmed, 0 unchecked, 1 rejected" in qgis.press_key("N")
    assert [(each["name"], each["visible"]) for each in qgis.layers()][:-1] == [(f"{layer['name']} (rejected)", False)]


def test_a_first_look_shows_before_the_detector_answers_and_gives_way_to_it(served, qgis, proxy, finder):
    qgis.look_at(UTM, *box_in(UTM))
    qgis.press("finder.load", [finder])
    proxy.hold(lambda body: body.get("quick") is None and "min_match" in body)
    qgis.press("go", wait=False)
    wait_for(lambda: qgis.is_busy(20) and proxy.held, "the detector's call")
    [rough] = qgis.layers()
    assert (rough["name"], sum(bool(row["outline"]) for row in rough["rows"])) == ("roofs (first look)", 5)
    assert qgis.text_of("message").startswith(f"A first look suggests {len(rough['rows'])}.")
    assert not qgis.is_shown("results")
    proxy.release()
    assert qgis.settled().startswith("Found 7 things")
    assert [each["name"] for each in qgis.layers() if "doubtful" not in each["name"]] == ["roofs"]
    assert all(row["outline"] for row in layer_named(qgis, "roofs")["rows"])


def test_an_added_server_keeps_its_key_in_the_store_and_can_be_slow_or_stopped(served, qgis, proxy):
    qgis.choose("question.where", "whole archive")
    assert "not the address" in qgis.press("question.server.add", ["file:///imagery", READER])
    qgis.press("question.server.add", [served.url, "a-wrong-key"])
    assert "did not accept the key" in ask(qgis, "Search", "a forest")
    qgis.press("question.server.add", [f"{served.url}#token={READER}", ""])
    qgis.restart_plugin()
    assert qgis.stored_keys() == [f"skycaption at {served.url}"]
    qgis.choose("question.where", "whole archive")
    qgis.choose("tabs", "Search")
    qgis.type_in("question.words", "a forest")

    def held():
        proxy.hold(lambda body: True)
        qgis.press("go", wait=False)
        wait_for(lambda: qgis.is_busy(20) and proxy.held, "the call")

    held()
    assert (qgis.press("progress.stop"), qgis.layers()) == ("Stopped.", [])
    qgis.set_network_timeout(100)
    held()
    assert qgis.is_busy(400)
    proxy.release()
    assert ("does not answer" in qgis.settled(), len(qgis.layers())) == (False, 1)
    held()
    assert not qgis.restart_plugin()
    proxy.release()
    assert (qgis.settled(), len(qgis.layers())) == ("", 1)
    qgis.set_network_timeout(60_000)

    assert [path for path in qgis.folder.rglob("*") if path.is_file() and READER.encode() in path.read_bytes()] == []
    qgis.press("question.server.forget")
    assert (qgis.stored_keys(), len(qgis.choices("question.server.choice"))) == ([], 1)


def test_a_dead_servers_token_is_not_sent_to_its_port(served, qgis, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as heir:
        with announce("127.0.0.1:1", "a-token", tmp_path / "old", f"http://127.0.0.1:{heir.getsockname()[1]}/"):
            qgis.restart_plugin()
            qgis.choose("question.server.choice", "old")
            left = {path: path.read_bytes() for path in (state_folder() / "servers" / "127.0.0.1-1").iterdir()}
        # As a killed server leaves them.
        for path, content in left.items():
            path.write_bytes(content)
        qgis.choose("question.where", "whole archive")
        assert "has stopped" in ask(qgis, "Search", "a forest")
        heir.setblocking(False)
        with pytest.raises(BlockingIOError):
            heir.accept()
    qgis.choose("question.server.choice", "archive")
    assert (len(qgis.choices("question.server.choice")), "stopped" in qgis.press("go")) == (1, False)
