import json
from dataclasses import replace

import numpy as np
import pytest
import shapely
from pyogrio import raw

from skycaption import Finder, Mark
from skycaption.errors import InvalidInputError
from skycaption.layers.answers import read_marks
from skycaption.layers.areas import parse_area
from skycaption.rpc import checks
from tests.support.data import ROOT
from tests.support.gardens import on_earth
from tests.support.rasters import ORIGIN, UTM

MARKS = [Mark(True, "café.tif", 10.5, 20), Mark(False, "b.tif", 3, 4)]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("source,x,y,answer\ncafé.tif,10.5,20,yes\nb.tif,3,4,no\nb.tif,5,6,\n", "utf-8"),
        ("sep=;\r\nAnswer;Source;X;Y\r\nYES;café.tif;10,5;20\r\n;;;\r\nNo;b.tif;3;4", "cp1252"),
        ('"source"\t"x"\t"y"\t"answer"\n"café.tif"\t10.5\t20\tTRUE\n"b.tif"\t3\t4\t0\n', "utf-16"),
        (
            "My marks\n\nsource,x,y,answer,note\r\n"
            'café.tif,10.5,20,yes,"covered\nin winter, a, b, c, d"\r\nb.tif,3,4,no,\r\nTotal: 2',
            "utf-8",
        ),
        ("source, x, y, answer, note\ncafé.tif, 10.5, 20, y \nb.tif, 3, 4, n, a shed\n\n", "utf-8-sig"),
    ],
)
def test_a_table_is_read_however_it_was_saved(tmp_path, text, encoding):
    (path := tmp_path / "marks.csv").write_bytes(text.encode(encoding))
    assert read_marks(path) == MARKS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.tif,1,2,yes", "no header"),
        ("source,x,y,answer\n", "no marks"),
        ("source,x,y,answer\na.tif,one,2,yes", "line 2: its x is 'one'"),
        ("source;x;y;answer\na.tif;1,168;2;yes", "thousands or decimals"),
        ("source;x;y;answer\na.tif;1.170,5;7;yes\nb.tif;200;2.020;no", "line 3: its y is '2.020', which may be"),
        ("source,x,y,answer\na.tif,1,,yes", "line 2: it has no place"),
        ("source,x,y,answer\na.tif,1,5,2,yes", "do not fit the header"),
        ('source,x,y,answer\n"a.tif,1,2,yes\nb.tif,1,2,no\n', "Check its quotes"),
        ('source,x,y,answer,note\na.tif,1,2,yes,"round\nb.tif,1,2,no,12"\n', "line 2: a quote is never closed"),
        ("source,x,y,answer\na.tif,1,2,yes\nb.tif;1;2;no", "line 3: there is no ','"),
        ("source,x,y,answer\na.tif,1030020.5,6289970.2,yes", "line 2: its x and y are neither"),
        ("x,y,answer\n10,20,yes", "line 2: its x and y are neither"),
        ("lon,lat,answer\n37.7,-122.4,yes", "line 2: Latitude -122.4 .* swapped"),
        ("lon,lat,answer\n4.5,,yes", "line 2: it has half a point"),
        ('wkt,answer\n"POLYGON ((0 0, 1 0, 1",yes', "line 2: its shape .* is not whole"),
        ("source,x,y,width,height,answer\na.tif,1,2,30,,yes", "both a width and a height"),
        ("source,x,y,answer\na.tif,1,2,checked", "for a box or a polygon"),
    ],
)
def test_a_bad_table_is_named_by_its_line(tmp_path, text, cause):
    (path := tmp_path / "marks.csv").write_text(text)
    with pytest.raises(InvalidInputError, match=cause):
        read_marks(path)


@pytest.mark.parametrize("name", ["a.gpkg", "a.shp", "a.fgb", "a.geojson", "a.shp.zip", "a.kml", "a.gml"])
def test_any_layer_in_any_system_gives_marks_and_areas(tmp_path, name):
    east, north = ORIGIN
    shapes = shapely.to_wkb([shapely.box(east, north - 50, east + 50, north)])
    driver = {"zip": "ESRI Shapefile", "kml": "LIBKML"}.get(name.rpartition(".")[2])
    raw.write(
        tmp_path / name,
        shapes,
        [np.array(["yes"], object)],
        ["Answer"],
        crs=UTM,
        geometry_type="Polygon",
        driver=driver,
    )
    (mark,) = read_marks(tmp_path / name)
    assert mark.yes
    for geometry in (mark.geometry, parse_area(str(tmp_path / name))):
        assert shapely.geometry.shape(geometry).bounds == pytest.approx(
            (*on_earth(0, 100), *on_earth(100, 0)), abs=1e-6
        )


