"""The step of the Dockerfile that chooses torch's build, with a pip that only prints its arguments."""

import os
import re
import subprocess

import pytest

from tests.support.data import ROOT
from tests.support.snippets import snippets

PIP = "install --only-binary :all: torch torchvision"


@pytest.fixture
def build(tmp_path):
    (tmp_path / "pip").write_text('#!/bin/sh\necho "$@"\n')
    (tmp_path / "pip").chmod(0o755)
    dockerfile = (ROOT / "deploy" / "Dockerfile").read_text()
    (default,) = re.findall(r"^ARG TORCH=(.*)$", dockerfile[dockerfile.rindex("\nFROM ") :], re.M)
    ((source, target, step),) = re.findall(r"^RUN --mount=source=(\S+),target=(\S+) (.*TORCH.*)$", dockerfile, re.M)

    def run(torch=default):
        variables = {"TORCH": torch, "PATH": f"{tmp_path}{os.pathsep}{os.defpath}"}
        command = ["sh", "-c", step.replace(target, source)]
        return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)

    return run


def test_each_build_of_the_docs_takes_torch_from_its_own_index(build):
    chosen = re.findall(r"TORCH=(\w+)", "".join(snippets("operators/kubernetes.md", "sh", "TORCH=")))
    assert build().stdout.strip() == f"{PIP} --index-url https://download.pytorch.org/whl/cpu"
    assert {torch: build(torch).stdout.strip() for torch in chosen} == {
        "cuda": PIP,
        "cu126": f"{PIP} --index-url https://download.pytorch.org/whl/cu126",
    }


@pytest.mark.parametrize("torch", ["", "12.6", "cu126 --pre"])
def test_a_build_that_is_none_stops_with_the_choices(build, torch):
    done = build(torch)
    assert (done.returncode, done.stdout, "cu126." in done.stderr) == (2, "", True)
