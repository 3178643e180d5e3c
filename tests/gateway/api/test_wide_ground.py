"""`find` and `changes` on ground of many blocks, over three shards, with a detector that sees all that is red."""

import json
from collections import Counter
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partialmethod
from itertools import product
from unittest.mock import Mock

import numpy as np
import pytest

from captioner_svc.detection import service
from gateway.api.detection import pacing
from matcher_svc import plans
from matcher_svc.changes import pages
from matcher_svc.grid import groups, overlaps
from matcher_svc.service import Matcher
from matcher_svc.things import blocks, detections
from matcher_svc.things import pages as first_look
from skycaption import Filter, Tiling
from skycaption.client.detection import comparing, finding
from skycaption.common.v1.things_pb2 import DetectedObject, Detections
from skycaption.errors import InvalidInputError, ModelError
from skycaption.gateway.v1 import gateway_pb2 as pb
from skycaption.matcher.v1.matcher_pb2 import Block, Frame
from skycaption.model.detection import SHIPPED, DetectorFolder
from skycaption.rpc import wire
from tests.support.archives import outdate_plans
from tests.support.flights import fly, landscape, paint
from tests.support.gardens import assert_one_at_each, garden, write_garden
from tests.support.red import Red
from tests.support.shards import Cluster

ROOFS = list(product(range(60, 1500, 190), range(60, 1100, 190)))
SIZE, TILING = "50px", Tiling("256px")
DETECTOR = DetectorFolder.open(SHIPPED).fingerprint


@pytest.fixture(scope="module")
def shared(tiny, tmp_path_factory):
    """The suburb is four windows by three, and a block of it is one window."""
    folder = tmp_path_factory.mktemp("wide")
    with pytest.MonkeyPatch.context() as patch, ExitStack() as held:
        patch.setattr(service, "Detecting", Red)
        patch.setattr(blocks, "SPAN", 1)
        patch.setattr(blocks, "DISTRICT", 2)
        patch.setattr(detections, "WINDOWS_A_PAGE", 1)
        cluster = Cluster(held, model=tiny, archive=folder / "archive")
        client = cluster.client(next(cluster.matchers(3)))
        client.index(write_garden(folder / "suburb.tif", garden(ROOFS, (1536, 1152)), left=10_000), tiling=TILING)
        later = paint(paint(landscape(), "town", 32, 112, 48, 48), "town", 128, 64, 64, 48)
        flights = [fly(folder / "a.tif", landscape(), "2020-01-01"), fly(folder / "b.tif", later, "2021-01-01")]
        client.index(flights, tiling=Tiling("32m"))
        yield client, Filter(sources=[str(folder / "suburb.tif")])


@pytest.fixture
def client(shared):
    outdate_plans(shared[0])
    return shared[0]


@pytest.fixture
def find(client, shared):
    return lambda text="buildings", **more: client.find(text, **{"filter": shared[1], "size": SIZE} | more)


@pytest.fixture
def calls(monkeypatch):
    """How often each shard was asked to do what."""
    counts = Counter()

    def counted(matcher, name, method, *arguments):
        counts[name, matcher.shard.index] += 1
        return method(matcher, *arguments)

    for name in ("shortlist", "find_things", "draw_windows", "place_things", "compare_part"):
        monkeypatch.setattr(Matcher, name, partialmethod(counted, name, getattr(Matcher, name)))
    return lambda name: [counts[name, shard] for shard in range(3)]


@pytest.fixture
def batches(monkeypatch):
    """The windows of each call to the detector."""
    sent, detect = [], Red.detect
    monkeypatch.setattr(Red, "detect", lambda *given: sent.append([each.rgb for each in given[2]]) or detect(*given))
    return sent


class Workers:
    """They run the detector at once, and are sent each window that they see."""

    fingerprint, windows_in_task, tasks_at_once, guessed_rate = DETECTOR, 2, 3, 1

    def __init__(self, client):
        self.client, self.names, self.zooms = client, [], []

    def submit(self, cue, windows):
        self.names += (each.name for each in windows)
        self.zooms += (Block.FromString(each.place).frames[0].zoom for each in windows)
        drawn, done = self.client.stub.DrawWindows(pb.DrawWindowsRequest(windows=windows)).windows, Future()
        seen = zip(windows, Red(None).detect(cue, drawn, None), strict=True)
        done.set_result(({window.name: each.SerializeToString() for window, each in seen}, {}))
        return done.result


def test_the_index_is_scanned_once_each_window_is_seen_once_and_every_shard_works(find, calls, batches, monkeypatch):
    monkeypatch.setattr(pacing, "MOST_WINDOWS", 0)
    assert_one_at_each(find("storage tanks"), ROOFS, within=1)
    windows = [each for batch in batches for each in batch]
    assert (calls("shortlist"), sum(calls("place_things"))) == ([1] * 3, 12)
    assert len(windows) == len(set(windows)) >= 12
    assert min(calls("place_things")) > 0
    assert np.count_nonzero(calls("draw_windows")) > 1


def test_quick_pages_grow_and_a_late_one_ends_early_with_nothing_lost(client, shared, monkeypatch):
    def pages_of():
        request = finding.find_request("buildings", None, shared[1], 0.5, None, size=SIZE)
        return [first := client.stub.Find(request), *finding.later_pages(client.stub.Find, request, first)]

    def ids(found):
        return sorted(thing.id for page in found for thing in page.things)

    monkeypatch.setattr(pacing, "USUAL_SECONDS", 1000)
    grown = pages_of()
    monkeypatch.setattr(pacing, "LONG_SECONDS", 0)
    late = pages_of()
    assert ([round(12 * page.done) for page in grown], len(late)) == ([1, 12], 12)
    assert ids(late) == ids(grown)


