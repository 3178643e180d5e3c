import numpy as np
import pytest

from matcher_svc.index import Index
from matcher_svc.index.records import Entry
from matcher_svc.search.flows import Words
from skycaption.values import Bag, Query

WORDS = [f"word{number}" for number in range(60)]


def even(words):
    return Bag(tuple(words), np.full(len(words), 1 / len(words)))


CAPTION = even(WORDS[:9])


@pytest.fixture(scope="module")
def vectors():
    return dict(zip(WORDS, np.random.default_rng(0).normal(size=(len(WORDS), 300)).astype(np.float32), strict=True))


@pytest.fixture(scope="module")
def index(vectors):
    index = Index()
    index.apply(1, vectors, (), [Entry(1, 1, bytes(16), np.ones(8, np.float16), (CAPTION,))])
    return index


def test_a_caption_in_the_querys_own_words_is_at_no_distance(index, vectors):
    for word in WORDS:
        assert Words(even([word]), vectors, index, WORDS).transport(even([word])).distance == 0


def test_the_distance_shown_is_the_distance_ranked_by_whatever_else_is_on_the_page(index, vectors):
    query = even(WORDS[:7])
    (match,) = index.search(Query(query, vectors, None, 1.0), 1).matches
    for others in range(len(CAPTION.words), len(WORDS)):
        shown = Words(query, vectors, index, WORDS[:others]).transport(CAPTION).distance
        assert shown == pytest.approx(match.wmd, abs=1e-12)
