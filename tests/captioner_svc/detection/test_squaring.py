"""Rounded outlines of drawn roofs get their corners back."""

import numpy as np
import pytest
import shapely
from shapely import affinity

from captioner_svc.detection.squaring import squared
from skycaption.model.detection import WINDOW
from tests.support.gardens import RED, drawn, iou


def rounded(shape, radius=8):
    return shape.buffer(-radius).buffer(1.5 * radius).buffer(-radius / 2)


@pytest.mark.parametrize("seed", range(12))
def test_a_roof_gets_its_corners_at_any_angle(seed):
    chance = np.random.default_rng(seed)
    width, height = chance.uniform(44, 90, 2)
    plain = shapely.box(200, 200, 200 + width, 200 + height)
    winged = plain.difference(affinity.translate(plain, 0.55 * width, 0.55 * height))
    for upright, corners in ((plain, 4), (winged, 6)):
        roof = affinity.rotate(upright, chance.uniform(0, 360))
        (outline,) = squared([rounded(roof)], drawn((roof, RED)))
        assert len(outline.exterior.coords) - 1 == corners
        assert iou(outline, roof) > 0.88


def test_a_round_hut_stays_round():
    hut = shapely.Point(200, 200).buffer(26)
    assert squared([hut], drawn((hut, RED))) == [hut]


def test_no_corner_leaves_the_window_and_a_sliver_is_left_alone():
    window = shapely.box(0, 0, WINDOW, WINDOW)
    roof, sliver = affinity.rotate(shapely.box(-6, 100, 60, 150), 20), shapely.box(300, 300, 300.2, 340)
    outline, other = squared([rounded(roof).intersection(window), sliver], drawn((roof, RED)))
    assert window.covers(outline)
    assert iou(outline, roof.intersection(window)) > 0.9
    assert other == sliver
