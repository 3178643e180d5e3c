"""A tile's mask hides what its delivery calls cloud."""

import json

import numpy as np
import pytest

from skycaption.imagery import Location, Window, find_images, open_image
from skycaption.ingest.origin import Origin
from tests.support.rasters import noise, utm_grid, write_raster

GRANULE = "S2A_MSIL2A_20230614T105031_N0509_R051_T31TCJ_20230614T170000.SAFE/GRANULE/L2A_T31TCJ"
SENTINEL, LANDSAT = "T31TCJ_20230614T105031", "LC08_L2SP_199030_20230614_20230622_02_T1"
HLS, PLANET = "HLS.S30.T31TCJ.2023165T105031.v2.0", "20230614_101010_12_2414_3B"
THEIA = "SENTINEL2A_20230614-105031-123_L2A_T31TCJ_C_V3-1"
CLOUD = np.s_[16:32, 32:64]


def delivered(folder, image, mask, clear, cloud):
    """The mask has half the image's resolution, and reaches beyond it."""
    for name in (image, mask):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    values = np.full((40, 40, np.size(clear)), clear, np.uint16)
    values[8:16, 16:32] = cloud
    write_raster(folder / mask, values, transform=utm_grid(1))
    return Location.of(write_raster(folder / image, noise(64, 64)))


def mask_at(location):
    with open_image(location) as reader:
        return reader.read(Window(0, 0, 64, 64)).mask


def clear_but_for_the_cloud():
    wanted = np.ones((64, 64), bool)
    wanted[CLOUD] = False
    return wanted


@pytest.mark.parametrize(
    ("image", "mask", "clear", "cloud"),
    [
        (f"{GRANULE}/IMG_DATA/R10m/{SENTINEL}_TCI_10m.jp2", f"{GRANULE}/IMG_DATA/R20m/{SENTINEL}_SCL_20m.jp2", 4, 9),
        (f"{GRANULE}/IMG_DATA/{SENTINEL}_TCI.jp2", f"{GRANULE}/QI_DATA/MSK_CLASSI_B00.jp2", 0, 1),
        ("S2B_31TCJ_20230614_0_L2A/TCI.tif", "S2B_31TCJ_20230614_0_L2A/SCL.tif", 6, 3),
        (f"{THEIA}/{THEIA}_FRE_B4.tif", f"{THEIA}/MASKS/{THEIA}_CLM_R1.tif", 0, 3),
        (f"{LANDSAT}_SR_B4.TIF", f"{LANDSAT}_QA_PIXEL.TIF", 21824, 22280),
        (f"{LANDSAT}_B4.TIF", f"{LANDSAT}_BQA.TIF", 2720, 2800),
        (f"{HLS}.B04.tif", f"{HLS}.Fmask.tif", 96, 66),
        (f"{PLANET}_Visual_clip.tif", f"{PLANET}_udm2_clip.tif", (1, 0, 0, 0, 0, 0, 90, 0), (0, 0, 0, 0, 0, 1, 90, 2)),
        (f"{PLANET}_AnalyticMS.tif", f"{PLANET}_AnalyticMS_DN_udm.tif", 0, 2),
        ("1040010082698700-visual.tif", "1040010082698700-clouds.tif", 1, 2),
        ("Field.tif", "field_cloudmask.tif", 0, 255),
    ],
)
def test_each_makers_mask_is_found_and_read(tmp_path, image, mask, clear, cloud):
    assert np.array_equal(mask_at(delivered(tmp_path, image, mask, clear, cloud)), clear_but_for_the_cloud())


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("field_2024.tif", "field_cloudmask.tif"),
        ("ortho.tif", "clouds.tif"),
        (f"{SENTINEL}_TCI.tif", "T31TCJ_x_SCL.tif"),
    ],
)
def test_another_scenes_mask_hides_nothing(tmp_path, image, mask):
    assert mask_at(delivered(tmp_path, image, mask, 0, 9)) is None


def test_a_mask_with_no_place_covers_its_image(tmp_path):
    location = delivered(tmp_path, "field.tif", "field_clouds.tif", 0, 1)
    write_raster(
        tmp_path / "field_clouds.tif", np.uint8(~clear_but_for_the_cloud()[::4, ::4]), crs=None, transform=None
    )
    assert np.array_equal(mask_at(location), clear_but_for_the_cloud())


def test_a_scene_whose_mask_is_damaged_is_read_with_a_note(tmp_path):
    location = delivered(tmp_path, "field.tif", "field_clouds.tif", 0, 1)
    (tmp_path / "field_clouds.tif").write_bytes(b"II*\0")
    with open_image(location) as reader:
        assert reader.read(Window(0, 0, 64, 64)).mask is None
        assert "its cloud mask field_clouds.tif cannot be used" in reader.notes[0]


def test_a_catalogs_mask_is_read_and_remembered(tmp_path):
    delivered(tmp_path, "a.tif", "masks/b.tif", 4, 8)
    assets = {"visual": {"href": "a.tif"}, "scl": {"href": "masks/b.tif"}}
    item = {"type": "Feature", "stac_version": "1.0.0", "id": "a", "assets": assets}
    (tmp_path / "item.json").write_text(json.dumps(item | {"properties": {"datetime": "2023-06-14T10:50:31Z"}}))
    (location,) = (each for each in find_images([tmp_path / "item.json"]) if isinstance(each, Location))
    origin = Origin.restored(json.loads(json.dumps(Origin.of(location, "", "").stored())))
    for each in (location, origin.told_of(Location.of(tmp_path / "a.tif"))):
        assert np.array_equal(mask_at(each), clear_but_for_the_cloud())
