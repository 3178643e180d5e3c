"""An archive of drawn scenes and a small model as 0.2.0 wrote them, and its answers: catalog 0001, model format 2."""

import gzip
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from captioner_svc.model import CaptionModel
from encoder_svc.model import TextModel
from skycaption import Client, ItemId, Mark
from skycaption.errors import ModelError
from skycaption.model import ModelFolder
from skycaption.model.progress import unreported
from skycaption.modes import Mode
from skycaption_app.demo import draw_scenes
from skycaption_lab.data.collection import load_collection
from skycaption_lab.data.features import Features
from skycaption_lab.data.splits import Split
from skycaption_lab.evaluation.ranking import ItemIndex
from skycaption_lab.training.recipes import continuing
from skycaption_lab.training.trainer import Trainer

HERE = Path(__file__).with_name("second_release")


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    shutil.copytree(HERE / "model", folder / "model")
    (folder / "catalog.sqlite").write_bytes(gzip.decompress((HERE / "catalog.sqlite.gz").read_bytes()))
    with Client.local(folder) as client:
        yield client


def test_the_archive_gives_the_same_scores_and_explanations(stored):
    for answer in map(json.loads, (HERE / "answers.jsonl").read_text().splitlines()):
        example = ItemId(answer["like"]) if "like" in answer else None
        hits = stored.search(answer.get("text"), image=example, mode=answer["mode"], k=4, keep_overlaps=True)
        assert {hit.source: hit.score for hit in hits} == pytest.approx(answer["scores"], abs=1e-4)
        assert [hits[0].caption, hits[0].matched_by] == answer["best"]
        assert {(hit.match, hit.spots) for hit in hits} == {(None, ())}


def test_finding_names_the_command_that_upgrades_it(stored):
    for call in (lambda: stored.find("boats"), lambda: stored.teach(marks=[Mark(True, "a", 1, 1)])):
        with pytest.raises(ModelError, match=re.escape(f"skycaption index --from {stored.archive} --archive")):
            call()


def test_a_picture_is_described_as_it_was(stored, tmp_path):
    items = {item.source: item for item in stored.items()}
    for path in draw_scenes(tmp_path, each=1):
        was = [caption for caption in items[path.stem].captions if not caption.supplied]
        now = stored.caption(path)
        assert [(each.text, each.kind, each.weight) for each in now] == [(e.text, e.kind, e.weight) for e in was]
        assert now[0].confidence == pytest.approx(was[0].confidence, abs=2e-3)


def test_the_model_trains_further_into_the_current_format_and_keeps_what_it_knew(tmp_path):
    old, paths = ModelFolder.open(HERE / "model"), draw_scenes(tmp_path / "scenes", each=1)
    (captions := tmp_path / "scenes" / "captions.csv").write_text(
        "image,caption\nforest_1.png,trees in a forest\nbeach_1.png,a beach\n"
    )
    samples, recipe, features = load_collection(captions).samples, continuing(old), Features(tmp_path, unreported)
    short = {name: replace(getattr(recipe, name), min_steps=10) for name in ("decoder", "adapters")}
    embeddings = features.pictures(old.config.backbone, samples)
    trainer = Trainer(replace(recipe, **short), features, unreported)
    new = trainer.train(samples, embeddings, Split([0, 1], [0, 1], []), tmp_path / "new", []).folder
    assert (new.config.format, new.config.backbone) == (3, old.config.backbone)
    words = TextModel(new)
    index = ItemIndex(words, CaptionModel(new).describe([np.asarray(Image.open(path)) for path in paths]))
    queries = [words.text_query(text, Mode.HYBRID) for text in ("planes", "boats")]
    assert [paths[row].stem for (row,) in index.rank(queries, 1, unreported(""))] == ["airport_1", "harbour_1"]
