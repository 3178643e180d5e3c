"""The manifests, as a real API server and the checks of their wiring see them."""

import re
import tomllib

import pytest

from tests.deploy.manifests import ADDRESS, K8S, Manifests, containers_of, main_of, name_of, pod_of
from tests.deploy.wiring import mistakes
from tests.support.data import ROOT
from tests.support.snippets import snippets

INSTALLS = ["base", *sorted(f"overlays/{folder.name}" for folder in (K8S / "overlays").iterdir()), "mine"]


@pytest.fixture
def rendered(kubernetes, k8s, secret):
    def render(install):
        outside = install in ("overlays/outside-database", "mine")
        keys = secret | {"database-url": "postgresql://db.example.org/sky"} if outside else secret
        return Manifests(kubernetes.render(k8s / install) + kubernetes.render(k8s / "ingest"), keys)

    return render


def plant(path, right, wrong):
    text = path.read_text()
    assert right in text
    path.write_text(text.replace(right, wrong, 1))


@pytest.mark.parametrize("install", INSTALLS)
def test_each_install_is_valid_restricted_and_wired_together(kubernetes, rendered, install):
    manifests = rendered(install)
    verdict = kubernetes.judge(manifests.objects)
    assert (verdict.returncode, verdict.stderr) == (0, "")
    assert len(verdict.stdout.splitlines()) == len(manifests.objects)
    assert mistakes(manifests) == []
    assert {each["metadata"]["namespace"] for each in manifests.objects} == {"skycaption"}
    assert manifests.of_kind("Secret") == []


@pytest.mark.parametrize(
    ("file", "right", "wrong", "complaint"),
    [
        ("components/pod/confinement.yaml", "runAsNonRoot: true", "runAsNonRoot: false", "restricted"),
        ("base/matcher/matcher.yaml", "drop: [ALL]", "drop: []", "restricted"),
        ("base/encoder.yaml", "maxUnavailable", "maxUnavailible", "unknown field"),
    ],
)
def test_the_api_server_refuses_a_planted_mistake(kubernetes, k8s, file, right, wrong, complaint):
    plant(k8s / file, right, wrong)
    verdict = kubernetes.judge(kubernetes.render(k8s / "base"))
    assert verdict.returncode != 0
    assert complaint in verdict.stderr


@pytest.mark.parametrize(
    ("file", "right", "wrong", "complaint"),
    [
        ("base/kustomization.yaml", "- name: skycaption", "- name: other", "refers to a missing 'skycaption'"),
        ("base/gateway.yaml", "key: read-keys", "key: reed-keys", "refers to a missing 'reed-keys'"),
        ("base/gateway.yaml", "skycaption-encoder:", "skycaption-coder:", "refers to a missing 'skycaption-coder'"),
        ("base/redis.yaml", "selector: {app.kubernetes.io/component: redis", "selector: {a: b", "leads nowhere"),
        ("base/encoder.yaml", "kind: Deployment, name", "kind: StatefulSet, name", "has no target"),
        ("base/encoder.yaml", "spec:\n", "spec:\n  replicas: 3\n", "would undo"),
        ("base/encoder.yaml", "Allow\n  selector:\n", "Allow\n  selector: {}\n  #", "does not cover exactly one"),
        ("base/network-policies.yaml", "port: 5432", "port: 5433", "matcher cannot reach skycaption-postgres"),
        ("base/network-policies.yaml", "[captioner, encoder]", "[captioner, encoder, ingest]", "has no need"),
        ("components/service/service.yaml", "/readyz, port: monitor", "/readyz, port: grpc", "wrong port"),
        ("components/pod/confinement.yaml", "enableServiceLinks: false", "enableServiceLinks: true", "service links"),
        ("components/pod/confinement.yaml", "Filesystem: true", "Filesystem: false", "can write to its image"),
    ],
)
def test_the_wiring_checks_find_a_planted_mistake(rendered, k8s, file, right, wrong, complaint):
    plant(k8s / file, right, wrong)
    assert complaint in "\n".join(mistakes(rendered("base")))


def test_each_service_and_shard_has_its_own_headless_service_budget_and_autoscaler(rendered):
    manifests = rendered("overlays/shards")
    services = {name_of(each) for each in manifests.workloads if "serve" in main_of(each).get("args", ())}
    assert len(services) == 6
    assert services <= {name_of(each) for each in manifests.of_kind("Service") if each["spec"].get("clusterIP")}
    for budget in manifests.of_kind("PodDisruptionBudget"):
        assert [*map(name_of, manifests.selected(budget["spec"]["selector"]))] == [name_of(budget)]
    assert services == {*map(name_of, manifests.of_kind("PodDisruptionBudget"))}
    assert services == {each["spec"]["scaleTargetRef"]["name"] for each in manifests.of_kind("HorizontalPodAutoscaler")}


