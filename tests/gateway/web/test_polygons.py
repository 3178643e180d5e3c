"""A polygon layer that is dropped on the page."""

import base64
import json
import shutil
import sqlite3
import zipfile
from contextlib import closing
from functools import partial
from io import BytesIO

import numpy as np
import pyogrio
import pytest
import shapely
from playwright.sync_api import expect

from gateway.web.layer_files import read_sent
from skycaption import Filter, Tiling
from skycaption.errors import InvalidInputError
from skycaption_app.launcher.page import Page
from tests.support.browser import downloaded
from tests.support.find_tab import LEFT, answer, hold_teaching, open_finder
from tests.support.flights import fly, landscape, on_ground, paint
from tests.support.rasters import UTM, utm_grid
from tests.support.site import MARKUP, fetch

NAMES = ["007", MARKUP, "far away"]
_DROP = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.from(atob(bytes), (c) => c.charCodeAt(0))], name));
  document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""


def write_parcels(path, layer="parcels"):
    """The garden's west with three roofs, its north-east with two, and ground with no imagery."""
    corners = [((0, 0), (130, 256)), ((130, 0), (256, 128)), ((900, 0), (990, 90))]
    shapes = [shapely.box(*(each for x, y in own for each in utm_grid(0.5) @ (LEFT + x, y))) for own in corners]
    columns = [np.array(NAMES, object)], ["parcel"]
    pyogrio.raw.write(path, shapely.to_wkb(shapes), *columns, layer=layer, crs=str(UTM), geometry_type="Polygon")
    return path


def encoded(*paths):
    return {each.name: base64.b64encode(each.read_bytes()).decode() for each in paths}


@pytest.mark.blank
def test_a_dropped_layer_gets_the_commands_table_and_files_and_follows_the_answers(page, site, path, finder, tmp_path):
    parcels = write_parcels(tmp_path / "parcels.gpkg")
    hold_teaching(page)
    open_finder(page, site, finder)
    page.evaluate(_DROP, ["parcels.kml", ""])
    expect(page.get_by_role("alert")).to_contain_text("Give a GeoPackage, GeoJSON, or a shapefile")
    page.evaluate(_DROP, list(*encoded(parcels).items()))
    expect(page.locator("#zones tbody th")).to_have_text(NAMES)
    expect(page.locator("#zones tbody td:nth-child(2)")).to_have_text(["3", "2", ""])
    expect(page.locator("#zones tfoot td:nth-child(2)")).to_have_text(["5", "2"])

    zones = site.client.find(finder=finder, filter=Filter(sources=[path]), by=parcels).zones
    rows = json.loads(downloaded(page, "Download GeoJSON").read_text())["features"]
    assert [each["properties"] for each in rows] == list(map(zones.row, zones))
    workbook = shutil.copy(downloaded(page, "Download Excel"), tmp_path / "roofs.xlsx")
    assert list(pyogrio.read_dataframe(workbook, layer=0, HEADERS="FORCE").parcel) == NAMES
    report = downloaded(page, "Download Report").read_text()
    assert ("2 of 3" in report, "parcel 007" in report, MARKUP in report) == (True, True, False)

    page.locator("#question").focus()
    answer(page, "nnn")
    expect(page.locator("#zones tfoot td:nth-child(2)")).to_have_text(["4"])
    page.get_by_role("button", name="Remove: parcels.gpkg").click()
    expect(page.locator("#find .gallery li")).to_have_count(4)
    for route in ("polygons", "polygons/table", "find/download", "changes/table", "changes/download"):
        assert fetch(site.url, "POST", f"/api/{route}", {}).failure == (401, "ACCESS")


def test_each_format_gives_the_same_polygons(tmp_path):
    package, geojson = (write_parcels(tmp_path / f"parcels.{each}") for each in ("gpkg", "geojson"))
    write_parcels(package, "second")
    (folder := tmp_path / "shapefile").mkdir()
    write_parcels(folder / "parcels.shp")
    zipped = tmp_path / shutil.make_archive(tmp_path / "parcels", "zip", tmp_path, "shapefile")
    first = read_sent(encoded(package), "")
    assert (first.layer, first.layers) == ("parcels", ["parcels", "second"])
    for files, layer in (([package], "second"), ([geojson], ""), (sorted(folder.iterdir()), ""), ([zipped], "")):
        polygons = read_sent(encoded(*files), layer).polygons
        assert [polygons.columns(at)["parcel"] for at in range(3)] == NAMES
        assert shapely.hausdorff_distance(polygons.shapes, first.polygons.shapes).max() < 1e-8


