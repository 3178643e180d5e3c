"""The built zip, in a real QGIS, against a real server."""

import json
import socket
import tomllib

import pytest
import shapely
from affine import Affine
from rasterio.warp import transform, transform_bounds
from shapely.geometry import shape

from scripts.build_qgis_plugin import PLUGIN
from skycaption import Filter, Finder
from skycaption.runtime.discovery import announce
from skycaption.runtime.home import state_folder
from tests.support.cli import invoke
from tests.support.data import ROOT
from tests.support.flights import lies_on, on_ground
from tests.support.gardens import ROOFS, garden, on_earth
from tests.support.processes import wait_for
from tests.support.rasters import UTM, encode, utm_grid, write_raster
from tests.support.site import MARKUP, READER

pytestmark = pytest.mark.qgis

GARDEN = utm_grid(0.5) @ Affine.translation(10_000, 0)


def roof(number):
    return on_earth(10_000 + ROOFS[number][0], ROOFS[number][1])


def box_in(crs, left=0, top=0, right=256, bottom=256):
    """Of the garden's pixels."""
    return transform_bounds(UTM, crs, *GARDEN @ (left, bottom), *GARDEN @ (right, top))


def roofs_in(layer):
    shapes = shapely.from_wkt([row["wkt"] for row in layer["rows"] if row["match"] >= 0.5])
    found = [number for number in range(len(ROOFS)) if shapely.contains_xy(shapes, *roof(number)).any()]
    assert len(found) == len(shapes)
    return found


def ask(qgis, tab, words):
    qgis.choose("tabs", tab)
    qgis.type_in("question.words", words)
    return qgis.press("go")


def test_its_version_is_the_packages():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert f"\nversion={version}\n" in (PLUGIN / "metadata.txt").read_text()


def test_it_finds_the_local_server_and_adds_a_styled_layer_past_the_proxy(served, qgis):
    seen = len(qgis.proxy.seen)
    qgis.open_file(served.garden)
    qgis.look_at(UTM, *box_in(UTM))
    qgis.set_number("find_match", 1)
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
    assert roofs_in(qgis.layers()[0]) == [2]

    # A ring round the middle roof, which takes in all but it and the three in the east.
    ring = shapely.box(*box_in(UTM, 0, 0, 180, 256)) - shapely.box(*box_in(UTM, 70, 70, 138, 138))
    ring = shapely.transform(ring, lambda x, y: transform(UTM, crs, x, y), interleaved=False)
    qgis.select_polygons(crs, [shapely.MultiPolygon([ring]).wkt], [shapely.MultiPolygon([ring.envelope]).wkt])
    qgis.look_at(UTM, 0, 0, 10, 10)
    qgis.choose("question.where", "selected")
    for _ in range(2):
        assert qgis.press("go").startswith("Found 4 things")
        assert roofs_in(qgis.layers()[0]) == [0, 1, 4, 5]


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
        qgis.set_number("hits", 1000)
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
    qgis.type_in("before", "2017-02-30")
    qgis.type_in("after", "2019")
    assert "not a date" in qgis.press("go")
    qgis.type_in("before", "..2017")
    assert qgis.press("go").startswith("Found 1 change in the ")
    layer = qgis.layers()[0]
    [row] = layer["rows"]
    assert (layer["name"], layer["legend"]) == ("buildings from ..2017 to 2019", ["appeared", "vanished", "changed"])
    assert (row["kind"], row["before_source"]) == ("appeared", str(served.before))
    assert lies_on(shapely.from_wkt(row["wkt"]), on_ground(128, 64, 64, 48))


def test_clicks_teach_a_finder_that_is_the_commands_file(served, qgis, tmp_path, capsys, monkeypatch):
    qgis.open_file(served.garden)
    qgis.look_at("EPSG:3857", *box_in("EPSG:3857", -60, -60, 316, 316))
    qgis.press("finder.mark")
    assert "click on one of the things" in qgis.click_map(*on_earth(10_100, 20), "RightButton")
    for number in range(4):
        qgis.click_map(*roof(number), wait=False)
    assert qgis.click_map(*roof(4)).startswith("Found 7 things")
    assert "not indexed" in qgis.click_map(*on_earth(9_960, 100))
    assert (qgis.text_of("finder.state").startswith("marked things: 5 yes, 1 no."), qgis.marks_drawn()) == (True, 6)
    qgis.click_map(*roof(6), "RightButton")
    layer, _ = qgis.layers()
    assert (qgis.marks_drawn(), 6 in roofs_in(layer)) == (7, False)
    qgis.press("finder.undo")
    assert roofs_in(qgis.layers()[0]) == list(range(7))

    qgis.press("finder.new", "Cancel")
    file = tmp_path / "roofs.finder"
    assert qgis.press("finder.save", [file]).startswith("Saved")
    marks = [(mark.x, mark.y) for mark in Finder.read(file).marks if mark.yes]
    assert sorted(marks) == [pytest.approx(each, abs=1.5) for each in sorted(ROOFS[:5])]
    (tmp_path / "more.csv").write_text(f"source,x,y,answer\ngarden.tif,{ROOFS[5][0]},{ROOFS[5][1]},no\n")
    teach = ["teach", file, "--marks", tmp_path / "more.csv", "--server", served.client.address]
    assert invoke(teach, capsys, monkeypatch).status == 0

    qgis.press("finder.new")
    assert qgis.marks_drawn() == 0
    (tmp_path / "cut.finder").write_bytes(file.read_bytes()[:500])
    assert "not a whole finder" in qgis.press("finder.load", [tmp_path / "cut.finder"])
    qgis.press("finder.load", [file])
    assert (qgis.text_of("finder.state"), qgis.marks_drawn()) == ("roofs: 5 yes, 2 no.", 7)
    qgis.press("go")
    things = served.client.find(finder=file, filter=Filter(sources=[str(served.garden)]))
    assert (qgis.layers()[0]["name"], 5 in roofs_in(qgis.layers()[0])) == ("roofs", False)
    assert {row["id"] for row in qgis.layers()[0]["rows"]} == {thing.id for thing in things}


def test_an_added_server_keeps_its_key_in_the_store_and_can_be_slow_or_cancelled(served, qgis):
    qgis.proxy.server = served.url
    assert qgis.unlock_store("a master password")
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
        seen = len(qgis.proxy.seen)
        qgis.proxy.open.clear()
        qgis.press("go", wait=False)
        wait_for(lambda: qgis.is_busy(20) and len(qgis.proxy.seen) > seen, "the call")

    held()
    assert (qgis.press("cancel"), qgis.layers()) == ("Cancelled.", [])
    qgis.set_network_timeout(100)
    held()
    assert qgis.is_busy(400)
    qgis.proxy.open.set()
    assert ("does not answer" in qgis.settled(), len(qgis.layers())) == (False, 1)
    held()
    assert not qgis.restart_plugin()
    qgis.proxy.open.set()
    assert (qgis.settled(), len(qgis.layers())) == ("", 1)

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
