"""Rows for polygons, workbooks, coordinate systems, pictures and reports, of things whose places are known."""

import base64
import datetime
import json
import sqlite3
import zipfile
from contextlib import closing
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import geopandas
import lxml.html
import numpy as np
import pyogrio
import pytest
import shapely
from PIL import Image
from shapely import box

from skycaption import Client, Estimate, Filter, Things, Zones
from skycaption.common.v1 import things_pb2
from skycaption.errors import InvalidInputError
from skycaption.layers.vectors import read_features
from skycaption.zones.polygons import Polygons
from skycaption_app.export.delivery import deliver
from skycaption_app.export.estimates import estimate_text
from skycaption_app.export.findings import Findings
from skycaption_app.export.geofiles import write_features
from skycaption_app.export.geofiles.table import Placed
from skycaption_app.export.layers import Layer
from skycaption_app.export.outputs import Outputs
from skycaption_app.export.report.page import write_report
from skycaption_app.export.results import ChipFormat
from skycaption_app.export.shown import report_shown
from skycaption_app.export.things import figures_of, rows_of, thing_line
from tests.support.cli import invoke
from tests.support.gardens import RED, TILING, garden, write_garden
from tests.support.parcels import in_degrees, parcels
from tests.support.rasters import UTM

# In pixels of 0.5 m, and 15 m long. The second lies across the two sheets.
ROOFS = [(40, 40), (128, 200)]
YELLOW = (255, 214, 10)
SHAPES = [box(4, 4, 40, 40), box(44, 80, 90, 120), box(4, 80, 40, 120), box(300, 0, 340, 40)]
COLUMNS = {
    "parcel": ["007", "008", "009", "010"],
    "footprint": ["=1+1", "<script>alert(1)</script>", "<r>a</r>", None],
    "fid": ["a", "a", "b", "b"],
    "geom": [1.5, 2.5, 3.5, 4.5],
}


@pytest.fixture(scope="module")
def surveyed(tiny, tmp_path_factory):
    folder, pixels = tmp_path_factory.mktemp("reports"), garden(ROOFS)
    write_garden(folder / "old.tif", garden([]), day=1)
    write_garden(folder / "west.tif", pixels[:, :128], day=20)
    write_garden(folder / "east.tif", pixels[:, 128:], left=128, day=20)
    with Client.local(folder / "archive", model=tiny) as client:
        client.index(list(folder.glob("*.tif")), tiling=TILING)
        yield client


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parcels(SHAPES, **COLUMNS).to_file("parcels.shp")


def roofs(client, *, placed=True):
    things = Things(0.5)
    item = next(each for each in client.items() if each.source.endswith("west.tif"))
    for number, (x, y) in enumerate(ROOFS):
        thing = things_pb2.Thing(id=f"{number:032}", source=item.source, namespace=item.namespace, item_id=item.id)
        thing.match, thing.x, thing.y, thing.square_metres = 0.9 - number / 10, x, y, 225
        thing.box.x, thing.box.y, thing.box.width, thing.box.height = x - 15, y - 15, 30, 30
        thing.place.time.FromDatetime(item.time)
        if placed:
            thing.place.footprint = shapely.to_geojson(
                in_degrees(box(*(np.array([x - 15, y - 15, x + 15, y + 15]) / 2)))
            )
        things.add([thing])
    return things


def hand_in(client, out, *, by=None, chips=None, crs=None, form=ChipFormat.PNG, placed=True):
    things, ground = roofs(client, placed=placed), in_degrees(box(0, 0, 128, 128)).__geo_interface__
    zones = Zones(Polygons.of(by), things.counted(), ground) if by else None
    layer = Layer("roofs", {"query": "<i>roofs</i>"}, "match", summary=["Found 2 things."])
    findings = Findings(layer, lambda: rows_of(things), [Filter()], ground=ground, zones=zones)
    outputs = Outputs.checked(Path(out), None, crs=crs, chips=chips, areas=[by], can_report=True)
    deliver(client, outputs, findings, findings.rows(), thing_line, {}, chips, form)


def where(image, colour, within=25):
    """The bounds of that colour."""
    rows, columns = np.nonzero((abs(np.asarray(image.convert("RGB")).astype(int) - colour) < within).all(2))
    return np.array([columns.min(), rows.min(), columns.max(), rows.max()])


def pictures_in(page):
    addresses = page.xpath("//img/@src | //image/@href")
    return [Image.open(BytesIO(base64.b64decode(each.removeprefix("data:image/jpeg;base64,")))) for each in addresses]


def test_a_geopackage_has_the_layers_own_columns_shapes_and_system(surveyed):
    hand_in(surveyed, "a.gpkg", by="parcels.shp")
    about, _, shapes, columns = pyogrio.raw.read("a.gpkg", layer="roofs_by_parcels")
    written = dict(zip(about["fields"], (each.tolist() for each in columns), strict=True))
    assert {name: written[name] for name in COLUMNS} == COLUMNS
    assert written["count"] == pytest.approx([1, 1, 0, np.nan], nan_ok=True)
    assert about["crs"] == UTM
    assert shapely.equals_exact(shapely.from_wkb(shapes), geopandas.read_file("parcels.shp").geometry, 0).all()
    with closing(sqlite3.connect("a.gpkg")) as file:
        ((column, style),) = file.execute("SELECT f_geometry_column, styleQML FROM layer_styles")
    assert (column, "&quot;count&quot; IS NULL" in style, "111000" in style) == ("geometry", True, False)


