import numpy as np
import pytest

from matcher_svc.search.flows import Words
from skycaption.values import Bag
from tests.matcher_svc.index.world import World


def test_a_caption_in_the_querys_own_words_is_at_no_distance():
    world = World(0, word_width=300)
    index = world.index(world.entries(1))
    for word in world.words:
        bag = Bag((word,), np.ones(1))
        assert Words(bag, world.words, index, world.words).transport(bag).distance == 0


def test_the_distance_shown_is_the_distance_ranked_by_whatever_else_is_on_the_page():
    world = World(0, word_width=300)
    query, caption = world.query(bag=world.bag(7)), world.bag(9)
    index = world.index([world.entry(1, [caption])])
    (match,) = index.search(query, 1).matches
    for others in range(len(world.words)):
        page = [*caption.words, *list(world.words)[:others]]
        shown = Words(query.bag, world.words, index, page).transport(caption).distance
        assert shown == pytest.approx(match.wmd, abs=1e-12)
