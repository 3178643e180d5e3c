import json
import re
import subprocess

from tests.support.snippets import snippets


def test_the_docs_examples_add_search_delete_and_ingest(served, reader):
    printed = subprocess.check_output(["sh", "-ec", "".join(snippets("api.md", "sh", "\ncall "))], **reader)
    health, added, found, deleted, planned, staged, published = map(json.loads, re.split(r"\n(?=\{)", printed))
    assert health == {"status": "SERVING"}
    assert added["outcome"] == "OUTCOME_ADDED"
    assert [(hit["item"]["source"], hit["score"] + hit["wmd"]) for hit in found["hits"]] == [("survey/18", 0)]
    assert [source["id"] for source in deleted["deleted"]] == ["survey/18"]
    assert (planned, staged) == ({"results": [{"missing": [{"width": 1, "height": 1}]}]}, {"side": 32})
    assert published["results"][0]["outcome"] == "OUTCOME_ADDED"
    assert [(source.namespace, source.id) for source in served.sources()] == [("examples", "pixel")]