@pytest.mark.parametrize(
    ("by", "crs", "expected"), [(None, None, 4326), (None, "2154", 2154), ("parcels.shp", "epsg:3857", 3857)]
)
def test_crs_chooses_the_system_and_the_ground_stays_the_same(surveyed, by, crs, expected):
    hand_in(surveyed, "a.gpkg", by=by, crs=crs)
    assert pyogrio.read_info("a.gpkg", layer=0)["crs"] == f"EPSG:{expected}"
    wanted = in_degrees(SHAPES[0] if by else box(12.5, 12.5, 27.5, 27.5))
    assert shapely.hausdorff_distance(read_features(Path("a.gpkg"))[0].geometry, wanted) < 1e-7


def test_a_workbook_keeps_text_as_text_and_links_the_pictures(surveyed):
    hand_in(surveyed, "sent/a.xlsx", by="parcels.shp", chips=Path("sent/pictures"))
    table = pyogrio.read_dataframe("sent/a.xlsx", layer=0, HEADERS="FORCE")
    assert (list(table.parcel), list(table.footprint[:3])) == (COLUMNS["parcel"], COLUMNS["footprint"][:3])
    assert list(table["count"]) == pytest.approx([1, 1, 0, np.nan], nan_ok=True)
    assert list(table.picture.dropna()) == ["pictures/0001_parcel_007.png", "pictures/0002_parcel_008.png"]
    with zipfile.ZipFile("sent/a.xlsx") as book:
        rows, about = (book.read(f"xl/worksheets/sheet{number}.xml").decode() for number in (1, 2))
    assert ("<f>" in rows, rows.count("<hyperlink "), "2 of 4 polygons have some." in about) == (False, 2, True)
    image = Image.open(Path("sent", table.picture[1]))
    assert where(image, RED) == pytest.approx(where(image, YELLOW), abs=8)
    hand_in(surveyed, "sent/a.xlsx")
    assert len(read_features(Path("sent/a.xlsx"))) == 2


def test_long_numbers_dates_and_long_shapes_survive_their_files():
    rows, layer = [Placed({"deed": 2**53 + 1, "sold": "2020-02-03"}, None)], Layer(days=frozenset({"sold"}))
    for format, deed in (("xlsx", str(2**53 + 1)), ("gpkg", 2**53 + 1)):
        write_features(rows, Path(f"a.{format}"), format, layer)
        _, _, _, (deeds, days, *_) = pyogrio.raw.read(f"a.{format}", **{"HEADERS": "FORCE"} if format == "xlsx" else {})
        assert (deeds.tolist(), days.tolist()) == ([deed], [datetime.date(2020, 2, 3)])
    lake = shapely.Point(4, 52).buffer(0.01, quad_segs=2000)
    write_features([Placed({"a": 1}, lake)], Path("a.xlsx"), "xlsx")
    assert read_features(Path("a.xlsx"))[0].geometry.area == pytest.approx(lake.area, rel=1e-3)
    with pytest.raises(InvalidInputError, match="Row 1 has more under 'a'"):
        write_features([{"a": "x" * 40_000}], Path("a.xlsx"), "xlsx")
    assert len(read_features(Path("a.xlsx"))) == 1


@pytest.mark.parametrize("placed", [True, False])
def test_a_things_picture_has_its_outline_on_it_and_a_true_scale(surveyed, placed):
    hand_in(surveyed, "a.json", chips=Path("c"), placed=placed)
    rows = json.loads(Path("a.json").read_text())["things"]
    for row in rows[: 2 if placed else 1]:
        image = Image.open(row["picture"])
        roof = where(image, RED)
        assert (max(image.size) >= 640, roof) == (True, pytest.approx(where(image, YELLOW), abs=8))
        # The bar is of 20 m, or on a narrower picture of 10 m, and a roof is 15 m long.
        bar = where(image.crop((18, 619, 192 if placed else 110, 621)), (27, 36, 48), 4)
        assert (bar[2] - bar[0]) / (roof[2] - roof[0]) == pytest.approx((20 if placed else 10) / 15, rel=0.08)


def test_tif_chips_are_bare_and_a_polygon_names_that_of_its_thing(surveyed):
    hand_in(surveyed, "a.geojson", by="parcels.shp", chips=Path("c"), form=ChipFormat.TIF)
    first, _, empty, _ = json.loads(Path("a.geojson").read_text())["features"]
    assert (np.asarray(Image.open(first["properties"]["picture"])) == RED).all(2).sum() == 900
    assert (empty["properties"]["picture"], first["properties"]["footprint"]) == (None, "=1+1")
    assert shapely.geometry.shape(first["geometry"]).hausdorff_distance(in_degrees(SHAPES[0])) < 1e-9


