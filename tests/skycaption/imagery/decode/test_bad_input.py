import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
import rasterio

from skycaption.errors import UnreadableImageError
from skycaption.imagery import MAX_UPLOAD_BYTES, Location, content_hash, decode_image
from tests.support.rasters import UTM, encode, noise, opened, tiles_of, utm_grid, write_raster, write_vrt

FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "JPEG2000"]


def png_claiming(side):
    data = bytearray(encode(noise(8, 8), "PNG"))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


def damage_block(path):
    with rasterio.open(path) as raster:
        start, size = (int(raster.get_tag_item(f"BLOCK_{item}_1_0", "TIFF", 1)) for item in ("OFFSET", "SIZE"))
    with path.open("r+b") as file:
        file.seek(start + size // 2)
        file.write(b"\xff\xd9" * (size // 4))
    return path


@pytest.mark.parametrize(("data", "cause"), [(b"", "the file is empty"), (b"<html>Sign in</html>", "is not a JPEG")])
def test_what_is_no_image_gets_its_cause(tmp_path, data, cause):
    (tmp_path / "a.jpg").write_bytes(data)
    with pytest.raises(UnreadableImageError, match=cause):
        opened(tmp_path / "a.jpg")
    with pytest.raises(UnreadableImageError, match=cause):
        decode_image(data)


@pytest.mark.parametrize("with_world_file", [False, True])
@pytest.mark.parametrize("kept", [0.0005, 0.5, 0.98])
@pytest.mark.parametrize("format", FORMATS)
def test_a_truncated_file_never_gives_a_tile(tmp_path, capfd, format, kept, with_world_file):
    data = encode(noise(200, 200), format)
    (tmp_path / "a.tif").write_bytes(data[: max(14, int(len(data) * kept))])
    if with_world_file:
        (tmp_path / "a.wld").write_text("1\n0\n0\n-1\n5\n5\n")
    with pytest.raises(UnreadableImageError, match="truncated" if kept > 0.1 else "truncated|damaged"):
        tiles_of(tmp_path / "a.tif")
    assert capfd.readouterr().err == ""


def test_a_jpeg_whose_end_was_never_downloaded_is_truncated():
    data = encode(noise(200, 200), "JPEG")
    with decode_image(data[:5000] + bytes(100_000)) as reader, pytest.raises(UnreadableImageError, match="truncated"):
        reader.picture()


def test_a_truncated_tiff_is_refused_before_any_tile_is_read(tmp_path):
    path = write_raster(tmp_path / "a.tif", noise(600, 600), driver="COG")
    path.write_bytes(path.read_bytes()[:-1000])
    with pytest.raises(UnreadableImageError, match="truncated"):
        opened(path)


@pytest.mark.parametrize("through_vrt", [False, True])
@pytest.mark.parametrize("compress", ["deflate", "jpeg"])
def test_a_corrupt_block_fails_its_tile_alone(tmp_path, compress, through_vrt):
    path = damage_block(write_raster(tmp_path / "a.tif", noise(512, 256) // 8 + 99, tiled=True, compress=compress))
    with opened(write_vrt(tmp_path / "a.vrt", "a.tif", (512, 256)) if through_vrt else path, size="256px") as reader:
        sound, corrupt = reader.windows()
        with pytest.raises(UnreadableImageError, match="damaged"):
            reader.read(corrupt)
        assert reader.read(sound).pixels.mean() == pytest.approx(114.5, abs=1)


@pytest.mark.parametrize("format", FORMATS)
def test_random_damage_gives_a_picture_or_our_error(tmp_path, capfd, format):
    random, refused = np.random.default_rng(0), 0
    sound = np.frombuffer(encode(noise(48, 48), format), np.uint8)
    for number in range(40):
        data = sound.copy()
        data[random.integers(4, 200, 3)] = random.integers(0, 256, 3)
        (path := tmp_path / str(number)).write_bytes(data.tobytes())
        try:
            with opened(path) as reader:
                assert reader.picture().shape[2] == 3
        except UnreadableImageError:
            refused += 1
    assert refused
    assert capfd.readouterr().err == ""


def test_decompression_bombs_are_refused_from_their_headers(tmp_path):
    (tmp_path / "a.png").write_bytes(png_claiming(30_000))
    profile = {"driver": "GTiff", "count": 3, "dtype": "uint8", "sparse_ok": True, "crs": UTM, "transform": utm_grid(1)}
    for name, side, block in (("vast.tif", 500_000, 4096), ("block.tif", 16_384, 16_384)):
        blocks = {"tiled": True, "blockxsize": block, "blockysize": block, "compress": "deflate"}
        rasterio.open(tmp_path / name, "w", width=side, height=side, **profile, **blocks).close()
    write_vrt(tmp_path / "a.vrt", write_raster(tmp_path / "small.tif", noise(8, 8)).name, (10**6, 10**6))
    for name in ("a.png", "vast.tif", "block.tif", "a.vrt"):
        with pytest.raises(UnreadableImageError, match="decompression bomb"):
            opened(tmp_path / name)


def test_uploads_are_plain_pictures_within_limits(tmp_path):
    vrt = write_vrt(tmp_path / "a.vrt", str(write_raster(tmp_path / "a.tif", noise(8, 8))), (8, 8))
    for data, cause in [
        (vrt.read_bytes(), "only JPEG, PNG and WebP"),
        ((tmp_path / "a.tif").read_bytes(), "only JPEG, PNG and WebP"),
        (png_claiming(7100), "50,000,000 pixels"),
        (encode(noise(8, 8), "JPEG") + bytes(MAX_UPLOAD_BYTES), "30 MB"),
    ]:
        with pytest.raises(UnreadableImageError, match=cause):
            decode_image(data)


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("address", ["{}/a.tif", "/vsicurl/{}/a.tif", "/vsizip//vsicurl/{}/a.zip/a.tif", "WMS:{}/wms"])
def test_a_vrt_that_points_at_a_remote_address_is_never_followed(tmp_path, web, address, nested):
    path = write_vrt(tmp_path / "inner.tif", address.format(web.url), (8, 8))
    if nested:
        path = write_vrt(tmp_path / "outer.vrt", "inner.tif", (8, 8))
    for use in (tiles_of, lambda path: content_hash(Location.of(path))):
        with pytest.raises(UnreadableImageError, match="remote address"):
            use(path)
    assert web.requests == []


@pytest.mark.parametrize("sidecar", ["a.tif.ovr", "a.tif.msk", "a.tif.aux.xml", "a.prj"])
def test_a_sidecar_that_points_at_a_remote_address_is_never_followed(tmp_path, web, sidecar):
    path = write_raster(tmp_path / "a.tif", noise(8, 8), crs=None)
    item = f'<Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">{web.url}/a.tif</MDI></Metadata>'
    if sidecar.endswith((".ovr", ".msk")):
        write_vrt(tmp_path / sidecar, f"{web.url}/a.tif", (4, 4))
    else:
        (tmp_path / sidecar).write_text(web.url if sidecar == "a.prj" else f"<PAMDataset>{item}</PAMDataset>")
    with pytest.raises(UnreadableImageError, match=sidecar):
        tiles_of(path)
    assert web.requests == []


@pytest.mark.parametrize("through_vrt", [False, True])
def test_a_tag_that_points_at_remote_overviews_is_never_followed(tmp_path, web, through_vrt):
    with rasterio.open(path := write_raster(tmp_path / "a.tif", noise(600, 8)), "r+") as raster:
        raster.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=f"{web.url}/a.tif")
    with pytest.raises(UnreadableImageError, match="never followed"):
        tiles_of(write_vrt(tmp_path / "a.vrt", "a.tif", (600, 8)) if through_vrt else path, size="whole")
    assert web.requests == []


@pytest.mark.parametrize(("member", "cause"), [("gone.tif", r"gone\.tif .* missing"), ("a.vrt", "includes itself")])
def test_a_vrt_with_a_bad_member_is_refused_and_not_read_as_black(tmp_path, member, cause):
    with pytest.raises(UnreadableImageError, match=cause):
        opened(write_vrt(tmp_path / "a.vrt", member, (8, 8)))


def test_no_library_writes_to_standard_error_even_with_logging_on(tmp_path):
    broken_tags = b"Exif\0\0II*\0\x08\0\0\0\x09\0\x12\x01"
    (tmp_path / "a.jpg").write_bytes(encode(noise(8, 8), "JPEG", exif=broken_tags))
    (tmp_path / "b.tif").write_bytes(encode(noise(8, 8), "TIFF"))
    damage_block(write_raster(tmp_path / "c.tif", noise(512, 256), tiled=True, compress="jpeg"))
    script = """
import logging, sys
from skycaption.errors import UnreadableImageError
from skycaption.imagery import find_images, open_image
logging.basicConfig(level=logging.INFO)
for location in find_images([sys.argv[1]]):
    try:
        with open_image(location) as reader:
            print(reader.picture().shape)
    except UnreadableImageError:
        print("refused")
"""
    run = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert (run.stdout.splitlines(), run.stderr) == (["(8, 8, 3)", "(8, 8, 3)", "refused"], "")
