import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from matcher_svc.index import Index, segment, state
from skycaption.errors import InvalidInputError
from skycaption.values import Bag
from tests.matcher_svc.index.world import MODES, World, assert_top


@pytest.mark.parametrize("max_rows", [50, segment.MAX_ROWS])
def test_every_add_and_delete_shows_in_the_next_search(max_rows, monkeypatch):
    monkeypatch.setattr(segment, "MAX_ROWS", max_rows)
    monkeypatch.setattr(state, "MAX_ROWS", max_rows)
    world, index, held = World(0), Index(), []
    for revision in range(1, 61):
        removed = world.random.integers(1, 25, world.random.integers(4)).tolist()
        added = world.entries(int(world.random.choice([0, 1, 3, 10, 120], p=[0.2, 0.3, 0.2, 0.2, 0.1])))
        gone = [entry for entry in held if entry.source in removed]
        added = [replace(new, key=old.key) for new, old in zip(added, gone, strict=False)] + added[len(gone) :]
        used = {word for entry in added for bag in entry.bags for word in bag.words}
        index.apply(revision, {word: world.words[word] for word in sorted(used)}, iter(removed), iter(added))
        held = [entry for entry in held if entry.source not in removed] + added

        query = world.query(list(MODES)[revision % len(MODES)])
        result, everything = index.search(query, 10), world.exhaustive(query, held)
        assert (index.revision, result.revision, len(index)) == (revision, revision, len(held))
        assert_top(result.matches, everything, 10)
        filtered = index.search(query, 10, only=np.arange(0, world.keys + 1, 2)).matches
        assert_top(filtered, [match for match in everything if match.key % 2 == 0], 10)


def test_small_changes_leave_few_segments_and_no_dead_weight():
    world, index = World(1), Index()
    for source in range(1, 301):
        index.apply(source, world.words, [], [world.entry(source, [world.bag()])])
    assert len(index._state.segments) <= 5
    index.apply(301, {}, range(1, 291), [])
    assert sum(part.rows for part in index._state.segments) <= 2 * len(index) == 20


def test_a_known_word_keeps_its_vector():
    world = World(2)
    index = world.index([])
    index.apply(2, {"w000": world.words["w001"]}, [], [])
    np.testing.assert_array_equal(index.word_vectors(["w000"])["w000"], world.words["w000"])


@pytest.mark.parametrize(
    "change",
    [
        {"id": b"short"},
        {"vector": np.ones(3, np.float16)},
        {"vector": np.full(37, np.nan, np.float16)},
        {"vector": np.full(37, np.inf, np.float16)},
        {"generated": ()},
        {"generated": (Bag((), np.empty(0)),)},
        {"generated": (Bag(("unknown",), np.ones(1)),)},
        {"generated": (Bag(("w000",), np.array([0.5])),)},
        {"generated": (Bag(("w000",), np.array([0.5, 0.5])),)},
    ],
)
def test_a_refused_change_changes_nothing(change):
    world = World(3)
    index, query = world.index(world.entries(30)), world.query("hybrid")
    before = index.search(query, 30)
    entries = [*world.entries(3), replace(world.entry(1, [world.bag()]), **change)]
    with pytest.raises(InvalidInputError):
        index.apply(2, {"new": world.words["w000"]}, range(10), entries)
    assert index.search(query, 30) == before
    assert index.word_vectors(["new"]) == {}


def test_readers_see_whole_revisions_while_a_writer_works():
    world = World(4)
    versions = {revision: world.entries(40, sources=[revision % 5 + 1]) for revision in range(1, 41)}
    query, index, done = world.query("hybrid"), Index(), threading.Event()
    index.apply(1, world.words, [], versions[1])
    searched = threading.Semaphore(0)

    def read():
        results = []
        while not done.is_set():
            results.append(index.search(query, 15))
            searched.release()
        return results

    with ThreadPoolExecutor(3) as pool:
        readers = [pool.submit(read) for _ in range(3)]
        try:
            for revision in range(2, 41):
                while searched.acquire(blocking=False):
                    pass
                assert all(searched.acquire(timeout=120) for _ in range(4))
                index.apply(revision, {}, [revision % 5 + 1], versions[revision])
        finally:
            done.set()
    results = [result for reader in readers for result in reader.result()]

    expected = {}
    for revision in versions:
        held = [entry for recent in range(max(revision - 4, 1), revision + 1) for entry in versions[recent]]
        expected[revision] = world.index(held).search(query, 15).matches
    assert {result.revision for result in results} >= set(range(1, 40))
    assert all(result.matches == expected[result.revision] for result in results)


def test_a_search_answers_in_the_middle_of_a_change():
    world = World(5)
    index, query = world.index(world.entries(20)), world.query()
    before, during = index.search(query, 50), []

    def entries():
        yield from world.entries(5)
        with ThreadPoolExecutor(1) as pool:
            during.append(pool.submit(index.search, query, 50).result(timeout=120))

    index.apply(2, {}, range(1, 21), entries())
    assert during == [before]
    assert len(index.search(query, 50).matches) == 5
