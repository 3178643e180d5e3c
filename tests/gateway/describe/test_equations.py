"""The paper's equations on a case that is small enough to work out here.

Without stop words:  farm = horse 3, field 1, runs 1, rider 1, grass 2  (8 words)
                     shop = sale 3, horse 1                              (4 words)
                     all  = horse 4, sale 3, grass 2, field 1, runs 1, rider 1  (12 words)
"""

import pytest

from gateway.describe.equations import choose, distribution, page_score, sentence_score, weighted_score
from gateway.describe.page_text import Page

LONG, SHORT, GRASS = "The horse runs in a field with a horse.", "A rider on a horse.", "Grass, and more grass."
FARM = Page("farm", (), (LONG, SHORT, GRASS))
SHOP = Page("shop", (), ("Sale! Sale! Sale!", "A horse."))
OVERALL = distribution([*FARM.sentences, *SHOP.sentences])


def test_the_distribution_leaves_out_stop_words():
    counts = {"horse": 4, "sale": 3, "grass": 2, "field": 1, "runs": 1, "rider": 1}
    assert pytest.approx({word: count / 12 for word, count in counts.items()}) == OVERALL


def test_equation_1_sums_over_the_likeliest_words_of_the_page():
    assert page_score(FARM, OVERALL, 1) == pytest.approx(3 / 8 * 4 / 12)
    assert page_score(FARM, OVERALL, 2) == pytest.approx(3 / 8 * 4 / 12 + 2 / 8 * 2 / 12)
    assert page_score(SHOP, OVERALL, 2) == pytest.approx(3 / 4 * 3 / 12 + 1 / 4 * 4 / 12)


def test_equation_2_counts_a_word_each_time_and_so_rewards_length():
    assert sentence_score(LONG, OVERALL) == pytest.approx((4 + 1 + 1 + 4) / 12)
    assert sentence_score(SHORT, OVERALL) == pytest.approx((1 + 4) / 12)


def test_equation_3_weighs_words_by_the_area_of_their_objects():
    areas = {"horse": 0.1, "rider": 0.6}
    assert weighted_score(LONG, OVERALL, areas) == pytest.approx(2 * 4 / 12 * 0.1)
    assert weighted_score(SHORT, OVERALL, areas) == pytest.approx(1 / 12 * 0.6 + 4 / 12 * 0.1)
    assert weighted_score(GRASS, OVERALL, areas) == 0


def test_the_sentence_comes_from_the_page_that_equation_1_picks():
    assert [(each.text, each.page) for each in choose([FARM, SHOP], {"horse": 0.5}, 2)] == [
        ("A horse.", "shop"),
        ("Sale! Sale! Sale!", "shop"),
    ]


def test_the_number_of_words_can_change_the_page():
    peaked, even = Page("peaked", (), ("cat cat cat owl",)), Page("even", (), ("dog fox " * 4,))
    # With one word 3/4 * 3/12 beats 1/2 * 4/12, and with two 10/48 loses to 16/48.
    assert [choose([peaked, even], {}, words)[0].page for words in (1, 2)] == ["peaked", "even"]


def test_areas_overrule_length_and_with_no_objects_equation_2_decides():
    assert choose([FARM], {"horse": 0.1, "rider": 0.6}, 5)[0].text == SHORT
    best = choose([FARM], {}, 5)[0]
    assert (best.text, best.score) == (LONG, pytest.approx((3 + 1 + 1 + 3) / 8))
