"""Squares hold each place of the searched ground once, and their answers give its count."""

import json
from pathlib import Path

import pytest
import shapely
from shapely.geometry import box, mapping, shape

from skycaption import Client, Filter, Finder, Mark
from skycaption.client.detection import finding
from skycaption.client.results.things import Things
from skycaption.common.v1 import things_pb2
from skycaption.errors import InvalidInputError
from skycaption.gateway.v1.gateway_pb2 import DrawSampleRequest
from skycaption.runtime.settings import Settings
from tests.support.gardens import TILING, garden, on_earth, write_garden
from tests.support.pictures import write_pictures
from tests.support.rasters import utm_grid, write_raster

# In the pixels of the grid. Some are on the edges of squares.
THINGS = [(x, y) for x in range(32, 384, 48) for y in (20, 64, 128, 230)]


@pytest.fixture(scope="module")
def shared(tmp_path_factory, tiny):
    folder = tmp_path_factory.mktemp("samples")
    with Client.local(folder / "archive", model=tiny) as client:
        path = write_garden(folder / "lesson.tif", garden([]), left=10_000)
        client.index(path, tiling=TILING)
        wide = Mark(True, geometry=area_of((10_000, 0), (10_060, 0), (10_060, 60), (10_000, 60)))
        taught = client.teach(marks=[wide], questions=0)
        # A first look never runs the detector, so this finder of objects is spared its tuning.
        learnt = taught.finder.message.learnt
        learnt.extended, learnt.tuning.detector = False, Settings().detector_folder.fingerprint
        yield client, taught


class Survey:
    """A person who checks squares without the detector: their answers go straight into the finder."""

    def __init__(self, client, taught, folder):
        self.client, self.taught, self.folder, self.lefts = client, taught, folder, {}
        self.filter = Filter(sources=[str(folder)])

    def fly(self, name, left=0, day=1):
        path = write_garden(self.folder / name, garden([], seed=len(self.lefts) + 1), left=left, day=day)
        self.client.index(path, tiling=TILING)
        self.lefts[str(path)] = left

    def draw(self, count, found=()):
        things = Things(0.2)
        things.add(found)
        self.taught = finding.with_sample(self.client.stub, self.taught, self.filter, count, things)
        return self.taught.sample

    def check(self, squares):
        message = self.taught.finder.message
        for square in squares:
            at, left = square.box, self.lefts[square.source]
            hashes = {each.source: each.content_hash for sample in message.samples for each in sample.squares}
            lesson = message.lessons.add(content_hash=hashes[square.source], window={"width": 256, "height": 256})
            lesson.marks.append(square.checked().message())
            for x, y in THINGS:
                if 0 <= x - left - at.x < at.width and 0 <= y - at.y < at.height:
                    lesson.marks.add(yes=True, x=x - left, y=y, width=10, height=10)

    def find(self, **options):
        return self.client.find(**{"finder": self.taught.finder, "filter": self.filter, "quick": True} | options)


@pytest.fixture
def survey(shared, tmp_path):
    client, taught = shared
    made = Survey(client, finding.Taught(Finder.from_json(taught.finder.to_json()), taught.quality, (), ()), tmp_path)
    made.fly("west.tif")
    yield made
    client.delete(*client.sources(Filter(sources=[str(tmp_path)])))


def area_of(*corners):
    return mapping(shapely.Polygon([on_earth(*each) for each in corners]))


@pytest.mark.parametrize("day", [1, 2])
def test_ground_that_two_sources_show_is_counted_once(survey, day):
    survey.fly("east.tif", left=140, day=day)
    squares = survey.draw(100)
    ground = shapely.union_all([shape(each.footprint) for each in squares])
    assert sum(shape(each.footprint).area for each in squares) == pytest.approx(ground.area, rel=0.01)
    assert ground.area == pytest.approx(shape(area_of((0, 0), (396, 0), (396, 256), (0, 256))).area, rel=0.01)
    survey.check(squares)
    estimate = survey.find().estimate
    assert (estimate.low, estimate.count, estimate.high, estimate.more_squares) == (*[len(THINGS)] * 3, 0)
    assert estimate.square_metres == pytest.approx(len(THINGS) * 25, rel=0.01)
    assert survey.draw(5) == ()


