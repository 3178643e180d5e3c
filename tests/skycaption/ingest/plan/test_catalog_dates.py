"""What a STAC catalog said of a file stays, however the file is reached later."""

from datetime import UTC, datetime

import pytest

from skycaption import Client
from tests.support.ingest import Notes, forget_origins, write_item
from tests.support.rasters import noise, write_raster

TAKEN = datetime(2021, 3, 4, 5, 6, 7, 500_000, UTC)
PROCESSED = {"TIFFTAG_DATETIME": "2025:01:01 00:00:00"}


@pytest.fixture
def scene(tmp_path):
    (tmp_path / "scenes").mkdir()
    return write_raster(tmp_path / "scenes" / "a.tif", noise(64, 64), tags=PROCESSED)


def times(client):
    return [item.time for item in client.items()]


@pytest.mark.parametrize("last_release", [False, True])
@pytest.mark.parametrize(("item", "bands"), [("a.json", ("blue", "green", "red")), ("scenes/item.json", "xyz")])
def test_a_date_outlives_the_folders_run_a_rename_and_a_new_archive(
    client, archive, scene, tiny, item, bands, last_release
):
    top = scene.parents[1]
    client.index(write_item(top / item, scene, TAKEN, bands))
    before = list(client.items(vectors=True))
    if last_release:
        forget_origins(archive)
    with Client.local(top / "new", model=tiny) as new:
        new.index_from(client)
        assert (new.index(scene.parent).unchanged, list(new.items(vectors=True))) == (1, before)
        assert (new.index(scene.rename(scene.with_name("b.tif"))).captioned_tiles, times(new)) == (0, [TAKEN])
    scene.with_name("b.tif").rename(scene)
    assert (client.index(scene.parent).captioned_tiles, list(client.items(vectors=True))) == (0, before)
    write_raster(scene, noise(64, 64, seed=1), tags=PROCESSED)
    assert (client.index(scene.parent).updated, times(client)) == (1, [TAKEN])


def test_a_catalog_dates_a_file_whose_folder_comes_first_and_can_correct_itself(client, scene, tmp_path):
    for time in (TAKEN, TAKEN.replace(year=2020)):
        client.index([scene.parent, write_item(tmp_path / "a.json", scene, time)])
        assert times(client) == [time]


def test_a_changed_file_of_the_last_release_takes_its_own_new_date(client, archive, scene):
    client.index(scene)
    forget_origins(archive)
    write_raster(scene, noise(64, 64), tags={"TIFFTAG_DATETIME": "2026:02:02 00:00:00"})
    client.index(scene, progress=(notes := Notes()))
    assert times(client) == [datetime(2026, 2, 2, tzinfo=UTC)]
    assert str(scene) in notes.heard
