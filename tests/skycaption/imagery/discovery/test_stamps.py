import os
import shutil
import time
from dataclasses import replace
from datetime import UTC, datetime

import pytest
import rasterio

from skycaption.errors import UnreadableImageError
from skycaption.imagery import Location, content_hash, stamp
from tests.support.rasters import noise, write_raster, write_vrt


def marks(path):
    location = Location.of(path)
    return stamp(location), content_hash(location)


def differ(before, after):
    return [old != new for old, new in zip(before, after, strict=True)]


def test_a_rewrite_shows_even_with_the_same_size_and_modification_time(tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(b"\xff\xd8\xff1")
    before, status = marks(path), path.stat()
    assert marks(path) == before
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        time.sleep(0.002)
        path.write_bytes(b"\xff\xd8\xff2")
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert differ(before, marks(path)) == [True, True]


@pytest.mark.parametrize("through_vrt", [False, True])
@pytest.mark.parametrize("sidecar", ["a.tfw", "A.TFW", "a.wld", "a.prj", "a.tif.aux.xml", "a.tif.msk"])
def test_adding_changing_and_removing_a_sidecar_all_show(tmp_path, sidecar, through_vrt):
    path = write_raster(tmp_path / "a.tif", noise(8, 8))
    path = write_vrt(tmp_path / "m.vrt", "a.tif", (8, 8)) if through_vrt else path
    seen = [marks(path)]
    for text in ("1", "22"):
        (tmp_path / sidecar).write_text(f"<PAMDataset><SRS>{text}</SRS></PAMDataset>")
        seen.append(marks(path))
    assert len({mark for pair in seen for mark in pair}) == 6
    (tmp_path / sidecar).unlink()
    assert marks(path) == seen[0]


def test_a_changed_member_of_a_nested_vrt_shows(tmp_path):
    write_raster(tmp_path / "a.tif", noise(8, 8))
    write_vrt(tmp_path / "inner.vrt", "a.tif", (8, 8))
    before = marks(write_vrt(tmp_path / "outer.VRT", "inner.vrt", (8, 8)))
    write_raster(tmp_path / "a.tif", noise(9, 8))
    assert differ(before, marks(tmp_path / "outer.VRT")) == [True, True]


def test_a_renamed_copy_keeps_its_content_hash(tmp_path):
    write_raster(tmp_path / "a.tif", noise(8, 8))
    (tmp_path / "a.tfw").write_text("1 0 0 -1 0 0")
    shutil.copy(tmp_path / "a.tif", tmp_path / "b.TIFF")
    shutil.copy(tmp_path / "a.tfw", tmp_path / "b.wld")
    assert differ(marks(tmp_path / "a.tif"), marks(tmp_path / "b.TIFF")) == [True, False]
    one, other = write_vrt(tmp_path / "c.vrt", "a.tif", (8, 8)), write_vrt(tmp_path / "d.vrt", "b.TIFF", (8, 8))
    assert differ(marks(one), marks(other)) == [True, False]


def test_statistics_and_overviews_from_a_gis_are_no_new_content(tmp_path):
    _, before = marks(path := write_raster(tmp_path / "a.tif", noise(64, 64)))
    with rasterio.open(path) as raster:
        raster.stats()
    write_raster(tmp_path / "a.tif.ovr", noise(32, 32))
    assert "STATISTICS_MEAN" in (tmp_path / "a.tif.aux.xml").read_text()
    assert marks(path)[1] == before


def test_a_time_from_a_catalog_is_content(tmp_path):
    location = Location.of(write_raster(tmp_path / "a.tif", noise(8, 8)))
    dated = replace(location, time=datetime(2020, 1, 1, tzinfo=UTC))
    assert stamp(dated) != stamp(location)
    assert content_hash(dated) != content_hash(location)


@pytest.mark.parametrize("mark", [stamp, content_hash])
def test_a_file_that_has_gone_gets_its_cause(tmp_path, mark):
    location = Location.of(write_raster(tmp_path / "a.tif", noise(8, 8)))
    (tmp_path / "a.tif").unlink()
    with pytest.raises(UnreadableImageError, match="missing"):
        mark(location)
