"""`changes` with the model that ships, on real imagery."""

import numpy as np
import pytest
from PIL import Image
from shapely.geometry import Point, shape

from skycaption import Client
from tests.support.data import DATA, needs_data
from tests.support.flights import fly, relit

pytestmark = needs_data


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """Fields, on which a row of houses was built near 110,120. The last flight is the second, badly made again."""
    folder = tmp_path_factory.mktemp("real")
    before, after = (
        np.asarray(Image.open(DATA / "changes" / "szada" / f"1_{date}.jpg")) for date in ("before", "after")
    )
    place = {"scale": 1.5, "part": (352, 128, 224, 224)}
    fly(folder / "a.tif", before.clip(1), "2000-06-01", metres=1.5, **place)
    fly(folder / "b.tif", after.clip(1), "2005-06-01", metres=1.5, **place)
    fly(folder / "c.tif", relit(after), "2006-06-01", metres=1.1, error=(4, -3), crs="EPSG:4326", **place)
    with Client.local(folder / "archive") as client:
        client.index(folder.glob("*.tif"))
        yield client


def test_new_houses_appear_by_name_and_are_named_without_words(real):
    built = real.changes("buildings", before=2000, after=2005)
    assert {each.kind for each in built} == {"appeared"}
    assert shape(built[0].after.outline).distance(Point(110, 120)) < 20
    best, *_ = changed = real.changes(before=2000, after=2005, min_match=0.25)
    assert best.before.shows in ("fields", "grass")
    assert best.after.shows in ("buildings", "houses")
    assert "rough guide" in changed.notes[0]
    assert not real.changes("ships", before=2000, after=2005)


@pytest.mark.parametrize("text", [None, "buildings", "trees"])
def test_a_scene_out_of_place_resampled_and_relit_has_not_changed(real, text):
    assert list(real.changes(text, before=2005, after=2006)) == []
