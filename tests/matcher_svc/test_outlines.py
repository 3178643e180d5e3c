import numpy as np
import pytest
import shapely
from scipy.spatial.distance import pdist

from matcher_svc.things.outlines import points_to_outline, settle
from skycaption.model.config import CloserConfig
from skycaption.values import Outline

CONFIG = CloserConfig()
EVEN = np.full((14, 14), 1.0)


def outline(x, y, width=0.1, height=0.2, quality=0.8):
    return Outline(shapely.box(x, y, x + width, y + height), quality)


def settled(outlines, *earlier):
    rows = np.array(earlier).reshape(-1, 3)
    return settle(outlines, EVEN, rows[:, :2], rows[:, 2], CONFIG)


@pytest.mark.parametrize("seed", range(5))
def test_points_are_a_cell_apart_and_start_at_the_highest(seed):
    strengths = np.random.default_rng(seed).normal(-3, 2, (14, 14))
    strengths[3, 9] = 9
    points = 14 * points_to_outline(strengths, CONFIG)
    assert points[0] == pytest.approx((9.5, 3.5), abs=0.3)
    assert pdist(points).min() >= 0.999
    assert len(points_to_outline(strengths - 20, CONFIG)) == 0


def test_a_row_is_split_and_its_members_bear_each_other_out():
    row, group = [outline(x, 0.3) for x in (0.2, 0.35, 0.5)], outline(0.2, 0.3, width=0.4, quality=0.6)
    things = settled([group, *row], (0.4, 0.4, 0.9))
    assert [each.shape for each in things] == [each.shape for each in row]
    assert [each.earlier for each in things] == [[], [0], []]
    (alone,) = settled(row[:1], (0.9, 0.9, 0.9))
    assert alone.match < 0.5 < things[0].match < things[1].match


def test_what_touches_a_likelier_thing_of_another_size_is_doubted():
    whole, earlier = outline(0.2, 0.3), (0.25, 0.4, 0.9)
    beside, apart = (settled([whole, outline(x, 0.3, 0.04, 0.04, 0.7)], earlier)[1] for x in (0.305, 0.6))
    assert beside.match < apart.match / 3


def test_what_the_edge_cuts_is_left_to_another_window_unless_it_was_found_here():
    cut = outline(0, 0.3)
    assert settled([cut], (0.5, 0.5, 0.9)) == settled([], (0.5, 0.5, 0.9)) == []
    assert [each.earlier for each in settled([cut], (0.05, 0.4, 0.9))] == [[0]]