def test_no_square_is_drawn_on_nodata_and_a_sheet_under_it_has_that_ground(survey):
    collared, path = garden([], seed=9), survey.folder / "finer.tif"
    collared[:, 100:] = 0
    tags = {"TIFFTAG_DATETIME": "2024:05:01 12:00:00"}
    survey.client.index(write_raster(path, collared, transform=utm_grid(0.25), tags=tags, nodata=0), tiling=TILING)
    squares = survey.draw(100)
    assert max(each.box.x + each.box.width for each in squares if each.source == str(path)) == pytest.approx(100, abs=4)
    assert any(shape(each.footprint).contains(shapely.Point(on_earth(90, 30))) for each in squares)


def test_a_thing_counts_for_an_area_that_it_touches_as_in_find(survey):
    survey.filter = Filter(sources=survey.filter.sources, areas=[area_of((0, 0), (78, 0), (78, 140), (0, 90))])
    survey.check(survey.draw(100))
    things = survey.find()
    assert things.estimate.count == sum(each.confirmed for each in things) == 5


def test_a_square_lists_what_was_found_in_it_though_in_another_source(survey):
    survey.fly("east.tif", left=140)
    source, (longitude, latitude) = str(survey.folder / "east.tif"), on_earth(150, 30)
    place = {"x": 10, "y": 30, "longitude": longitude, "latitude": latitude}
    named = {"source": source, "namespace": survey.client.namespace}
    found = [things_pb2.Thing(id=str(match), match=match, **named, **place) for match in (0.9, 0.3)]
    ((square, thing),) = [(square, thing) for square in survey.draw(100, found) for thing in square.things]
    assert (Path(square.source).name, thing.match) == ("west.tif", 0.9)
    assert shape(square.footprint).contains(shapely.Point(longitude, latitude))
    assert survey.taught.finder.message.samples[0].expected.count == pytest.approx(1.2)


def test_a_thing_on_an_edge_is_listed_in_one_square_and_shown_beside_the_other(survey):
    at = next(each.box for each in survey.draw(100) if each.box.x)
    named = {"source": str(survey.folder / "west.tif"), "namespace": survey.client.namespace}
    reach = {"x": at.x - 5, "y": at.y + 5, "width": 10, "height": 10}
    squares = survey.draw(100, [things_pb2.Thing(x=at.x, y=at.y + 10, box=reach, match=0.9, **named)])
    assert [each.box for each in squares if each.things] == [at]
    assert [(each.box.x + each.box.width, each.box.y) for each in squares if each.beside] == [(at.x, at.y)]


def test_squares_count_in_their_order_and_asking_again_gives_the_same_ones(survey):
    squares = survey.draw(4)
    assert survey.draw(4) == squares
    assert survey.find().estimate is None
    assert "not checked yet" in " ".join(survey.find().notes)
    survey.check([*squares[:2], squares[3]])
    things = survey.find()
    assert things.estimate.squares == 2
    assert "Square 3 of the sample is not checked" in " ".join(things.notes)
    later = survey.draw(3)
    assert [each.number for each in later] == [3, 5, 6]
    assert len({each.box for each in (*squares, *later)}) == 6
    survey.check(later)
    assert survey.find().estimate.squares == 6


def test_marks_outside_the_sample_do_not_move_the_estimate(survey):
    squares = survey.draw(3)
    survey.check(squares)
    before, message = survey.find(), survey.taught.finder.message
    drawn = shapely.union_all([box(at.x, at.y, at.x + at.width, at.y + at.height) for at in (s.box for s in squares)])
    own = box(0, 0, 256, 256).difference(drawn.buffer(12)).point_on_surface()
    for answer in ({"yes": True}, {"checked": True}):
        message.lessons[-1].marks.add(x=own.x, y=own.y, width=8, height=8, **answer)
    after = survey.find()
    assert sum(each.confirmed for each in after) == sum(each.confirmed for each in before) + 1
    assert after.estimate == before.estimate


