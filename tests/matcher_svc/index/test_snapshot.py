import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from matcher_svc.index import Index, snapshot
from tests.matcher_svc.index.world import MODES, World, assert_top


@pytest.fixture
def path(tmp_path):
    world = World(0)
    world.index(world.entries(50)).save(tmp_path / "index", "archive")
    return tmp_path / "index"


def test_a_loaded_index_answers_alike_and_accepts_changes(tmp_path):
    world = World(1)
    world.words["caf\u00e9"] = world.words.pop("w059")
    entries = world.entries(300)
    index = world.index(entries[:280])
    index.apply(7, {}, [3], entries[280:])
    index.save(tmp_path / "index", "archive")
    loaded = Index.load(tmp_path / "index", "archive")
    assert (loaded.revision, len(loaded)) == (7, len(index))
    for mode in MODES:
        query = world.query(mode)
        assert loaded.search(query, 20) == index.search(query, 20)

    added = world.entries(200)
    loaded.apply(8, world.words, [3, 4], added)
    loaded.save(tmp_path / "index", "archive")
    query = world.query("hybrid")
    everything = world.exhaustive(query, [entry for entry in entries if entry.source not in (3, 4)] + added)
    assert_top(loaded.search(query, 20).matches, everything, 20)
    assert_top(Index.load(tmp_path / "index", "archive").search(query, 20).matches, everything, 20)


def test_an_empty_index_can_be_saved(tmp_path):
    Index().save(tmp_path / "index", "archive")
    assert len(Index.load(tmp_path / "index", "archive")) == 0


def test_a_snapshot_of_something_else_is_not_loaded(path, monkeypatch):
    assert Index.load(path, "another archive") is None
    assert Index.load(path.with_name("missing"), "archive") is None
    assert Index.load(path.parent, "archive") is None
    monkeypatch.setattr(snapshot, "LAYOUT", snapshot.LAYOUT + 1)
    assert Index.load(path, "archive") is None


def test_a_cut_or_a_flipped_bit_anywhere_is_noticed(path):
    data = path.read_bytes()
    for at in [*range(40), *range(40, len(data), 97), len(data) - 1]:
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]):
            path.write_bytes(damaged)
            assert Index.load(path, "archive") is None


def test_savers_and_loaders_do_not_disturb_each_other(path):
    def save_and_load(size):
        world = World(size)
        index, sizes = world.index(world.entries(size)), set()
        for _ in range(30):
            index.save(path, "archive")
            sizes.add(len(Index.load(path, "archive")))
        return sizes

    with ThreadPoolExecutor(3) as pool:
        assert set().union(*pool.map(save_and_load, [10, 20, 30])) <= {10, 20, 30}
    assert list(path.parent.iterdir()) == [path]


def test_a_failed_save_leaves_the_old_snapshot_and_no_litter(path, monkeypatch):
    def fill_the_disk(state, tag):
        yield b"part"
        raise OSError("No space left on device")

    monkeypatch.setattr(snapshot, "_pieces", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        Index().save(path, "archive")
    assert len(Index.load(path, "archive")) == 50
    assert list(path.parent.iterdir()) == [path]


def test_saving_clears_away_what_a_killed_saver_left(path):
    old, recent = path.with_name(".index.a.partial"), path.with_name(".index.b.partial")
    old.touch()
    recent.touch()
    os.utime(old, (0, 0))
    Index().save(path, "archive")
    assert set(path.parent.iterdir()) == {path, recent}
