"""Moving an archive to another, as for a new model."""

from dataclasses import replace

import pytest

from skycaption import Client, Tiling
from skycaption.imagery import grid
from skycaption.layers.areas import circle
from tests.support.ingest import Notes, forget_origins, typed
from tests.support.pictures import picture
from tests.support.rasters import noise, write_raster


@pytest.fixture
def new(tmp_path, tiny):
    with Client.local(tmp_path / "new", model=tiny) as opened:
        yield opened


def held(client):
    """All of each item that no model decides."""
    supplied = {item.id: [each.text for each in item.captions if each.supplied] for item in client.items()}
    return {
        item.id: (supplied[item.id], replace(item, caption="", confidence=0, unsure=False, captions=()))
        for item in client.items()
    }


@pytest.mark.parametrize("last_release", [False, True])
def test_windows_and_ids_stay_under_a_new_default_and_another_user(
    client, archive, new, tmp_path, monkeypatch, last_release
):
    scene = write_raster(tmp_path / "scene.tif", noise(1024, 512))
    client.index(scene, dry_run=True)
    (archive / "namespace").write_text("a-colleague\n")
    client.index(scene, captions={"scene": ["a quarry"]}, metadata={"site": "north"})
    client.index(scene, tiling=Tiling("32m"), within=circle("3.002,45.152,60m"))
    if last_release:
        forget_origins(archive)
    monkeypatch.setattr(grid, "DEFAULT_METRES", 2 * grid.DEFAULT_METRES)
    assert new.index_from(client, dry_run=True).planned_tiles == client.status().items
    assert (new.index_from(client).skipped, held(new)) == ([], held(client))
    assert (new.index_from(client).unchanged, new.index(scene).unchanged, held(new)) == (1, 1, held(client))


def test_an_upload_is_brought_by_its_preview_until_it_is_added_again(client, new):
    client.add(picture(9), id="upload", namespace="survey", captions=["a quarry"], metadata={"site": "north"})
    report = new.index_from(client, progress=(notes := Notes()))
    assert (report.added, report.from_previews, report.skipped, held(new)) == (1, ["upload"], [], held(client))
    assert "previews" in notes.heard["upload"]
    new.add(picture(9), id="upload", namespace="survey")
    assert new.index_from(client).from_previews == []
    assert list(new.items(vectors=True)) == list(client.items(vectors=True))


def test_files_out_of_reach_are_named_and_lose_nothing_when_they_are_back(client, new, photos, tmp_path):
    client.index(photos, captions={"0.png": ["a quarry"]}, metadata={"site": "north"})
    (photos / "0.png").rename(tmp_path / "0.png")
    (photos / "1.png").write_bytes(picture(1)[:200])
    report = new.index_from(client)
    assert [each.source for each in report.skipped] == [str(photos / "0.png"), str(photos / "1.png")]
    assert (report.added, held(new)) == (6, held(client))
    (tmp_path / "0.png").rename(photos / "back.png")
    (photos / "1.png").write_bytes(picture(1))
    assert new.index(photos).captioned_tiles == 2
    assert typed(new, photos) == {name.replace("0", "back"): given for name, given in typed(client, photos).items()}


def test_a_second_run_keeps_what_was_typed_in_the_new_archive(client, new, photos):
    client.index(photos / "0.png", captions={"0.png": ["a quarry"]})
    new.index_from(client)
    new.update(str(photos / "0.png"), captions=["a flooded quarry"])
    assert (new.index_from(client).unchanged, typed(new, photos)) == (1, {"0.png": ("a flooded quarry",)})
