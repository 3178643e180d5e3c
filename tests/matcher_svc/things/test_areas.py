"""From the windows' chances to areas, which must not show where the windows or the marks' shapes were cut."""

from io import BytesIO

import numpy as np
import pytest
import shapely
from PIL import Image
from scipy import ndimage

from matcher_svc.things.areas import joined
from matcher_svc.things.regions import stretches_in
from skycaption.common.v1.things_pb2 import Mark
from skycaption.layers.lessons import marked_ground
from skycaption.matcher.v1.matcher_pb2 import Frame
from skycaption.model.detection import WINDOW, area_zoom


def frame(levels, x, y, zoom=1.0):
    png, made = BytesIO(), Frame(x=x / zoom, y=y / zoom, zoom=zoom)
    Image.fromarray(levels).save(png, "PNG")
    made.seen.chances = png.getvalue()
    return made


@pytest.mark.parametrize(("seed", "zoom"), [(0, 1.0), (1, 0.5), (2, 2**-0.5)])
def test_windows_that_agree_give_back_the_ground_wherever_a_block_is_cut(seed, zoom):
    chance = np.random.default_rng(seed)
    ground = chance.integers(256, size=(700, 800), dtype=np.uint8)
    frames = [frame(ground[y : y + WINDOW, x : x + WINDOW], x, y, zoom) for x in (0, 352) for y in (0, 252)]
    (left, top), (right, bottom) = corners = chance.integers(0, 300, 2), chance.integers(400, 700, 2)
    np.testing.assert_allclose(joined(frames, *corners) * 256, ground[top:bottom, left:right], atol=0.01)


def test_windows_that_disagree_leave_no_step_at_their_edges():
    frames = [frame(np.full((WINDOW, WINDOW), level, np.uint8), x, 0) for level, x in ((0, 0), (255, 384))]
    row = joined(frames, np.array([0, 0]), np.array([832, WINDOW]))[200]
    assert (row[0], round(float(row[-1]), 2), np.diff(row).max() < 0.03) == (0, 1, True)


@pytest.mark.parametrize("seed", range(5))
def test_areas_are_valid_apart_and_as_large_as_the_likely_ground(seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(160, 200)), 5)
    chances = np.where(noise > 0.01, 0.9, 0.05)
    points, shapes, matches = zip(*stretches_in(chances, np.zeros(chances.shape, bool), 1, 1, 0.5), strict=True)
    assert shapely.is_valid(shapes).all()
    assert all(shape.intersects(shapely.Point(point)) for point, shape in zip(points, shapes, strict=True))
    assert shapely.union_all(shapes).area == pytest.approx(shapely.area(shapes).sum(), rel=1e-3)
    assert shapely.area(shapes).sum() == pytest.approx((chances > 0.5).sum(), rel=0.03)
    # The smaller one is, the nearer its match is to an even chance.
    assert matches == pytest.approx([0.9 - 4 / (shape.area + 10) for shape in shapes], abs=0.03)
    assert max(matches) == pytest.approx(0.9, abs=0.005)


def test_a_small_hole_is_filled_unless_it_is_barred():
    chances, barred = np.ones((40, 40)), np.zeros((40, 40), bool)
    chances[5:9, 5:9] = chances[25:29, 25:29] = 0
    barred[25:29, 25:29] = True
    ((_, shape, _),) = stretches_in(chances, barred, 24, 24, 0.5)
    assert (shape.area, shape.contains(shapely.Point(7, 7))) == (1600 - 16, True)


def test_the_smaller_mark_holds_and_a_checked_square_lies_under_all():
    lake, island = (Mark(yes=True), shapely.box(0, 0, 90, 90)), (Mark(), shapely.box(10, 10, 20, 20))
    square, point = (Mark(checked=True), shapely.box(5, 5, 30, 30)), (Mark(yes=True), shapely.Point(25, 25))
    assert marked_ground([island, square, lake], 6) == [square, lake, island]
    ((mark, dot),) = marked_ground([square, point], 6)
    assert (mark.yes, dot.bounds) == (True, (19, 19, 31, 31))


def test_only_very_fine_imagery_is_shrunk_and_none_is_enlarged():
    assert [area_zoom(metres, 256) for metres in (0.025, 0.1, 0.3, 10, 0)] == [0.25, 1, 1, 1, 1]
