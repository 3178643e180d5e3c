"""The next run corrects what an earlier release read wrongly, and captions only what now looks different."""

import shutil
import sqlite3
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import Base

from skycaption import Filter, Tiling
from skycaption.imagery import Location, content_hash, grid, opening
from skycaption.imagery.decode import stretch
from skycaption.ingest.formats.first_reader import DEFAULTS
from skycaption.ingest.plan import jobs
from skycaption.ingest.recipe import Recipe
from skycaption.ingest.tiles import version_hash
from tests.support.cli import invoke
from tests.support.ingest import forget_origins, typed
from tests.support.rasters import encode, noise, write_raster

TAKEN = datetime(2019, 8, 17, 10, 11, 12, tzinfo=UTC)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "scenes").mkdir()
    return tmp_path / "scenes"


@contextmanager
def first_reader():
    """Stores sources under the hashes and settings of 0.2.0, which knew no places, times or fill of these tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jobs.Job, "content_hash", lambda job: first_hash(job.location))
        patch.setattr(Recipe, "text", lambda *_, **__: '{"reader":1,"bands":null,"scales":[[null,null]]}')
        patch.setattr("skycaption.ingest.recipe.current_defaults", lambda: DEFAULTS)
        patch.setattr(opening, "time_taken", lambda *_: None)
        patch.setattr("skycaption.imagery.georef.georeferencing.georeference", lambda *_: None)
        patch.setattr(stretch, "_without_fill", lambda values: values)
        patch.setattr(stretch, "_clear_ground", lambda values: values[:0])
        yield


def first_hash(location):
    return version_hash(content_hash(location, surroundings=False), bands=None, reader=1)


def test_the_first_readers_hash_is_the_one_that_it_stored(tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"\xff\xd8\xff")
    (tmp_path / "a.jgw").write_text("1")
    (tmp_path / "a.xmp").write_text("2")
    assert (
        first_hash(Location.of(tmp_path / "a.jpg"))
        == "dad291e00960e9723b86961b16c931939b413c1aefe63dca43fafe7509edc08c"
    )


@pytest.mark.usefixtures("either_store")
def test_a_place_and_date_are_corrected_with_no_captioning_and_the_same_ids(client, folder):
    write_raster(folder / "a.tif", noise(1100, 64), tags={"ACQUISITION_DATE": TAKEN.isoformat()})
    (folder / "b.png").write_bytes(encode(noise(64, 64), "PNG"))
    with first_reader():
        client.index(folder, captions={"a.tif": ["a quarry"]})
    before = {item.id: item for item in client.items(vectors=True, previews=True)}
    assert client.index(folder, dry_run=True).planned_tiles == 0
    report = client.index(folder)
    assert (report.updated, report.unchanged, report.rechecked_tiles, report.captioned_tiles) == (1, 1, 4, 0)
    after = {item.id: replace(item, time=None, footprint=None) for item in client.items(vectors=True, previews=True)}
    assert after == before
    hits = client.search("a quarry", mode="wmd", filter=Filter(since=TAKEN), keep_overlaps=True)
    assert [(hit.time, hit.footprint["type"]) for hit in hits] == [(TAKEN, "Polygon")] * 3
    assert (client.index(folder).rechecked_tiles, client.status().staged) == (0, 0)


def test_a_scene_that_was_shown_black_is_captioned_again(client, folder):
    values = noise(64, 64).astype(np.uint16) * 8
    values[:, :16] = 65535
    write_raster(folder / "a.tif", values)
    with first_reader():
        client.index(folder)
    [before] = client.items(previews=True)
    assert client.index(folder).captioned_tiles == 1
    [after] = client.items(previews=True)
    assert (after.id, after.preview == before.preview) == (before.id, False)


def test_what_is_now_set_aside_is_named_and_pruned_once_its_ground_is_indexed(
    client, archive, folder, capsys, monkeypatch
):
    write_raster(dem := folder / "site_dsm.tif", noise(32, 32)[..., 0].astype(np.float32))
    write_raster(green := folder / "site_green.tif", noise(32, 32)[..., 1])
    Image.fromarray(noise(32, 32)).save(raw := folder / "frame.tif")
    for path in (dem, green, raw):
        client.index(path, captions={path.name: ["a quarry"]})
    Image.fromarray(noise(32, 32)).save(raw, tiffinfo={Base.DNGVersion: b"\1\4\0\0"})
    red = write_raster(folder / "site_red.tif", noise(32, 32)[..., 0])
    done = invoke(["index", folder, "--archive", archive], capsys, monkeypatch)
    assert ("2 set aside" in done.out, done.err.count("--prune removes it"), client.status().sources) == (True, 3, 4)
    assert (client.index(folder, prune=True).removed, list(typed(client, folder))) == (3, [red.name])


@pytest.mark.parametrize("last_release", [False, True])
def test_a_source_keeps_its_windows_under_a_new_default_whatever_else_changes(
    client, archive, folder, monkeypatch, last_release
):
    scene = write_raster(folder / "a.tif", noise(600, 64))
    client.index(scene)
    if last_release:
        with closing(sqlite3.connect(archive / "catalog.sqlite")) as catalog, catalog:
            catalog.execute("UPDATE sources SET settings = json_remove(settings, '$.defaults')")
        forget_origins(archive)
        monkeypatch.setattr("skycaption.ingest.formats.first_reader.DEFAULTS", grid.current_defaults())
    ids = {item.id for item in client.items()}
    monkeypatch.setattr(grid, "DEFAULT_METRES", 4 * grid.DEFAULT_METRES)
    write_raster(scene, noise(600, 64, seed=1))
    assert client.index(scene, tiling=Tiling(bands="3,2,1")).captioned_tiles == len(ids) > 1
    assert {item.id for item in client.items()} == ids


def test_a_zip_and_a_bucket_are_kept_up_and_pruned_and_no_credential_is_stored(
    client, archive, folder, bucket, tmp_path
):
    (source := tmp_path / "order").mkdir()
    for seed in (0, 1):
        bucket.upload_file(write_raster(source / f"{seed}.tif", noise(32, 32, seed)), f"a/{seed}/b.tif")
    shutil.make_archive(folder / "order", "zip", source)
    paths = [folder, f"s3://{bucket.name}/a"]
    assert (client.index(paths, captions={"0.tif": ["a quarry"]}).added, client.index(paths).unchanged) == (4, 4)
    (folder / "order.zip").unlink()
    (source / "0.tif").rename(folder / "unpacked.tif")
    bucket.Object("a/1/b.tif").delete()
    assert client.index(paths, prune=True).captioned_tiles == 0
    assert typed(client, folder) == {"unpacked.tif": ("a quarry",), f"s3://{bucket.name}/a/0/b.tif": ()}
    assert not any(b"dummy" in file.read_bytes() for file in archive.glob("catalog*"))
