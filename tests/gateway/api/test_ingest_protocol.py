"""Plan, stage and publish, as another program would call them."""

import hashlib

import pytest

from skycaption.common.v1 import archive_pb2 as archive
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.rpc import wire
from tests.support.pictures import pixels

pytestmark = pytest.mark.usefixtures("either_store")

LEFT, RIGHT = (archive.Window(x=x, width=64, height=64) for x in (0, 64))


def digest(version):
    return hashlib.sha256(version.encode()).hexdigest()


def plan(client, version, name="scene"):
    entry = archive.PlanEntry(source={"id": name}, content_hash=digest(version), windows=[LEFT, RIGHT])
    return client.stub.PlanSources(pb.PlanSourcesRequest(entries=[entry])).results[0]


def stage(client, version, *windows):
    tiles = [pb.Tile(content_hash=digest(version), window=w, pixels=wire.pack_pixels(pixels(w.x))) for w in windows]
    client.stub.StageTiles(pb.StageTilesRequest(tiles=tiles))


def publication(version, revision, windows=(LEFT, RIGHT), name="scene"):
    return archive.Publication(
        source={"id": name}, version={"content_hash": digest(version)}, windows=windows, expected_revision=revision
    )


def publish(client, *publications):
    results = client.stub.PublishSources(pb.PublishSourcesRequest(publications=publications)).results
    return [result.outcome for result in results]


def test_staged_tiles_are_remembered_but_not_searchable_until_published(client):
    stage(client, "v1", LEFT)
    assert list(plan(client, "v1").missing) == [RIGHT]
    assert publish(client, publication("v1", 0)) == [archive.OUTCOME_CONFLICT]
    assert (len(client.search("field")), client.status().staged) == (0, 1)
    stage(client, "v1", LEFT, RIGHT, RIGHT)
    assert publish(client, publication("v1", 0)) == [archive.OUTCOME_ADDED]
    assert (len(client.search("field")), client.status().staged) == (2, 0)


def test_a_repeated_publish_is_no_conflict_and_adds_nothing(client):
    stage(client, "v1", LEFT, RIGHT)
    assert publish(client, publication("v1", 0), publication("v1", 0)) == [
        archive.OUTCOME_ADDED,
        archive.OUTCOME_UNCHANGED,
    ]
    assert client.status().items == 2


def test_a_late_retry_cannot_undo_newer_work(client):
    stage(client, "v1", LEFT, RIGHT)
    publish(client, late := publication("v1", 0))
    stage(client, "v2", LEFT)
    assert publish(client, publication("v2", plan(client, "v2").revision, [LEFT])) == [archive.OUTCOME_UPDATED]
    stage(client, "v1", LEFT, RIGHT)
    assert publish(client, late) == [archive.OUTCOME_CONFLICT]
    assert len(client.search("field")) == 1


def test_a_late_retry_cannot_bring_back_a_deleted_source(client):
    stage(client, "v1", LEFT, RIGHT)
    publish(client, late := publication("v1", 0))
    client.delete("scene")
    assert list(plan(client, "v1").missing) == [LEFT, RIGHT], "a deleted source's pixels must not linger"
    stage(client, "v1", LEFT, RIGHT)
    assert publish(client, late) == [archive.OUTCOME_CONFLICT]
    assert client.status().sources == 0


def test_a_bad_source_does_not_stop_the_others_of_its_call(client):
    stage(client, "v1", LEFT, RIGHT)
    outcomes = publish(client, publication("v1", 0, name=""), publication("v9", 0, name="b"), publication("v1", 0))
    assert outcomes == [archive.OUTCOME_REFUSED, archive.OUTCOME_CONFLICT, archive.OUTCOME_ADDED]
