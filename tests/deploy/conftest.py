import base64
import json
import os
import shutil
import subprocess

import pytest

from tests.deploy.api_server import api_server
from tests.deploy.loopback import PATH_FIRST
from tests.deploy.manifests import K8S
from tests.support.data import ROOT
from tests.support.processes import environment
from tests.support.snippets import snippets


@pytest.fixture(scope="module")
def kubernetes(tmp_path_factory):
    """An API server with the namespace and the Secret that the docs' commands make."""
    with api_server(tmp_path_factory.mktemp("kubernetes")) as server:
        server.output("bash", "-ec", *snippets("operators/kubernetes.md", "sh", "create secret"))
        yield server


@pytest.fixture(scope="module")
def secret(kubernetes):
    stored = json.loads(kubernetes.output("kubectl", "--namespace=skycaption", "get", "secret/skycaption", "-ojson"))
    return {key: base64.b64decode(value).decode() for key, value in stored["data"].items()}


@pytest.fixture
def k8s(tmp_path):
    """A copy of the manifests, with the docs' overlay in mine/."""
    copy = shutil.copytree(K8S, tmp_path / "k8s", ignore=shutil.ignore_patterns("mine"))
    (copy / "mine").mkdir()
    (copy / "mine" / "kustomization.yaml").write_text(
        *snippets("operators/kubernetes.md", "yaml", "mine/kustomization.yaml")
    )
    return copy


@pytest.fixture(scope="session")
def image(tmp_path_factory, tiny):
    """The image's own folder, as its build leaves it."""
    folder = shutil.copytree(ROOT / "deploy" / "image", tmp_path_factory.mktemp("image") / "skycaption")
    variables = environment(SKYCAPTION_MODEL=tiny, PATH=f"{PATH_FIRST}{os.pathsep}{os.environ['PATH']}")
    subprocess.run(["sh", folder / "entrypoint.sh", "--prepare"], env=variables, check=True)
    return folder
