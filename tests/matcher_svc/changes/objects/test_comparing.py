"""Change by object through the real services, with a detector that sees all that is red, so that misses can be made."""

import json

import numpy as np
import pytest
import shapely
from PIL import Image
from shapely.geometry import box, mapping, shape

from captioner_svc.detection import service
from gateway.api.detection import detecting, pacing
from matcher_svc.things import blocks
from skycaption import Change, Client, Filter, Tiling
from skycaption.client.detection import comparing, finding
from tests.support.archives import outdate_plans
from tests.support.cli import invoke
from tests.support.flights import fly, landscape, on_ground, paint, relit
from tests.support.rasters import utm_grid, write_raster
from tests.support.red import Red

TILING = Tiling("64m")
OLD, GONE = [(200, 30, 14, 14), (40, 150, 16, 12)], (100, 30, 14, 14)
ROW = [(96 + 18 * number, 96, 14, 14) for number in range(5)]
WAREHOUSE = (110, 130, 90, 40)
NEW = [*ROW, WAREHOUSE]


def built(*roofs):
    ground = landscape()
    for roof in roofs:
        paint(ground, "town", *roof)
    return ground


@pytest.fixture(scope="module")
def client(tiny, tmp_path_factory):
    """The flight of 2024 is two unlike sheets that meet in the warehouse, and that of 2022 is out of place."""
    folder = tmp_path_factory.mktemp("objects")
    later = relit(built(*OLD, *NEW))
    fly(folder / "2022.tif", built(*OLD, GONE), "2022-06-01", error=(4, -4))
    fly(folder / "west.tif", later, "2024-05-03", metres=0.5, part=(0, 0, 148, 192))
    fly(folder / "east.tif", later, "2024-05-03", metres=0.8, part=(148, 0, 108, 192), crs="EPSG:4326")
    with pytest.MonkeyPatch.context() as patch, Client.local(folder / "archive", model=tiny) as client:
        patch.setattr(service, "Detecting", Red)
        client.index(folder.glob("*.tif"), tiling=TILING)
        yield client


@pytest.fixture
def index(client, tmp_path):
    yield lambda tiling=TILING: client.index(tmp_path, tiling=tiling)
    client.delete(*client.sources(Filter(sources=[str(tmp_path)])))


def assert_one_at_each(changes, roofs, kind):
    found = [shape(each.footprint) for each in changes if each.kind == kind]
    assert len(found) == len(roofs)
    for roof in (on_ground(*each) for each in roofs):
        assert sum(each.intersection(roof).area > 0.75 * each.union(roof).area for each in found) == 1


def test_each_building_that_came_or_went_is_one_change_with_its_outline_on_both_dates(client):
    changes = client.changes("buildings", before=2022, after=2024)
    assert changes.by_object
    assert_one_at_each(changes, NEW, "appeared")
    assert_one_at_each(changes, [(GONE[0] + 4, GONE[1] + 4, *GONE[2:])], "vanished")
    assert [each.match for each in changes] == sorted((each.match for each in changes), reverse=True)
    for change in changes:
        assert (change.before.time.year, change.after.time.year) == (2022, 2024)
        assert change.square_metres == pytest.approx(shape(change.before.outline).area, rel=0.02)
    corners = sorted(shape(each.before.outline).bounds[:2] for each in changes)
    assert np.allclose(corners, sorted(each[:2] for each in (*NEW, GONE)), atol=2)
    assert changes.compared == client.changes(before=2022, after=2024).compared


def test_words_filters_and_polygons_choose_whole_objects(client):
    dates = {"before": 2022, "after": 2024}
    assert [each.kind for each in client.changes("demolished buildings", **dates)] == ["vanished"]
    corner = mapping(on_ground(90, 90, 30, 12))
    assert_one_at_each(client.changes("new houses", **dates, filter=Filter(areas=[corner])), ROW[:2], "appeared")
    west, east = (mapping(on_ground(left, 80, 70, 100)) for left in (79, 149))
    zones = client.changes("new buildings", **dates, by=[west, east]).zones
    assert [zone.count for zone in zones] == [3, 3]
    assert zones[0].square_metres == pytest.approx(3 * 14 * 14, rel=0.15)
    assert not client.changes("buildings", **dates, shape="areas").by_object


