import re
import subprocess
import sys
import tomllib

from tests.support.data import ROOT


def test_the_stubs_are_those_that_the_protos_generate(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts" / "generate_stubs.py", tmp_path], check=True)
    fresh, kept = (
        {
            path.relative_to(root): path.read_text()
            for path in (root / "skycaption").rglob("*_pb2*.py*")
            if path.suffix != ".pyc"
        }
        for root in (tmp_path, ROOT)
    )
    assert fresh
    assert kept == fresh, "run 'make stubs'"


def test_the_least_runtimes_that_we_ask_for_can_load_the_stubs():
    required = " ".join(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    stubs = "".join(path.read_text() for path in (ROOT / "skycaption" / "gateway" / "v1").glob("*.py"))

    def version(pattern, text):
        return [int(part) for part in re.search(pattern + r"([\d.]+)", text)[1].split(".")]

    assert version("grpcio>=", required) >= version("GRPC_GENERATED_VERSION = '", stubs)
    assert version("protobuf>=", required) >= version("Protobuf Python Version: ", stubs)
