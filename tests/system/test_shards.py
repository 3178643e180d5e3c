"""Several matchers over one PostgreSQL catalog."""

from contextlib import ExitStack

import pytest

from skycaption import Filter, Shard, Tiling
from skycaption.errors import ShardError, UnreachableError
from tests.support.flights import fly, landscape, paint
from tests.support.gardens import ROOFS, TILING, garden, teach_roofs, write_garden
from tests.support.pictures import picture, write_pictures
from tests.support.rasters import noise, write_raster
from tests.support.shards import Cluster


@pytest.fixture
def cluster(postgres, lenient, archive):
    with ExitStack() as held:
        yield Cluster(held, database_url=postgres.new_database(), model=lenient, archive=archive)


def all_pages(client, **search):
    pages = [client.search(k=7, **search)]
    while token := pages[-1].next_page_token:
        pages.append(client.search(k=7, page_token=token, **search))
    return pages


def test_three_shards_give_exactly_the_hits_of_one_with_nothing_captioned_again(cluster, tmp_path):
    one, three = (cluster.client(next(cluster.matchers(count))) for count in (1, 3))
    photos = write_pictures(tmp_path / "photos", 20)
    write_raster(photos / "scene.tif", noise(512, 512))
    one.index(photos, tiling=Tiling("128px", overlap=0.5))
    for twin in "abc":
        three.add(picture(3), id=twin, captions=["boats in a harbour"])
    world = {"type": "Polygon", "coordinates": [[[0, 0], [9, 0], [9, 80], [0, 80], [0, 0]]]}
    for mode in ("hybrid", "wmd", "visual"):
        for search in ({"text": "boats"}, {"image": picture(3)}, {"text": "trees", "filter": Filter(areas=[world])}):
            assert all_pages(three, mode=mode, **search) == all_pages(one, mode=mode, **search)
    assert three.search("trees", filter=Filter(areas=[world])).without_place == 23
    assert three.index(photos).captioned_tiles == 0


def test_an_acknowledged_write_shows_on_every_replicas_next_search(cluster):
    replicas = [cluster.client(next(cluster.matchers(2))) for _ in range(2)]
    for turn in range(6):
        replicas[turn % 2].add(picture(turn), id=str(turn))
        replicas[turn % 2].delete(str(turn - 2))
        for replica in replicas:
            assert {hit.source for hit in replica.search("field")} == {str(turn), str(max(turn - 1, 0))}


def test_with_a_shard_down_a_search_fails_unless_it_allows_marked_partial_results(cluster, photos):
    addresses, stops = cluster.matchers(3)
    client = cluster.client(addresses)
    client.index(photos)
    whole = client.search("field", allow_partial=True)
    stops[0]()
    with pytest.raises(UnreachableError, match="the matcher at"):
        client.search("field")
    partial = client.search("field", allow_partial=True)
    assert (whole.missing_shards, partial.missing_shards, len(partial)) == ((), (0,), 4)
    assert list(partial) == [hit for hit in whole if hit in partial]
    assert client.add(picture(9)).items == 1


@pytest.mark.parametrize("chosen", [(0, 1), (0, 1, 1)])
def test_shards_that_do_not_cover_the_archive_are_refused(cluster, chosen):
    addresses, _ = cluster.matchers(3)
    with pytest.raises(ShardError, match="one address for each shard"):
        cluster.client([addresses[index] for index in chosen]).search("field", allow_partial=True)


def test_ingest_shards_split_a_folder_with_no_gap_and_no_overlap(client, tmp_path):
    photos = write_pictures(tmp_path / "photos", 30)
    reports = [client.index(photos, shard=Shard(index, 3)) for index in range(3)]
    assert all(report.added and not report.unchanged for report in reports)
    assert sum(report.added for report in reports) == client.status().sources == 30


def test_three_shards_give_exactly_the_changes_of_one_though_the_dates_are_on_different_shards(cluster, tmp_path):
    one, three = (cluster.client(next(cluster.matchers(count))) for count in (1, 3))
    later = paint(landscape(), "town", 96, 64, 64, 48)
    sheets = [fly(tmp_path / f"{left}.tif", later, "2024-01-01", part=(left, 0, 128, 192)) for left in (0, 128)]
    one.index([fly(tmp_path / "earlier.tif", landscape(), "2022-01-01"), *sheets], tiling=Tiling("32m"))
    assert len(changes := one.changes(before=2022, after=2024)) == 1
    assert three.changes(before=2022, after=2024) == changes


def test_a_thing_on_sheets_of_different_shards_is_one(cluster, tmp_path):
    one, three = (cluster.client(next(cluster.matchers(count))) for count in (1, 3))
    finder = teach_roofs(three, tmp_path).finder
    pixels = garden([(64, 40), (128, 24)], (192, 64))
    sheets = [write_garden(tmp_path / f"{left}.tif", pixels[:, left : left + 64], left) for left in (0, 64, 128)]
    one.index(sheets, tiling=TILING)
    assert list(three.find(finder=finder)) == list(one.find(finder=finder))
    assert len(three.find(finder=finder)) == len(ROOFS) + 2
