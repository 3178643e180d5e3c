"""skycaption-client, installed by itself."""

import json
import subprocess
import sys
import tomllib
import venv

import pytest

from tests.support.data import ROOT
from tests.support.snippets import snippets

PACKAGE = ROOT / "clients" / "python"
IMPORT_ALL = """
import importlib, pkgutil, skycaption
from skycaption import *
for module in pkgutil.walk_packages(skycaption.__path__, "skycaption."):
    importlib.import_module(module.name)
"""


@pytest.fixture
def python(tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    return tmp_path / "venv" / "bin" / "python"


def test_it_needs_only_grpc_to_search_and_its_extra_to_read_files(python, served, reader, installing):
    def pip(*arguments):
        return subprocess.check_output([sys.executable, "-m", "pip", "--python", python, *arguments], env=installing)

    def run(program):
        return subprocess.check_output([python, "-c", program], **reader).splitlines()

    def installed():
        return {each["name"].replace("_", "-") for each in json.loads(pip("list", "--format=json"))}

    uploading, indexing = snippets("api.md", "python")
    pip("install", "--no-compile", PACKAGE)
    assert installed() - {"typing-extensions"} == {"skycaption-client", "grpcio", "protobuf"}
    (files,) = python.parents[1].glob("lib/*/site-packages/skycaption")
    assert sum(file.stat().st_size for file in files.rglob("*")) < 2**21
    hit, *spots, nearest = run(uploading)
    assert all("% at pixel " in spot for spot in spots)
    assert " survey/17 " in hit
    assert nearest == "The nearest is survey/17"

    refused = subprocess.run([python, "-c", indexing], capture_output=True, **reader)
    assert "skycaption-client[files]" in refused.stderr.splitlines()[-1]

    pip("install", "--no-compile", f"{PACKAGE}[files]")
    assert "torch" not in installed()
    run(IMPORT_ALL)
    report, *sources = run(indexing)
    assert report == "3 added, 0 skipped"
    assert len(sources) == 3
    assert sorted(sources) == sorted(source.id for source in served.sources())


def test_its_version_and_requirements_are_those_of_the_full_package():
    full, client = (tomllib.loads((each / "pyproject.toml").read_text())["project"] for each in (ROOT, PACKAGE))
    assert (client["version"], client["requires-python"]) == (full["version"], full["requires-python"])
    assert {*client["dependencies"], *client["optional-dependencies"]["files"]} <= {*full["dependencies"]}
