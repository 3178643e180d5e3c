"""Every export, opened in a real QGIS and drawn there over its source."""

import numpy as np
import pytest
import shapely
from PIL import Image
from rasterio.warp import transform
from scipy import ndimage
from shapely.geometry import mapping

from skycaption_app.export.geofiles import write_features
from skycaption_app.export.layers import Layer
from tests.support.cli import invoke
from tests.support.rasters import ORIGIN, UTM

pytestmark = pytest.mark.qgis

SIDE = 600
GARDEN = (ORIGIN[0] + 4990, ORIGIN[1] - 140, ORIGIN[0] + 5140, ORIGIN[1] + 10)
TOWN = (ORIGIN[0] + 90, ORIGIN[1] - 160, ORIGIN[0] + 240, ORIGIN[1] - 10)
RED, ORANGE, YELLOW, GREY, BLUE = (255, 45, 85), (255, 149, 0), (255, 214, 10), (225, 225, 235), (0, 200, 255)
COMMANDS = {
    "search": ["search", "red roofs", "-k", "3", "--since", "2024"],
    "find": ["find", "--finder", "roofs.finder", "--since", "2024"],
    "changes": ["changes", "buildings", "--as", "areas", "--before", "2017", "--after", "2019"],
}


@pytest.fixture
def export(served, finder, capsys, monkeypatch):
    monkeypatch.chdir(finder.parent)

    def run(command, *options):
        done = invoke([*COMMANDS[command], *options, "--server", served.client.address], capsys, monkeypatch)
        assert done.status == 0, done.err
        return done.err

    return run


@pytest.fixture
def drawn(qgis, tmp_path):
    def draw(layers, box):
        qgis.render(tmp_path / "drawn.png", [each["id"] for each in layers], UTM, box, (SIDE, SIDE))
        return np.asarray(Image.open(tmp_path / "drawn.png").convert("RGB"), int)

    return draw


def ground_of(served, command):
    return (served.after, TOWN) if command == "changes" else (served.garden, GARDEN)


def is_red(picture):
    return picture[..., 0] > picture[..., 1] + 80


@pytest.mark.parametrize("form", ["gpkg", "geojson", "csv"])
@pytest.mark.parametrize(
    ("command", "name", "colours", "least_red", "least_covered"),
    [
        ("search", "red_roofs", [GREY], 0.15, 0.3),
        ("find", "roofs", [RED, ORANGE, YELLOW], 0.8, 0.2),
        ("changes", "buildings_from_2017_to_2019", [BLUE], 0.8, 0.6),
    ],
    ids=COMMANDS,
)
def test_a_layer_lies_on_what_it_found(
    served, qgis, export, drawn, tmp_path, form, command, name, colours, least_red, least_covered
):
    export(command, "--out", f"out.{form}")
    raster, box = ground_of(served, command)
    [layer] = qgis.open_file(tmp_path / f"out.{form}")
    assert (layer["crs"], layer["name"]) == ("EPSG:4326", "out" if form == "csv" else name)
    picture, red = drawn([layer], box), is_red(drawn(qgis.open_file(raster), box))
    covered = ndimage.binary_fill_holes(picture.any(-1))
    # The style's line is 3 px wide, and half of it lies outside the shape.
    assert red[ndimage.binary_erosion(covered) if form == "gpkg" else covered].mean() > least_red
    assert covered[red].mean() > least_covered
    if form == "gpkg":
        assert any(has_colour(picture, colour) for colour in colours)
        # The imagery shows through.
        assert np.median(picture[covered]) < 30
        assert served.client.status().fingerprint in layer["abstract"]


def test_camera_positions_beside_outlines_and_things_too_small_to_see_still_show(qgis, drawn, tmp_path):
    def placed(geometry):
        return mapping(shapely.transform(geometry, lambda x, y: transform(UTM, "EPSG:4326", x, y), interleaved=False))

    x, y = ORIGIN
    rows = [
        {"rank": 1, "match": 0.95, "footprint": placed(shapely.Point(x - 2000, y).buffer(3))},
        {"rank": 2, "match": 0.75, "footprint": placed(shapely.Point(x + 2000, y))},
        {"rank": 3, "match": None, "footprint": None},
    ]
    write_features(rows, tmp_path / "a.gpkg", "gpkg", Layer("cars", {}, "match"))
    picture = drawn(qgis.open_file(tmp_path / "a.gpkg"), (x - 5000, y - 5000, x + 5000, y + 5000))
    for half, colour in zip(np.split(picture, 2, axis=1), (RED, ORANGE), strict=True):
        assert 30 < (half == colour).all(-1).sum() < 150


@pytest.mark.parametrize("source_is", ["there", "gone"])
@pytest.mark.parametrize("command", COMMANDS)
def test_a_tif_chip_lies_on_its_own_pixels(served, qgis, export, drawn, tmp_path, command, source_is):
    raster, box = ground_of(served, command)
    moved = raster.rename(raster.with_suffix(".moved") if source_is == "gone" else raster)
    try:
        said = export(command, "--chips", "chips", "--chip-format", "tif")
    finally:
        moved.rename(raster)
    assert ("small previews" in said) == (source_is == "gone")
    files = [path for path in (tmp_path / "chips").iterdir() if "before" not in path.name]
    picture = drawn([layer for path in files for layer in qgis.open_file(path)], box)
    ours, theirs = is_red(picture), is_red(drawn(qgis.open_file(raster), box)) & picture.any(-1)
    assert (ours & theirs).sum() / (ours | theirs).sum() > 0.85
    # A pixel of the source is two of these.
    assert ndimage.center_of_mass(ours) == pytest.approx(ndimage.center_of_mass(theirs), abs=2)


def has_colour(picture, colour):
    return bool((abs(picture - colour).max(-1) < 30).any())


def test_a_layer_of_polygons_shows_which_have_some_in_their_own_system(qgis, export, drawn, parcels):
    export("find", "--by", parcels, "--out", "by.gpkg")
    [layer] = qgis.open_file(parcels.with_name("by.gpkg"))
    assert (layer["crs"], layer["legend"]) == ("EPSG:2154", ["some found", "none found", "not searched"])
    far = (GARDEN[0] + 400, GARDEN[1], GARDEN[2] + 400, GARDEN[3])
    assert [has_colour(drawn([layer], box), (255, 138, 31)) for box in (GARDEN, far)] == [True, False]
    assert has_colour(drawn([layer], far), (139, 148, 158))


def test_a_sample_shows_its_squares_and_each_answer_as_it_is_given(served, qgis, finder, drawn, capsys, monkeypatch):
    out = finder.with_name("check.gpkg")
    asked = ["teach", finder, "--sample", "100", "--since", "2024", "--out", out, "--server", served.client.address]
    assert invoke(asked, capsys, monkeypatch).status == 0
    [layer] = qgis.open_file(out)
    assert qgis.choices_for(layer["id"], "answer") == [None, "yes", "no", "checked"]

    def colours():
        picture = drawn([layer], GARDEN)
        return [has_colour(picture, each) for each in ((53, 214, 255), YELLOW, RED, (57, 255, 136))]

    assert colours() == [True, True, False, False]
    things = [at for at, row in enumerate(layer["rows"], 1) if row["kind"] == "thing"]
    qgis.type_in_table(layer["id"], "answer", {things[0]: "no", things[1]: "yes"})
    assert colours() == [True, True, True, True]
