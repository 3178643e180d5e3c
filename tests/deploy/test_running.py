"""The services, started from the commands and settings of the manifests and of the Compose file."""

import json
import shutil
import subprocess
from http.client import HTTPConnection

import pytest
import redis
from PIL import Image

from skycaption import Client
from skycaption.errors import AccessError, ReadOnlyError
from tests.deploy.loopback import Loopback
from tests.deploy.manifests import K8S, Manifests, expand, main_of, name_of, pod_of, port_of
from tests.support.data import ROOT
from tests.support.snippets import snippets
from tests.support.tiny_model import SCENES, draw_scene


@pytest.fixture
def scenes(tmp_path):
    (folder := tmp_path / "scenes").mkdir()
    for name in SCENES:
        Image.fromarray(draw_scene(name)).save(folder / f"{name}.png")
    return folder


def status_of(address, path, **headers):
    connection = HTTPConnection(address, timeout=60)
    try:
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status
    except ConnectionError:
        return None
    finally:
        connection.close()


def assert_each_finds_itself(client, scenes):
    for name in SCENES:
        assert client.search(image=scenes / f"{name}.png", mode="visual")[0].source.endswith(f"/{name}.png")


def kernels(folder):
    """Compiling adds a file, or writes over one."""
    return {path.name: path.read_bytes() for path in folder.rglob("*.nb[ci]")}


class Cluster(Loopback):
    """One replica of each workload. The tests' own PostgreSQL stands in for the image's."""

    def __init__(self, manifests, *arguments):
        super().__init__(*arguments, self._behind)
        self._manifests = manifests

    def bring_up(self):
        workloads = [each for each in self._manifests.workloads if each["kind"] != "Job"]
        workloads.remove(self._manifests.get("StatefulSet", "skycaption-postgres"))
        for workload in workloads:
            for container in pod_of(workload).get("initContainers", ()):
                self.launch(name_of(workload), container)
                self.finish(name_of(workload))
            self.launch(name_of(workload), main_of(workload))
        self.wait_until(lambda: all(self._passes(each, "readinessProbe") for each in workloads), "readiness")
        assert all(self._passes(each, "livenessProbe") for each in workloads)

    def launch(self, name, container, **added):
        variables = self._manifests.variables(container) | added
        self.start(name, container.get("command"), [expand(each, variables) for each in container["args"]], variables)

    def ingest(self, imagery):
        """Runs the Job's pods, and returns their reports."""
        job, reports = self._manifests.get("Job", "skycaption-ingest"), []
        (self.folder / "ingest").mkdir()
        (self.folder / "ingest" / "imagery").symlink_to(imagery)
        for index in range(job["spec"]["completions"]):
            self.launch("ingest", main_of(job), JOB_COMPLETION_INDEX=str(index))
            reports.append(json.loads(self.finish("ingest")))
        return reports

    def _behind(self, host, port):
        workload, number = self._manifests.behind(host, port)
        return name_of(workload), number

    def _passes(self, workload, probe):
        get = main_of(workload).get(probe, {}).get("httpGet")
        return not get or status_of(self.address(name_of(workload), port_of(workload, get["port"])), get["path"]) == 200


@pytest.mark.parametrize(("install", "shards"), [("base", 1), ("overlays/shards", 3)])
def test_the_manifests_start_ingest_and_search(kubernetes, secret, postgres, image, tiny, scenes, install, shards):
    objects = kubernetes.render(K8S / install) + kubernetes.render(K8S / "ingest")
    manifests = Manifests(objects, secret | {"database-url": postgres.new_database()})
    (scenes / "damaged.png").write_bytes(b"not a picture")
    with Cluster(manifests, scenes.parent / "pods", image, tiny) as cluster:
        cluster.bring_up()
        reports = cluster.ingest(scenes)
        assert sum(report["added"] for report in reports) == len(SCENES)
        assert sum(report["unchanged"] for report in reports) == 0
        assert sum(len(report["skipped"]) for report in reports) == 1

        gateway = cluster.address("skycaption-gateway", 50051)
        with Client(gateway, token=secret["read-keys"]) as reader:
            hits = reader.search("boats in a harbour")
            assert (len(hits), hits[0].namespace) == (len(SCENES), "imagery")
            assert_each_finds_itself(reader, scenes)
            with pytest.raises(ReadOnlyError):
                reader.delete(hits[0].source)
        with Client(gateway, token=secret["write-keys"]) as writer:
            assert len(writer.delete(hits[0].source)) == 1
            assert len(writer.search("boats")) == len(SCENES) - 1
        with Client(gateway) as stranger, pytest.raises(AccessError):
            stranger.status()
        assert status_of(cluster.address("skycaption-gateway", 8750), "/", Host="skycaption.skycaption:8750") == 200
        with redis.from_url(
            f"redis://:{secret['redis-password']}@{cluster.address('skycaption-redis', 6379)}"
        ) as cache:
            assert cache.dbsize() > 0

        matchers = [folder.name for folder in cluster.folder.glob("skycaption-matcher*")]
        assert len(matchers) == shards
        for name in ["skycaption-gateway", *matchers]:
            cluster.stop(name)
            assert not any(value in cluster.log(name) for value in secret.values())
        assert all(kernels(cluster.folder / name) == kernels(image) != {} for name in matchers)


def test_compose_needs_its_secrets_and_then_starts_indexes_and_searches(image, tiny, scenes, tmp_path):
    (tmp_path / "deploy").mkdir()
    shutil.copy(ROOT / "deploy" / "compose.yaml", tmp_path / "deploy")
    render = ["docker-compose", "-f", "deploy/compose.yaml", "config", "--format=json"]
    refused = subprocess.run(render, cwd=tmp_path, capture_output=True, text=True)
    assert refused.returncode != 0
    assert "deploy/.env" in refused.stderr

    make_secrets = snippets("operators/kubernetes.md", "sh", "deploy/.env")[0].splitlines()[0]
    subprocess.run(["sh", "-ec", make_secrets], cwd=tmp_path, check=True)
    services = json.loads(subprocess.check_output(render, cwd=tmp_path))["services"]
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", ())} == {"127.0.0.1"}
    with Loopback(tmp_path / "containers", image, tiny, lambda host, port: (host, port)) as machine:
        for name, service in services.items():
            program = None if service["image"].startswith("skycaption:") else [service["command"].pop(0)]
            machine.start(name, program, service["command"], service.get("environment", {}))
        machine.wait_until(lambda: "Ready on" in machine.log("gateway"), "the gateway")
        grpc, page = (machine.address("gateway", port["target"]) for port in services["gateway"]["ports"])
        with Client(grpc, token=services["gateway"]["environment"]["SKYCAPTION_TOKEN"]) as client:
            assert client.index(scenes).added == len(SCENES)
            assert len(client.search("boats in a harbour")) == len(SCENES)
            assert_each_finds_itself(client, scenes)
        assert status_of(page, "/") == 200
    (volume,) = services["matcher"]["volumes"]
    assert any((tmp_path / "containers" / "matcher" / volume["target"].lstrip("/")).rglob("catalog.sqlite"))