@pytest.mark.parametrize(
    "text",
    [
        "longitude,latitude,answer\n-7.0712,43.625,yes",
        "Pools of 2024\nLat;Long;Answer\n43,625;-7,0712;yes",
        "answer,Longitude (WGS84),Latitude (WGS84)\nyes,7.0712° W,43°37'30\"N",
        "X,Y,answer\n-7.0712,43.625,yes",
        "source,x,y,answer\na.tif,-7.0712,43.625,yes",
        "source,x,y,lon,lat,answer\na.tif,-7.0712,43.625,-7.0712,43.625,yes",
        "geom,answer\nSRID=4326;POINT Z (-7.0712 43.625 9),yes",
        f"the_geom,answer\n{shapely.Point(-7.0712, 43.625).wkb_hex},yes",
        '[{"lng": -7.0712, "lat": 43.625, "answer": true}]',
    ],
)
def test_degrees_are_degrees_under_any_of_their_names(tmp_path, text):
    (path := tmp_path / "marks.txt").write_text(text)
    (mark,) = read_marks(path)
    assert (mark.x, mark.geometry["coordinates"]) == (None, pytest.approx([-7.0712, 43.625]))


def test_fine_pixels_stay_pixels_and_a_prj_file_names_the_system(tmp_path):
    (path := tmp_path / "marks.csv").write_text("source,x,y,answer\na.tif,7.0712,43.625,yes\na.tif,90.125,3,no")
    assert read_marks(path) == [Mark(True, "a.tif", 7.0712, 43.625), Mark(False, "a.tif", 90.125, 3)]
    path.write_text(f"x;y;answer\n{ORIGIN[0]:,.1f};{ORIGIN[1]:,.0f};yes")
    path.with_suffix(".prj").write_text(UTM)
    assert read_marks(path)[0].geometry["coordinates"] == pytest.approx(on_earth(0, 0), abs=1e-7)


def test_a_workbook_is_a_table(tmp_path):
    rows = [
        ["My marks", "", "", ""],
        ["Source", "X", "Y", "Answer"],
        ["café.tif", "10.5", "20", "yes"],
        ["b.tif", "3", "4", "no"],
    ]
    raw.write(tmp_path / "a.xlsx", None, list(np.array(rows, object).T), list("abcd"), driver="XLSX")
    assert read_marks(tmp_path / "a.xlsx") == MARKS


def test_width_and_height_give_a_box_and_a_checked_square_confirms_its_things(tmp_path):
    (path := tmp_path / "marks.csv").write_text(
        "kind,source,x,y,width,height,answer\n"
        "square,a.tif,100,100,200,200,Checked\n"
        "thing,a.tif,50,60,20,10,\n"
        "thing,a.tif,150,60,20,10,no\n"
        "square,a.tif,400,100,200,200,\n"
        "thing,a.tif,350,60,20,10,\n"
        "thing,b.tif,50,60,20,10,\n"
        ",a.tif,9,9,,,yes\n"
    )
    square, *others = read_marks(path)
    assert square == Mark(False, "a.tif", 100, 100, width=200, height=200, checked=True)
    assert [(mark.yes, mark.x, mark.width, mark.height) for mark in others] == [
        (False, 150, 20, 10),
        (True, 50, 20, 10),
        # Last, so that what a person drew replaces a listed thing at its place.
        (True, 9, None, None),
    ]
    message = square.message()
    assert (message.yes, message.checked, message.width, message.height) == (False, True, 200, 200)
    checks.marks([mark.message() for mark in (square, *others)])
    for wrong in (replace(square, width=None), replace(square, yes=True), Mark(False, "a", 1, 2, checked=True)):
        with pytest.raises(InvalidInputError):
            checks.marks([wrong.message()])


def test_a_file_that_points_elsewhere_is_not_followed(tmp_path):
    (path := tmp_path / "a.vrt").write_text("<OGRVRTDataSource><OGRVRTLayer name='a'/></OGRVRTDataSource>")
    with pytest.raises(InvalidInputError, match="points to data elsewhere"):
        read_marks(path)


def test_a_finder_of_format_one_opens_whole_and_a_later_one_is_refused(tmp_path):
    stored = ROOT / "tests" / "formats" / "finder-1.json"
    finder = Finder.read(stored)
    assert (finder.text, [mark.yes for mark in finder.marks]) == ("red roof", [True, False])
    assert finder.message.lessons[0].jpeg.startswith(b"\xff\xd8")
    finder.write(path := tmp_path / "again")
    learnt_again = {"skycaption_finder": 3, "learnt": {}}
    assert json.loads(path.read_text()) == json.loads(stored.read_text()) | learnt_again
    for change, cause in (({"skycaption_finder": 4}, "Upgrade"), ({"lessons": 3}, "damaged")):
        path.write_text(json.dumps(finder.to_json() | change))
        with pytest.raises(InvalidInputError, match=cause):
            Finder.read(path)
