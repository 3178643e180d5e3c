import json
import shutil
import subprocess

from tests.support.data import ROOT
from tests.support.snippets import snippets


def test_a_client_made_from_the_protos_alone_indexes_searches_and_reads_errors(served, reader, installing):
    shutil.copytree(
        ROOT / "clients/node", reader["cwd"] / "clients/node", ignore=shutil.ignore_patterns("node_modules")
    )
    install, *uses = snippets("api.md", "sh", "example.js")[0].splitlines()
    subprocess.run(f"{install} --no-audit", shell=True, check=True, **reader | {"env": installing})
    served.index(reader["cwd"] / "photos")

    added, *hits = map(json.loads, subprocess.check_output(["sh", "-ec", "\n".join(uses)], **reader).splitlines())
    assert added == {"source": str(reader["cwd"] / "harbour.jpg"), "outcome": "OUTCOME_ADDED", "items": 1}
    expected = [hit.to_json() for hit in served.search("boats in a harbour")]
    assert len(hits) == 4
    for hit in expected:
        hit["spots"] = [{name: spot[name] for name in ("x", "y", "match")} for spot in hit["spots"]]
    names = ("id", "source", "score", "caption", "match", "spots")
    assert hits == [{name: hit[name] for name in names} for hit in expected]

    reader["env"]["SKYCAPTION_TOKEN"] = "wrong"
    refused = subprocess.run(uses[-1], shell=True, capture_output=True, **reader)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert refused.stderr.startswith("ACCESS: The gateway needs a valid token.")
