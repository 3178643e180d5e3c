"""An estimate is unbiased, and its interval holds the truth."""

import numpy as np
import pytest

from benchmarks.detection.estimates import check, figures, made_up
from matcher_svc.samples import design


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.mark.parametrize("expected", [np.zeros(30), np.r_[np.zeros(27), 1, 5, 1e6], np.arange(30.0)])
def test_every_square_is_drawn_as_often_as_its_chance_says_and_none_has_no_chance(expected, random):
    chances = design.chances_of(expected, random.uniform(0.2, 1, 30), 8)
    assert 0 < chances.min() <= chances.max() <= 1
    draws = [design.draw(expected, chances, random) for _ in range(3000)]
    assert all(len(set(each)) == 8 for each in draws)
    assert np.bincount(np.concatenate(draws), minlength=30) / 3000 == pytest.approx(chances, abs=0.035)


def test_likely_squares_are_drawn_more_often():
    assert (np.diff(design.chances_of(np.arange(30.0), np.ones(30), 8)) > 0).all()


@pytest.mark.parametrize("checked", [10, 6])
def test_a_detector_that_learns_the_checked_squares_by_heart_biases_nothing(checked, random):
    """It also overreacts to them. The second draw may be checked only in part."""
    true, first, ground = made_up("dense", "poor", random)
    totals = []
    for _ in range(1500):
        left, expected, draws = np.arange(len(true)), first.copy(), []
        for count in (10, checked):
            chances = design.chances_of(expected[left], ground[left], 10)
            drawn = design.draw(expected[left], chances, random)
            at = left[drawn[:count]]
            draws.append(
                design.Draw(len(left), 10, expected[left].sum(), chances[drawn[:count]], expected[at], true[at])
            )
            expected = first * (true[at].sum() / (first[at].sum() + 1))
            expected[at], left = true[at], np.delete(left, drawn)
        totals.append(design.estimate(draws).total)
    assert np.mean(totals) == pytest.approx(true.sum(), abs=3 * np.std(totals) / len(totals) ** 0.5)
    assert abs(first.sum() / true.sum() - 1) > 0.2


@pytest.mark.parametrize(
    ("ground", "detector", "widest"), [("towns", "good", 0.5), ("sparse", "good", 0.5), ("dense", "poor", 1)]
)
def test_the_interval_holds_the_truth_and_more_squares_halve_it(ground, detector, widest, random):
    found = figures([made_up(ground, detector, random) for _ in range(2)], random)
    assert min(found["holds"], found["more_hold"]) >= 0.9
    assert found["width"] < widest
    assert 0.4 < found["more_narrow"] < 0.6


def test_all_the_ground_gives_the_exact_count(random):
    population = made_up("sparse", "poor", random)
    true = population.true.sum()
    assert check(population, [20, 500], random) == (true, true, true, 0)


def test_squares_with_nothing_in_them_do_not_prove_that_there_is_nothing():
    nothing = design.Draw(1000, 20, 0, np.full(20, 0.02), np.zeros(20), np.zeros(20))
    total, low, high, _ = design.estimate([nothing])
    assert (total, low) == (0, 0)
    assert high == pytest.approx(3 * 1000 / 20, rel=0.05)
