"""Writes the typed Python stubs of protos/ into the project, or into the folder given."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def generate(out: Path) -> None:
    protos = sorted(path.relative_to(ROOT / "protos") for path in (ROOT / "protos").rglob("*.proto"))
    services = [proto for proto in protos if "common" not in proto.parts]
    # protoc finds mypy-protobuf's plugins on the PATH.
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for files, outputs in (
        (protos, [f"--python_out={out}", f"--mypy_out=quiet:{out}"]),
        (services, [f"--grpc_python_out={out}", f"--mypy_grpc_out=quiet:{out}"]),
    ):
        command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", *outputs, *map(str, files)]
        subprocess.run(command, cwd=ROOT / "protos", env=environment, check=True)
    for proto in protos:
        for package in proto.parents[:2]:
            (out / package / "__init__.py").touch()


if __name__ == "__main__":
    generate(Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else ROOT)
