"""What a user typed follows the content, whatever is renamed and in whichever order the runs come."""

import random
import shutil
from dataclasses import replace

import pytest
from shapely.geometry import box, mapping

from skycaption import Tiling
from skycaption.imagery import grid
from skycaption.shards import Shard
from tests.support.cli import invoke
from tests.support.ingest import Notes, forget_origins, typed
from tests.support.pictures import picture, write_pictures
from tests.support.rasters import noise, write_raster

GIVEN = {f"{seed}.png": (f"view {seed}", "north") for seed in range(6)}


@pytest.fixture(params=["today's", "0.2.0's"])
def indexed(request, client, photos, archive):
    client.index(photos, captions={name: given[:1] for name, given in GIVEN.items()}, metadata={"site": "north"})
    if request.param == "0.2.0's":
        forget_origins(archive)
    return client


def rename(folder, names):
    """All at once, so that names can be swapped. Returns what each name should then have."""
    for old in names:
        (folder / old).rename(folder / f".{old}")
    for old, new in names.items():
        (folder / f".{old}").rename(folder / new)
    return {names.get(name, name): given for name, given in GIVEN.items()}


def test_a_renamed_file_keeps_its_captions_metadata_bands_and_tile_sizes(client, photos):
    client.index(photos / "0.png", tiling=Tiling(bands="3,2,1"), captions={"0": ["a quarry"]}, metadata={"site": "n"})
    client.index(photos / "0.png", tiling=Tiling("32px"))
    client.index(photos)
    before = client.get(str(photos / "0.png"))
    (photos / "0.png").rename(photos / "moved.png")
    for dry_run in (True, False):
        report = client.index(photos, prune=True, dry_run=dry_run)
        assert (report.moved, report.removed, report.planned_tiles, report.captioned_tiles) == (1, 1, 0, 0)
    assert before.items == 5
    assert client.get(str(photos / "moved.png")) == replace(before, id=str(photos / "moved.png"))


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize("step", [1, 10], ids=["renumbered", "renamed"])
def test_shards_in_any_order_keep_what_was_typed(indexed, photos, order, step):
    expected = rename(photos, {f"{seed}.png": f"{seed + step}.png" for seed in range(6)})
    reports = [indexed.index(photos, prune=True, shard=Shard(index, 2)) for index in order]
    assert typed(indexed, photos) == expected
    assert [(each.planned_tiles, each.captioned_tiles, each.skipped) for each in reports] == [(0, 0, [])] * 2


def test_swapped_files_swap_their_captions_even_if_one_has_none(indexed, photos):
    indexed.update(str(photos / "1.png"), captions=[], metadata={})
    expected = rename(photos, {"0.png": "1.png", "1.png": "0.png"}) | {"0.png": ()}
    assert indexed.index(photos).captioned_tiles == 0
    assert typed(indexed, photos) == expected


def test_a_file_renamed_outside_the_area_of_a_run_keeps_what_was_typed(indexed, photos):
    expected = rename(photos, {"0.png": "moved.png"})
    indexed.index(photos, prune=True, within=mapping(box(10, 10, 11, 11)), metadata={"district": "east"})
    assert typed(indexed, photos) == expected


def test_a_renamed_folder_leaves_no_duplicates(indexed, photos, archive, capsys, monkeypatch):
    renamed = photos.rename(photos.with_name("renamed"))
    done = invoke(["index", renamed, "--archive", archive], capsys, monkeypatch)
    assert (done.status, typed(indexed, renamed)) == (0, GIVEN)
    assert "No tiles to caption" in done.err
    assert "Moved, with their captions and metadata: 6 files" in done.out


def test_equal_files_in_a_renamed_folder_each_keep_their_own_captions(client, tmp_path):
    for name in "abc":
        write_pictures(tmp_path / "old" / name, 1)
    client.index(tmp_path / "old", captions={f"{name}/0.png": [name] for name in "abc"})
    client.index((tmp_path / "old").rename(tmp_path / "new"))
    assert typed(client, tmp_path / "new") == {f"{name}/0.png": (name,) for name in "abc"}


def test_a_file_that_is_pruned_before_it_is_found_elsewhere_keeps_what_was_typed(indexed, photos, tmp_path):
    (photos / "0.png").rename(tmp_path / "elsewhere.png")
    assert indexed.index(photos, prune=True).removed == 1
    (photos / "0.png").write_bytes(picture(20))
    indexed.index([photos, tmp_path / "elsewhere.png"])
    assert typed(indexed, photos) == GIVEN | {"0.png": (), str(tmp_path / "elsewhere.png"): GIVEN["0.png"]}


