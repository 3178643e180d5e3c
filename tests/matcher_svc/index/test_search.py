from dataclasses import replace

import numpy as np
import pytest

from matcher_svc.index import Index
from skycaption.errors import InvalidInputError
from skycaption.values import Bag, Query
from tests.matcher_svc.index.world import MODES, World, assert_top, unit

each_mode = pytest.mark.parametrize("mode", MODES)


@each_mode
@pytest.mark.parametrize("seed", range(4))
def test_pruned_search_equals_exhaustive_search(mode, seed):
    world = World(seed, words=[5, 30, 60, 300][seed], word_width=[2, 3, 10, 50][seed])
    entries = world.entries(500)
    index = world.index(entries)
    for _ in range(5):
        query = world.query(mode)
        everything = world.exhaustive(query, entries)
        for k in (1, 10, 100, 10_000):
            assert_top(index.search(query, k).matches, everything, k)


@each_mode
def test_pruning_loses_nothing_among_thousands_of_items(mode):
    world = World(4, words=120)
    entries = world.entries(3000)
    index = world.index(entries)
    for _ in range(30):
        query = world.query(mode, world.bag(int(world.random.integers(1, 25))))
        unpruned = index.search(query, len(entries)).matches
        assert index.search(query, 10).matches == unpruned[:10]


@each_mode
@pytest.mark.parametrize("length", [1, 2, 7, 30])
def test_no_bound_rules_out_an_item_at_its_own_score(mode, length):
    world = World(length, words=80)
    world.words = {word: vector * np.float32(0.5 + world.random.random()) for word, vector in world.words.items()}
    query = world.query(mode, world.bag(length))
    index = world.index([*world.entries(200), world.entry(1, [query.bag])])
    for match in index.search(query, 201).matches:
        assert index.search(query, 1, only=np.array([match.key]), min_score=match.score).matches == [match]


def test_few_transport_problems_are_solved():
    world = World(5)
    index = world.index([world.entry(1, [world.bag()]) for _ in range(3000)])
    solves = [index.search(world.query(), 10).exact_solves for _ in range(20)]
    assert 10 <= np.median(solves) < 40


@pytest.mark.parametrize("length", [1, 8, 9, 60, 256])
def test_bags_of_any_length_are_exact(length):
    world = World(length, words=300)
    entries = [world.entry(1, [world.bag(size)]) for size in [1, 2, 7, 8, 9, 17, 60] * 4 + [256]]
    query = world.query(bag=world.bag(length))
    everything = world.exhaustive(query, entries)
    for k in (3, len(entries)):
        assert_top(world.index(entries).search(query, k).matches, everything, k)


@pytest.mark.parametrize("scale", [0.0, 1e-6, 1e4])
def test_word_vectors_of_any_scale_are_exact(scale):
    world = World(6)
    world.words = {word: vector * np.float32(scale * world.random.random()) for word, vector in world.words.items()}
    entries = world.entries(200)
    query = world.query()
    assert_top(world.index(entries).search(query, 10).matches, world.exhaustive(query, entries), 10)


def test_different_words_may_share_a_vector():
    world = World(7, words=12)
    vectors = list(world.words.values())
    world.words = {word: vectors[number % 4] for number, word in enumerate(world.words)}
    entries = world.entries(200)
    for _ in range(5):
        query = world.query()
        assert_top(world.index(entries).search(query, 10).matches, world.exhaustive(query, entries), 10)


def test_query_words_need_not_be_in_the_index_and_do_not_enter_it():
    world = World(8)
    entries = world.entries(200)
    index = world.index(entries)
    vectors = {"unseen": unit(world.random.normal(size=10)), "w000": world.words["w005"], "w001": world.words["w001"]}
    query = Query(Bag(tuple(vectors), np.array([0.5, 0.25, 0.25])), vectors, None, 1.0)
    assert_top(index.search(query, 10).matches, world.exhaustive(query, entries), 10)
    known = index.word_vectors(vectors)
    assert list(known) == ["w000", "w001"]
    np.testing.assert_array_equal(known["w000"], world.words["w000"])


def test_vectors_closer_than_the_int8_step_are_told_apart():
    world = World(9, image_width=768)
    base = world.vector()
    entries = world.entries(300)
    for at in range(0, 300, 2):
        entries[at] = replace(entries[at], vector=unit(base + 3e-5 * world.random.normal(size=768)).astype(np.float16))
    query = Query(None, {}, unit(base + 0.02 * world.random.normal(size=768)), 0.0)
    assert_top(world.index(entries).search(query, 10).matches, world.exhaustive(query, entries), 10)


