import subprocess
import sys

import numpy as np
import pytest
import rasterio
from PIL import Image, ImageOps
from rasterio.enums import ColorInterp

from skycaption.errors import UnreadableImageError
from skycaption.imagery import Window, decode_image
from tests.support.data import DATA, needs_data
from tests.support.rasters import (
    MOSAIC_KINDS,
    encode,
    noise,
    opened,
    picture_of,
    tiles_of,
    write_mosaic,
    write_raster,
    write_vrt,
)


def likeness(picture, original):
    return np.corrcoef(picture.ravel(), original.ravel())[0, 1]


@pytest.mark.parametrize(
    ("format", "mode"),
    [("JPEG", mode) for mode in ("RGB", "L", "CMYK")]
    + [("PNG", mode) for mode in ("RGB", "L", "P", "1")]
    + [("WEBP", "RGB")]
    + [("TIFF", mode) for mode in ("RGB", "L", "P", "1", "CMYK")]
    + [("JPEG2000", "RGB")],
)
def test_a_small_picture_is_one_tile_of_exactly_pillows_pixels(tmp_path, format, mode):
    path = tmp_path / "Снимок 港.any"
    Image.fromarray(noise(256, 247)).convert(mode).save(path, format)
    [tile] = tiles_of(path)
    with Image.open(path) as image:
        assert np.array_equal(tile.pixels, np.asarray(image.convert("RGB")))
    assert (tile.window, tile.footprint, tile.time) == (Window(0, 0, 256, 247), None, None)


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_windows_are_of_the_upright_image(tmp_path, format, orientation):
    stored = Image.fromarray(noise(60, 40))
    stored.getexif()[274] = orientation
    stored.save(tmp_path / "a", format, exif=stored.getexif())
    expected = np.asarray(ImageOps.exif_transpose(stored))
    with opened(tmp_path / "a") as reader:
        assert reader.size == expected.shape[1::-1]
        assert np.array_equal(reader.picture(Window(3, 5, 20, 11)), expected[5:16, 3:23])


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_a_window_may_come_from_a_numpy_array(tmp_path, format):
    Image.fromarray(noise(60, 40)).save(tmp_path / "a", format)
    with opened(tmp_path / "a") as reader:
        assert np.array_equal(reader.picture(Window(*np.array([3, 5, 20, 11]))), reader.picture()[5:16, 3:23])


@pytest.mark.parametrize("kind", ["alpha", "png", "mask", "mask file", "nodata", "nan", "fill", "black", "white"])
def test_empty_tiles_are_dropped_and_hidden_pixels_never_show(tmp_path, kind):
    pixels, path = noise(300, 100), tmp_path / "a.tif"
    alpha = np.full((100, 300), 255, np.uint8)
    alpha[:, 150:] = 0
    hidden = alpha[..., None] == 0
    if kind == "alpha":
        write_raster(path, np.dstack([pixels, alpha]))
    elif kind == "png":
        path.write_bytes(encode(np.dstack([pixels, alpha]), "PNG"))
    elif kind.startswith("mask"):
        with (
            rasterio.Env(GDAL_TIFF_INTERNAL_MASK=kind == "mask"),
            rasterio.open(write_raster(path, pixels), "r+") as file,
        ):
            file.write_mask(alpha)
    elif kind == "nodata":
        write_raster(path, np.where(hidden, 65535, pixels.astype(np.uint16)), nodata=65535)
    elif kind in ("nan", "fill"):
        write_raster(path, np.where(hidden, np.nan if kind == "nan" else -3.4e38, pixels / 255).astype(np.float32))
    else:
        write_raster(path, np.where(hidden, 255 * (kind == "white"), pixels))
    full, half = tiles_of(path, size="100px", overlap=0)
    assert likeness(full.pixels, pixels[:, :100]) > 0.999
    assert likeness(half.pixels[:, :50], pixels[:, 100:150]) > 0.999
    assert (half.pixels[:, 50:] == 255 * (kind == "white")).all()


@pytest.mark.parametrize("level", [0, 255])
def test_a_whole_picture_is_kept_however_plain(level):
    with decode_image(encode(np.full((64, 64, 3), level, np.uint8), "PNG")) as reader:
        assert (reader.read(reader.windows()[0]).pixels == level).all()


