"""`--ray` on a real cluster of two nodes. The gateway runs in this process, on a socket that they can reach."""

import json
import threading
import time
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from gateway.api import ingest
from gateway.api.detection import detecting, own_detector
from skycaption import Client, Tiling
from skycaption.errors import UnreachableError
from skycaption.gateway.v1.gateway_pb2 import PlanSourcesRequest
from skycaption.rpc.access import Access
from skycaption.rpc.channel import current_call
from skycaption_app.cluster.capacity import RECOUNT_SECONDS
from skycaption_app.demo.neighbourhood import draw_neighbourhood
from skycaption_app.launcher.stack import Stack
from tests.support.archives import with_another_model
from tests.support.pictures import write_pictures
from tests.support.processes import PATIENCE, run
from tests.support.rasters import noise, write_raster
from tests.support.ray_cluster import ADDRESS, RayCluster, can_isolate

pytestmark = pytest.mark.skipif(not can_isolate(), reason="Ray is run only in a network namespace of its own")

DRIVER, HEAD, NODE = KEYS = ("key-of-the-driver", "key-of-the-head", "key-of-the-node")


@pytest.fixture(scope="module")
def cluster():
    with RayCluster() as nodes:
        nodes.start_head("--num-cpus=1", SKYCAPTION_TOKEN=HEAD)
        nodes.second = nodes.start_node("--num-cpus=1", SKYCAPTION_TOKEN=NODE)
        yield nodes


@pytest.fixture
def served(request, tmp_path, tiny):
    access = getattr(request, "param", Access(KEYS))
    with (
        Stack(archive=tmp_path / "served", model=tiny) as stack,
        Client(stack.start_all(access=access), token=DRIVER) as opened,
    ):
        opened.stub.PlanSources(PlanSourcesRequest())
        yield opened


@pytest.fixture
def flights(tmp_path):
    """One raster of 144 tiles, a column of which is empty, three small pictures and a damaged one."""
    folder, pixels = write_pictures(tmp_path / "flights", 3), noise(768, 768)
    pixels[:, 704:] = 0
    write_raster(folder / "ortho.tif", pixels, nodata=0, tiled=True, tags={"TIFFTAG_DATETIME": "2024:05:31 12:00:00"})
    (folder / "cut.png").write_bytes((folder / "0.png").read_bytes()[:900])
    return folder


def index_on(cluster, served, *arguments, address=ADDRESS, **settings):
    options = ["--ray", address, "--server", served.address, "--tile=64px", "--format=json"]
    variables = cluster.variables | {"SKYCAPTION_TOKEN": DRIVER, "SKYCAPTION_NAMESPACE": "a"} | settings
    return run("index", *arguments, *options, through=cluster.on_head, **variables)


@pytest.mark.parametrize("served", [Access(write_keys=(DRIVER,), read_keys=(HEAD, NODE))], indirect=True)
def test_a_wrong_key_model_or_address_is_refused_before_any_work(cluster, served, flights, tiny, tmp_path):
    reading = index_on(cluster, served, flights, "--model", tiny)
    assert (reading.returncode, "start each node with a write key" in reading.stderr) == (1, True), reading.stderr
    assert ("Traceback" in reading.stderr, served.status().staged) == (False, 0)
    other = index_on(cluster, served, flights, "--model", with_another_model(tiny, tmp_path / "other"))
    assert (other.returncode, "Give --model a copy of the server's" in other.stderr) == (1, True), other.stderr
    absent = index_on(cluster, served, flights, address="127.0.0.2:1")
    assert (absent.returncode, absent.stderr.startswith("Error: Nothing answers")) == (1, True), absent.stderr


def test_a_run_stops_when_no_worker_comes(cluster, served, flights, tiny):
    done = index_on(
        cluster, served, flights, "--model", tiny, SKYCAPTION_DEVICE="cuda", SKYCAPTION_RAY_WAIT_SECONDS=0.1
    )
    assert (done.returncode, "has had no node with a GPU and a core" in done.stderr) == (1, True), done.stderr
    assert served.status().staged == 0


