"""Files and prefixes in object stores."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from skycaption.errors import InvalidInputError, UnreadableImageError
from skycaption.imagery import Location, content_hash, find_images, stamp
from tests.support.data import ROOT
from tests.support.rasters import encode, noise, opened, picture_of, tiles_of, write_raster, write_vrt


@pytest.mark.parametrize("scheme", ["s3", "gs"])
def test_a_prefix_is_read_as_a_folder_is(bucket, tmp_path, scheme):
    (folder := tmp_path / "flights").mkdir()
    (folder / "a b.png").write_bytes(encode(noise(32, 32), "PNG"))
    (folder / "a b.pgw").write_text("1\n0\n0\n-1\n500000\n5000000\n")
    (folder / "a b.prj").write_text("EPSG:32631")
    for index, colour in enumerate(("red", "green", "blue")):
        write_raster(folder / f"field_{colour}.tif", noise(32, 32)[..., index])
    bucket.upload_file(shutil.make_archive(tmp_path / "order", "zip", folder), "flights/2024/order.zip")
    for file in folder.iterdir():
        bucket.upload_file(file, f"flights/{file.name}")
    bucket.upload_file(folder / "a b.png", "flights-old/a.png")
    top = f"{scheme}://{bucket.name}/flights"
    names = [each.name for each in find_images([f"{top}/"]) if isinstance(each, Location)]
    assert names == [
        f"{top}/{under}{name}" for under in ("", "2024/order.zip/") for name in ("a b.png", "field_red.tif")
    ]
    for name in names:
        [served], [local] = tiles_of(name), tiles_of(folder / name.rpartition("/")[2])
        assert served.footprint == local.footprint is not None
        assert np.array_equal(served.pixels, local.pixels)


def test_an_object_that_is_written_anew_is_seen_to_change(bucket, tmp_path):
    location, seen = Location.of(f"s3://{bucket.name}/a.tif"), set()
    for seed in (0, 1):
        bucket.upload_file(write_raster(tmp_path / "a.tif", noise(32, 32, seed)), "a.tif")
        assert list(find_images([location.name])) == [location]
        assert np.array_equal(picture_of(location.name), noise(32, 32, seed))
        seen |= {stamp(location), content_hash(location)}
    assert len(seen) == 4


def test_a_catalog_in_a_store_names_objects_and_never_local_files(bucket, tmp_path):
    local = write_raster(tmp_path / "a.tif", noise(8, 8))
    features = [
        {"type": "Feature", "id": "a", "assets": {"a": {"href": href}}} for href in ("../a.tif", local.as_uri())
    ]
    bucket.put_object(Key="c/items.json", Body=json.dumps({"type": "FeatureCollection", "features": features}))
    location, refused = find_images([f"s3://{bucket.name}/c/items.json"])
    assert (location.name, "file: address" in refused.reason) == (f"s3://{bucket.name}/a.tif", True)
    bucket.upload_file(write_vrt(tmp_path / "a.vrt", str(local), (8, 8)), "a.vrt")
    with pytest.raises(UnreadableImageError, match="never followed"):
        opened(f"s3://{bucket.name}/a.vrt")


def test_a_wrong_address_gets_its_remedy(bucket):
    [skipped] = find_images([f"s3://{bucket.name}/typo"])
    assert "AWS_ACCESS_KEY_ID" in skipped.reason
    with pytest.raises(InvalidInputError, match="environment") as refusal:
        find_images([f"s3://me:s3cr3t@{bucket.name}/a.tif"])
    assert "s3cr3t" not in str(refusal.value)


def test_an_azure_container_is_listed_and_read(web, monkeypatch):
    account = f"DefaultEndpointsProtocol=http;AccountName=me;AccountKey=ZHVtbXk=;BlobEndpoint={web.url}/me"
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", account)
    monkeypatch.setenv("CPL_AZURE_VM_API_ROOT_URL", "disabled")
    # Else GDAL asks for overviews while rasterio holds the interpreter's lock, which this server needs to answer.
    monkeypatch.setenv("GDAL_DISABLE_READDIR_ON_OPEN", "EMPTY_DIR")
    (web.folder / "me/box").mkdir(parents=True)
    size = write_raster(web.folder / "me/box/a.tif", noise(32, 32)).stat().st_size
    blob = f"<Blob><Name>a.tif</Name><Properties><Content-Length>{size}</Content-Length></Properties></Blob>"
    (web.folder / "list").write_text(f"<EnumerationResults><Blobs>{blob}</Blobs></EnumerationResults>")
    web.by_query["comp=list&delimiter=%2F&restype=container"] = "list"
    web.required_authorization = Signed()
    [location] = find_images(["az://box"])
    assert np.array_equal(picture_of(location.name), noise(32, 32))


class Signed:
    def __eq__(self, header):
        return (header or "").startswith("SharedKey me:")


@pytest.mark.parametrize("scheme", ["s3", "gs", "az"])
def test_a_machines_own_role_is_asked_for_only_when_allowed(web, tmp_path, scheme):
    """Each store and each metadata service is the test's own server. GDAL remembers credentials, so it runs apart."""
    own = {
        "AWS_S3_ENDPOINT": web.url.removeprefix("http://"),
        "AWS_HTTPS": "NO",
        "AWS_VIRTUAL_HOSTING": "FALSE",
        "CPL_AWS_EC2_API_ROOT_URL": f"{web.url}/role",
        "CPL_AWS_AUTODETECT_EC2": "NO",
        "CPL_GS_ENDPOINT": web.url,
        "CPL_GCE_CREDENTIALS_URL": f"{web.url}/role",
        "CPL_GCE_CHECK_LOCAL_FILES": "NO",
        "AZURE_STORAGE_ACCOUNT": "me",
        "CPL_AZURE_ENDPOINT": web.url,
        "CPL_AZURE_VM_API_ROOT_URL": f"{web.url}/role",
        "HOME": str(tmp_path),
        "PYTHONPATH": str(ROOT),
    }
    program = f"from skycaption.imagery import find_images; print(*find_images(['{scheme}://box/flights']))"

    def asks(**more):
        said = subprocess.run([sys.executable, "-c", program], env=own | more, capture_output=True, text=True).stdout
        assert "SKYCAPTION_CLOUD_ROLE=1" in said
        return any("/role" in request for request in web.requests)

    assert (asks(), asks(SKYCAPTION_CLOUD_ROLE="1")) == (False, True)
