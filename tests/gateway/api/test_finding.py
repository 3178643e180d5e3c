"""One thing for each object, however the ground was cut."""

import math
from dataclasses import replace

import numpy as np
import pytest
from affine import Affine
from PIL import Image
from shapely.geometry import Point, box, mapping, shape

from matcher_svc.things import groups, pages
from skycaption import Client, Filter, Finder, Mark, Tiling
from skycaption.errors import InvalidInputError, ModelMismatchError
from skycaption.gateway.v1.gateway_pb2 import FindRequest, LookCloserRequest
from tests.support.archives import with_another_model
from tests.support.gardens import RED, ROOFS, TILING, assert_one_at_each, garden, on_earth, teach_roofs, write_garden
from tests.support.rasters import utm_grid, write_raster

# On a seam between two tiles, on the corner of four, and clear of both.
AWKWARD = [(64, 24), (192, 128), (40, 216)]
NO_THINGS = {"window": {"width": 64, "height": 64}}


@pytest.fixture(scope="module")
def shared(tmp_path_factory, tiny):
    folder = tmp_path_factory.mktemp("finding")
    with Client.local(folder / "archive", model=tiny) as client:
        yield client, teach_roofs(client, folder)


@pytest.fixture
def client(shared):
    client, taught = shared
    yield client
    client.delete(*(source for source in client.sources() if source.id != taught.finder.marks[0].source))


@pytest.fixture
def finder(shared):
    return shared[1].finder


@pytest.fixture
def find(client, finder, tmp_path):
    return lambda **options: client.find(**{"finder": finder, "filter": Filter(sources=[str(tmp_path)])} | options)


def test_five_marks_find_the_unmarked_too_and_cross_validation_says_so(shared):
    client, taught = shared
    things = client.find(finder=taught.finder)
    assert_one_at_each(things, ROOFS)
    assert (taught.quality.yes, taught.quality.found, taught.quality.no) == (5, 5, 0)
    assert_one_at_each([each for each in taught.questions if each.match >= 0.5], ROOFS[5:])
    assert [each.match for each in things] == sorted((each.match for each in things), reverse=True)
    assert [things[0], things[-1], *things[2:5]] == [list(things)[at] for at in (0, -1, 2, 3, 4)]


@pytest.mark.parametrize("tilings", [[TILING], [Tiling("64px", overlap=0.5)], [TILING, Tiling("48px")]])
def test_a_thing_on_a_seam_or_in_several_tiles_is_one(client, find, tmp_path, tilings):
    path = write_garden(tmp_path / "a.tif", garden(AWKWARD))
    for tiling in tilings:
        client.index(path, tiling=tiling)
    things = find()
    assert_one_at_each(things, AWKWARD)
    for thing in things:
        assert thing.box.x < thing.x < thing.box.x + thing.box.width <= thing.box.x + 56
        assert (thing.longitude, thing.latitude) == pytest.approx(on_earth(thing.x, thing.y), abs=1e-6)
        assert shape(thing.footprint).contains(Point(thing.longitude, thing.latitude))
        assert 0.4 < thing.square_metres / (thing.box.width * thing.box.height / 4) <= 1.01


def test_adjacent_sheets_share_a_thing_and_two_dates_do_not(client, find, tmp_path):
    pixels = garden([(128, 40), (40, 168)])
    write_garden(tmp_path / "west.tif", pixels[:, :128])
    # Stored upside down, so that the sheets' pixels agree in nothing.
    turned = utm_grid(0.5) @ Affine.translation(256, 256) @ Affine.rotation(180)
    tags = {"TIFFTAG_DATETIME": "2024:05:01 12:07:00"}
    write_raster(tmp_path / "east.tif", pixels[::-1, :127:-1].copy(), transform=turned, tags=tags)
    client.index(tmp_path, tiling=TILING)
    things = sorted(find(), key=lambda each: each.longitude)
    for thing, expected in zip(things, [(40, 168), (128, 40)], strict=True):
        assert (thing.longitude, thing.latitude) == pytest.approx(on_earth(*expected), abs=4e-5)
    client.index(write_garden(tmp_path / "later.tif", pixels, day=2), tiling=TILING)
    assert sorted(each.time.day for each in find()) == [1, 1, 2, 2]


