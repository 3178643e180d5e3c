"""A delivery gives each scene once, in colour and with its date, and every other file is accounted for."""

import os
import shutil
from datetime import UTC, datetime

import numpy as np
import pytest
from affine import Affine
from PIL.ExifTags import Base

from skycaption.imagery import Location, SetAside, content_hash, find_images, open_image, stamp
from tests.support.rasters import encode, noise, write_raster, write_vrt

GROUND = noise(32, 32)
SAFE = "S2A_MSIL2A_20240409T100031_N0510_R122_T33TWN_20240409T140000.SAFE"
GRANULE = f"{SAFE}/GRANULE/L2A_T33TWN_A045000_20240409T100512"
TILE = "T33TWN_20240409T100031"


def put(folder, name, pixels=GROUND, **profile):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    return write_raster(folder / name, pixels, **profile)


def band(colour):
    return (GROUND[..., "rgb".index(colour)] if colour in "rgb" else GROUND[::-1, :, 0]).astype(np.uint16) * 9 + 900


def sorted_out(folder, *paths):
    found = list(find_images(map(str, paths or [folder])))
    aside = {os.path.relpath(each.source, folder): each.reason for each in found if isinstance(each, SetAside)}
    kept = {os.path.relpath(each.name, folder): each for each in found if isinstance(each, Location)}
    assert len(kept) + len(aside) == len(found), found
    return kept, aside


def shown(location):
    with open_image(location) as reader:
        assert np.abs(reader.picture().astype(int) - GROUND).max() <= 4
        return reader.time


@pytest.mark.parametrize("with_true_colour", [False, True])
@pytest.mark.parametrize("packing", [None, "zip", "tar"])
def test_a_sentinel_product_is_one_dated_scene(tmp_path, with_true_colour, packing):
    top = tmp_path / "delivery"
    for metres in (10, 20):
        for name, colour in {"B02": "b", "B03": "g", "B04": "r", "B08": "n", "AOT": "n"}.items():
            put(top, f"{GRANULE}/IMG_DATA/R{metres}m/{TILE}_{name}_{metres}m.jp2", band(colour))
        if with_true_colour:
            put(top, f"{GRANULE}/IMG_DATA/R{metres}m/{TILE}_TCI_{metres}m.jp2")
    for name in (f"{GRANULE}/QI_DATA/MSK_DETFOO_B04.jp2", f"{SAFE}/HTML/banner.png"):
        put(top, name)
    if packing:
        top = shutil.make_archive(tmp_path / "order", packing, top)
    kept, aside = sorted_out(top)
    main = f"{GRANULE}/IMG_DATA/R10m/{TILE}_{'TCI' if with_true_colour else 'B04'}_10m.jp2"
    assert (list(kept), len(aside)) == ([main], 11 + 2 * with_true_colour)
    assert shown(kept[main]) == datetime(2024, 4, 9, 10, 0, 31, tzinfo=UTC)


@pytest.mark.parametrize(("mission", "colours"), [("LC08", "nbgrn"), ("LE07", "bgrnn")])
def test_a_landsat_product_is_coloured_by_its_mission_and_timed_by_its_metadata(tmp_path, mission, colours):
    product = f"{mission}_L2SP_190027_20210817_20210827_02_T1"
    for number, colour in enumerate(colours, 1):
        put(tmp_path, f"{product}_SR_B{number}.TIF", band(colour))
    put(tmp_path, f"{product}_QA_PIXEL.TIF", band("n"))
    (tmp_path / f"{product}_thumb_small.jpeg").write_bytes(encode(GROUND, "JPEG"))
    (tmp_path / f"{product}_MTL.txt").write_text('DATE_ACQUIRED = 2021-08-17\nSCENE_CENTER_TIME = "09:45:10.0Z"\n')
    kept, aside = sorted_out(tmp_path)
    assert ([shown(each) for each in kept.values()], len(aside)) == ([datetime(2021, 8, 17, 9, 45, 10, tzinfo=UTC)], 6)