def test_one_band_at_the_nodata_value_is_still_data(tmp_path):
    pixels = noise(200, 100)
    pixels[..., 2] = 0
    tiles = tiles_of(write_raster(tmp_path / "a.tif", pixels, nodata=0), size="100px", overlap=0)
    assert np.array_equal(np.hstack([tile.pixels for tile in tiles]), pixels)


def test_infrared_that_is_tagged_as_alpha_does_not_dim_the_colours(tmp_path):
    pixels = noise(64, 64)
    assert np.array_equal(picture_of(write_raster(tmp_path / "a.tif", np.dstack([pixels, pixels[::-1, :, 0]]))), pixels)


@pytest.mark.parametrize(("dtype", "gain", "offset"), [("uint16", 40, 7000), ("int16", 9, -500), ("float32", 1e-3, 0)])
def test_one_stretch_serves_the_whole_scene(tmp_path, dtype, gain, offset):
    pixels = noise(200, 100)
    pixels[:, :100] //= 4
    path = write_raster(tmp_path / "a.tif", (pixels * float(gain) + offset).astype(dtype))
    dark, bright = tiles_of(path, size="100px", overlap=0)
    assert dark.pixels.max() < 128 < 250 < bright.pixels.max()
    assert np.array_equal(np.hstack([dark.pixels, bright.pixels]), picture_of(path))
    assert likeness(picture_of(path), pixels) > 0.98


def test_scattered_nan_does_not_spread_when_reduced(tmp_path):
    values = noise(1400, 200)[..., 0].astype(np.float32)
    values[::3, ::3] = np.nan
    [tile] = tiles_of(write_raster(tmp_path / "a.tif", values), size="whole")
    assert tile.pixels.mean() == pytest.approx(127 * 8 / 9, abs=10)


def test_sixteen_bit_png_is_stretched_from_a_file_and_from_an_upload(tmp_path):
    grey = noise(64, 64)[..., 0]
    (path := tmp_path / "a.png").write_bytes(encode(grey.astype(np.uint16) * 16, "PNG"))
    with decode_image(path.read_bytes()) as upload:
        for picture in (picture_of(path), upload.picture()):
            assert np.abs(picture[..., 1].astype(int) - grey).max() <= 4


def test_grey_that_is_stored_with_zero_for_white_is_turned_round(tmp_path):
    path = write_raster(tmp_path / "a.tif", np.full((9, 9), 20, np.uint8), photometric="miniswhite")
    assert (picture_of(path) == 235).all()


def test_a_reduced_palette_keeps_its_colours(tmp_path):
    classes = np.tile(np.array([0, 2], np.uint8), (100, 900))
    with rasterio.open(write_raster(tmp_path / "a.tif", classes, photometric="palette"), "r+") as raster:
        raster.write_colormap(1, {0: (200, 0, 0), 1: (0, 200, 0), 2: (0, 0, 200)})
    picture = picture_of(tmp_path / "a.tif")
    assert not picture[..., 1].any()
    assert picture.sum(axis=2).mean() == pytest.approx(200, abs=2)


@pytest.mark.parametrize(
    ("count", "names", "wanted", "bands", "assumed"),
    [
        (4, (), None, (3, 2, 1), True),
        (3, (), None, (1, 2, 3), True),
        (8, (), None, (5, 3, 2), True),
        (4, (), "4,1,2", (4, 1, 2), False),
        (4, (), "2", (2, 2, 2), False),
        (5, ("Red edge", "Green", "near infra-red", "RED (668 nm)", "blue"), None, (4, 2, 5), False),
        (4, ("B08", "B04", "B02", "B03"), None, (2, 4, 3), True),
        (2, (), None, (1, 1, 1), True),
    ],
)
def test_bands_follow_the_choice_then_names_then_custom(tmp_path, count, names, wanted, bands, assumed):
    values = np.random.default_rng(0).integers(1, 4000, (40, 40, count), np.uint16)
    with opened(write_raster(tmp_path / "a.tif", values, names=names), bands=wanted) as reader:
        assert likeness(reader.picture(), values[..., [band - 1 for band in bands]]) > 0.999
        assert any("--bands" in note for note in reader.notes) == assumed


