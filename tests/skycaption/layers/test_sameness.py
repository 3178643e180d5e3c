"""When two things are the same."""

import numpy as np
import shapely
from shapely import affinity

from skycaption.layers.sameness import distinct, middles, same


def test_the_rule_is_the_same_from_either_side_and_leaves_no_two_alike():
    chance = np.random.default_rng(0)
    corners = chance.uniform(0, 100, (150, 2))
    shapes = shapely.box(*corners.T, *(corners + chance.uniform(2, 25, (150, 2))).T)
    table = np.array([same(shape, shapes) for shape in shapes])
    assert (table == table.T).all()
    things = distinct(shapes)
    assert sorted(at for thing in things for at in thing) == list(range(150))
    firsts = [thing[0] for thing in things]
    assert (table[np.ix_(firsts, firsts)] == np.eye(len(firsts))).all()
    assert all(table[thing[0], thing].all() for thing in things)


def test_boats_moored_aslant_stay_apart_and_a_wing_is_its_airplane():
    boats = [affinity.rotate(shapely.box(0, 4 * n, 12, 4 * n + 3.5), 45, origin=(0, 0)) for n in range(5)]
    assert len(distinct(boats)) == 5
    airplane = shapely.box(0, 18, 40, 22).union(wing := shapely.box(18, 0, 24, 18))
    assert same(airplane, [wing]).all()


def test_a_courtyard_is_not_its_buildings_middle():
    building = shapely.box(0, 0, 30, 30).difference(shapely.box(8, 8, 22, 22))
    assert building.contains(middles(building))
    assert not same(building, [shapely.box(13, 13, 17, 17)]).any()