def test_two_nodes_find_what_a_plain_run_finds_in_files_that_they_read(cluster, served, tmp_path, monkeypatch):
    monkeypatch.setenv("SKYCAPTION_NAMESPACE", "a")
    draw_neighbourhood(tmp_path / "town")
    served.index(tmp_path / "town" / "orthos" / "north_west.tif")
    command = ["find", "swimming pool", "--closer", "--min-match=0.2", "--server", served.address, "--format=json"]
    plain = served.find("swimming pool", closer=True, min_match=0.2)
    draw, drawn, both_at_work = own_detector.draw_windows, Counter(), threading.Barrier(2, timeout=PATIENCE)

    def watched(backends, request):
        if not request.windows:
            both_at_work.wait()
        key = dict(current_call.get().context.invocation_metadata())["authorization"].split()[1]
        drawn[key] += sum(bool(each.cutouts[0].jpeg) for each in request.windows)
        return draw(backends, request)

    monkeypatch.setattr(own_detector, "draw_windows", watched)
    monkeypatch.setattr(detecting.Sight, "_detect", None)
    variables = cluster.variables | {"SKYCAPTION_TOKEN": DRIVER}
    done = run(*command, "--ray", ADDRESS, through=cluster.on_head, **variables)

    assert (done.returncode, "room for 2 workers" in done.stderr) == (0, True), done.stderr
    assert ((+drawn).keys(), len(plain) > 0) == ({HEAD, NODE}, True)
    assert json.loads(done.stdout)["things"] == [{"rank": rank, **each.to_json()} for rank, each in enumerate(plain, 1)]


@pytest.mark.parametrize("killed", [False, True])
def test_two_nodes_make_the_archive_of_a_plain_run(cluster, served, client, flights, tiny, monkeypatch, killed):
    monkeypatch.setenv("SKYCAPTION_NAMESPACE", "a")
    plain = client.index(flights, tiling=Tiling("64px"))
    stage, staged, both_at_work = ingest.stage_described, Counter(), threading.Barrier(2, timeout=PATIENCE)

    def watched(backends, shapes, request):
        key = dict(current_call.get().context.invocation_metadata())["authorization"].split()[1]
        if not request.tiles:
            both_at_work.wait()
        elif killed and key == NODE:
            cluster.second.kill()
            cluster.second.wait()
            raise UnreachableError("This block is lost with its node.")
        staged[key] += sum(not tile.whole for tile in request.tiles)
        stage(backends, shapes, request)

    monkeypatch.setattr(ingest, "stage_described", watched)
    monkeypatch.setattr(ingest, "stage", None)
    done = index_on(cluster, served, flights, "--model", tiny)

    assert done.returncode == 3, done.stderr
    report = json.loads(done.stdout)
    assert (report["added"], report["captioned_tiles"], report["empty_tiles"]) == (4, 135, 12)
    assert report["skipped"] == [{"source": each.source, "reason": each.reason} for each in plain.skipped]
    assert (cluster.second.poll() is not None, (+staged).keys()) == (killed, {HEAD} if killed else {HEAD, NODE})
    assert [each.id for each in served.sources()] == [each.id for each in client.sources()]
    for ours, theirs in zip(*(each.items(vectors=True, previews=True) for each in (served, client)), strict=True):
        assert replace(ours, vector=None) == replace(theirs, vector=None)
        assert np.allclose(ours.vector, theirs.vector, atol=1e-3)
    assert (served.index(flights).unchanged, served.status().staged) == (4, 0)
    written = [done.stderr.encode(), *(file.read_bytes() for file in cluster.folder.rglob("*") if file.is_file())]
    assert not any(key.encode() in text for key in KEYS for text in written)


def test_a_gpu_that_joins_is_tried_and_if_torch_cannot_use_it_is_named(cluster, served, tiny, tmp_path, monkeypatch):
    """The raster has more tiles than are handed out at the start. The node's GPU is hidden from torch."""
    raster, stage, joining = (
        write_raster(tmp_path / "a.tif", noise(2048, 1792)),
        ingest.stage_described,
        threading.Lock(),
    )

    @cache
    def join():
        cluster.start_node("--num-cpus=1", "--num-gpus=1", SKYCAPTION_TOKEN=NODE, CUDA_VISIBLE_DEVICES="99")
        time.sleep(RECOUNT_SECONDS)

    def once_joined(*arguments):
        with joining:
            join()
        stage(*arguments)

    monkeypatch.setattr(ingest, "stage_described", once_joined)
    done = index_on(cluster, served, raster, "--model", tiny)
    assert (done.returncode, done.stderr.count("torch cannot use the GPU of the Ray node")) == (0, 1), done.stderr
    assert "so the cluster's cores caption" in done.stderr
    assert json.loads(done.stdout)["captioned_tiles"] == served.status().items == 32 * 28

    named = index_on(cluster, served, write_pictures(tmp_path / "b", 1), "--model", tiny, SKYCAPTION_DEVICE="cuda")
    assert (named.returncode, "asks for CUDA, but torch cannot use" in named.stderr) == (1, True), named.stderr
