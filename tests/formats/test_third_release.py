"""An archive of drawn scenes as 0.3.0 wrote it with its default model, and its answers: catalog 0002, model format 3.

That model's weights are still the default model's, so only its config.json is kept here. The catalog holds the whole
model's fingerprint, and will refuse to open when that is no longer so: then put the released weights in this folder.
"""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from skycaption import Client, ItemId
from skycaption.model import DEFAULT_MODEL
from skycaption_app.demo import draw_scenes

HERE = Path(__file__).with_name("third_release")


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    shutil.copytree(DEFAULT_MODEL, folder / "model")
    shutil.copy(HERE / "config.json", folder / "model")
    (folder / "catalog.sqlite").write_bytes(gzip.decompress((HERE / "catalog.sqlite.gz").read_bytes()))
    with Client.local(folder) as client:
        yield client


def test_the_archive_gives_the_same_scores_matches_spots_and_explanations(stored):
    for answer in map(json.loads, (HERE / "answers.jsonl").read_text().splitlines()):
        hits = stored.search(
            answer.get("text"),
            images=map(ItemId, answer.get("like", ())),
            not_texts=answer.get("not_texts", ()),
            not_images=map(ItemId, answer.get("unlike", ())),
            mode=answer["mode"],
            k=4,
            keep_overlaps=True,
        )
        assert {hit.source: hit.score for hit in hits} == pytest.approx(answer["scores"], abs=1e-3)
        assert {hit.source: hit.match for hit in hits} == pytest.approx(answer["matches"], abs=1e-3)
        assert [hits[0].caption, hits[0].matched_by] == answer["best"]
        np.testing.assert_allclose([(spot.x, spot.y) for spot in hits[0].spots], answer["spots"], atol=0.11)


def test_a_picture_is_summarised_as_it_was(stored, tmp_path):
    """The backbone's rounding differs with the processor, which moves the confidences a little."""
    items = {item.source: item for item in stored.items()}
    for path in draw_scenes(tmp_path, each=1):
        was, now = next(each for each in items[path.stem].captions if not each.supplied), stored.caption(path)[0]
        assert (now.text, now.confidence) == (was.text, pytest.approx(was.confidence, abs=0.05))
