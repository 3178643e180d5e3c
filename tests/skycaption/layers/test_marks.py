import json

import numpy as np
import pytest
import shapely
from pyogrio import raw

from skycaption import Finder, Mark
from skycaption.errors import InvalidInputError
from skycaption.layers.areas import parse_area
from skycaption.layers.marks import read_marks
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
        ("source,x,y,answer\na.tif,1,,yes", "line 2: it has no place"),
        ("source,x,y,answer\na.tif,1,5,2,yes", "do not fit the header"),
        ('source,x,y,answer\n"a.tif,1,2,yes\nb.tif,1,2,no\n', "Check its quotes"),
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
    assert json.loads(path.read_text()) == json.loads(stored.read_text()) | {"skycaption_finder": 2}
    for change, cause in (({"skycaption_finder": 3}, "Upgrade"), ({"lessons": 3}, "damaged")):
        path.write_text(json.dumps(finder.to_json() | change))
        with pytest.raises(InvalidInputError, match=cause):
            Finder.read(path)
