"""Properties of the squares that two dates are compared by."""

import numpy as np
import pytest
import shapely
from scipy import ndimage

from matcher_svc.changes.patterns import Light, sameness
from matcher_svc.changes.regions import regions
from matcher_svc.changes.squares import SQUARE
from skycaption_lab.training.metric import telling_axes

SIDE = 14


@pytest.mark.parametrize("seed", range(5))
def test_regions_are_the_connected_squares_of_each_kind(seed):
    rng = np.random.default_rng(seed)
    kinds = rng.choice(3, (20, 25), p=(0.5, 0.3, 0.2))
    rows, columns = np.nonzero(kinds)
    squares = np.zeros(len(rows), SQUARE)
    squares["at"], squares["kind"] = np.column_stack([columns, rows]) - 10**7, kinds[rows, columns]
    found = list(regions(None, 1.0, rng.permutation(squares)))
    labels = [ndimage.label(kinds == kind, np.ones((3, 3)))[0] for kind in (1, 2)]
    assert sorted(len(each.squares) for each in found) == sorted(
        np.hstack([np.bincount(own.flat)[1:] for own in labels])
    )
    for region in found:
        assert region.outline().is_valid
        assert region.outline().area == len(region.squares)
        assert shapely.contains_xy(region.outline(), *(region.squares["at"] + 0.5).T).all()


def test_a_pattern_that_is_only_relit_and_nudged_loses_its_odds_and_another_keeps_them():
    rng = np.random.default_rng(0)
    one, other = (120 + 150 * ndimage.gaussian_filter(rng.normal(size=(56, 56)), 1) / 3 for _ in range(2))
    home, squares = np.zeros((SIDE, SIDE), np.intp), np.argwhere(np.ones((8, 8))) + 3
    frames = np.array([[(SIDE, 0), (0, SIDE), (0, 0)]], np.float64)

    def lost(later):
        dates = [Light(each[None].astype(np.uint8), frames, home) for each in (one, later)]
        return sameness(dates[0], squares, dates[1], squares)

    assert lost(0.6 * np.roll(one, (2, -1), (0, 1)) + 40).min() > 3
    assert lost(other).mean() < 0.01


def test_the_learnt_axes_ignore_a_wide_spread_that_unchanged_ground_has_too():
    rng = np.random.default_rng(0)
    changed = rng.random(4000) < 0.2
    differences = rng.normal(size=(4000, 40)) * np.r_[10, np.ones(39)]
    differences[changed, 1] *= 6
    weights = np.linalg.norm(telling_axes(differences, changed, np.ones(changed.sum())), axis=1)
    assert weights[1] > 5 * weights[0]