def test_a_geopackage_keeps_no_view_that_could_read_another_file(tmp_path):
    package = write_parcels(tmp_path / "parcels.gpkg")
    with closing(sqlite3.connect(package)) as database, database:
        database.execute("CREATE VIEW other AS SELECT * FROM parcels")
        database.execute("INSERT INTO gpkg_contents (table_name, data_type) VALUES ('other', 'features')")
        database.execute("INSERT INTO gpkg_geometry_columns VALUES ('other', 'geom', 'POLYGON', 0, 0, 0)")
    assert read_sent(encoded(package), "").layers == ["parcels"]
    with pytest.raises(InvalidInputError, match="no polygon layer 'other'"):
        read_sent(encoded(package), "other")


def test_what_is_no_plain_layer_is_refused_by_its_own_name(tmp_path):
    own = write_parcels(tmp_path / "a.shp")
    parts = {each.name: each.read_bytes() for each in tmp_path.iterdir()}
    pointer = f"<OGRVRTDataSource><OGRVRTLayer name='a'><SrcDataSource>{own}</SrcDataSource></OGRVRTLayer>".encode()
    with zipfile.ZipFile(zipped := BytesIO(), "w") as archive:
        archive.writestr("a.vrt", pointer)
    points = {"type": "FeatureCollection", "features": [{"type": "Point", "coordinates": [4, 52]}]}
    for files, cause in (
        ({"a.gpkg": pointer}, "not a layer"),
        ({"a.gpkg": b"SQLite format 3\0" + pointer}, "not a whole GeoPackage"),
        ({"a.json": b'{"type": "Topology"}'}, "not a layer"),
        ({"a.geojson": json.dumps(points).encode()}, "has no polygon"),
        ({"a.zip": zipped.getvalue()}, "not a whole shapefile"),
        ({"a.zip": b"PK"}, "damaged"),
        ({"a.shp": parts["a.shp"]}, "not a whole shapefile"),
        (parts | {"a.shp": pointer}, "not a whole shapefile"),
        (parts | {"a.prj": f'EXTENSION["PROJ4","+nadgrids={own}"]'.encode()}, "names another file"),
        ({name: each for name, each in parts.items() if name != "a.prj"}, "needs its coordinate system"),
    ):
        with pytest.raises(InvalidInputError, match=rf"^(The coordinate system of )?a\.\w+ .*{cause}"):
            read_sent({name: base64.b64encode(each).decode() for name, each in files.items()}, "")


def test_changes_that_a_caller_has_get_the_clients_table_and_a_file(client, tmp_path):
    later = paint(landscape(), "town", 96, 64, 64, 48)
    flights = fly(tmp_path / "a.tif", landscape(), "2022-01-01"), fly(tmp_path / "b.tif", later, "2023-01-01")
    client.index(flights, tiling=Tiling("32m"))
    plots = [{"type": "Feature", "properties": {}, "geometry": on_ground(0, 0, 130, 190).__geo_interface__}]
    (plot := tmp_path / "plot.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": plots}))
    (zone,) = client.changes(before=2022, after=2023, by=plot).zones
    with Page("127.0.0.1:0", client.address, None) as served, served.serving(None):
        post = partial(fetch, served.url, "POST")
        found = post("/api/v1/changes", {"before": 2022, "after": 2023, "with_ground": True}).json()
        held = {name: found[name] for name in ("changes", "compared", "ground")} | {"extended": True}
        assert post("/api/changes/table", held).failure == (400, "INVALID_INPUT")
        (row,) = post("/api/changes/table", held | {"by": {"files": encoded(plot)}}).json()["zones"]
        layer = {"query": "any", "coloured_by": "kind"}
        file = post("/api/changes/download", held | {"format": "geojson", "layer": layer})
    assert row["square_metres"] == zone.square_metres > 0
    assert [each["geometry"] for each in json.loads(file.body)["features"]] == [found["changes"][0]["footprint"]]
