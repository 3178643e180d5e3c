from itertools import pairwise

import numpy as np
import pytest
from affine import Affine

from skycaption.errors import InvalidInputError, UnreadableImageError
from skycaption.imagery import Tiling, Window
from skycaption.imagery.grid import lay_grid
from skycaption.layers.areas import parse_area
from tests.support.rasters import encode, noise, opened, tiles_of, write_raster


def windows(image, resolution=None, **tiling):
    return lay_grid(image, Tiling(**tiling), resolution and (resolution, resolution), False, []).windows()


@pytest.mark.parametrize("seed", range(40))
def test_windows_cover_every_pixel_stay_inside_and_overlap_as_asked(seed):
    random = np.random.default_rng(seed)
    width, height, side = (int(number) for number in random.integers(32, 1500, 3))
    overlap = float(random.choice([0, 0.1, 0.25, 0.5]))
    found = windows((width, height), 0.5, size=f"{side}px" if seed % 2 else None, overlap=overlap)
    covered = np.zeros((height, width), bool)
    for window in found:
        assert 0 <= window.x <= width - window.width
        assert 0 <= window.y <= height - window.height
        covered[window.y : window.y + window.height, window.x : window.x + window.width] = True
    assert covered.all()
    assert len(set(found)) == len(found)
    for left, right in pairwise(window for window in found if window.y == 0):
        assert left.x + left.width - right.x >= overlap * left.width - 1e-6


@pytest.mark.parametrize(("resolution", "side"), [(0.1, 640), (0.25, 256), (0.5, 224), (10, 224)])
def test_default_tile_is_64_metres_but_never_smaller_than_the_models_input(resolution, side):
    assert windows((20_000, 20_000), resolution)[0] == Window(0, 0, side, side)


def test_explicit_sizes_are_exact():
    assert windows((1000, 500), 0.5, size="250m", overlap=0) == [Window(0, 0, 500, 500), Window(500, 0, 500, 500)]
    assert [window.x for window in windows((400, 200), size="200px", overlap=0.5)] == [0, 100, 200]
    assert windows((9000, 7000), 0.1, size="whole") == [Window(0, 0, 9000, 7000)]


def test_small_pictures_are_one_tile():
    assert windows((640, 480)) == [Window(0, 0, 640, 480)]
    assert {window.width for window in windows((1024, 768))} == {224}
    assert windows((448, 448), 30) == [Window(0, 0, 448, 448)]


def test_metres_without_a_resolution_fall_back_to_pixels_and_say_so(tmp_path):
    (path := tmp_path / "map.jpg").write_bytes(encode(np.full((600, 2000, 3), 90, np.uint8), "JPEG"))
    with opened(path, size="50m") as reader:
        assert reader.windows()[0].width == 224
        assert "resolution is unknown" in reader.notes[0]


def test_absurd_numbers_of_tiles_are_refused():
    with pytest.raises(UnreadableImageError, match="use larger tiles"):
        windows((60_000, 60_000), size="32px")


@pytest.mark.parametrize(
    ("crs", "transform", "tile"),
    [
        ("EPSG:3857", Affine(1, 0, 0, 0, -1, 8_399_738), (128, 128)),
        ("EPSG:2263", Affine(2, 0, 985_000, 0, -2, 200_000), (105, 105)),
        ("EPSG:4326", Affine(1e-5, 0, 10, 0, -1e-5, 60), (115, 57)),
    ],
    ids=["mercator at 60 degrees", "feet", "degrees at 60 degrees"],
)
def test_metres_are_measured_on_the_ground(tmp_path, crs, transform, tile):
    with opened(write_raster(tmp_path / "a.tif", noise(300, 300), crs=crs, transform=transform), size="64m") as reader:
        first = reader.windows()[0]
    assert (first.width, first.height) == tile


def test_within_keeps_the_windows_that_touch_the_area(tmp_path):
    # 150 to 190 m east of the corner and 10 to 50 m south of it.
    area = parse_area("3.0019,45.1530,3.0024,45.1534")
    with opened(write_raster(tmp_path / "a.tif", noise(768, 512)), size="256px", overlap=0) as reader:
        assert reader.windows(area) == [Window(256, 0, 256, 256)]
        assert reader.windows(parse_area("10,10,11,11")) == []
    (tmp_path / "b.png").write_bytes(encode(noise(20, 20), "PNG"))
    with opened(tmp_path / "b.png") as reader:
        assert reader.windows(area) == []


def test_tiles_hold_their_own_window_and_are_reduced_to_448(tmp_path):
    pixels = noise(1000, 500)
    path = write_raster(tmp_path / "a.tif", pixels)
    for tile in tiles_of(path, size="300px"):
        x, y = tile.window.x, tile.window.y
        assert np.array_equal(tile.pixels, pixels[y : y + 300, x : x + 300])
    assert tiles_of(path, size="whole")[0].pixels.shape == (224, 448, 3)


def test_a_window_outside_the_image_is_refused(tmp_path):
    with opened(write_raster(tmp_path / "a.tif", noise(50, 40))) as reader:
        assert np.array_equal(reader.picture(Window(40, 30, 10, 10)), noise(50, 40)[30:, 40:])
        with pytest.raises(InvalidInputError, match="50 by 40"):
            reader.picture(Window(41, 30, 10, 10))


def test_one_meaning_has_one_key():
    assert Tiling(" 0.128 KM", 0.0, "3, 2, 1") == Tiling("128m", 0, "3,2,1")
    assert len({Tiling(), Tiling("128m"), Tiling(overlap=0.5), Tiling(bands="1")}) == 4


@pytest.mark.parametrize(
    "setting",
    [{"size": size} for size in ("128", "0m", "-5m", "8px", "100.5px", "")]
    + [{"overlap": overlap} for overlap in (-0.1, 1, 25, float("nan"))]
    + [{"bands": bands} for bands in ("0,1,2", "1,2", "1,2,3,4", "rgb")],
    ids=str,
)
def test_bad_settings_are_refused(setting):
    with pytest.raises(InvalidInputError):
        Tiling(**setting)
