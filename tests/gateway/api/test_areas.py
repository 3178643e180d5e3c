"""Areas through the whole product, with the real detector."""

import numpy as np
import pytest
import shapely
from shapely.geometry import box, mapping, shape

from matcher_svc.things import blocks
from skycaption import Client, Finder, Mark, Tiling
from skycaption.errors import InvalidInputError
from tests.support.archives import outdate_plans
from tests.support.gardens import on_earth
from tests.support.rasters import write_raster

# The second lies across the seam of the two windows, and the third runs into the nodata.
PONDS = [shapely.Point(100, 90).buffer(60), shapely.Point(300, 130).buffer(75), shapely.Point(540, 100).buffer(55)]
SHOWN = box(0, 0, 560, 256)


def marked(yes, outline):
    footprint = shapely.transform(outline, lambda points: np.array([on_earth(*each) for each in points]))
    return Mark(yes, geometry=mapping(footprint))


def ground(things):
    return shapely.union_all([shape(each.outline) for each in things])


def iou(one, other):
    return one.intersection(other).area / one.union(other).area


@pytest.fixture(scope="module")
def client(tmp_path_factory, tiny):
    folder, (rows, columns) = tmp_path_factory.mktemp("areas"), np.indices((256, 600)) + 0.5
    pixels = np.random.default_rng(0).normal((170, 150, 110), 12, (256, 600, 3))
    pixels[shapely.contains_xy(shapely.union_all(PONDS), columns, rows)] = 120, 40, 130
    pixels = pixels.clip(1, 254).astype(np.uint8) * (columns < 560)[..., None]
    with Client.local(folder / "archive", model=tiny) as client:
        client.index(write_raster(folder / "ponds.tif", pixels, nodata=0), tiling=Tiling("128px"))
        yield client


@pytest.fixture(scope="module")
def finder(client):
    return client.teach(marks=[marked(True, PONDS[0])], questions=0).finder


def test_one_polygon_teaches_the_edges_of_the_others_however_the_ground_is_cut(client, finder, monkeypatch):
    whole = client.find(finder=Finder.from_json(finder.to_json()))
    assert (whole.extended, len(whole), whole.notes) == (True, 3, [])
    assert iou(ground(whole), shapely.union_all(PONDS).intersection(SHOWN)) > 0.93
    assert SHOWN.buffer(1).covers(ground(whole))
    assert whole.square_metres == pytest.approx(ground(whole).area / 4, rel=0.01)
    monkeypatch.setattr(blocks, "SPAN", 1)
    outdate_plans(client)
    cut = client.find(finder=finder)
    assert (len(cut), iou(ground(cut), ground(whole)) > 0.98) == (4, True)


def test_what_a_person_drew_overrules_the_model(client, finder):
    yes, no = box(150, 200, 190, 240), box(85, 75, 115, 105)
    answered = client.teach(marks=[marked(True, yes), marked(False, no)], finder=finder, questions=0).finder
    found = ground(client.find(finder=answered))
    assert found.covers(PONDS[0].buffer(-2).difference(no.buffer(2)))
    assert (found.covers(yes.buffer(-1)), found.intersects(no.buffer(-1))) == (True, False)
    answered.message.learnt.tuning.area.pop()
    with pytest.raises(InvalidInputError, match="damaged"):
        client.find(finder=answered)


def test_synonyms_draw_the_same_ground_and_other_words_are_called_rough(client):
    first, second = (client.find(text, min_match=0.2) for text in ("bare ground", "exposed soil"))
    assert (first.extended, first.notes) == (True, [])
    assert [each.outline for each in first] == [each.outline for each in second] != []
    assert "rough" in client.find("lava field", shape="areas").notes[0]
    assert "first look" in client.find("bare ground", quick=True).notes[0]
