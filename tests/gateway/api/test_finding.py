"""One thing for each object, however the ground was cut."""

import json
import math
import re
from datetime import date
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from affine import Affine
from PIL import Image, ImageDraw
from shapely.geometry import LineString, Point, Polygon, box, mapping, shape

from captioner_svc.detection.service import Detecting
from gateway.api.detection import pacing
from matcher_svc.grid import groups
from matcher_svc.things import blocks, detections, pages
from skycaption import Client, Filter, Finder, Mark, Tiling
from skycaption.common.v1.things_pb2 import DetectedObject, Detections, Look
from skycaption.errors import InvalidInputError, ModelMismatchError
from skycaption.gateway.v1.gateway_pb2 import FindRequest, LookCloserRequest
from skycaption.ingest.report import Progress
from skycaption.model.detection import BLANK
from skycaption.rpc import wire
from tests.support.archives import outdate_plans, with_another_model
from tests.support.gardens import (
    RED,
    ROOFS,
    TILING,
    assert_one_at_each,
    drawn,
    garden,
    on_earth,
    teach_roofs,
    write_garden,
)
from tests.support.rasters import utm_grid, write_raster

# On a seam between two tiles, on the corner of four, and clear of both.
AWKWARD = [(64, 24), (192, 128), (40, 216)]
LATER = {"TIFFTAG_DATETIME": "2024:05:30 12:00:00"}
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
    client.delete(*(source for source in client.sources() if Path(source.id).name != taught.finder.marks[0].source))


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
    assert_one_at_each([each for each in things if each.confirmed], ROOFS[:5], within=0)
    assert_one_at_each([each for each in taught.questions if each.match >= 0.5], ROOFS[5:])
    assert [each.match for each in things] == sorted((each.match for each in things), reverse=True)
    assert [things[0], things[-1], *things[2:5]] == [list(things)[at] for at in (0, -1, 2, 3, 4)]


@pytest.mark.parametrize("tilings", [[TILING], [Tiling("64px", overlap=0.5)], [TILING, Tiling("48px")]])
def test_a_thing_on_a_seam_or_in_several_tiles_is_one(client, find, tmp_path, tilings):
    path = write_garden(tmp_path / "a.tif", garden(AWKWARD))
    for tiling in tilings:
        client.index(path, tiling=tiling)
    things = find()
    assert_one_at_each(things, AWKWARD, within=2)
    assert things.searched.square_metres == pytest.approx(128**2, rel=0.002)
    for thing in things:
        assert shape(thing.outline).area == pytest.approx(30**2, rel=0.15)
        assert thing.square_metres == pytest.approx(shape(thing.outline).area / 4, rel=0.01)
        assert thing.box.x < thing.x < thing.box.x + thing.box.width <= thing.box.x + 56
        assert (thing.longitude, thing.latitude) == pytest.approx(on_earth(thing.x, thing.y), abs=1e-6)
        assert shape(thing.footprint).contains(Point(thing.longitude, thing.latitude))
        assert 0.4 < thing.square_metres / (thing.box.width * thing.box.height / 4) <= 1.01


def test_adjacent_sheets_share_a_thing(client, find, tmp_path):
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
        assert thing.square_metres == pytest.approx(15**2, rel=0.15)


def test_each_place_is_taken_from_its_latest_imagery_unless_all_dates_are_wanted(client, find, tmp_path):
    write_garden(tmp_path / "may.tif", garden(AWKWARD))
    write_garden(tmp_path / "west.tif", garden([(64, 24)], (100, 256), seed=1), day=2)
    write_raster(tmp_path / "satellite.tif", garden([], (64, 64)), transform=utm_grid(5), tags=LATER)
    client.index(tmp_path, tiling=TILING)
    area = Filter(areas=[mapping(box(*on_earth(0, 256), *on_earth(256, 0)))])
    latest, every = find(filter=area), find(filter=area, all_dates=True)
    assert sorted((each.time.day, round(each.x, -1)) for each in latest) == [(1, 190), (2, 60)]
    assert sorted(each.time.day for each in every) == [1, 1, 1, 2]
    assert latest.searched.days == (date(2024, 5, 1), date(2024, 5, 2))
    assert latest.searched.square_metres == pytest.approx(128**2, rel=0.03)


