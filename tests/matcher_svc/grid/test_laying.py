"""Properties of tiles laid on a grid of the ground."""

import numpy as np
import pytest
from scipy import ndimage

from matcher_svc.grid.mosaic import Mosaic
from matcher_svc.grid.overlaps import BLOCK, overlaps
from matcher_svc.grid.projection import Tiles, from_degrees, metres_a_unit, to_degrees
from skycaption.imagery import earth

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


def test_a_square_is_from_the_preferred_tile_unless_that_is_blank_there():
    blank = np.zeros((2, SIDE, SIDE), np.bool_)
    blank[1, :, 4:8] = True
    mosaic = Mosaic.of(tiles_at([(0, 0), (2, 0)]).frames, np.array([0, 1.0]), blank, np.array([18, SIDE]))
    assert mosaic.home[7].tolist() == [0] * 2 + [1] * 4 + [0] * 4 + [1] * 6 + [-1] * 2
    assert np.allclose(mosaic.laid(np.repeat([1, 2], SIDE**2)[:, None])[..., 0], mosaic.home + 1)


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