def test_blocks_parts_and_pages_leave_no_trace(client, monkeypatch):
    whole = client.changes("buildings", before=2022, after=2024)
    request = comparing.request("buildings", None, 2022, 2024, Filter(), 0.5)
    request.page_size = 4
    first = client.stub.Changes(request)
    assert (list(map(Change.of, first.changes)), first.count) == (list(whole[:4]), len(whole))
    with monkeypatch.context() as patch:
        # Later pages are cut from what the first one found.
        patch.delattr(detecting, "Sight")
        assert comparing.joined(first, finding.later_pages(client.stub.Changes, request, first)) == whole

    monkeypatch.setattr(blocks, "SPAN", 1)
    monkeypatch.setattr("matcher_svc.changes.objects.pairs.WINDOWS_A_PAGE", 1)
    monkeypatch.setattr(pacing, "MOST_WINDOWS", 0)
    outdate_plans(client)
    request.in_parts, request.page_token = True, ""
    plan = client.stub.Changes(request)
    parts = list(finding.later_pages(client.stub.Changes, request, plan))
    assert (len(plan.changes), len(parts) > 2, parts[-1].count, parts[-1].done) == (0, True, len(whole), 1)
    assert sorted(json.dumps(each.footprint) for each in comparing.joined(plan, parts)) == sorted(
        json.dumps(each.footprint) for each in whole
    )


def test_a_miss_by_the_detector_is_no_change(client, index, tmp_path):
    ground = built(*OLD, *NEW)
    faded = (0.2 * ground + 0.8 * ground.mean(2, keepdims=True)).astype(np.uint8)
    fly(tmp_path / "faded.tif", faded, "2025-01-01", error=(-3, 4), metres=0.7, crs="EPSG:3857", turn=20)
    index()
    assert len(client.find("buildings", filter=Filter(sources=[str(tmp_path)]))) == 0
    assert list(client.changes("buildings", before=2024, after=2025)) == []


def test_what_cloud_hides_has_not_vanished_and_an_earlier_flight_stands_in_for_it(client, index, tmp_path):
    clouded, clear = paint(built(*OLD), "snow", 80, 80, 130, 100), np.zeros((192, 256), np.uint8)
    clear[80:180, 80:210] = 255
    for day in ("2025-01-01", "2026-01-01"):
        write_raster(tmp_path / f"{day}.tif", clouded, transform=utm_grid(1), tags={"ACQUISITION_DATE": day})
        write_raster(tmp_path / f"{day}_cloud_mask.tif", clear, transform=utm_grid(1))
    fly(tmp_path / "now.tif", built(OLD[0], *NEW[1:]), "2027-01-01")
    index()
    assert list(client.changes("buildings", before=2024, after=2025)) == []
    assert_one_at_each(client.changes("new buildings", before=2022, after="2024..2026"), NEW, "appeared")
    changes = client.changes("buildings", before="2024..2026", after=2027)
    assert_one_at_each(changes, [OLD[1], ROW[0]], "vanished")
    assert sorted(each.before.time.year for each in changes) == [2024, 2026]


def test_unlike_colours_and_a_date_too_coarse_to_show_a_house_give_no_change(client, index, tmp_path):
    fly(tmp_path / "coarse.tif", built(), "2020-01-01", metres=4)
    grey = built(*OLD)[..., 1]
    write_raster(tmp_path / "grey.tif", grey, transform=utm_grid(1), tags={"ACQUISITION_DATE": "2021-01-01"})
    index()
    unlike = client.changes("buildings", before=2021, after=2024)
    assert (list(unlike), unlike.compared.square_metres, "--mixed-colours" in unlike.notes[0]) == ([], 0, True)
    coarse = client.changes("buildings", before=2020, after=2024)
    assert_one_at_each(coarse, [WAREHOUSE], "appeared")
    assert any(note.startswith("Before: The imagery is too coarse") for note in coarse.notes)


def test_two_pictures_with_no_place_are_compared_by_object_too(client, index, tmp_path, capsys, monkeypatch):
    for name, roofs in (("a", OLD), ("b", [*OLD, *ROW])):
        Image.fromarray(built(*roofs)).save(tmp_path / f"{name}.png")
    index(Tiling("64px"))
    command = ["changes", "buildings", "--before", tmp_path / "a.png", "--after", tmp_path / "b.png", "--size", "20px"]
    found = invoke([*command, "--server", client.address, "--format", "json"], capsys, monkeypatch).json()
    assert (found["by_object"], {each["footprint"] for each in found["changes"]}) == (True, {None})
    assert all(each["before"]["outline"] == each["after"]["outline"] for each in found["changes"])
    outlines = sorted((shape(each["after"]["outline"]) for each in found["changes"]), key=lambda each: each.bounds)
    roofs = [box(left, top, left + width, top + height) for left, top, width, height in ROW]
    assert shapely.hausdorff_distance(outlines, roofs).max() < 2
