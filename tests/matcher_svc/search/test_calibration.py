import numpy as np
import pytest

from matcher_svc.catalog.cells import read_cells, store_cells
from matcher_svc.catalog.rows import Box
from matcher_svc.search.calibration import Calibrated, Spot, spots_in
from matcher_svc.search.overlaps import Listed, View
from skycaption.imagery.grid import Grid
from skycaption.values import CELL_WIDTH, Calibration, Cells

FIRST_NUMBER = np.eye(CELL_WIDTH, dtype=np.float32)[0]
WINDOW = Box(1000, 2000, 280, 140)


def spots(scores, match=0.9):
    codes = np.zeros((14, 14, CELL_WIDTH), np.int8)
    for (row, column), score in scores.items():
        codes[row, column, 0] = score
    return spots_in(Cells(codes, ()), WINDOW, FIRST_NUMBER, match, Calibration(spot_odds=4, spot_slope=1))


def test_spots_are_the_strong_peaks_in_the_sources_own_pixels():
    found = spots({(2, 10): 40, (9, 3): 38, (13, 13): 20})
    assert [(spot.x, spot.y) for spot in found] == [(1210, 2025), (1070, 2095)]
    assert 0.9 > found[0].match > found[1].match > 0.5


def test_a_thing_between_two_cells_has_one_spot_between_them():
    (spot,) = spots({(5, 5): 40, (5, 6): 39})
    assert 1110 < spot.x < 1120
    assert spot.y == 2055


def test_a_flat_top_is_one_spot():
    assert len(spots({(5, 5): 40, (5, 6): 40, (6, 5): 40})) == 1


def test_a_low_hit_keeps_only_its_best_spot():
    assert [spot.cell for spot in spots({(0, 0): 40, (9, 3): 40}, match=0.2)] == [0]


@pytest.mark.parametrize("seed", range(5))
def test_cells_come_back_from_the_catalog_as_they_were_and_none_is_stored_twice(seed):
    rng = np.random.default_rng(seed)
    cells = Cells(rng.integers(-127, 128, (14, 14, CELL_WIDTH), np.int8), tuple(rng.permutation(196)[:12].tolist()))
    stored = store_cells(cells)
    again = read_cells(stored["key_cells"], stored["other_cells"])
    assert (again.codes.tobytes(), again.keys) == (cells.codes.tobytes(), cells.keys)
    assert sum(map(len, stored.values())) == cells.codes.size + 2 * 12


def view(box, *points, match=0.9):
    return View.of(Box(*box), Calibrated(match, tuple(Spot(x, y, match, 0) for x, y in points)))


@pytest.mark.parametrize("side", range(1900, 2600, 97))
def test_no_tile_of_a_default_grid_hides_another_that_shows_something_else(side):
    rng = np.random.default_rng(side)
    boxes = [(each.x, each.y, 320, 320) for each in Grid((side, side), (320, 320), 0).windows()]
    for make in (lambda box: View(Box(*box), ()), lambda box: view(box, (box[0] + 160, box[1] + 160))):
        listed = Listed()
        assert all(listed.take(make(boxes[at])) for at in rng.permutation(len(boxes)))


def test_a_thing_in_the_strip_that_two_tiles_share_is_listed_once():
    first = view((0, 0, 320, 320), (300, 100))
    assert not Listed([first]).take(view((280, 0, 320, 320), (305, 110)))
    assert Listed([first]).take(view((280, 0, 320, 320), (305, 110), (500, 200)))
    assert Listed([first]).take(view((280, 0, 320, 320), (305, 300)))
    assert not Listed(rejected=[first.box]).take(view((280, 0, 320, 320), (305, 300)))
    assert Listed(rejected=[first.box]).take(view((280, 0, 320, 320), (305, 110), (500, 200)))


def test_a_tile_that_mostly_repeats_another_is_listed_only_for_a_thing_of_its_own():
    first = view((0, 0, 320, 320), (100, 100))
    assert not Listed([first]).take(view((100, 0, 320, 320), (250, 250)))
    assert not Listed([first]).take(view((100, 0, 320, 320), (400, 250), match=0.1))
    assert Listed([first]).take(view((100, 0, 320, 320), (400, 250)))