def test_bands_follow_their_colour_tags(tmp_path):
    pixels = noise(40, 40)
    path = write_raster(
        tmp_path / "a.tif", np.dstack([pixels[::-1, :, 0], pixels[..., ::-1]]), photometric="minisblack"
    )
    with rasterio.open(path, "r+") as raster:
        raster.colorinterp = [ColorInterp.undefined, ColorInterp.blue, ColorInterp.green, ColorInterp.red]
    assert np.array_equal(picture_of(path), pixels)
    with pytest.raises(UnreadableImageError, match="only 4"):
        opened(path, bands="5,2,1")


@pytest.mark.parametrize(
    "profile", [{"bigtiff": "YES"}, {"driver": "COG"}, {"endianness": "BIG", "interleave": "band"}]
)
def test_kinds_of_tiff_and_their_vrts_give_the_same_pixels(tmp_path, profile):
    path = write_raster(tmp_path / "a.tif", noise(90, 70), **profile)
    [direct], [through] = tiles_of(path), tiles_of(write_vrt(tmp_path / "a.vrt", "a.tif", (90, 70)))
    assert np.array_equal(direct.pixels, noise(90, 70))
    assert np.array_equal(through.pixels, direct.pixels)
    assert through.footprint == direct.footprint


def test_overviews_are_read_where_they_are_fine_enough(tmp_path):
    with rasterio.open(write_raster(tmp_path / "a.tif", np.full((900, 900), 50, np.uint8)), "r+") as raster:
        raster.build_overviews([2])
        raster.write(np.full((1, 900, 900), 200, np.uint8))
    with opened(tmp_path / "a.tif") as reader:
        assert (reader.picture() == 50).all()
        assert (reader.picture(Window(0, 0, 400, 400)) == 200).all()


@pytest.mark.parametrize("kind", MOSAIC_KINDS)
def test_every_kind_of_mosaic_gives_back_its_cells_in_their_places(tmp_path, kind):
    pictures = [[noise(256, 256, 2 * row + column) for column in range(2)] for row in range(2)]
    cells = write_mosaic(pictures, tmp_path / "a.tif", kind)
    tiles = tiles_of(tmp_path / "a.tif", size="256px", overlap=0)
    for tile, (row, column) in zip(tiles, np.ndindex(2, 2), strict=True):
        assert np.abs(tile.pixels.astype(int) - pictures[row][column]).max() <= 4
        np.testing.assert_allclose(tile.footprint["coordinates"], cells[row][column]["coordinates"], rtol=0, atol=1e-8)


@needs_data
def test_every_real_raster_gives_placed_tiles_with_contrast():
    for path in (DATA / "rasters").iterdir():
        tiles = tiles_of(path)
        assert {tile.footprint["type"] for tile in tiles} == {"Polygon"}, path
        assert 25 < np.std([tile.pixels for tile in tiles]) < 100, path


def test_plain_pictures_and_plain_types_load_no_heavy_library(tmp_path):
    (tmp_path / "a.jpg").write_bytes(encode(noise(32, 32), "JPEG"))
    script = """
import sys
import skycaption.imagery.types
heavy = lambda: sorted({"numpy", "PIL", "rasterio", "shapely"} & set(sys.modules))
print(heavy())
from skycaption.imagery import content_hash, find_images, open_image, stamp
[location] = find_images([sys.argv[1]])
with open_image(location) as reader:
    stamp(location), content_hash(location), reader.read(reader.windows()[0])
print(heavy())
"""
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert printed.splitlines() == ["[]", "['PIL', 'numpy']"]


def soil(gain=8, offset=200):
    plots = np.random.default_rng(7).uniform(0.55, 1, (8, 8, 1)).repeat(8, 0).repeat(8, 1)
    return plots * (210, 140, 70) * gain + offset


@pytest.mark.parametrize(
    ("dtype", "fill", "bands", "nodata"),
    [
        ("uint16", 65535, slice(3), None),
        ("int16", 32767, slice(3), None),
        ("int16", -2000, slice(3), None),
        ("float32", 3.4e38, slice(3), None),
        ("float32", 65535, 0, 65535),
        ("float32", np.nan, 2, None),
    ],
)
def test_fill_leaves_the_rest_of_a_scene_as_it_would_be_without(tmp_path, dtype, fill, bands, nodata):
    values = soil().astype(dtype)
    expected = picture_of(write_raster(tmp_path / "a.tif", values))
    values[:, :16, bands] = fill
    picture = picture_of(write_raster(tmp_path / "b.tif", values, nodata=nodata))
    assert np.abs(picture[:, 16:].astype(int) - expected[:, 16:]).mean() < 8


