"""What we write is read back as marks, as known things and as an area, and so is a register that a person typed."""

import numpy as np
import pytest
import shapely
from shapely.geometry import mapping, shape

from skycaption.client.detection.known import Known
from skycaption.common.v1 import archive_pb2, things_pb2
from skycaption.errors import InvalidInputError
from skycaption.layers.answers import read_marks
from skycaption.layers.areas import parse_area
from skycaption.layers.vectors import read_features
from skycaption.rpc import checks
from skycaption_app.export.results import RowFormat, write_rows

FORMATS = [each for each in RowFormat if each not in (RowFormat.TABLE, RowFormat.HTML)]
BOX = {"x": 10, "y": 20, "width": 8, "height": 8}


def forest(seed):
    """With clearings, and an outline of more letters than a cell of CSV takes by default."""
    clearings = shapely.points(np.random.default_rng(seed).uniform((4.1, 52.1), (4.9, 52.9), (400, 2)))
    return shapely.box(4, 52, 5, 53).difference(shapely.union_all(shapely.buffer(clearings, 0.004, quad_segs=4)))


def thing(source="/flights/a.tif", x=14, y=24, place=None):
    found = things_pb2.Thing(source=source, x=x, y=y, box=archive_pb2.Window(x=x - 4, y=y - 4, width=8, height=8))
    if place:
        found.longitude, found.latitude = place
        found.place.footprint = shapely.to_geojson(shapely.Point(place).buffer(2e-5))
    return found


# A workbook's cell is too small for the forest.
@pytest.mark.parametrize("output", [each for each in FORMATS if each is not RowFormat.XLSX])
@pytest.mark.parametrize("name", ["things", "hits", "changes", "questions", "items"])
def test_any_geometry_comes_back(tmp_path, output, name):
    across = shapely.box(179, -1, 180, 0).union(shapely.box(-180, -1, -179, 0))
    shapes = [forest(0), across, shapely.Point(-70, -33)]
    rows = [{"answer": "yes", "note": '=a "b",\nc', "footprint": mapping(each)} for each in shapes]
    write_rows([*rows, {"note": "a", "footprint": None}], name, output, path := tmp_path / f"a.{output}")
    *read, nowhere = (each.geometry for each in read_features(path))
    assert (shapely.equals_exact(read, shapes, 1e-12).all(), nowhere) == (True, None)
    assert shape(parse_area(str(path))).area == pytest.approx(shapes[0].area + 2)
    marks = read_marks(path)
    checks.marks([mark.message() for mark in marks])
    assert [shape(mark.geometry).area for mark in marks] == pytest.approx([1, 1, 1, 0], abs=0.03)


@pytest.mark.parametrize("output", FORMATS)
def test_results_with_no_place_are_known_by_their_pixels(tmp_path, output):
    later = {"source": "-a", "box": BOX}
    for number, row in enumerate(
        [
            {"source": "-a", "x": 14.125, "y": 24.125, "box": BOX},
            {"source": "-a", "window": BOX},
            {"after": later},
            {f"after_{name}": value for name, value in later.items()},
        ]
    ):
        write_rows([row | {"footprint": None}], "things", output, path := tmp_path / f"{number}.{output}")
        assert [Known(path).has(each) for each in (thing("-a"), thing("-a", x=90), thing("b"))] == [True, False, False]
    write_rows([], "things", output, path := tmp_path / f"none.{output}")
    assert not Known(path).has(thing())


@pytest.mark.parametrize(
    "text",
    [
        "name,longitude,latitude\npool,4.50001,52.1",
        'sep=;\nRegister of pools\n\nLat;Lon;Note\n52,1;4,50001;"two\nlines"\n;;not yet visited',
        "source,x,y,longitude,latitude\nmay.tif,300,300,4.50001,52.1",
        "source,x,y\nmay.tif,4.50001,52.1",
        "source,x,y\nflights\\a.tif,15,25",
        "source,x,y,longitude,latitude\n,,,9,9\na.tif,15,25,,",
    ],
)
def test_a_register_makes_its_things_known(tmp_path, text):
    (path := tmp_path / "register.csv").write_text(text)
    known = Known(path)
    assert known.has(thing(place=(4.5, 52.1)))
    assert not known.has(thing(x=90, place=(4.501, 52.1)))


def test_a_register_with_its_degrees_swapped_is_refused(tmp_path):
    (path := tmp_path / "register.csv").write_text("longitude,latitude\n37.7,-122.4")
    with pytest.raises(InvalidInputError, match="longitude first"):
        Known(path)
