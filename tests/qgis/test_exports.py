"""Every export, opened in a real QGIS and drawn there over its source."""

import numpy as np
import pytest
import shapely
from PIL import Image
from rasterio.warp import transform, transform_bounds
from scipy import ndimage
from shapely.geometry import mapping

from skycaption_app.export.geofiles import write_features
from skycaption_app.export.layers import Layer
from tests.support.cli import invoke
from tests.support.rasters import ORIGIN, UTM

pytestmark = pytest.mark.qgis

# Neither that of a source, nor that of an export.
SHOWN_IN = "EPSG:2154"
SIDE = 600
GARDEN = (ORIGIN[0] + 4990, ORIGIN[1] - 140, ORIGIN[0] + 5140, ORIGIN[1] + 10)
TOWN = (ORIGIN[0] + 90, ORIGIN[1] - 160, ORIGIN[0] + 240, ORIGIN[1] - 10)
DATES = ["--before", "2017", "--after", "2019"]
STYLE_COLOURS = [(255, 45, 85), (255, 149, 0), (255, 214, 10)]


@pytest.fixture
def export(served, capsys, monkeypatch):
    def run(*arguments):
        done = invoke([*arguments, "--server", served.client.address], capsys, monkeypatch)
        assert done.status == 0, done.err
        return done.err

    return run


@pytest.fixture
def drawn(qgis, tmp_path):
    def draw(layers, box):
        shown = transform_bounds(UTM, SHOWN_IN, *box)
        qgis.render(tmp_path / "drawn.png", [each["id"] for each in layers], SHOWN_IN, shown, (SIDE, SIDE))
        return np.asarray(Image.open(tmp_path / "drawn.png").convert("RGB"), int)

    return draw


def is_red(picture):
    return picture[..., 0] > picture[..., 1] + 80


def has(picture, colours):
    return any((abs(picture - colour).max(-1) < 30).any() for colour in colours)


@pytest.mark.parametrize("form", ["gpkg", "geojson", "csv"])
@pytest.mark.parametrize(
    ("command", "name", "colours", "least_red", "least_found"),
    [
        (["search", "red roofs", "-k", "3", "--since", "2024"], "red_roofs", STYLE_COLOURS, 0.15, 0.3),
        (["find", "buildings", "--since", "2024"], "buildings", STYLE_COLOURS, 0.6, 0.6),
        (["changes", "buildings", *DATES], "buildings_from_2017_to_2019", [(0, 200, 255)], 0.8, 0.6),
    ],
    ids=["search", "find", "changes"],
)
def test_a_layer_lies_on_what_it_found(
    served, qgis, export, drawn, tmp_path, form, command, name, colours, least_red, least_found
):
    export(*command, "--out", tmp_path / f"out.{form}")
    raster, box = (served.after, TOWN) if command[0] == "changes" else (served.garden, GARDEN)
    [layer] = qgis.open_file(tmp_path / f"out.{form}")
    picture, red = drawn([layer], box), is_red(drawn(qgis.open_file(raster), box))
    covered = ndimage.binary_fill_holes(picture.any(-1))
    assert (layer["crs"], red[covered].mean() > least_red, covered[red].mean() > least_found) == (
        "EPSG:4326",
        True,
        True,
    ), (red[covered].mean(), covered[red].mean())
    if form != "csv":
        assert layer["name"] == name
    if form == "gpkg":
        assert (len(layer["legend"]) >= 3, has(picture, colours), f"query: {command[1]}" in layer["abstract"]) == (
            True,
        ) * 3
        # The imagery shows through.
        assert np.median(picture[covered]) < 60


def test_camera_positions_beside_outlines_and_things_too_small_to_see_still_show(qgis, drawn, tmp_path):
    def placed(geometry):
        return mapping(shapely.transform(geometry, lambda x, y: transform(UTM, "EPSG:4326", x, y), interleaved=False))

    x, y = ORIGIN
    shapes = [shapely.Point(x + 2000, y).buffer(3), shapely.Point(x - 2000, y)]
    rows = [
        {"rank": 1, "match": match, "footprint": placed(each)} for match, each in zip((0.95, 0.75), shapes, strict=True)
    ]
    write_features([*rows, {"rank": 3, "match": None}], tmp_path / "a.gpkg", "gpkg", Layer("cars", {}, "match"))
    picture = drawn(qgis.open_file(tmp_path / "a.gpkg"), (x - 5000, y - 5000, x + 5000, y + 5000))
    for half, colour in zip(np.split(picture, 2, axis=1)[::-1], STYLE_COLOURS, strict=False):
        assert 30 < (half == colour).all(-1).sum() < 150


@pytest.mark.parametrize("source_is", ["there", "gone"])
@pytest.mark.parametrize(
    "command",
    [
        ["search", "red roofs", "-k", "2", "--since", "2024"],
        ["find", "buildings", "--since", "2024"],
        ["changes", "buildings", *DATES],
    ],
    ids=["search", "find", "changes"],
)
def test_a_tif_chip_lies_on_its_own_pixels(served, qgis, export, drawn, tmp_path, command, source_is):
    raster, box = (served.after, TOWN) if command[0] == "changes" else (served.garden, GARDEN)
    moved = raster.rename(raster.with_suffix(".moved") if source_is == "gone" else raster)
    try:
        said = export(*command, "--chips", tmp_path / "chips", "--chip-format", "tif")
    finally:
        moved.rename(raster)
    assert ("small previews" in said) == (source_is == "gone")
    chips = [
        layer for path in (tmp_path / "chips").iterdir() if "before" not in path.name for layer in qgis.open_file(path)
    ]
    picture, source = drawn(chips, box), drawn(qgis.open_file(raster), box)
    covered = picture.any(-1)
    ours, theirs = is_red(picture) & covered, is_red(source) & covered
    assert (ours & theirs).sum() / (ours | theirs).sum() > 0.9
    assert ndimage.center_of_mass(ours) == pytest.approx(ndimage.center_of_mass(theirs), abs=1.5)
