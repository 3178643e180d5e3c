"""A format that is a folder is named, whether it lies among other files or is packed."""

import shutil

import pytest

from skycaption.imagery import SetAside, Skipped, find_images


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    ("file", "content", "kind", "reason"),
    [
        ("ortho.gdb/a00000001.gdbtable", b"\3\0GDB_SystemCatalog fras_ras_ortho", Skipped, "geodatabase; export"),
        ("parcels.gdb/a00000001.gdbtable", b"\3\0GDB_SystemCatalog parcels", SetAside, "with no raster"),
        ("unnamed/a00000001.gdbtable", b"\3\0", Skipped, "geodatabase; export"),
        ("cube/.zgroup", b"{}", Skipped, "Zarr"),
        ("mosaic.crf/conf.xml", b"<a/>", Skipped, "cloud raster"),
        ("L19/R0000C0000.bundle", b"\3\0", Skipped, "tile cache"),
    ],
)
def test_it_is_named_once(tmp_path, packed, file, content, kind, reason):
    path = tmp_path / "delivery" / file
    path.parent.mkdir(parents=True)
    path.write_bytes(content)
    top = shutil.make_archive(tmp_path / "delivery", "zip", path.parents[1]) if packed else path.parents[1]
    [found] = find_images([top])
    assert (type(found), found.source) == (kind, f"{top}/{path.parent.name}")
    assert reason in found.reason
