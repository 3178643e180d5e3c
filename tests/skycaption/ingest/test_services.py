"""Indexing a map service, going on with it, and reading it again."""

from datetime import UTC, datetime

import pytest
from shapely.geometry import shape

from skycaption import Client, Progress
from skycaption.client.sources import open_as_indexed
from skycaption.errors import InvalidInputError
from tests.support.cli import invoke
from tests.support.map_service import area, fields, notice

WEST, EAST = area(20, 100, 150, 200), area(130, 100, 280, 200)


@pytest.fixture
def tiles(service):
    return f"{service.url}/xyz/{{z}}/{{x}}/{{y}}.png"


def test_a_run_makes_the_requests_that_it_announced_and_a_second_area_adds_only_what_is_new(client, service, tiles):
    class Announced(Progress):
        def requesting(self, _, requests):
            service.pictures.clear()
            self.requests = requests

    report = client.index(tiles, within=WEST, progress=(announced := Announced()))
    assert len(service.pictures) == len(set(service.pictures)) == announced.requests == report.planned_requests > 0
    assert service.connections <= 2
    west = {item.id for item in client.items()}
    again = client.index(tiles, within=WEST)
    assert (again.planned_requests, again.unchanged) == (0, report.added)
    more = client.index(tiles, within=EAST).captioned_tiles
    both = [shape(item.footprint) for item in client.items()]
    assert 0 < more == len(both) - len(west) < sum(each.intersects(shape(EAST)) for each in both)


@pytest.mark.parametrize("failure", [500, b"<ServiceExceptionReport/>"])
def test_failed_pictures_are_left_out_and_the_next_run_fills_them_in(client, service, tiles, waits, failure):
    service.answer = lambda number, _: failure if len(set(service.pictures)) == 6 else None
    first = client.index(tiles, within=WEST)
    assert "the rest are indexed" in first.skipped[0].reason
    service.answer = lambda *_: None
    second = client.index(tiles, within=WEST)
    assert (second.skipped, second.captioned_tiles) == ([], first.planned_tiles - first.captioned_tiles)
    assert 0 < first.items < second.items == first.planned_tiles


def test_each_date_that_is_given_keeps_its_own_imagery_and_only_the_present_one_is_read_again(client, service, tiles):
    for year in (2020, 2023):
        service.flights = {"": fields(year)}
        client.index(tiles, within=WEST, date=f"{year}-06-11")
    items = {item.time: item for item in client.items()}
    old, new = (items.pop(datetime(year, 6, 11, tzinfo=UTC)) for year in (2020, 2023))
    with open_as_indexed(client.stub, new.source, new.namespace) as reader:
        assert (items, reader.footprint(new.window)) == ({}, new.footprint)
    with pytest.raises(InvalidInputError, match="now shows other imagery"):
        open_as_indexed(client.stub, old.source, old.namespace)


@pytest.mark.parametrize("keyed", [False, True])
def test_a_new_archive_gets_the_same_items_from_the_service_or_else_from_previews(
    client, service, tiny, tmp_path, keyed
):
    client.index(f"{service.url}/wms?token=SECRET", within=WEST)
    if keyed:
        service.answer = lambda _, size: notice(size)
    with Client.local(tmp_path / "new", model=tiny) as new:
        assert bool(new.index_from(client).from_previews) == keyed
        assert [item.id for item in new.items()] == [item.id for item in client.items()]


@pytest.mark.parametrize("path", ["/wms?token=SECRET", "/apikey/SECRET/wms", "/WMTSCapabilities.xml?key=SECRET"])
def test_a_key_is_stored_nowhere_and_chips_say_that_they_do_without(
    service, archive, tiny, tmp_path, capsys, monkeypatch, path
):
    def run(*arguments):
        return invoke(arguments, capsys, monkeypatch)

    service.key, url, here = "SECRET", service.url + path, ("--archive", archive)
    box = ",".join(map(str, shape(area(140, 140, 160, 160)).bounds))
    indexed = run("index", url, "--within", box, "--model", tiny, *here)
    assert "its key is not stored" in indexed.err
    assert "requests to 127.0.0.1" in indexed.err
    chips = run("search", "field", "--source", url, "--chips", tmp_path / "chips", *here)
    assert "key" in chips.err
    assert "small previews" in chips.err
    assert "SECRET" not in indexed.err + indexed.out + chips.err + chips.out
    assert not any(b"SECRET" in file.read_bytes() for file in archive.glob("catalog*"))
    assert "Removed 1 source" in run("remove", url, *here).out


def test_the_command_lists_layers_a_line_each(service, archive, tiny, capsys, monkeypatch):
    service.layers = ["ortho", "roads"]
    done = invoke(["index", f"{service.url}/wms", "--archive", archive, "--model", tiny], capsys, monkeypatch)
    assert (done.status, done.err.splitlines()[-2:]) == (1, ["  ortho  The ortho", "  roads  The roads"])
