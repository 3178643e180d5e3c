"""What `changes` finds, through real services, with a model that knows plain colours."""

from datetime import date
from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image
from shapely.geometry import Point, box, mapping, shape

from matcher_svc.changes import parts
from matcher_svc.grid import overlaps
from skycaption import Change, Filter, Mark, Tiling
from skycaption.client.detection import comparing, finding
from skycaption.errors import InvalidInputError
from tests.support.archives import outdate_plans
from tests.support.flights import fly, landscape, lies_on, on_ground, paint, relit

TILING = Tiling("32m")
TOWN, LAKE = (128, 64, 64, 48), (16, 16, 48, 48)


def at(changes, rectangle):
    (change,) = (each for each in changes if shape(each.footprint).intersects(on_ground(*rectangle)))
    return change


def test_a_change_across_unlike_sheets_is_one_and_says_what_it_was_and_is(surveyed, flights):
    changes = surveyed.changes(before=2022, after="2024")
    town, lake = at(changes, TOWN), at(changes, LAKE)
    assert [each.match for each in changes] == sorted([town.match, lake.match], reverse=True)
    assert lies_on(town.footprint, on_ground(*TOWN))
    assert (town.kind, town.before.shows, town.after.shows) == ("changed", "trees", "buildings")
    assert (lake.before.shows, lake.after.shows) == ("water", "bare ground")
    assert town.square_metres == pytest.approx(shape(town.before.outline).area, rel=0.01)
    assert lies_on(town.before.outline, box(128, 64, 192, 112))
    assert (town.before.source, town.after.source) == (str(flights / "2022.tif"), str(flights / "2024-east.tif"))
    assert (town.after.box.x, town.after.time.date()) == (0, date(2024, 5, 3))
    assert changes.compared.square_metres == pytest.approx(256 * 160, rel=0.06)
    assert changes.compared.before.items_compared < changes.compared.before.items


def test_a_finder_of_areas_tells_what_appeared_from_what_vanished_and_keeps_out_what_it_was_refused(
    surveyed, flights, tmp_path, request
):
    earlier, later = flights / "2022.tif", flights / "2024-east.tif"
    yes = [Mark(True, str(later), geometry=mapping(on_ground(154, 72, 28, 32)))]
    finder = surveyed.teach(marks=yes, questions=0).finder
    appeared = at(surveyed.changes(finder=finder, before=earlier, after="2024"), TOWN)
    assert (appeared.kind, appeared.after.shows) == ("appeared", None)
    assert lies_on(appeared.footprint, on_ground(*TOWN))
    surveyed.index(razed := fly(tmp_path / "razed.tif", landscape(), "2026-01-01"), tiling=TILING)
    request.addfinalizer(partial(surveyed.delete, str(razed)))
    (vanished,) = surveyed.changes(finder=finder, before=later, after=razed)
    assert vanished.kind == "vanished"
    assert shape(vanished.before.outline).contains(Point(20, 110))

    finder.message.lessons[0].marks.add(yes=False, x=20, y=110)
    refused = surveyed.changes(finder=finder, before=later, after=razed)
    assert not any(shape(each.before.outline).intersects(Point(20, 110)) for each in refused)


def test_words_for_what_happened_choose_the_kind_of_change(surveyed):
    asked = partial(surveyed.changes, before=2022, after=2024, min_match=0.05, shape="areas")
    both = asked("trees")
    gone, new = asked("trees that were cut down"), asked("New trees")
    assert len(gone) > 0
    assert list(gone) == [each for each in both if each.kind == "vanished"]
    assert list(new) == [each for each in both if each.kind == "appeared"]
    assert new.notes[0] == "Read as 'trees', and only what appeared."
    assert asked("what changed?") == asked()