def test_pages_and_squares_change_nothing(client, find, tmp_path, monkeypatch):
    rng = np.random.default_rng(1)
    roofs = [(x + int(rng.integers(16)), y + int(rng.integers(16))) for x in range(20, 480, 72) for y in (20, 120, 185)]
    client.index(write_garden(tmp_path / "a.tif", garden(roofs, (512, 256))), tiling=TILING)
    whole = find(min_match=0)
    assert len(whole) >= len(roofs) // 2
    monkeypatch.setattr(groups, "SPAN", 2)
    monkeypatch.setattr(pages, "TILES_A_PAGE", 3)
    assert_one_at_each(find(min_match=0), [(each.x, each.y) for each in whole], within=1)


def test_a_page_token_is_good_only_for_its_own_request(client, finder, monkeypatch):
    monkeypatch.setattr(groups, "SPAN", 1)
    monkeypatch.setattr(pages, "TILES_A_PAGE", 1)
    first = client.stub.Find(FindRequest(finder=finder.message))
    assert first.next_page_token
    with pytest.raises(InvalidInputError, match="page token"):
        client.stub.Find(FindRequest(finder=finder.message, min_match=0.7, page_token=first.next_page_token))


def test_a_thing_must_itself_touch_the_area(client, find, tmp_path):
    client.index(write_garden(tmp_path / "a.tif", garden([(24, 24), (104, 40)])), tiling=TILING)
    area = mapping(box(*on_earth(0, 128), *on_earth(70, 0)))
    assert_one_at_each(find(filter=Filter(areas=[area])), [(24, 24)])


def test_the_cut_off_parts_things_from_the_doubtful(client, finder):
    matches = [each.match for each in client.find(finder=finder, min_match=0.2)]
    strict = client.find(finder=finder, min_match=matches[2])
    assert len(strict) == sum(match >= matches[2] for match in matches)
    assert len(strict) + strict.doubtful == len(matches)
    assert client.stub.Find(FindRequest(finder=finder.message, min_match=matches[2])).doubtful == strict.doubtful


def test_a_place_marked_no_is_gone_from_every_date_and_copy_until_it_is_marked_yes(client, finder, find, tmp_path):
    pixels = garden(AWKWARD)
    first = write_garden(tmp_path / "a.tif", pixels)
    write_garden(tmp_path / "b.tif", garden(AWKWARD, seed=1), day=2)
    Image.fromarray(pixels).save(tmp_path / "plain.png")
    client.index(tmp_path, tiling=TILING)
    marks = [Mark(False, str(first), 40, 216), Mark(False, "plain.png", 64, 24)]
    taught = client.teach(marks=marks, finder=finder).finder
    assert len(taught.marks) == 7
    (tmp_path / "copy.png").write_bytes((tmp_path / "plain.png").read_bytes())
    client.index(tmp_path / "copy.png", tiling=TILING)

    def near(finder, x, y):
        things = find(finder=finder, min_match=0)
        return sorted(each.source.rpartition("/")[2] for each in things if math.dist((each.x, each.y), (x, y)) < 12)

    assert near(taught, 40, 216) == ["copy.png", "plain.png"]
    assert near(taught, 64, 24) == ["a.tif", "b.tif"]
    again = client.teach(marks=[Mark(True, str(first), 41, 215)], finder=taught).finder
    assert len(again.marks) == 7
    assert len(near(again, 40, 216)) == 4


