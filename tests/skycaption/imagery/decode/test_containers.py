"""Imagery in any format is read or named, and a thumbnail never stands in for its picture."""

import zipfile

import numpy as np
import pillow_heif
import pyogrio.raw
import pytest
import rasterio.shutil
import shapely
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from skycaption.errors import UnreadableImageError
from skycaption.imagery import Location, SetAside, content_hash, find_images
from tests.support.rasters import encode, noise, opened, picture_of, tiles_of, write_raster

SOIL = np.full((64, 64, 3), (200, 130, 70), np.uint8)


@pytest.mark.parametrize(
    ("name", "driver"),
    [
        *{"a.gpkg": "GPKG", "a.mbtiles": "MBTiles", "a.kmz": "KMLSUPEROVERLAY", "a.img": "HFA", "a.bmp": "BMP"}.items(),
        *{"a.dat": "ENVI", "a.bil": "EHdr", "a.ers": "ERS", "a.pix": "PCIDSK", "a.mrf": "MRF"}.items(),
        *{"a.rst": "RST", "a.grd": "RRASTER", "a.scan": "PCIDSK", "a.cube": "HFA"}.items(),
    ],
)
def test_gdals_other_formats_are_found_once_and_read_in_place(tmp_path, name, driver):
    source = write_raster(tmp_path / ".a.tif", SOIL, crs="EPSG:3857")
    rasterio.shutil.copy(source, tmp_path / name, driver=driver)
    assert list(find_images([tmp_path])) == [Location.of(tmp_path / name)]
    [tile], [original] = tiles_of(tmp_path / name), tiles_of(source)
    assert tile.pixels[20, 20] == pytest.approx(SOIL[0, 0], abs=3)
    assert shapely.geometry.shape(tile.footprint).hausdorff_distance(shapely.geometry.shape(original.footprint)) < 2e-5


def test_a_zipped_picture_is_read_with_its_sidecars_and_is_the_same_as_unpacked(tmp_path):
    parts = {"a.png": encode(SOIL, "PNG"), "a.pgw": b"1\n0\n0\n-1\n500000\n5000000\n", "a.prj": b"EPSG:32631"}
    with zipfile.ZipFile(tmp_path / "order.ZIP", "w", zipfile.ZIP_DEFLATED) as packed:
        for name, data in parts.items():
            packed.writestr(f"été/{name}", data)
            (tmp_path / name).write_bytes(data)
    plain, zipped = find_images([tmp_path])
    assert zipped.name == f"{tmp_path}/order.ZIP/été/a.png"
    assert content_hash(plain) == content_hash(zipped)
    [one], [other] = tiles_of(plain.name), tiles_of(zipped.name)
    assert one.footprint == other.footprint is not None
    assert np.array_equal(other.pixels, SOIL)


@pytest.mark.parametrize("name", ["a.HEIC", "a.avif"])
def test_a_phones_picture_is_upright_and_placed(tmp_path, name):
    tags, image = Image.Exif(), Image.fromarray(SOIL[:32])
    tags[Base.Orientation] = 6
    tags[IFD.GPSInfo] = {
        GPS.GPSLatitudeRef: "N",
        GPS.GPSLatitude: 47.0,
        GPS.GPSLongitudeRef: "E",
        GPS.GPSLongitude: 15.0,
    }
    if name == "a.avif":
        image.save(tmp_path / name, exif=tags.tobytes())
    else:
        pillow_heif.from_pillow(image).save(tmp_path / name, exif=tags.tobytes())
    [tile] = tiles_of(next(find_images([tmp_path])).name)
    assert (tile.pixels.shape, tile.footprint["coordinates"]) == ((64, 32, 3), [15, 47])
    assert tile.pixels[9, 9] == pytest.approx(SOIL[0, 0], abs=4)


def test_what_cannot_be_read_is_named_and_what_is_no_imagery_is_set_aside(tmp_path, web):
    (top := tmp_path / "top").mkdir()
    for name in ("a.ARW", "b.ecw", "c.zip", "d.tar.gz", "e.mp4", "notes.txt", "model.obj"):
        (top / name).write_bytes(b"something")
    (top / "f.jpg_original").write_bytes(encode(SOIL, "JPEG"))
    service = f'<GDAL_WMS><Service name="TMS"><ServerUrl>{web.url}/a.png</ServerUrl></Service></GDAL_WMS>'
    for name in ("g.xml", "h.img"):
        (top / name).write_text(service)
    with zipfile.ZipFile(top / "i.kmz", "w") as packed:
        packed.writestr(
            "doc.kml", f"<kml><GroundOverlay><Icon><href>{web.url}/a.png</href></Icon></GroundOverlay></kml>"
        )
    point = np.array([shapely.Point(1, 2).wkb], object)
    pyogrio.raw.write(top / "j.gpkg", point, [], [], geometry_type="Point", crs="EPSG:4326")
    found = {each.source.rpartition("/")[2]: each for each in find_images([top])}
    causes = {"a.ARW": "raw", "b.ecw": "convert", "c.zip": "damaged", "d.tar.gz": "unpack", "e.mp4": "video"}
    causes |= {"f.jpg_original": "copy", "g.xml": "remote", "h.img": "remote", "i.kmz": "remote", "j.gpkg": "no raster"}
    assert {name: causes[name] for name, each in found.items() if causes[name] in each.reason} == causes
    assert {name[0] for name, each in found.items() if isinstance(each, SetAside)} == set("efj")
    assert web.requests == []


def test_a_tiff_is_read_by_its_largest_page_and_a_raw_file_under_any_name_is_refused(tmp_path):
    full = Image.fromarray(noise(64, 48))
    full.resize((8, 6)).save(tmp_path / "a.tif", save_all=True, append_images=[full])
    assert np.array_equal(picture_of(tmp_path / "a.tif"), noise(64, 48))
    full.save(tmp_path / "b.tif", tiffinfo={Base.DNGVersion: b"\1\4\0\0"})
    with pytest.raises(UnreadableImageError, match="raw camera file"):
        opened(tmp_path / "b.tif")


def test_seldom_seen_formats_are_named_and_other_binary_files_are_not(tmp_path):
    heights = write_raster(tmp_path / ".a.tif", noise(8, 8)[..., 0].astype(np.float32), crs="EPSG:4326")
    rasterio.shutil.copy(heights, tmp_path / "geoid.gtx", driver="GTX")
    (tmp_path / "cube.zarr").mkdir()
    (tmp_path / "flight.log").write_bytes(bytes(range(256)))
    found = [(type(each).__name__, each.source.rpartition("/")[2]) for each in find_images([tmp_path])]
    assert found == [("SetAside", "geoid.gtx"), ("Skipped", "cube.zarr")]
