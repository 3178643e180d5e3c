"""`changes` with the model that ships, on real imagery."""

import numpy as np
import pytest
from PIL import Image
from shapely.geometry import Point, shape

from skycaption import Client, Filter
from skycaption.client.detection import comparing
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
    built = real.changes("buildings", before=2000, after=2005, shape="areas")
    assert {each.kind for each in built} == {"appeared"}
    assert shape(built[0].after.outline).distance(Point(110, 120)) < 20
    best, *_ = changed = real.changes(before=2000, after=2005, min_match=0.25)
    assert best.before.shows in ("fields", "grass")
    assert best.after.shows in ("buildings", "houses")
    assert "rough guide" in changed.notes[0]
    assert not real.changes("ships", before=2000, after=2005, shape="areas")


def test_things_that_are_counted_change_by_object_and_ground_by_area(real):
    for text in ("new houses", "cars", "swimming pools", "loss of trees", "water", "roads"):
        request = comparing.request(text, None, 2000, 2005, Filter(), 0.5)
        request.in_parts = True
        assert real.stub.Changes(request).by_object is (text in ("new houses", "cars", "swimming pools")), text


def test_each_house_is_new_beside_a_field_and_none_beside_its_own_relit_picture(real, tmp_path):
    houses = np.asarray(Image.open(DATA / "objects" / "swiss-roofs" / "images" / "001.webp").convert("RGB")).clip(1)
    field = np.asarray(Image.open(DATA / "changes" / "szada" / "1_before.jpg"))[230:270, 440:480].clip(1)
    paths = (
        fly(tmp_path / "field.tif", field, "2010-06-01", metres=0.25, scale=250 / 4 / 40),
        fly(tmp_path / "built.tif", houses, "2011-06-01", metres=0.25, scale=0.25),
        fly(tmp_path / "again.tif", relit(houses), "2012-06-01", metres=0.3, scale=0.25, error=(3, -2)),
    )
    real.index(paths)
    new = real.changes("new buildings", before=2010, after=2011)
    assert len(new) >= 3
    assert max(each.square_metres for each in new) < 600
    assert list(real.changes("buildings", before=2011, after=2012)) == []


@pytest.mark.parametrize("text", [None, "buildings", "trees"])
def test_a_scene_out_of_place_resampled_and_relit_has_not_changed(real, text):
    assert list(real.changes(text, before=2005, after=2006, shape="areas")) == []