def test_earlier_imagery_still_counts_where_the_later_has_nodata(client, find, tmp_path):
    write_garden(tmp_path / "may.tif", garden(AWKWARD))
    holed = garden([], seed=1)
    holed[100:156, 160:224] = 0
    write_raster(tmp_path / "later.tif", holed, transform=utm_grid(0.5), tags=LATER, nodata=0)
    client.index(tmp_path, tiling=Tiling("128px"))
    assert_one_at_each([each for each in find() if each.time.day == 1], [(192, 128)])


def test_copies_of_one_picture_count_once(client, find, tmp_path):
    for name in ("plain.png", "copy.png"):
        Image.fromarray(garden(AWKWARD)).save(tmp_path / name)
    client.index(tmp_path, tiling=TILING)
    assert_one_at_each(things := find(all_dates=True), AWKWARD)
    assert (things.searched.tiles, things.searched.square_metres, things.searched.days) == (16, 0, ())


@pytest.fixture
def street(client, tmp_path):
    """Two windows long, with roofs on the borders between those."""
    roofs = [(x, y) for x in range(40, 480, 72) for y in (30, 120, 200)]
    client.index(write_garden(tmp_path / "a.tif", garden(roofs, (512, 256))), tiling=TILING)
    return roofs


def a_block_a_page(monkeypatch):
    monkeypatch.setattr(blocks, "SPAN", 0.5)
    monkeypatch.setattr(detections, "WINDOWS_A_PAGE", 1)
    monkeypatch.setattr(pacing, "MOST_WINDOWS", 0)


def test_blocks_and_pages_change_nothing(client, find, street, monkeypatch):
    assert_one_at_each(whole := find(), street, within=2)
    a_block_a_page(monkeypatch)
    outdate_plans(client)
    monkeypatch.setattr(client.stub, "Find", call := Mock(wraps=client.stub.Find))
    assert [(each.x, each.y, each.match) for each in find()] == [(each.x, each.y, each.match) for each in whole]
    assert call.call_count == 9


def test_a_stopped_run_resumes_after_its_last_page(client, find, street, monkeypatch):
    class Stopping(Progress):
        def advanced(self, tiles, *, captioned):
            if len(asked) == 3:
                raise KeyboardInterrupt

    a_block_a_page(monkeypatch)
    asked, ask = [], client.stub.Find
    monkeypatch.setattr(client.stub, "Find", lambda request: asked.append(request.page_token) or ask(request))
    with pytest.raises(KeyboardInterrupt):
        find(progress=Stopping())
    assert_one_at_each(find(), street)
    later = [token for token in asked if token]
    assert len(later) == len(set(later)) == 8


def test_a_first_look_says_what_it_is_and_is_the_same_in_any_pages(client, find, street, monkeypatch):
    whole = find(quick=True, min_match=0)
    assert len(whole) >= len(street) // 2
    assert whole.notes[0].startswith("This is a first look")
    assert not any(each.outline for each in whole)
    monkeypatch.setattr(groups, "SPAN", 2)
    monkeypatch.setattr(pages, "TILES_A_PAGE", 3)
    outdate_plans(client)
    assert_one_at_each(find(quick=True, min_match=0), [(each.x, each.y) for each in whole], within=1)


def test_a_page_token_is_good_only_for_its_own_request(client, finder):
    first = client.stub.Find(FindRequest(finder=finder.message, reads_files=True))
    assert first.next_page_token
    with pytest.raises(InvalidInputError, match="page token"):
        client.stub.Find(FindRequest(finder=finder.message, min_match=0.7, page_token=first.next_page_token))