@pytest.mark.parametrize(
    "names",
    [
        [f"field_reflectance_{name}.tif" for name in ("red", "green", "blue", "red edge")],
        [f"{name}.tif" for name in ("B04", "B03", "B02", "B08")],
        [f"north-{name}-2024.tif" for name in ("Red", "Green", "Blue", "NIR")],
    ],
)
def test_other_band_files_make_one_scene_that_changes_with_any_of_them(tmp_path, names):
    for name, colour in zip(names, "rgbn", strict=True):
        put(tmp_path, name, band(colour))
    kept, aside = sorted_out(tmp_path)
    assert (list(kept), set(aside)) == (names[:1], set(names[1:]))
    shown(red := kept[names[0]])
    before = {stamp(red), content_hash(red)}
    put(tmp_path, names[2], band("n"))
    assert not before & {stamp(red), content_hash(red)}


def test_a_multispectral_cameras_captures_are_told_by_their_tags_or_its_own_colour_photo(tmp_path):
    for number, name in enumerate(("Blue", "Green", "Red", "NIR"), 1):
        tags = {Base.XMLPacket: f"<Camera:BandName>{name}</Camera:BandName>".encode()}
        (tmp_path / f"IMG_0001_{number}.tif").write_bytes(encode(band(name[0].lower()), "TIFF", tiffinfo=tags))
    for name in ("R", "G", "NIR"):
        (tmp_path / f"DJI_20240409100001_0007_MS_{name}.TIF").write_bytes(encode(band("n"), "TIFF"))
    (tmp_path / "DJI_20240409100000_0007_D.JPG").write_bytes(encode(GROUND, "JPEG"))
    kept, aside = sorted_out(tmp_path)
    assert (list(kept), len(aside)) == (["DJI_20240409100000_0007_D.JPG", "IMG_0001_3.tif"], 6)
    shown(kept["IMG_0001_3.tif"])


def test_names_that_only_look_like_those_of_a_delivery_lose_nothing(tmp_path):
    for number in (2, 3, 4):
        put(tmp_path, f"sheet_B{number}.tif", band("n"), transform=Affine(1, 0, 32 * number, 0, -1, 0))
        put(tmp_path, f"{TILE}_TCI_10m_part{number}.tif")
    for name in ("car_red", "car_green", "cloud_forest", "dem_valley", "IMG_0001_1", "IMG_0001_2", "quick_survey"):
        put(tmp_path, f"{name}.tif")
    for name in ("5/3/1.jpg", "6/6/2.jpg"):
        put(tmp_path, name, noise(40, 30))
    kept, aside = sorted_out(tmp_path)
    assert (len(kept), aside) == (15, {})


def test_heights_masks_and_previews_are_set_aside_unless_they_alone_are_named(tmp_path):
    planet = "20240409_100000_11_2400_3B"
    images = [f"{planet}_AnalyticMS_SR.tif", "site.tif", "odm_orthophoto/odm_orthophoto.tif"]
    for name in (*images, f"{planet}_AnalyticMS.tif", "odm_texturing/map_Kd.png"):
        put(tmp_path, name)
    put(tmp_path, "site-BROWSE.JPG", noise(8, 8))
    put(tmp_path, f"{planet}_udm2.tif", np.ones((32, 32, 8), np.uint8))
    put(tmp_path, "site_cloud_mask.tif", np.ones((32, 32), np.uint8))
    for name in ("odm_dem/dtm.tif", "DSM/north.tif", "site_ndvi.tif"):
        put(tmp_path, name, band("n").astype(np.float32))
    kept, aside = sorted_out(tmp_path)
    assert (list(kept), len(aside)) == (images, 8)
    assert ("heights" in aside["odm_dem/dtm.tif"], "preview" in aside["site-BROWSE.JPG"]) == (True, True)
    assert list(sorted_out(tmp_path, tmp_path / "site_ndvi.tif")[0]) == ["site_ndvi.tif"]