@pytest.mark.usefixtures("either_store")
def test_a_pruned_file_comes_back_whole_unless_it_was_removed(client, photos, archive, tiny, capsys, monkeypatch):
    client.index(photos, metadata={"site": "north"})
    for seed in (0, 1):
        (photos / f"{seed}.png").unlink()
    client.index(photos, prune=True)
    assert client.status().sources == len(client.search("field")) == 4
    monkeypatch.setenv("SKYCAPTION_ARCHIVE", str(archive))
    monkeypatch.setenv("SKYCAPTION_MODEL", str(tiny))
    assert invoke(["remove", photos / "1.png"], capsys, monkeypatch).status == 0
    client.index(write_pictures(photos, 2))
    assert [typed(client, photos)[name] for name in ("0.png", "1.png")] == [("north",), ()]


def test_a_copy_takes_over_only_when_the_original_goes(indexed, photos):
    shutil.copy(photos / "0.png", photos / "copy.png")
    (photos / "0.png").touch()
    assert (indexed.index(photos).moved, typed(indexed, photos)) == (0, GIVEN | {"copy.png": ()})
    (photos / "0.png").unlink()
    indexed.index(photos, prune=True)
    assert typed(indexed, photos) == {name.replace("0", "copy"): given for name, given in GIVEN.items()}


def test_a_copy_takes_over_even_if_it_was_touched_meanwhile(indexed, photos):
    indexed.index(copy := shutil.copy(photos / "0.png", photos / "copy.png"))
    copy.touch()
    (photos / "0.png").unlink()
    indexed.index(photos, prune=True)
    assert typed(indexed, photos)["copy.png"] == GIVEN["0.png"]


def test_what_a_copy_cannot_take_over_waits_for_the_original(indexed, photos, tmp_path):
    indexed.index(shutil.copy(photos / "0.png", photos / "copy.png"), captions={"copy.png": ["my own"]})
    (photos / "0.png").rename(tmp_path / "away.png")
    assert indexed.index(photos, prune=True).removed == 1
    (tmp_path / "away.png").rename(photos / "back.png")
    indexed.index(photos)
    assert [typed(indexed, photos)[name] for name in ("copy.png", "back.png")] == [("my own", "north"), GIVEN["0.png"]]


def test_of_several_copies_each_original_gets_one(client, photos):
    for name in "abcd":
        shutil.copy(photos / "0.png", photos / f"{name}.png")
    client.index(photos, captions={"a.png": ["a"], "b.png": ["b"]})
    for name in "ab":
        (photos / f"{name}.png").unlink()
    assert client.index(photos, prune=True).moved == 2
    assert sorted(filter(None, typed(client, photos).values())) == [("a",), ("b",)]


def test_whatever_is_done_to_files_each_picture_keeps_what_was_typed(indexed, photos):
    """Names are shuffled, and files are written anew, as a move to another disk would."""
    chance, by_content = random.Random(0), {(photos / name).read_bytes(): given for name, given in GIVEN.items()}
    for _ in range(12):
        files = chance.sample(sorted(photos.iterdir()), chance.randint(1, 6))
        free = [path for number in range(9) if not (path := photos / f"{number}.png").exists()]
        names = chance.sample([path.name for path in (*files, *free)], len(files))
        rename(photos, dict(zip((path.name for path in files), names, strict=True)))
        for name in chance.sample(names, len(names) // 2):
            shutil.copy(photos / name, photos / ".new").rename(photos / name)
        count = chance.randint(1, 3)
        for index in chance.sample(range(count), count):
            assert indexed.index(photos, prune=True, shard=Shard(index, count)).skipped == []
        assert typed(indexed, photos) == {path.name: by_content[path.read_bytes()] for path in photos.iterdir()}


def test_a_copy_from_a_disk_that_is_not_mounted_leaves_the_original_and_says_so(indexed, photos, tmp_path):
    copies, notes = shutil.copytree(photos, tmp_path / "copies"), Notes()
    photos.rename(tmp_path / "unmounted")
    indexed.index(copies, progress=notes)
    assert typed(indexed, copies) == GIVEN | {str(photos / name): given for name, given in GIVEN.items()}
    assert "skycaption remove" in notes.heard[str(photos)]


def test_a_moved_file_keeps_its_windows_under_a_new_default(client, tmp_path, monkeypatch):
    scene = write_raster(tmp_path / "scene.tif", noise(1024, 512))
    client.index(scene, tiling=Tiling(overlap=0))
    windows = {item.window for item in client.items()}
    monkeypatch.setattr(grid, "DEFAULT_METRES", 2 * grid.DEFAULT_METRES)
    assert client.index(scene.rename(tmp_path / "moved.tif")).captioned_tiles == 0
    assert {item.window for item in client.items()} == windows