def test_a_thing_must_itself_touch_the_area(client, find, tmp_path):
    client.index(write_garden(tmp_path / "a.tif", garden([(24, 24), (104, 40)])), tiling=TILING)
    area = mapping(box(*on_earth(0, 128), *on_earth(70, 0)))
    assert_one_at_each(find(filter=Filter(areas=[area])), [(24, 24)])


def test_an_area_that_touches_no_imagery_is_told_where_the_imagery_is(client, finder):
    longitude, latitude = on_earth(10_000, 256)
    with pytest.raises(InvalidInputError, match=f"touches no imagery.*{longitude:.2f}.*{latitude:.2f}"):
        client.find(
            finder=finder, filter=Filter(areas=[mapping(box(latitude, longitude, latitude + 1, longitude + 1))])
        )


def test_the_cut_off_parts_things_from_the_doubtful(client, finder):
    matches = [each.match for each in client.find(finder=finder, min_match=0.2)]
    strict = client.find(finder=finder, min_match=matches[-2])
    assert len(strict) == sum(match >= matches[-2] for match in matches) < len(matches)
    assert len(strict) + strict.doubtful == len(matches)
    assert client.stub.Find(FindRequest(finder=finder.message, min_match=matches[-2])).doubtful == strict.doubtful


@pytest.mark.usefixtures("brief_teaching")
def test_a_place_marked_no_is_gone_from_every_date_and_copy_until_it_is_marked_yes(client, finder, find, tmp_path):
    pixels = garden(AWKWARD)
    first = write_garden(tmp_path / "a.tif", pixels)
    write_garden(tmp_path / "b.tif", garden(AWKWARD, seed=1), day=2)
    Image.fromarray(pixels).save(tmp_path / "plain.png")
    client.index(tmp_path, tiling=TILING)
    marks = [Mark(False, str(first), 40, 216), Mark(False, "plain.png", 64, 24)]
    taught = client.teach(marks=marks, finder=finder).finder
    assert len(taught.marks) == 7
    client.delete(str(tmp_path / "plain.png"))
    (tmp_path / "plain.png").rename(tmp_path / "copy.png")
    client.index(tmp_path / "copy.png", tiling=TILING)

    def near(finder, x, y):
        things = find(finder=finder, min_match=0, all_dates=True)
        return sorted(each.source.rpartition("/")[2] for each in things if math.dist((each.x, each.y), (x, y)) < 12)

    assert near(taught, 40, 216) == ["copy.png"]
    assert near(taught, 64, 24) == ["a.tif", "b.tif"]
    again = client.teach(marks=[Mark(True, str(first), 41, 215)], finder=taught).finder
    assert len(again.marks) == 7
    assert len(near(again, 40, 216)) == 3


@pytest.mark.usefixtures("brief_teaching")
def test_each_yes_is_one_thing_and_a_checked_square_has_no_other(client, tmp_path):
    client.index(path := str(write_garden(tmp_path / "a.tif", garden(ROOFS))), tiling=TILING)
    twice = [Mark(True, path, 36, 44), Mark(True, path, 45, 37)]
    # A person may see what no model would, and leave out what any would find.
    grass, square = Mark(True, path, 100, 40, width=20, height=24), Mark(False, path, 64, 64, None, 128, 128, True)
    taught = client.teach(marks=[*twice, grass, square], questions=0).finder
    assert [mark.yes for mark in taught.marks].count(True) == 2
    assert str(tmp_path) not in json.dumps(taught.to_json())
    for quick in (False, True):
        things = client.find(finder=taught, filter=Filter(sources=[path]), min_match=0, quick=quick)
        inside = [each for each in things if max(each.x, each.y) < 128]
        assert_one_at_each(inside, [(45, 37), (100, 40)], within=0)
        assert [(each.confirmed, each.match) for each in inside] == [(True, 1)] * 2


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