@pytest.mark.parametrize(
    "flight",
    [
        {"metres": 0.6, "error": (3, -2), "part": (13, 7, 200, 170)},
        {"crs": "EPSG:3857", "error": (-4, 4), "turn": 30},
        {"crs": "EPSG:4326", "metres": 0.8, "turn": 180},
    ],
)
def test_the_same_ground_moved_turned_resampled_and_relit_has_not_changed(client, tmp_path, flight):
    paths = fly(tmp_path / "a.tif", landscape(), "2022-01-01"), tmp_path / "b.tif"
    fly(paths[1], relit(landscape()), "2023-01-01", **flight)
    client.index(paths, tiling=TILING)
    changes = client.changes(before="2022", after="2023")
    assert list(changes) == []
    assert changes.compared.square_metres > 25_000


def test_with_small_cells_an_error_of_metres_is_made_up_for(client, tmp_path):
    later = paint(landscape(), "town", *TOWN)
    fly(tmp_path / "a.tif", landscape(), "2022-01-01", scale=0.125, metres=0.125)
    fly(tmp_path / "b.tif", later, "2023-01-01", scale=0.125, metres=0.125, error=(3, -2))
    client.index([tmp_path / "a.tif", tmp_path / "b.tif"], tiling=Tiling("32px"))
    (town,) = client.changes(before="2022", after="2023")
    for sight in (town.before, town.after):
        assert lies_on(sight.outline, box(128, 64, 192, 112))


@pytest.mark.parametrize("nodata", [0, 255])
def test_nodata_is_neither_change_nor_compared(client, tmp_path, nodata):
    holed = landscape()
    holed[75:150, 85:170] = nodata
    paths = fly(tmp_path / "a.tif", landscape(), "2022-01-01"), fly(tmp_path / "b.tif", holed, "2023-01-01")
    client.index(paths, tiling=TILING)
    changes = client.changes(before="2022", after="2023")
    assert list(changes) == []
    assert 256 * 192 - 110 * 100 < changes.compared.square_metres < 256 * 192 - 85 * 75


def test_each_place_is_taken_from_the_latest_flight_of_a_span_that_shows_it(client, tmp_path):
    built = paint(paint(landscape(), "town", 32, 112, 48, 48), "town", 176, 112, 48, 48)
    fly(tmp_path / "old.tif", landscape(), "2020-03-01")
    fly(tmp_path / "hidden.tif", landscape(), "2021-03-01", part=(0, 0, 64, 64))
    fly(tmp_path / "west.tif", built, "2022-03-01", part=(0, 0, 128, 192))
    fly(tmp_path / "now.tif", built, "2024-03-01")
    client.index(tmp_path.glob("*.tif"), tiling=TILING)
    changes = client.changes(before="2020..2022", after="2024")
    assert list(changes) == [at(changes, (176, 112, 48, 48))]
    assert changes[0].before.time.year == 2020
    flights = changes.compared.before.flights
    assert [each.day.year for each in flights] == [2022, 2021, 2020]
    assert [each.share for each in flights] == pytest.approx([0.5, 0, 0.5], abs=0.04)
    assert client.changes(before="..2024", after="2024") == changes


def test_blocks_and_pages_leave_no_trace(surveyed, monkeypatch):
    whole = surveyed.changes(before=2022, after=2024, min_match=0.2)
    request = comparing.request(None, None, 2022, 2024, Filter(), 0.2)
    request.page_size = 1
    first = surveyed.stub.Changes(request)
    assert (list(map(Change.of, first.changes)), first.count) == (list(whole[:1]), len(whole))
    assert comparing.joined(first, finding.later_pages(surveyed.stub.Changes, request, first)) == whole
    monkeypatch.setattr(overlaps, "BLOCK", 7)
    monkeypatch.setattr("matcher_svc.changes.aligning.ERROR_METRES", 0)
    outdate_plans(surveyed)
    cut = surveyed.changes(before=2022, after=2024, min_match=0.2)
    monkeypatch.setattr(overlaps, "BLOCK", 1000)
    outdate_plans(surveyed)
    assert cut.changes == surveyed.changes(before=2022, after=2024, min_match=0.2).changes