def test_marks_of_no_teach_it_to_pass_over_what_only_looks_alike(client, tmp_path):
    def scene(seed):
        pixels = garden(ROOFS, seed=seed)
        for x, y in ROOFS[::2]:
            pixels[y - 15 : y + 15, x - 15 : x + 15] = (190, 50, 80)
        return pixels

    taught, other = (write_garden(tmp_path / f"{seed}.tif", scene(seed), top=1000 * seed) for seed in (1, 2))
    client.index(tmp_path, tiling=TILING)
    marks = [Mark(bool(number % 2), str(taught), *at) for number, at in enumerate(ROOFS)]
    elsewhere = Filter(sources=[str(other)])
    only_yes = client.teach(marks=[each for each in marks if each.yes]).finder
    assert len(client.find(finder=only_yes, filter=elsewhere)) == 7
    assert_one_at_each(client.find(finder=client.teach(marks=marks).finder, filter=elsewhere), ROOFS[1::2])


def test_wide_marks_give_areas_with_holes_where_they_were_refused(client, find, tmp_path):
    pixels = garden([])
    pixels[32:160, 48:208] = RED
    client.index(write_garden(tmp_path / "a.tif", pixels), tiling=TILING)
    wide = Mark(True, geometry=mapping(box(*on_earth(70, 120), *on_earth(120, 70))))
    finder = client.teach(marks=[wide]).finder
    (area,) = found = find(finder=finder)
    truth, outline = box(48, 32, 208, 160), shape(area.outline)
    assert outline.intersection(truth).area / outline.union(truth).area > 0.7
    assert found.square_metres == area.square_metres == pytest.approx(outline.area / 4, rel=0.01)
    refused = client.teach(marks=[Mark(False, geometry=mapping(Point(on_earth(170, 96))))], finder=finder).finder
    assert not any(shape(each.outline).contains(Point(170, 96)) for each in find(finder=refused, min_match=0))


def test_another_model_learns_a_finder_again_from_its_pictures(finder, tiny, tmp_path):
    with Client.local(tmp_path / "other", model=with_another_model(tiny, tmp_path / "model")) as other:
        other.index(write_garden(tmp_path / "a.tif", garden(AWKWARD)), tiling=TILING)
        with pytest.raises(ModelMismatchError, match="Teach it again"):
            other.stub.Find(FindRequest(finder=finder.message))
        things = other.find(finder=finder)
    assert things.taught_again
    assert_one_at_each(things, AWKWARD)


def test_a_finder_of_format_one_is_taught_again_unasked(client, finder):
    document = finder.to_json() | {"skycaption_finder": 1}
    del document["learnt"]["tile_weights"], document["learnt"]["object_weights"]
    things = client.find(finder=Finder.from_json(document))
    assert things.taught_again
    assert_one_at_each(things, ROOFS)


@pytest.mark.parametrize("row", ["weights", "object_weights", "tile_weights"])
def test_what_a_finder_learnt_is_refused_if_it_is_cut_short(client, finder, row):
    document = finder.to_json()
    document["learnt"][row].pop()
    with pytest.raises(InvalidInputError, match="damaged"):
        client.find(finder=Finder.from_json(document))


def test_marks_may_be_in_a_file_that_is_not_indexed_and_others_are_reported(client, find, tmp_path):
    (folder := tmp_path / "loose").mkdir()
    marks = []
    for number, at in enumerate([(24, 24), (40, 24), (40, 40)]):
        Image.fromarray(garden([at], (64, 64), seed=number)).save(folder / f"{number}.png")
        marks.append(Mark(True, str(folder / f"{number}.png"), *at))
    lost = [Mark(True, "nowhere.tif", 1, 1), Mark(False, geometry=mapping(Point(100, 0)))]
    taught = client.teach(marks=[*marks, *lost])
    assert taught.unplaced == tuple(lost)
    client.index(write_garden(tmp_path / "a.tif", garden(AWKWARD)), tiling=TILING)
    assert_one_at_each(find(finder=taught.finder), AWKWARD)


