"""The guard on the protos, and the tables of the API page."""

import re
import shutil
import subprocess

import pytest
from google.protobuf.descriptor_pb2 import MethodOptions

from skycaption import errors, limits
from skycaption.gateway.v1 import gateway_pb2
from skycaption.rpc.statuses import status_of
from tests.support.data import ROOT

PAGE = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("before", "after", "complaint"),
    [
        ("uint32 k = 5;", "uint32 k = 5; string added = 99;", None),
        ("uint32 k = 5;", "", 'field "5" with name "k" on message "SearchRequest" was deleted'),
        ("uint32 k = 5;", "string k = 5;", 'changed type from "uint32" to "string"'),
        ("rpc GetStatus(", "rpc ReadStatus(", 'RPC "GetStatus" on service "GatewayService" was deleted'),
    ],
)
def test_lint_lets_the_api_grow_and_not_break(tmp_path, before, after, complaint):
    shutil.copytree(ROOT / "protos", tmp_path / "protos")
    shutil.copy(ROOT / "buf.yaml", tmp_path)
    proto = tmp_path / "protos" / gateway_pb2.DESCRIPTOR.name
    assert before in proto.read_text()
    proto.write_text(proto.read_text().replace(before, after))
    lint = subprocess.check_output(["make", "--dry-run", "lint"], cwd=ROOT, text=True)
    (command,) = re.findall(r"^buf breaking.*", lint, re.M)
    done = subprocess.run(command.split(), cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode == 0) == (complaint is None), done.stdout + done.stderr
    assert (complaint or "") in done.stdout


def test_the_page_gives_every_errors_reason_and_code():
    kinds = [kind for kind in vars(errors).values() if isinstance(kind, type) and issubclass(kind, Exception)]
    actual = {(reason, code.name, kind.__name__) for kind in kinds for code, reason in [status_of(kind())]}
    assert set(re.findall(r"^\| `(\w+)` \| `(\w+)` \| `(\w+)` \|", PAGE, re.M)) == actual


def test_the_page_gives_every_limit():
    stated = {name: int(most.replace(",", "")) for most, name in re.findall(r"\| ([\d,]+) \| `(\w+)` \|$", PAGE, re.M)}
    assert stated == {name: most for name, most in vars(limits).items() if re.match(r"(?!DEFAULT_)[A-Z]", name)}


def test_the_page_gives_every_call_and_the_key_that_it_needs():
    rows = re.findall(r"^\| (`.*`) \| .* \| (read|write) \|$", PAGE, re.M)
    stated = {name: key for names, key in rows for name in re.findall(r"\w+", names)}
    assert stated == {
        method.name: "read" if method.GetOptions().idempotency_level == MethodOptions.NO_SIDE_EFFECTS else "write"
        for method in gateway_pb2.DESCRIPTOR.services_by_name["GatewayService"].methods
    }