def test_later_pages_compare_nothing_again_until_the_archive_is_written_to(client, tmp_path, monkeypatch):
    built = paint(paint(landscape(), "town", 32, 112, 48, 48), "town", 176, 112, 48, 48)
    paths = fly(tmp_path / "a.tif", landscape(), "2022-01-01"), fly(tmp_path / "b.tif", built, "2023-01-01")
    client.index(paths, tiling=TILING)
    monkeypatch.setattr(parts, "compare_part", compare := Mock(wraps=parts.compare_part))
    request = comparing.request(None, None, 2022, 2023, Filter(), 0.5)
    request.page_size, request.with_ground = 1, True
    first = client.stub.Changes(request)
    (second,) = finding.later_pages(client.stub.Changes, request, first)
    assert (compare.call_count, len(second.changes), second.compared.ground) == (1, 1, "")
    client.index(fly(tmp_path / "b.tif", landscape(), "2023-01-01"), tiling=TILING)
    assert not client.stub.Changes(request).changes


def test_an_area_keeps_the_changes_that_touch_it(surveyed):
    (change,) = surveyed.changes(before=2022, after=2024, filter=Filter(areas=[mapping(on_ground(90, 20, 80, 80))]))
    assert on_ground(*TOWN).contains(shape(change.footprint).centroid)


def test_two_pictures_of_one_size_compare_pixel_for_pixel(client, tmp_path):
    pictures = {"a": landscape(), "b": paint(landscape(), "town", *TOWN), "c": landscape(200)}
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    client.index(tmp_path.glob("*.png"), tiling=Tiling("32px"))
    changes = client.changes(before=tmp_path / "a.png", after=str(tmp_path / "b.png"))
    (town,) = changes
    assert (town.footprint, town.after.time, changes.compared.pixels) == (None, None, 256 * 192)
    assert town.before.box == town.after.box
    assert np.allclose(shape(town.after.outline).bounds, (128, 64, 192, 112), atol=8)
    with pytest.raises(InvalidInputError, match="256 by 192 and 200 by 192 pixels"):
        client.changes(before=tmp_path / "a.png", after=tmp_path / "c.png")
    with pytest.raises(InvalidInputError, match=r"2 before and 1 after\. Name one file"):
        client.changes(before=tmp_path, after=tmp_path / "b.png")
    with pytest.raises(InvalidInputError, match=r"No imagery in the archive has a date.*file or folder"):
        client.changes(before=2022, after=2024)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"before": 2019}, "no imagery for 'before'. Choose two of its dates: 2022-06-01, 2024-05-03"),
        ({"before": "2024-05"}, "no imagery that is not also 'after'"),
        ({"before": 2025}, "Swap them"),
        ({"before": "2023..2021"}, "ends before it starts"),
        ({"after": "2024-13"}, "not a date"),
        ({"after": " "}, "'after' is empty"),
        ({"after": "last year"}, "neither a date nor a source"),
        ({"filter": Filter(metadata={"a": "b"})}, "filters leave nothing of 'before'"),
        ({"min_match": float("nan")}, "from 0 to 1"),
        ({"shape": "objects"}, "Objects need a name or a finder"),
        ({"shape": "blobs"}, "Use objects or areas"),
        ({"text": "trees", "size": "7m", "shape": "areas"}, "Only objects have a size"),
        ({"text": "?!"}, "no words"),
        ({"text": "houses without trees"}, "cannot rule another out"),
    ],
)
def test_what_cannot_be_compared_is_told_with_a_remedy(surveyed, asked, message):
    with pytest.raises(InvalidInputError, match=message):
        surveyed.changes(**{"before": 2022, "after": 2024} | asked)


def test_dates_of_different_places_say_where_each_is(client, tmp_path):
    fly(tmp_path / "a.tif", landscape(), "2022-01-01", part=(0, 0, 64, 64))
    fly(tmp_path / "b.tif", landscape(), "2023-01-01", part=(128, 128, 64, 64))
    client.index(tmp_path.glob("*.tif"))
    with pytest.raises(InvalidInputError, match=r"no ground in common: 'before' lies within 3\.0000,45\.15"):
        client.changes(before=2022, after=2023)
