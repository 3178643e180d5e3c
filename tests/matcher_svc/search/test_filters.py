"""Filters and pages through the gateway, against the plain predicate on what was indexed."""

import hashlib
from datetime import UTC, datetime, timedelta

import pytest
import shapely

from matcher_svc import live
from matcher_svc.catalog.read import dated
from matcher_svc.opening import open_catalog
from matcher_svc.search import feedback
from matcher_svc.settings import MatcherSettings
from skycaption import Client, Filter
from skycaption.common.v1 import archive_pb2
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.rpc import wire
from tests.support.pictures import pixels
from tests.support.shapes import Shapes, passing

TIMES = [None, *(datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=step) for step in range(-1, 3))]


def publish(client, shapes, source, count):
    """Replaces the source with tiles of new places and times, and gives those by the source and each tile's x."""
    version, tiles, made = hashlib.sha256(shapes.random.bytes(8)).hexdigest(), [], {}
    for x in range(0, 16 * count, 16):
        footprint, time = made[source, x] = shapes.footprint(), shapes.random.choice(TIMES)
        place = archive_pb2.Place(footprint=shapely.to_geojson(footprint), time=time)
        window = archive_pb2.Window(x=x, width=16, height=16)
        tiles.append(pb.Tile(content_hash=version, window=window, place=place, pixels=wire.pack_pixels(pixels(x, 16))))
    client.stub.StageTiles(pb.StageTilesRequest(tiles=tiles))
    (plan,) = client.stub.PlanSources(pb.PlanSourcesRequest(entries=[{"source": {"id": source}}])).results
    publication = archive_pb2.Publication(
        source={"id": source},
        version={"content_hash": version},
        windows=[tile.window for tile in tiles],
        expected_revision=plan.revision,
    )
    client.stub.PublishSources(pb.PublishSourcesRequest(publications=[publication]))
    return made


def pages(client, k, **options):
    hits = client.search("a field", k=k, keep_overlaps=True, **options)
    yield hits
    while hits.next_page_token:
        yield (hits := client.search("a field", k=k, keep_overlaps=True, page_token=hits.next_page_token, **options))


def names(hits):
    return [(hit.source, hit.window.x) for hit in hits]


@pytest.mark.usefixtures("either_store")
def test_filters_equal_the_plain_predicate_through_writes_snapshots_and_restarts(archive, tiny, monkeypatch):
    monkeypatch.setattr(live, "SNAPSHOT_AFTER_ITEMS", 20)
    shapes, held, passed = Shapes(1, "across 180"), {}, 0
    random, settings = shapes.random, MatcherSettings.load(archive=archive, model=tiny)
    for changes in ({"a/1": 25, "b/1": 20}, {"a/2": 9, "b/1": 6}, {"a/1": 0, "b/2": 24}):
        with Client.local(archive, model=tiny) as client, open_catalog(settings) as database:
            for source, count in changes.items():
                held = {name: place for name, place in held.items() if name[0] != source}
                if count:
                    held |= publish(client, shapes, source, count)
                else:
                    client.delete(source)
                ranked = names(client.search("a field", k=100, keep_overlaps=True))
                for _ in range(8):
                    since, before = random.choice([None, *TIMES[:3]]), random.choice([None, None, *TIMES[3:]])
                    areas = [shapes.area() for _ in range(random.choice([0, 1, 1, 1, 2]))]
                    folder = random.choice(["", "", "a"])
                    wanted = Filter(sources=[folder] if folder else (), since=since, before=before, areas=areas)
                    items = {name: place for name, place in held.items() if name[0].startswith(folder)}
                    expected, *left_out = passing(items, since, before, areas)

                    found = list(pages(client, 4, filter=wanted))
                    assert [name for hits in found for name in names(hits)] == [n for n in ranked if n in expected]
                    assert all([hits.without_place, hits.without_time] == left_out for hits in found)
                    with database.read() as connection:
                        assert {(row.source, row.x) for row in dated.passing(connection, wanted.message())} == expected
                    passed += len(expected)
    assert passed > 200


def test_paging_to_the_end_ranks_few_times_and_sees_writes(client, monkeypatch):
    shapes, asked, ranked = Shapes(2, "exact"), [], feedback.ranked
    publish(client, shapes, "first", 60)
    publish(client, shapes, "second", 4)
    everything = names(client.search("a field", k=100, keep_overlaps=True))
    monkeypatch.setattr(feedback, "ranked", lambda *given, **named: asked.append(given[2]) or ranked(*given, **named))
    assert [name for hits in pages(client, 2) for name in names(hits)] == everything
    assert asked == [2, 2, 4, 8, 16, 32, 64]

    paging = pages(client, 2)
    seen = [name for _ in range(10) for name in names(next(paging))]
    added = publish(client, shapes, "third", 30)
    now = names(client.search("a field", k=100, keep_overlaps=True))
    later = [name for hits in paging for name in names(hits)]
    assert later == now[now.index(seen[-1]) + 1 :]
    assert added.keys() & set(later)