def test_a_taught_outline_shows_which_edge_is_meant(client, tmp_path):
    pixels = garden(ROOFS, side=36)
    for x, y in ROOFS:
        pixels[y - 11 : y + 11, x - 11 : x + 11] = (70, 70, 80)
    client.index(path := str(write_garden(tmp_path / "a.tif", pixels)), tiling=TILING)
    for half in (11, 18):
        edges = [box(x - half, y - half, x + half, y + half).exterior.coords for x, y in ROOFS[:3]]
        marks = [Mark(True, path, geometry=mapping(Polygon([on_earth(*at) for at in each]))) for each in edges]
        taught = client.teach("building", marks=marks, questions=0).finder
        others = [each for each in client.find(finder=taught, filter=Filter(sources=[path])) if not each.confirmed]
        assert [shape(each.outline).area for each in others] == pytest.approx([4 * half**2] * 4, rel=0.15)


def test_what_is_too_short_for_the_named_kind_is_not_listed(client, tmp_path, monkeypatch):
    def sees_two(self, cue, windows, is_wanted):
        rings = (
            wire.pack_vector(np.array(box(x, 40, x + side, 50).exterior.coords)) for x, side in ((40, 10), (90, 40))
        )
        return [Detections(found=[DetectedObject(ring=ring, match=0.9) for ring in rings])] * len(windows)

    monkeypatch.setattr(Detecting, "detect", sees_two)
    client.index(path := str(write_garden(tmp_path / "a.tif", garden([], (64, 64)))), tiling=TILING)
    here = Filter(sources=[path])
    assert [each.box.width for each in client.find("cars", filter=here)] == [pytest.approx(10, abs=1)]
    assert len(client.find("cars", filter=here, size="4.5m")) == len(client.find("bushes", filter=here)) == 2


def test_a_small_picture_is_not_itself_a_thing(client, tmp_path, monkeypatch):
    def sees_the_imagery(self, cue, windows, is_wanted):
        rows, columns = np.nonzero((wire.unpack_pixels(windows[0]) != BLANK).any(-1))
        whole = box(columns.min(), rows.min(), columns.max(), rows.max())
        shape = whole if cue.kind == "pond" else LineString(whole.exterior.coords[::2][:2]).buffer(3)
        found = [DetectedObject(ring=wire.pack_vector(np.array(shape.exterior.coords)), match=0.9)]
        return [Detections(found=found)] * len(windows)

    monkeypatch.setattr(Detecting, "detect", sees_the_imagery)
    client.index(path := str(write_garden(tmp_path / "a.tif", garden([], (128, 128)))), tiling=TILING)
    here = Filter(sources=[path])
    assert [len(client.find(kind, filter=here, size="100px")) for kind in ("ponds", "bridges")] == [0, 1]


def test_a_tennis_court_is_not_also_a_basketball_court(client, tmp_path):
    picture = Image.fromarray(
        drawn((box(140, 160, 260, 240), (150, 80, 65)), (box(160, 182, 240, 218), (60, 100, 140)))
    )
    for lines in (
        (160, 182, 200, 218),
        (160, 182, 240, 218),
        (160, 186, 240, 214),
        (179, 186, 221, 200),
        (179, 200, 221, 214),
    ):
        ImageDraw.Draw(picture).rectangle(lines, outline="white")
    client.index(path := str(write_raster(tmp_path / "a.tif", np.asarray(picture), transform=utm_grid(0.3))))
    here = Filter(sources=[path])
    assert_one_at_each(client.find("tennis courts", filter=here), [(200, 200)])
    assert not client.find("basketball courts", filter=here, min_match=0.2)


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
    halves = [Filter(areas=[mapping(box(*on_earth(x, 256), *on_earth(x + 150, 0)))]) for x in (-30, 120)]
    # Each run sees other surroundings, and so draws slightly other edges. The stored cells are the same for all.
    cells = [find(finder=finder, filter=half, quick=True).square_metres for half in halves]
    assert sum(cells) == pytest.approx(find(finder=finder, quick=True).square_metres, rel=0.02)
    for half, own in zip(halves, (box(0, 0, 120, 256), box(120, 0, 256, 256)), strict=True):
        (part,) = find(finder=finder, filter=half)
        assert shape(part.outline).within(own.buffer(0.5))
        assert part.square_metres == pytest.approx(outline.intersection(own).area / 4, rel=0.1)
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