def test_a_report_stands_alone_and_shows_users_text_as_text(surveyed):
    parcels(SHAPES, answer=["yes"] * 4, **COLUMNS).to_file("parcels.shp")
    for _ in range(2):
        hand_in(surveyed, "a.html", by="parcels.shp")
    text = Path("a.html").read_text()
    page = lxml.html.fromstring(text)
    assert not page.xpath("//script | //link | //dd/i")
    assert {address[:1] for address in page.xpath("//@src | //@href")} == {"#", "d"}
    assert str(surveyed.archive.parent) not in text
    rows = [[cell.text_content() for cell in row] for row in page.xpath("//tbody/tr | //tfoot/tr")]
    assert [row[-5:] for row in rows] == [
        ["1", "0", "225", "17.3%", "100%"],
        ["1", "0", "225", "12.2%", "100%"],
        ["0", "0", "0", "0%", "100%"],
        ["", "", "", "", "0%"],
        ["2", "0", "450", "", ""],
    ]
    assert rows[1][2:4] == ["008", "<script>alert(1)</script>"]
    assert [where(each, RED).any() for each in pictures_in(page)] == [True] * 3


def test_a_report_of_nothing_still_gives_the_estimate(surveyed):
    things = Things(0.5)
    things.estimate = Estimate(count=52, low=46, high=59, squares=20, more_squares=60)
    layer = Layer("roofs", summary=[estimate_text(things)])
    write_report(
        surveyed, Findings(layer, tuple, [Filter()], figures=figures_of(things)), Path("a.html"), reads_files=True
    )
    text = lxml.html.parse("a.html").getroot().text_content()
    assert ("52estimated, from 46 to 59" in text, "about 52, from 46 to 59" in text) == (True, True)


def test_the_pages_report_opens_no_file_and_refuses_other_rows(surveyed, monkeypatch):
    monkeypatch.setattr("skycaption.client.sources.reopen", lambda *_: pytest.fail("It was opened."))
    layer = Layer("roofs", {"query": "roofs"}, "match")
    for placed, pictures in ((True, 3), (False, 2)):
        report_shown(surveyed, list(rows_of(roofs(surveyed, placed=placed))), layer, Path("a.html"))
        assert len(pictures_in(lxml.html.parse("a.html").getroot())) == pictures
    with pytest.raises(InvalidInputError, match="things or changes"):
        report_shown(surveyed, [{"square_metres": 1}], replace(layer, coloured_by="kind"), Path("b.html"))


@pytest.fixture
def run(surveyed, capsys, monkeypatch):
    return lambda *arguments: invoke([*arguments, "--server", surveyed.address], capsys, monkeypatch)


@pytest.mark.parametrize(
    "command", [("find", "forest", "--quick"), ("changes", "--before", "2024-05-01", "--after", "2024-05-20")]
)
def test_the_commands_rows_add_up_to_what_they_find_without_polygons(run, command):
    asked = (*command, "--min-match", "0.01")
    whole, zoned = (run(*asked, *more, "--format", "json").json() for more in ((), ("--by", "parcels.shp")))
    found, parts = whole.get("things") or whole["changes"], [*zoned["zones"], zoned["outside"]]
    assert sum(each["count"] or 0 for each in parts) == len(found) == zoned["count"] > 0
    area = sum(each["square_metres"] for each in found)
    assert sum(each["square_metres"] or 0 for each in parts) == pytest.approx(area, abs=0.1)
    figures = ["count", "doubtful", "square_metres", "share", "searched_share", "picture"]
    assert list(zoned["zones"][0])[:10] == [*COLUMNS, *figures]
    done = run(*asked, "--by", "parcels.shp")
    assert ("parcel 010  not searched" in done.out, "1 of 4 (parcel 010)" in done.err) == (True, True)
    assert run(*asked, "--by", "parcels.shp", "--out", "a.html").status == 0
    assert "parcels.shp" in Path("a.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["find", "a", "--crs", "EPSG:99999", "--out", "a.gpkg"], "not a map's coordinate system"),
        (["find", "a", "--crs", "parcels.prj", "--out", "a.gpkg"], "Give its code"),
        (["find", "a", "--crs", "2154", "--out", "a.geojson"], "Only a GeoPackage"),
        (["find", "a", "--format", "xlsx"], "needs a file"),
        (["find", "a", "--by", "nothing.gpkg"], "no file"),
        (["find", "a", "--out", "nowhere/a.html"], "no folder nowhere"),
        (["find", "a", "--by", "parcels.shp", "--out", "parcels.shp", "--format", "csv"], "which this command needs"),
        (["search", "a", "--out", "a.html"], "Only 'find' and 'changes'"),
    ],
)
def test_a_slip_is_refused_before_any_work(run, arguments, message):
    done = run(*arguments)
    assert (done.status in (1, 2), message in " ".join(done.err.split())) == (True, True), done.err