def test_a_first_look_is_read_by_every_shard_and_is_the_same_if_no_plan_is_kept(find, calls, monkeypatch):
    monkeypatch.setattr(groups, "SPAN", 2)
    monkeypatch.setattr(first_look, "TILES_A_PAGE", 1)
    kept = list(find(quick=True, min_match=0))
    assert (len(kept) > 0, calls("shortlist"), min(calls("find_things")) > 0) == (True, [1] * 3, True)
    monkeypatch.setattr(plans, "MOST_PLANS", 0)
    assert list(find(quick=True, min_match=0)) == kept
    assert min(calls("shortlist")) > 2


def test_a_plan_outlasts_other_writes_but_not_one_to_its_own_ground(client, calls, tmp_path, monkeypatch):
    monkeypatch.setattr(pacing, "MOST_WINDOWS", 0)
    client.index(path := write_garden(tmp_path / "a.tif", garden([], (1200, 400)), top=9000), tiling=TILING)
    request = finding.find_request("buildings", None, Filter(sources=[str(path)]), 0.5, None, size=SIZE)
    request.reads_files = True
    request.page_token = client.stub.Find(request).next_page_token
    outdate_plans(client)
    assert (len(client.stub.Find(request).things), calls("shortlist")) == (0, [1] * 3)
    row = [(x, 200) for x in (200, 600, 1000)]
    client.index(write_garden(path, garden(row, (1200, 400)), top=9000), tiling=TILING)
    assert (len(client.stub.Find(request).things), calls("shortlist")) == (1, [2] * 3)
    client.delete(str(path))


@pytest.mark.parametrize("size", [SIZE, None])
def test_workers_of_the_callers_own_see_each_window_once_and_find_the_same(client, find, batches, monkeypatch, size):
    """With no size, the things turn out small enough for a second look."""
    monkeypatch.setattr(pacing, "OWN_WINDOWS", 2)
    monkeypatch.setattr("gateway.api.detection.detecting.SMALL_LENGTH", 40)
    theirs = list(find("widgets", size=size, shape="objects", workers=(workers := Workers(client))))
    sent = sum(map(len, batches))
    assert len(workers.names) == len(set(workers.names)) == sent
    assert (len(theirs), max(workers.zooms) > 1.5) == (len(ROOFS), size is None)
    assert list(find("widgets", size=size, shape="objects")) == theirs
    # The server took nothing that the caller said it saw for its own.
    assert sum(map(len, batches)) > sent


@pytest.mark.parametrize(
    "ring", [b"", b"odd" * 11, wire.pack_vector([0, 0, 9, 0, 9, np.nan, 0, 0]), wire.pack_vector([0, 0, 9, 9])]
)
def test_damaged_detections_are_refused(client, ring):
    request = pb.FindRequest(text="buildings", reads_files=True, own_detector=DETECTOR)
    request.page_token = client.stub.Find(request).next_page_token
    request.seen.add(name=b"a", seen=Detections(found=[DetectedObject(ring=ring, match=0.9)]))
    with pytest.raises(InvalidInputError, match="damaged"):
        client.stub.Find(request)


@pytest.mark.parametrize("place", [b"\xff", b"", Block(frames=[Frame(zoom=np.nan)]).SerializeToString()])
def test_a_damaged_window_or_another_detector_is_refused(client, place):
    with pytest.raises(InvalidInputError, match="damaged"):
        client.stub.DrawWindows(pb.DrawWindowsRequest(windows=[pb.UnseenWindow(place=place)]))
    with pytest.raises(ModelError, match="would get another"):
        client.stub.Find(pb.FindRequest(text="buildings", reads_files=True, own_detector="0" * 32))


@pytest.mark.parametrize("text", [None, "buildings"])
def test_a_long_comparison_is_pending_until_all_shards_have_compared_its_parts(client, calls, monkeypatch, text):
    monkeypatch.setattr("matcher_svc.changes.aligning.reach", lambda _: 0)
    whole = client.changes(text, before=2020, after=2021, with_ground=True)
    monkeypatch.setattr(overlaps, "BLOCK", 12)
    monkeypatch.setattr(pages, "TILES_A_PART", 1)
    monkeypatch.setattr(pacing, "LONG_SECONDS", 0)
    outdate_plans(client)
    request, shares = comparing.request(text, None, 2020, 2021, Filter(), 0.5), []
    request.in_parts = request.with_ground = True
    while (page := client.stub.Changes(request)).pending:
        request.page_token, shares = page.next_page_token, [*shares, page.done]
    assert shares == pytest.approx(np.arange(1, len(shares) + 1) / (len(shares) + 1))
    assert (sum(calls("compare_part")), min(calls("compare_part")) > 1) == (len(shares) + 2, True)
    assert json.loads(page.compared.ground)
    outdate_plans(client)
    cut = client.changes(text, before=2020, after=2021, with_ground=True, progress=(progress := Mock()))
    assert [call.args[0] for call in progress.comparing.call_args_list] == shares
    assert (len(cut), cut.changes) == (2, whole.changes)
    assert cut.compared.square_metres == pytest.approx(whole.compared.square_metres, rel=1e-4)