def test_a_vrt_stands_for_its_members_unless_it_crops_them_or_is_broken(tmp_path):
    put(tmp_path, "a.tif")
    vrt = write_vrt(tmp_path / "all.vrt", "a.tif", (32, 32))
    assert list(sorted_out(tmp_path)[0]) == ["all.vrt"]
    whole = vrt.read_text()
    crop = "".join(f'<{tag} xOff="0" yOff="0" xSize="16" ySize="32"/>' for tag in ("SrcRect", "DstRect"))
    vrt.write_text(whole.replace("</SimpleSource>", f"{crop}</SimpleSource>"))
    assert list(sorted_out(tmp_path)[0]) == ["a.tif"]
    vrt.write_text(whole.replace("a.tif", "gone.tif", 1))
    assert "a.tif" in sorted_out(tmp_path)[0]


def test_of_map_tiles_only_the_finest_that_shows_each_ground_is_kept(tmp_path):
    finest = ["tiles/16/100/201.png", "tiles/18/800/800.png", "tiles/18/801/800.png"]
    for name in (*finest, "tiles/17/400/400.png", "tiles/15/100/100.png"):
        put(tmp_path, name)
    assert list(sorted_out(tmp_path)[0]) == finest


@pytest.mark.parametrize(
    ("pattern", "bands", "time"),
    [
        ("LE07_L1TP_190026_20020503_20200916_02_T1_{}.TIF", "B3 B2 B1 B6_VCID_1 B6_VCID_2", (2002, 5, 3)),
        ("LC08_CU_003008_20210503_20210510_02_{}.TIF", "SR_B4 SR_B3 SR_B2 ST_B10", (2021, 5, 3)),
        ("S2A_33UUP_20230601_0_L2A/{}.tif", "B04 B03 B02 B8A L2A_PVI", (2023, 6, 1)),
        ("2023-06-01-00_00_2023-06-01-23_59_Sentinel-2_L2A_{}_(Raw).tiff", "B04 B03 B02 B11", (2023, 6, 1)),
        (
            "SENTINEL2A_20230601-101112-000_L2A_T33UUP_C_V3-1_{}.tif",
            "FRE_B4 FRE_B3 FRE_B2 SRE_B4 SRE_B3 SRE_B2",
            (2023, 6, 1, 10, 11, 12),
        ),
    ],
)
def test_other_distributors_products_are_one_dated_scene(tmp_path, pattern, bands, time):
    for name, colour in zip(bands.split(), "rgbnnn", strict=False):
        put(tmp_path, pattern.format(name), band(colour))
    kept, _ = sorted_out(tmp_path)
    assert [shown(each) for each in kept.values()] == [datetime(*time, tzinfo=UTC)]


def test_a_colour_mosaic_stands_for_the_bands_that_are_named_after_it(tmp_path):
    for stem, east in (("result", 0), ("other", 5000)):
        put(tmp_path, f"{stem}.tif", transform=Affine(0.5, 0, 500_000 + east, 0, -0.5, 5_000_000))
        for name in ("Red", "Green", "Blue"):
            put(tmp_path, f"{stem}_{name}.tif", band(name[0].lower()))
    assert sorted(sorted_out(tmp_path)[0]) == ["other.tif", "other_Red.tif", "result.tif"]


def test_heights_are_told_by_their_usual_names_and_any_other_gets_a_note(tmp_path):
    heights = ["dgm1_32_500.tif", "siteDSM.tif", "srtm_38_03.tif", "terrain.tif"]
    for name in (*heights, "sheet_7.tif", "vv_terrain_corrected.tif"):
        put(tmp_path, name, band("n").astype(np.float32))
    kept, aside = sorted_out(tmp_path)
    assert list(aside) == heights
    with open_image(kept["sheet_7.tif"]) as reader:
        assert "if they are heights" in reader.notes[0]