def test_a_closer_look_splits_a_row_outlines_it_and_says_what_it_could_not_read(tmp_path):
    """With the default model, as the tiny one's cells are too few to tell an outline from its surroundings."""
    apart = [(40, 40), (150, 60), (70, 170), (180, 170), (400, 180)]
    row = [(x, 100) for x in (300, 326, 352, 378)]
    path = write_garden(tmp_path / "a.tif", garden(apart + row, (448, 224), side=22))
    with Client.local(tmp_path / "archive") as client:
        client.index(path, tiling=Tiling("224px", overlap=0))
        finder = client.teach(marks=[Mark(True, str(path), *at) for at in apart]).finder
        assert len(client.find(finder=finder)) < 9
        things = client.find(finder=finder, closer=True)
        assert_one_at_each(things, apart + row, within=1.5)
        for thing in things:
            assert shape(thing.outline).area == pytest.approx(22**2, rel=0.3)
            assert thing.square_metres == pytest.approx(shape(thing.outline).area / 4, rel=0.01)
            assert (thing.longitude, thing.latitude) == pytest.approx(on_earth(thing.x, thing.y), abs=1e-6)
        finder.message.lessons[0].marks.add(yes=False, x=40, y=40)
        west = Filter(areas=[mapping(box(*on_earth(0, 224), *on_earth(160, 0)))])
        assert_one_at_each(client.find(finder=finder, filter=west, closer=True), apart[1:3], within=1.5)
        path.unlink()
        without = client.find(finder=finder, min_match=0.2, closer=True)
        assert list(without) == list(client.find(finder=finder, min_match=0.2))
        assert "could not be read again" in without.notes[0]


def test_coarse_imagery_is_said_to_be_so_with_the_remedy(client, finder, tmp_path):
    finder = replace(finder, message=type(finder.message).FromString(finder.message.SerializeToString()))
    finder.message.learnt.metres = 10
    assert client.find(finder=finder).notes == []
    coarse = write_raster(tmp_path / "coarse.tif", garden([]), transform=utm_grid(10))
    wide = write_raster(tmp_path / "wide.tif", garden([], (1024, 1024)))
    client.index([coarse, wide], tiling=Tiling("whole"))
    (by_pixels,), (by_tiles,) = (
        client.find(finder=finder, filter=Filter(sources=[str(each)])).notes for each in (coarse, wide)
    )
    assert by_pixels.startswith("The imagery is too coarse")
    assert "pixels are 10 m" in by_pixels
    assert by_tiles.endswith("--tile 56m.")
    assert client.find(finder=finder).notes[0].startswith("2 of the 18 tiles")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda client, finder: client.find(""), "no words"),
        (lambda client, finder: client.find("roofs", finder=finder), "its own words"),
        (lambda client, finder: client.find("roofs", min_match=50), "from 0 to 1"),
        (lambda client, finder: client.find("roofs", min_match=math.nan), "from 0 to 1"),
        (lambda client, finder: client.find("roofs", shape="lines"), "objects or areas"),
        (lambda client, finder: client.stub.LookCloser(LookCloserRequest(look=NO_THINGS)), "needs the things"),
        (lambda client, finder: client.teach(marks=[Mark(False, "lesson.tif", 9, 9)]), "at least one"),
        (lambda client, finder: client.teach(marks=[Mark(True, "lesson.tif", 999, 9)]), "in no indexed tile"),
        (lambda client, finder: client.teach(marks=[Mark(True, "lesson.tif", math.nan, 9)]), "out of range"),
        (lambda client, finder: client.teach(marks=[Mark(True, "lesson.tif", 9)]), "half a point"),
        (lambda client, finder: client.teach(marks=[Mark(True, geometry={"type": "Polygon"})]), "not a GeoJSON"),
        (lambda client, finder: client.teach(marks=[Mark(True, "a", 9, 9)] * 5001), "over the limit"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(client, finder, call, cause):
    with pytest.raises(InvalidInputError, match=cause):
        call(client, finder)
