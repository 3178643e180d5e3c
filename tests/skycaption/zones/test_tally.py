"""Counting into polygons."""

import json

import numpy as np
import pytest
import shapely
from shapely import box

from skycaption import limits
from skycaption.client.results.zones import Zones
from skycaption.common.v1.zones_pb2 import Counted
from skycaption.errors import InvalidInputError
from skycaption.zones.polygons import Polygons
from tests.support.parcels import counted, in_degrees, parcels

GROUND = box(0, 0, 300, 300)
BOW_TIE = shapely.Polygon([(0, 0), (20, 20), (20, 0), (0, 20)])


def zones_of(shapes, things, ground=GROUND, **options):
    outline = json.loads(shapely.to_geojson(in_degrees(ground)))
    return Zones(Polygons.of(parcels(shapes)), things, outline, **options)


def figures(zones, *names):
    return [tuple(getattr(zone, name) for name in names) for zone in zones]


def test_an_object_is_whole_in_one_polygon_and_an_area_is_cut():
    shapes, across = [box(0, 0, 20, 20), box(20, 0, 40, 20)], box(12, 0, 22, 10)
    assert figures(zones_of(shapes, [counted(across)]), "count", "square_metres") == [(1, 100), (0, 0)]
    cut = zones_of(shapes, [counted(across, extended=True)])
    assert figures(cut, "count", "square_metres") == [(1, 80), (0, 20)]
    assert [zone.share for zone in cut] == pytest.approx([0.2, 0.05], rel=2e-3)
    assert sum(zone.count for zone in zones_of(shapes, [counted(box(15, 0, 25, 10))])) == 1


def test_ground_that_was_not_searched_has_no_count():
    zones = zones_of([box(0, 0, 20, 20), box(295, 0, 315, 20), box(400, 0, 420, 20)], [])
    assert figures(zones, "count", "share", "searched_share") == [(0, 0, 1), (0, 0, 0.25), (None, None, 0)]
    assert zones.notes == [
        "Not searched, and so with no count: 1 of 3 (feature 3).",
        "Only partly searched: 1 of 3 (feature 2).",
    ]
    assert "No polygon lies on the imagery" in zones_of([box(400, 0, 420, 20)], []).notes[-1]


def test_doubtful_things_and_those_with_no_place_add_to_no_count():
    things = [counted(box(1, 1, 3, 3), doubtful=True), Counted(), counted(box(50, 1, 53, 3))]
    zones = zones_of([box(0, 0, 20, 20)], things)
    assert figures(zones, "count", "doubtful", "square_metres") == [(0, 1, 0)]
    assert (zones.outside_count, zones.outside_square_metres) == (2, 6)


def test_changes_are_told_apart_by_kind():
    things = [counted(box(1, 1, 3, 3), kind="CHANGE_KIND_APPEARED"), counted(box(5, 5, 8, 8), kind=2)]
    zones = zones_of([box(0, 0, 20, 20)], things, of_changes=True)
    names = "count", "appeared", "appeared_square_metres", "vanished", "vanished_square_metres"
    assert figures(zones, *names) == [(2, 1, 4, 1, 9)]


def test_invalid_overlapping_and_empty_polygons_keep_their_rows_and_are_named():
    flat = box(110, 10, 120, 20)
    shapes = [BOW_TIE, box(100, 0, 200, 100), flat, flat, shapely.Point(5, 50), None]
    things = [counted(box(1, 9, 3, 11)), counted(box(17, 9, 19, 11)), counted(box(111, 11, 113, 13))]
    zones = zones_of(shapes, things)
    assert [zone.count for zone in zones] == [2, 0, 1, None, None, None]
    assert zones[0].remark == "It was repaired (self-intersection)."
    assert zones[3].remark.startswith("The ground that it shares with feature 3 is counted there.")
    assert [note.partition(": ")[2] for note in zones.notes] == [
        "1 of 6 (feature 1).",
        "3 of 6 (feature 2, feature 3, feature 4).",
        "2 of 6 (feature 5, feature 6).",
    ]


def test_neighbours_that_only_meet_do_not_overlap():
    seeds = shapely.multipoints(np.random.default_rng(0).uniform(0, 300, (60, 2)))
    cells = shapely.intersection(shapely.get_parts(shapely.voronoi_polygons(seeds)), GROUND.buffer(-1))
    bent = [box(0, 0, 50, 50).difference(box(10, 10, 50, 40)), box(10, 10, 50, 25), box(10, 25, 50, 40)]
    assert zones_of(cells, []).notes == zones_of(bent, []).notes == []


@pytest.mark.parametrize("seed", range(6))
def test_rows_add_up_to_the_whole_whatever_the_polygons(seed):
    random = np.random.default_rng(seed)
    shapes = list(shapely.polygons(random.uniform(0, 200, (25, 1, 2)) + random.uniform(0, 100, (25, 5, 2))))
    forest = shapely.union_all(shapely.buffer(shapely.points(random.uniform(20, 280, (60, 2))), 18))
    areas = [counted(each, extended=True) for each in shapely.get_parts(forest)]
    corners = random.uniform(0, 290, (200, 2))
    objects = [counted(each) for each in box(*corners.T, *(corners + 4).T)]
    covered = shapely.union_all(shapely.make_valid(shapes, method="structure"))
    for things, inside in (
        (areas, forest.intersection(covered).area),
        (objects, 16 * shapely.contains_xy(covered, *(corners + 2).T).sum()),
    ):
        zones = zones_of(shapes, things)
        assert sum(zone.count or 0 for zone in zones) + zones.outside_count == len(things)
        assert (summed := sum(zone.square_metres or 0 for zone in zones)) == pytest.approx(inside, rel=1e-3)
        assert summed + zones.outside_square_metres == pytest.approx(sum(each.square_metres for each in things), abs=1)


def test_a_heap_of_copies_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "ZONE_OVERLAPS", 100)
    with pytest.raises(InvalidInputError, match="Over 100 pairs"):
        zones_of([box(0, 0, 9, 9)] * 20, [])
