"""A row for each polygon, from the panel and from Processing, and Processing's other algorithms."""

from pathlib import Path

import geopandas
import numpy as np
import pyogrio
import pytest
import shapely

from skycaption import Filter
from tests.qgis.garden import box_in, find_roofs, roof, roofs_in
from tests.support.rasters import UTM

pytestmark = pytest.mark.qgis

FIGURES = ["count", "doubtful", "square_metres", "share_2", "searched_share"]


def extent(*pixels):
    west, south, east, north = box_in(UTM, *pixels)
    return f"{west},{east},{south},{north} [{UTM}]"


def cells_of(workbook):
    table = pyogrio.read_dataframe(workbook, layer=0, HEADERS="FORCE")
    return [tuple(table), *map(tuple, table.astype(object).where(table.notna(), None).values)]


def assert_as_the_client_has_it(layer, served, finder, parcels):
    zones = served.client.find(finder=finder, filter=Filter(sources=[str(served.garden)]), by=parcels).zones
    for row, zone in zip(layer["rows"], zones, strict=True):
        names = ["share", *FIGURES]
        ours, theirs = (np.array([each[name] for name in names], float) for each in (row, zones.row(zone)))
        np.testing.assert_allclose(ours, theirs, rtol=1e-3)
    assert [(row["parcel"], row["count"]) for row in layer["rows"]] == [("007", 3), ("=east", 3), ("far", None)]
    assert (layer["crs"], layer["legend"]) == ("EPSG:2154", ["some found", "none found", "not searched"])


def test_the_panel_gives_the_table_the_workbook_and_the_report(served, qgis, finder, parcels, tmp_path):
    qgis.open_file(parcels)
    find_roofs(qgis, finder)
    assert qgis.choices("results.by") == ["No polygons", "parcels"]
    qgis.choose("results.by", "parcels")
    assert qgis.press("results.table").startswith("2 of 3 polygons have some. Outside them all: 1, of ")
    assert qgis.layers()[0]["name"] == "roofs by parcels"
    assert_as_the_client_has_it(qgis.layers()[0], served, finder, parcels)

    qgis.press("results.spreadsheet", [tmp_path / "roofs"])
    head, *rows = cells_of(tmp_path / "roofs.xlsx")
    assert (head[:3], [row[:3] for row in rows]) == (
        ("parcel", "share", "count"),
        [("007", 1, 3), ("=east", 2, 3), ("far", 3, None)],
    )
    qgis.press("results.report", [tmp_path / "roofs.html"])
    assert "2 of 3 polygons have some" in (tmp_path / "roofs.html").read_text()


@pytest.mark.parametrize("way", ["task", "console", "model"])
def test_find_runs_in_the_toolbox_the_console_and_a_model(qgis, finder, way):
    done = qgis.process("skycaption:find", {"FINDER": finder, "EXTENT": extent(0, 0, 130, 130)}, way)
    assert "errors" not in done
    if way == "model":
        middles = [shapely.from_wkt(row["wkt"]) for row in done["layer"]["rows"]]
        assert [min(shapely.distance(middles, shapely.Point(roof(each)))) < 2e-5 for each in (0, 2)] == [True, True]
    else:
        assert (done["COUNT"], roofs_in(done["layer"]), done["layer"]["legend"][0]) == (2, [0, 2], "match 90% or more")


def test_a_run_that_finds_nothing_keeps_its_columns_and_a_bad_one_says_why(served, qgis, finder, proxy):
    asked = {"FINDER": finder, "EXTENT": extent(70, 10, 90, 30)}
    done = qgis.process("skycaption:find", asked)
    assert (done["COUNT"], done["layer"]["rows"], "match" in done["layer"]["columns"]) == (0, [], True)
    for change, said in (
        ({"FINDER": ""}, "Say what to look for"),
        ({"FINDER": served.garden}, "not a whole finder"),
        ({"WHEN": "last May"}, "not a date"),
        ({"SERVER": "elsewhere"}, "Name one of the servers"),
        ({"AREA": "no such layer"}, "no such layer"),
    ):
        assert said in qgis.process("skycaption:find", asked | change)["errors"]
    proxy.hold(lambda body: True)
    assert "OUTPUT" not in qgis.process("skycaption:find", asked, cancel_after=300)


def test_report_gives_the_table_and_its_files(served, qgis, finder, parcels, tmp_path):
    files = {"SPREADSHEET": str(tmp_path / "a.xlsx"), "REPORT": str(tmp_path / "a.html")}
    done = qgis.process("skycaption:report", {"POLYGONS": parcels, "FINDER": finder, "WHEN": "2024", **files})
    assert_as_the_client_has_it(done["layer"], served, finder, parcels)
    assert (done["COUNT"], {name: done[name] for name in files}) == (7, files)
    assert cells_of(files["SPREADSHEET"])[1][2] == 3
    assert "=east" in Path(files["REPORT"]).read_text()


def test_changes_are_listed_and_counted_for_each_polygon(served, qgis, finder, rebuilt, tmp_path):
    asked = {"FINDER": finder, "BEFORE": "2024-05-10", "AFTER": "2024-05-20"}
    changes = served.client.changes(finder=finder, before=asked["BEFORE"], after=asked["AFTER"])
    layer = qgis.process("skycaption:changes", asked)["layer"]
    assert [(row["kind"], row["match"]) for row in layer["rows"]] == [(each.kind, each.match) for each in changes]
    assert set(layer["columns"]) == {*changes.to_geodataframe().columns, "confirmed"} - {"geometry"}

    halves = [shapely.box(*box_in(UTM, left, 0, left + 128, 256)) for left in (10_000, 10_128)]
    geopandas.GeoDataFrame(geometry=halves, crs=UTM).to_file(tmp_path / "halves.shp")
    asked |= {"POLYGONS": tmp_path / "halves.shp", "SPREADSHEET": tmp_path / "a.xlsx"}
    rows = qgis.process("skycaption:report", asked)["layer"]["rows"]
    assert [(row["appeared"], row["vanished"]) for row in rows] == [(1, 1), (1, 0)]
    head, *cells = cells_of(tmp_path / "a.xlsx")
    assert [row[head.index("vanished")] for row in cells] == [1, 0]