def test_the_components_combine_and_every_container_takes_the_operators_image(rendered):
    manifests = rendered("mine")
    images = {
        (name_of(workload).split("-")[1], container["image"].partition(":")[0].removeprefix("registry.example.org"))
        for workload in manifests.of_kind("Deployment", "StatefulSet")
        for container in containers_of(workload)
    }
    plain = {(role, "/skycaption") for role in ("gateway", "encoder", "matcher")}
    assert images == plain | {("captioner", "/skycaption-cuda"), ("redis", "redis")}
    captioner = manifests.get("Deployment", "skycaption-captioner")
    assert main_of(captioner)["resources"]["limits"]["nvidia.com/gpu"] == 1
    assert pod_of(captioner)["tolerations"][0]["key"] == "nvidia.com/gpu"
    assert len(manifests.of_kind("StatefulSet")) == 3


@pytest.mark.parametrize("install", ["base", "overlays/shards"])
def test_the_catalogs_volume_holds_a_million_tiles_for_each_shard(rendered, install):
    manifests = rendered(install)
    shards = [each for each in manifests.workloads if main_of(each).get("args") == ["serve", "matcher"]]
    (claim,) = manifests.get("StatefulSet", "skycaption-postgres")["spec"]["volumeClaimTemplates"]
    size = claim["spec"]["resources"]["requests"]["storage"]
    (kilobytes,) = re.findall(
        r"Catalog in PostgreSQL \| (\d+) kB", (ROOT / "docs" / "operators/operations.md").read_text()
    )
    # A fifth is left for PostgreSQL's log and dead rows.
    assert 0 < len(shards) * int(kilobytes) * 1e9 < 0.8 * int(size.removesuffix("Gi")) * 2**30
    if shards[1:]:
        assert (
            f'"storage": "{size}"'
            in snippets("operators/kubernetes.md", "sh", f"pvc {name_of(claim)}-skycaption-postgres-0")[0]
        )


def test_the_shards_may_follow_the_outside_database(rendered, k8s):
    shards, outside = (f"  - ../components/{name}\n" for name in ("shards", "outside-database"))
    plant(k8s / "mine" / "kustomization.yaml", shards + outside, outside + shards)
    assert len(rendered("mine").of_kind("StatefulSet")) == 3


def test_the_ray_job_gives_up_on_a_cluster_without_the_room_that_the_docs_name(kubernetes, k8s):
    (job,) = (each["spec"] for each in kubernetes.render(k8s / "ray") if each["kind"] == "RayJob")
    groups = [job["rayClusterSpec"]["headGroupSpec"], *job["rayClusterSpec"]["workerGroupSpecs"]]
    pods = [main_of({"spec": each})["resources"]["requests"] for each in groups for _ in range(each.get("replicas", 1))]
    cores, memory = (sum(int(pod[name].removesuffix("Gi")) for pod in pods) for name in ("cpu", "memory"))
    docs = (ROOT / "docs" / "operators/kubernetes.md").read_text()
    assert f"needs {cores} cores and {memory} GiB" in docs
    assert f"ready within {job['preRunningDeadlineSeconds'] // 60} minutes" in docs


def test_the_ingest_jobs_shares_follow_its_completions(rendered, k8s):
    plant(k8s / "ingest" / "job.yaml", "completions: 4", "completions: 12")
    assert "--shard=$(JOB_COMPLETION_INDEX)/12" in main_of(rendered("base").get("Job", "skycaption-ingest"))["args"]


def test_the_ray_jobs_pods_are_restricted_and_reach_only_each_other_and_the_gateway(kubernetes, k8s, secret):
    """KubeRay is not installed, so the pods are made here from their templates."""
    objects = kubernetes.render(k8s / "base") + kubernetes.render(k8s / "ray")
    (job,) = (each for each in objects if each["kind"] == "RayJob")
    objects.remove(job)
    cluster = job["spec"]["rayClusterSpec"]
    templates = [each["template"] for each in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"])]
    pods = [
        {"apiVersion": "v1", "kind": "Pod", "spec": each["spec"], "metadata": job["metadata"] | {"name": f"ray-{at}"}}
        for at, each in enumerate([job["spec"]["submitterPodTemplate"], *templates])
    ]
    kubernetes.run("kubectl", "--namespace=skycaption", "create", "serviceaccount", "default")
    verdict = kubernetes.judge([*pods, objects[-1]])
    assert (verdict.returncode, verdict.stderr) == (0, "")

    manifests = Manifests(objects, secret)
    gateway, port = manifests.behind(*ADDRESS.search(job["spec"]["entrypoint"]).groups())
    nodes = [{"spec": {"template": each}} for each in templates]
    for node in nodes:
        assert [each for each in manifests.workloads if manifests.allows(node, each, port)] == [gateway]
        assert all(manifests.allows(node, other, 6379) for other in nodes)
        assert not manifests.allows(gateway, node, 6379)
        variables = manifests.variables(main_of(node))
        assert (variables["SKYCAPTION_TOKEN"], variables["RAY_USAGE_STATS_ENABLED"]) == (secret["ingest-key"], "0")
    assert f"ray[default]=={cluster['rayVersion']}" in (ROOT / "deploy" / "ray" / "Dockerfile").read_text()


def test_images_are_tagged_with_the_projects_version():
    files = [path for path in (ROOT / "deploy").rglob("*") if path.suffix == ".yaml" or path.name == "Dockerfile"]
    text = "".join(path.read_text() for path in [*files, ROOT / "docs" / "operators/kubernetes.md"])
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert set(re.findall(r"skycaption(?:-cuda|-ray)?:(\d+\.\S+)", text)) == {version}