def test_identical_captions_are_solved_once_and_ordered_by_id():
    world = World(10)
    bag = world.bag(5)
    entries = [world.entry(1, [Bag(bag.words, bag.weights.copy())]) for _ in range(3000)]
    # Ids that share their first half are ordered by the second.
    entries = [replace(entry, id=bytes([entry.key % 2 * 255] * 8) + entry.id[8:]) for entry in entries]
    result = world.index(entries).search(world.query(), 25)
    assert [match.id for match in result.matches] == sorted(entry.id for entry in entries)[:25]
    assert result.exact_solves == 1


@each_mode
@pytest.mark.parametrize("kept", [0, 1, 3, 100, 900])
def test_a_filter_applies_before_the_top_k(mode, kept):
    world = World(11)
    entries = world.entries(1000)
    chosen = [entries[at] for at in world.random.permutation(len(entries))[:kept]]
    only = np.array([10**12, *(entry.key for entry in chosen + chosen[:2]), -5], np.int64)
    query = world.query(mode)
    assert_top(world.index(entries).search(query, 10, only=only).matches, world.exhaustive(query, chosen), 10)


@each_mode
def test_pages_add_up_to_the_whole_ranking(mode):
    world = World(12, words=4)
    entries = world.entries(300)
    index = world.index([replace(entry, vector=entries[entry.key % 9].vector) for entry in entries])
    query = world.query(mode)
    paged = index.search(query, 7).matches
    while page := index.search(query, 7, after=(paged[-1].score, paged[-1].id)).matches:
        paged += page
    assert len(paged) == len(entries)
    assert paged == index.search(query, 1000).matches


@each_mode
def test_min_score_keeps_the_matches_that_reach_it(mode):
    world = World(13)
    index, query = world.index(world.entries(300)), world.query(mode)
    everything = index.search(query, 300).matches
    for bar in (everything[0].score, everything[40].score, np.inf, -np.inf):
        assert index.search(query, 300, min_score=bar).matches == [match for match in everything if match.score >= bar]


@each_mode
def test_shards_give_the_same_scores_to_the_last_bit(mode):
    world = World(14)
    entries = world.entries(600)
    whole = world.index(entries)
    world.words = dict(reversed(world.words.items()))
    shards = [world.index(reversed(entries[first::3])) for first in range(3)]
    for _ in range(10):
        query = world.query(mode)
        merged = [match for shard in shards for match in shard.search(query, 20).matches]
        assert sorted(merged, key=lambda match: (-match.score, match.id))[:20] == whole.search(query, 20).matches


def test_an_empty_index_finds_nothing():
    assert Index().search(World(15).query("hybrid"), 10).matches == []


@pytest.mark.parametrize(
    "change",
    [
        {"bag": None},
        {"bag": Bag((), np.empty(0))},
        {"bag": Bag(("w000",), np.array([0.5]))},
        {"bag": Bag(("w000", "w001"), np.array([1.0, np.nan]))},
        {"bag": Bag(("w000", "w001"), np.array([1.0]))},
        {"word_vectors": {}},
        {"word_vectors": dict.fromkeys(["w000", "w001"], np.ones(3, np.float32))},
        {"word_vectors": dict.fromkeys(["w000", "w001"], np.full(10, np.nan, np.float32))},
        {"vector": np.ones(3, np.float32)},
        {"vector": np.full(37, np.inf, np.float32)},
        {"wmd_weight": -1.0},
        {"wmd_weight": np.nan},
    ],
)
def test_a_malformed_query_is_refused(change):
    world = World(16)
    query = world.query("hybrid", Bag(("w000", "w001"), np.array([0.5, 0.5])))
    with pytest.raises(InvalidInputError):
        world.index(world.entries(5)).search(replace(query, **change), 10)


@pytest.mark.parametrize("options", [{"k": 0}, {"after": (0.0, b"short")}, {"min_score": np.nan}])
def test_malformed_options_are_refused(options):
    world = World(17)
    with pytest.raises(InvalidInputError):
        world.index(world.entries(5)).search(world.query(), **{"k": 10, **options})
