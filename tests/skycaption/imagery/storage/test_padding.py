"""A small zip cannot make us read much into memory."""

import gzip
import tracemalloc
import zipfile

import numpy as np
import pytest

from skycaption.errors import InvalidInputError, UnreadableImageError
from skycaption.imagery import Location, content_hash, find_images
from skycaption.text import decoding
from tests.support.rasters import encode, noise, picture_of, write_raster

PADDING = 48 * 2**20
STARTS = {"a.vrt": b"<VRTDataset ", "a.tiff": b"<VRTDataset ", "a.jpg": encode(noise(8, 8), "JPEG")[:-2]}


@pytest.mark.parametrize(
    "padded", [*STARTS, "a.tif.aux.xml", "a.tfw", "a.PRJ", "a.xmp", "a.IMD", "a.xml", "METADATA.DIM"]
)
def test_a_padded_file_is_refused_unread_and_its_neighbours_are_read(tmp_path, padded):
    with zipfile.ZipFile(path := tmp_path / "order.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        packed.write(tiff := write_raster(tmp_path / "a.tif", noise(8, 8)), "a.tif")
        packed.write(tiff, "sound/b.tif")
        packed.writestr(padded, STARTS.get(padded, b"") + b" " * PADDING)
    picture_of(tiff)
    tracemalloc.start()
    try:
        list(find_images([str(path)]))
        with pytest.raises(UnreadableImageError, match="unpacks to 50 MB"):
            picture_of(f"{path}/{padded if padded in STARTS else 'a.tif'}")
        assert tracemalloc.get_traced_memory()[1] < PADDING / 2
    finally:
        tracemalloc.stop()
    assert np.array_equal(picture_of(f"{path}/sound/b.tif"), noise(8, 8))


def test_a_large_raster_that_packs_well_is_read_beside_a_long_table(tmp_path):
    plain = write_raster(tmp_path / "a.tif", np.full((2500, 2500, 3), 90, np.uint8))
    assert plain.stat().st_size > 16 * 2**20
    with zipfile.ZipFile(path := tmp_path / "order.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        packed.write(plain, "a.tif")
        packed.writestr("points.txt", b" " * PADDING)
    assert content_hash(Location.of(f"{path}/a.tif")) == content_hash(Location.of(str(plain)))
    assert (picture_of(f"{path}/a.tif") == 90).all()


def test_a_padded_gzip_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "_UNQUESTIONED_BYTES", 1000)
    (path := tmp_path / "marks.csv.gz").write_bytes(gzip.compress(b" " * 10**6))
    with pytest.raises(InvalidInputError, match="decompression bomb"):
        decoding.read_text(path)