def test_new_imagery_or_another_area_makes_it_stale_and_a_new_name_does_not(survey):
    survey.check(survey.draw(3))
    estimate = survey.find().estimate
    smaller = Filter(sources=survey.filter.sources, areas=[area_of((0, 0), (99, 0), (0, 99))])
    things = survey.find(filter=smaller)
    assert things.estimate is None
    assert "stale, so there is no estimate: it was drawn from another area" in " ".join(things.notes)

    survey.client.delete(str(survey.folder / "west.tif"))
    survey.client.index((survey.folder / "west.tif").rename(survey.folder / "renamed.tif"), tiling=TILING)
    assert survey.find().estimate == estimate

    survey.fly("later.tif", left=100, day=9)
    things = survey.find()
    assert things.estimate is None
    assert "imagery has been added" in " ".join(things.notes)
    assert [each.number for each in survey.draw(2)] == [1, 2]
    assert survey.find(filter=Filter(sources=[str(survey.folder / "renamed.tif")])).estimate == estimate


def test_photos_with_no_place_have_a_count_and_no_area(survey):
    survey.client.index(write_pictures(survey.folder / "photos", 3))
    survey.filter = Filter(sources=[str(survey.folder / "photos")])
    squares = survey.draw(100)
    survey.lefts = {each.source: 0 for each in squares}
    survey.check(squares)
    things = survey.find()
    assert things.estimate.count == sum(each.confirmed for each in things) > 0
    assert things.estimate.square_metres is None


def test_an_area_is_what_was_drawn_less_what_was_cut_out(survey):
    def drawn(yes, left, top, right, bottom):
        return Mark(yes, geometry=area_of((left, top), (right, top), (right, bottom), (left, bottom)))

    client, narrowed = survey.client, survey.filter
    taught = client.teach(marks=[drawn(True, 0, 0, 100, 100)], filter=narrowed, sample=100)
    for square in taught.sample:
        assert all(shape(square.footprint).buffer(1e-6).covers(shape(each.footprint)) for each in square.things)
    marks = [drawn(True, 40, 0, 140, 100), drawn(False, 10, 10, 30, 30), *(each.checked() for each in taught.sample)]
    finder = client.teach(marks=marks, finder=taught.finder, filter=narrowed, questions=0).finder
    estimate = client.find(finder=finder, filter=narrowed).estimate
    assert estimate.count is None
    assert estimate.square_metres == pytest.approx((140 * 100 - 20 * 20) / 4, rel=0.01)


@pytest.mark.parametrize(
    "damage",
    [
        lambda sample: sample["squares"][0].update(chance=0),
        lambda sample: sample["squares"][0].update(part="{"),
        lambda sample: sample["squares"][0].update(content_hash="other"),
        lambda sample: sample.update(among="1"),
        lambda sample: sample.update(expected={"count": "NaN"}),
    ],
)
def test_a_damaged_sample_is_refused(survey, damage):
    survey.draw(2)
    document = json.loads(json.dumps(survey.taught.finder.to_json()))
    damage(document["samples"][0])
    with pytest.raises(InvalidInputError, match="sample"):
        survey.find(finder=Finder.from_json(document))


@pytest.mark.parametrize(
    ("asked", "told"),
    [
        ({"squares": 101}, "1 to 100"),
        ({"squares": 2, "found": [{"x": [1]}]}, "differ in length"),
        ({"squares": 2, "filter": {"sources": ["nothing"]}}, "no imagery"),
    ],
)
def test_a_draw_that_cannot_be_made_is_refused(survey, asked, told):
    with pytest.raises(InvalidInputError, match=told):
        survey.client.stub.DrawSample(DrawSampleRequest(finder=survey.taught.finder.without_pictures(), **asked))
