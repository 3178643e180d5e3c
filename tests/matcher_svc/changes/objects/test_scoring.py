"""The chance that an object is not there on the other date, and the measures that go into it."""

import numpy as np
import pytest
from PIL import Image
from shapely import box

from matcher_svc.changes.objects.looks import Likeness, Pictures
from matcher_svc.changes.objects.scoring import Rivals, Sighting, chance
from matcher_svc.grid.drawing import Picture
from skycaption.imagery.types import Window
from skycaption.layers.lessons import jpeg_of
from tests.support.flights import landscape, paint, relit

HOUSE = box(100, 100, 120, 120)


def test_more_evidence_that_it_is_still_there_never_raises_the_chance():
    rng = np.random.default_rng(0)
    for match, rival, odds, own, around, more in rng.uniform((0, 0, -8, -1, -1, 0), (1, 1, 3, 1, 1, 0.3), (300, 6)):
        found = chance(match, rival, odds, Likeness(own, around))
        assert 0 <= found <= min(match, 1 - rival)
        assert chance(match, min(rival + more, 1), odds, Likeness(own, around)) <= found
        assert chance(match, rival, odds - more, Likeness(own, around)) <= found
        assert chance(match, rival, odds, Likeness(own + more, around)) <= found


@pytest.mark.parametrize(
    ("rival", "odds", "likeness", "is_change"),
    [
        pytest.param(0, 0, (0.2, 0.2), True, id="a new estate on fields"),
        pytest.param(0, -4, (0.3, 0.9), True, id="a pool that is too small for the cells"),
        pytest.param(0, -4, (0.93, 0.95), False, id="missed in the same picture"),
        pytest.param(0, -3, (0.3, 0.2), False, id="missed in another season"),
        pytest.param(0, -1, (0.3, 0.2), True, id="not seen where the cells differ somewhat"),
        pytest.param(0.3, -1, (0.3, 0.2), False, id="faintly seen there"),
        pytest.param(0.9, 3, (0, 0.9), False, id="a new roof"),
    ],
)
def test_a_miss_on_one_date_is_told_from_a_change(rival, odds, likeness, is_change):
    assert (chance(0.9, rival, odds, Likeness(*likeness)) >= 0.5) is is_change


def test_an_object_on_even_ground_stands_out_whatever_the_ripples():
    earlier, later = np.random.default_rng(0).normal((30, 60, 120), 5, (2, 192, 256, 3)).astype(np.uint8)
    later[104:116, 100:120] = 240
    dates = [
        [Picture(jpeg_of(Image.fromarray(each), 90), Window(0, 0, 256, 192), np.eye(3))] for each in (earlier, later)
    ]
    assert chance(0.9, 0, -5, Pictures(dates, np.array([0, 0, 256, 192.0]), 1, 0.5).likeness(HOUSE)) > 0.8


def test_only_a_detection_of_the_same_object_speaks_against_a_change():
    def rival(shape):
        return Rivals([Sighting(shape, 0.8), Sighting(box(0, 0, 20, 20), 1)], 1).of(HOUSE)

    assert rival(box(106, 94, 128, 116)) == 0.8
    assert rival(box(119, 100, 139, 120)) == 0
    assert rival(box(108, 108, 112, 112)) < 0.1
    assert rival(box(50, 50, 170, 170)) < 0.1
    assert Rivals([], 1).of(HOUSE) == 0


@pytest.mark.parametrize("seed", range(4))
def test_the_pictures_are_aligned_and_tell_a_new_object_from_an_old_one_in_new_light(seed):
    earlier = paint(landscape(), "town", 160, 100, 20, 20)
    later = relit(paint(earlier.copy(), "town", 100, 100, 20, 20))
    shift = np.random.default_rng(seed).integers(-9, 10, 2)
    dates = [
        [Picture(jpeg_of(Image.fromarray(pixels), 90), Window(*corner, 256, 192), np.eye(3))]
        for pixels, corner in ((earlier, shift.tolist()), (later, (0, 0)))
    ]
    pictures = Pictures(dates, np.array([0, 0, 256, 192.0]), 1, 0.5)
    new, old = pictures.likeness(HOUSE), pictures.likeness(box(160, 100, 180, 120))
    assert pictures.shift.tolist() == shift.tolist()
    assert new.own < 0.5 < 0.8 < min(new.around, old.own)
