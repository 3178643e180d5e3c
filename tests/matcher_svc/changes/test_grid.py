"""Properties of the grid that two dates are compared on."""

import numpy as np
import pytest
import shapely
from scipy import ndimage

from matcher_svc.changes.mosaics import Mosaic
from matcher_svc.changes.patterns import Light, sameness
from matcher_svc.changes.regions import regions
from matcher_svc.changes.squares import SQUARE
from matcher_svc.grid.overlaps import BLOCK, overlaps
from matcher_svc.grid.projection import Tiles, from_degrees, metres_a_unit, to_degrees
from skycaption.imagery import earth
from skycaption_lab.training.metric import telling_axes

SIDE = 14


def tiles_at(origins, side=SIDE):
    frames = np.array([[(side, 0), (0, side), origin] for origin in origins], np.float64)
    return Tiles(np.empty(len(frames), object), frames, np.zeros(len(frames), np.int64))


@pytest.mark.parametrize("seed", range(8))
def test_cells_that_hold_their_own_places_give_each_square_its_place_at_any_turn_and_size(seed):
    rng = np.random.default_rng(seed)
    turn, cell, mirror = rng.uniform(0, 7), rng.choice([0.3, 0.5, 1, 2]), rng.choice([-1, 1])
    axes = SIDE * cell * np.array([[np.cos(turn), np.sin(turn)], [-mirror * np.sin(turn), mirror * np.cos(turn)]])
    frames = np.array([[*axes, 30 + rng.uniform(size=2) - axes.sum(0) / 2]])
    shares = (np.stack(np.meshgrid(np.arange(SIDE), np.arange(SIDE)), -1).reshape(-1, 2) + 0.5) / SIDE
    mosaic = Mosaic.of(frames, np.zeros(1, np.int64), np.zeros((1, SIDE, SIDE), np.bool_), np.array([60, 64]))
    laid = mosaic.laid((shares @ axes + frames[0, 2]).astype(np.float32))
    rows, columns = np.nonzero(ndimage.minimum_filter(mosaic.home, 3) == 0)
    assert len(rows) > 0
    assert abs(laid[rows, columns] - np.column_stack([columns, rows]) - 0.5).max() < 0.15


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


def test_the_work_on_a_long_slanting_survey_grows_with_its_length_and_not_its_bounds():
    def squares(count):
        tiles = tiles_at([(10 * step, 10 * step) for step in range(count)])
        (overlap,) = overlaps(tiles, tiles)
        return sum((block.last - block.first).prod() for block in overlap.blocks(1.0, 3))

    assert squares(4000) < 4.2 * squares(1000) < 4.2 * 2 * BLOCK * 10 * 1000


@pytest.mark.parametrize("latitude", [-80, -33, 0, 52, 89])
def test_the_plane_measures_as_the_ellipsoid_does(latitude):
    points = from_degrees(degrees := np.array([(10, latitude), (10.001, latitude + 0.001)]))
    assert to_degrees(points) == pytest.approx(degrees)
    area = abs(np.diff(points, axis=0).prod()) * metres_a_unit(points[:, 1].mean()) ** 2
    assert area == pytest.approx(1e-6 * earth.square_metres_a_degree(latitude + 0.0005), rel=1e-4)


def test_a_pattern_that_is_only_relit_and_nudged_loses_its_odds_and_another_keeps_them():
    rng = np.random.default_rng(0)
    one, other = (120 + 150 * ndimage.gaussian_filter(rng.normal(size=(56, 56)), 1) / 3 for _ in range(2))
    home, squares = np.zeros((SIDE, SIDE), np.intp), np.argwhere(np.ones((8, 8))) + 3

    def lost(later):
        dates = [Light(each[None].astype(np.uint8), tiles_at([(0, 0)]).frames, home) for each in (one, later)]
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