def test_a_finder_of_an_earlier_format_is_taught_again_unasked(client):
    stored, (source,) = (Path(__file__).parents[2] / "formats" / "finder-2.json").read_text(), client.sources()
    old = Finder.from_json(json.loads(stored.replace("/imagery/lesson.tif", source.id)))
    # Its "no" is on a roof that looks just like the others, so the one unmarked roof may be doubtful.
    things = client.find(finder=old, min_match=0.2)
    assert things.taught_again
    assert_one_at_each(things, ROOFS[:6])
    assert_one_at_each([each for each in things if each.confirmed], ROOFS[:5], within=0)


@pytest.mark.parametrize(
    "damage",
    [
        lambda learnt: learnt["weights"].pop(),
        lambda learnt: learnt["tuning"]["steps"].pop(),
        lambda learnt: learnt["tuning"].update(changes="AAAA"),
        lambda learnt: learnt["tuning"].update(example="AAAA"),
        lambda learnt: learnt["size"].update(metres=-1),
    ],
)
def test_what_a_finder_learnt_is_refused_if_it_is_damaged(client, finder, damage):
    document = finder.to_json()
    damage(document["learnt"])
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


def test_the_file_is_read_where_the_stored_picture_is_too_coarse_and_a_row_comes_apart(client, find, tmp_path):
    row = [(x, 100) for x in (100, 126, 152, 178)]
    path = write_garden(tmp_path / "a.tif", garden(row, (2400, 224), side=22))
    client.index(path, tiling=Tiling("1200px"))
    west = Filter(areas=[mapping(box(*on_earth(0, 224), *on_earth(260, 0)))])
    things = find(filter=west)
    assert_one_at_each(things, row, within=1.5)
    assert [shape(each.outline).area for each in things] == pytest.approx([22**2] * 4, rel=0.3)
    assert things.notes == []
    path.unlink()
    assert "could not be read again" in find(filter=west, size="200px").notes[0]


def test_a_window_that_the_caller_cut_is_looked_at(client, finder, tmp_path):
    client.index(write_garden(tmp_path / "a.tif", pixels := garden(AWKWARD)), tiling=TILING)
    asked = FindRequest(
        finder=finder.message, filter=Filter(sources=[str(tmp_path)]).message(), quick=True, min_match=0
    )
    look = Look(
        window={"width": 256, "height": 256}, pixels=wire.pack_pixels(pixels), things=client.stub.Find(asked).things
    )
    seen = client.stub.LookCloser(LookCloserRequest(finder=finder.message, look=look)).seen
    assert_one_at_each([each for each in seen.things if each.match >= 0.5], AWKWARD, within=2)
    assert list(seen.replaced) == [each.id for each in look.things]


def test_coarse_imagery_is_said_to_be_so_and_is_not_counted_as_searched(client, find, tmp_path):
    client.index(write_raster(tmp_path / "coarse.tif", garden([]), transform=utm_grid(10)), tiling=Tiling("whole"))
    things = find()
    assert things.notes[0].startswith("The imagery is too coarse to count this")
    assert float(re.search(r"about ([\d.]+) m long", things.notes[0])[1]) == pytest.approx(15, rel=0.1)
    assert "pixels are 10 m" in things.notes[0]
    assert things.searched.square_metres == things.searched.tiles == 0


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda client, finder: client.find(""), "no words"),
        (lambda client, finder: client.find("roofs", finder=finder), "its own words"),
        (lambda client, finder: client.find("roofs", min_match=50), "from 0 to 1"),
        (lambda client, finder: client.find("roofs", min_match=math.nan), "from 0 to 1"),
        (lambda client, finder: client.find("roofs", size="big"), "such as 4m"),
        (lambda client, finder: client.find("roofs", size="0m"), "such as 4m"),
        (lambda client, finder: client.find("houses without a pool"), "cannot rule another out"),
        (lambda client, finder: client.find("roofs", quick=True, closer=True), "not both"),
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