def test_a_band_with_no_data_at_all_does_not_empty_the_scene(tmp_path):
    values = soil().astype(np.float32)
    values[..., 1] = np.nan
    [tile] = tiles_of(write_raster(tmp_path / "a.tif", values))
    assert 70 < tile.pixels.mean() < 200


@pytest.mark.parametrize("clouded", [16, 40, 58])
@pytest.mark.parametrize(("dtype", "gain", "offset"), [("uint16", 1, 0), ("float32", 1e-4, 0), ("uint16", 3.6, 7273)])
def test_ground_between_clouds_stays_visible(tmp_path, clouded, dtype, gain, offset):
    values = soil(5)
    values[:, :clouded] = np.random.default_rng(1).uniform(6000, 10000, (64, clouded, 1))
    picture = picture_of(write_raster(tmp_path / "a.tif", (values * gain + offset).astype(dtype)))
    assert 70 < picture[:, clouded:].mean() < 200 < picture[:, :clouded].mean()


def test_a_grey_town_beside_dark_water_is_not_taken_for_cloud(tmp_path):
    values = np.random.default_rng(1).uniform(200, 300, (64, 64, 3))
    values[:, :16] = np.random.default_rng(2).uniform(1200, 3000, (64, 16, 1))
    picture = picture_of(write_raster(tmp_path / "a.tif", values.astype(np.uint16)))
    assert picture[:, :16].std() > 15
    assert picture[:, 16:].mean() < 60


@pytest.mark.parametrize(
    "names",
    [
        ("BAND_N", "BAND_B", "BAND_R", "BAND_G"),
        ("RedEdge", "BlueBand", "RedBand", "GreenBand"),
        ("Proche infrarouge", "Bleu", "Rot", "Grün"),
        ("SR_B5", "SR_B2", "SR_B4", "SR_B3"),
        ("B08_10m", "B02_10m", "B04_10m", "B03_10m"),
        ("842", "490", "665", "560"),
        ("sur_refl_b02", "sur_refl_b03", "sur_refl_b01", "sur_refl_b04"),
        ("842 nm", "0.49 µm", "Band 3 (650-680nm)", "560.5 Nanometers"),
    ],
)
def test_bands_are_told_in_the_usual_spellings(tmp_path, names):
    values = np.random.default_rng(0).integers(1, 4000, (40, 40, 4), np.uint16)
    assert likeness(picture_of(write_raster(tmp_path / "a.tif", values, names=names)), values[..., [2, 3, 1]]) > 0.999


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_without_a_blue_band_soil_stays_brown(tmp_path, dtype):
    values = soil(1, 0)[..., [0, 0, 1]].astype(dtype)
    with opened(write_raster(tmp_path / "a.tif", values, names=("NIR", "Red", "Green"))) as reader:
        red, green, blue = reader.picture().mean(axis=(0, 1))
        assert red > green > blue
        assert "no blue" in reader.notes[0]


def test_a_world_file_does_not_make_a_jpeg_with_a_quirk_damaged(tmp_path):
    jpeg = encode(soil(1, 0).astype(np.uint8), "JPEG")
    (path := tmp_path / "a.jpg").write_bytes(jpeg.replace(b"\xff\xda", b"\0\0\xff\xda", 1))
    alone = picture_of(path)
    (tmp_path / "a.jgw").write_text("1\n0\n0\n-1\n5\n5\n")
    assert likeness(picture_of(path), alone) > 0.999


@pytest.mark.parametrize("sidecar", ["a.jpg.ovr", "a.jpg.msk", "a.jpg.aux.xml", "a.aux", "a.tab", "a.kml", "a.xmp"])
@pytest.mark.parametrize("content", [b"", b"\xff\0 junk"])
def test_an_empty_or_garbled_sidecar_leaves_a_jpeg_readable(tmp_path, sidecar, content):
    (tmp_path / "a.jpg").write_bytes(encode(np.full((32, 32, 3), (200, 130, 70), np.uint8), "JPEG"))
    (tmp_path / sidecar).write_bytes(content)
    assert picture_of(tmp_path / "a.jpg")[9, 9].tolist() == pytest.approx((200, 130, 70), abs=3)
