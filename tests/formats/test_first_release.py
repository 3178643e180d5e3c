"""An archive and a model of the first release: catalog 0001 and model format 1.

That release wrote the catalog, from eight drawn scenes, and gave the answers. Its model is read from git's history.
"""

import gzip
import json
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from captioner_svc.model import CaptionModel
from encoder_svc.model import TextModel
from matcher_svc.maintenance import restore
from matcher_svc.settings import MatcherSettings
from skycaption import Client, ItemId, SkycaptionError
from skycaption.model import ModelFolder
from skycaption.model.linalg import unit
from skycaption.model.progress import unreported
from skycaption.modes import Mode
from skycaption_app.demo import draw_scenes
from skycaption_lab.data.collection import load_collection
from skycaption_lab.data.features import Features
from skycaption_lab.data.splits import Split
from skycaption_lab.training.recipes import continuing
from skycaption_lab.training.trainer import Trainer
from tests.support.data import ROOT

HERE = Path(__file__).parent
RELEASE = "1124a1d8bbbb913826baf9f6e84b57c1f2549cba"
FILES = ["config.json", "captioner.json", "captioner.safetensors", "encoder.json", "encoder.safetensors"]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    if subprocess.run(["git", "cat-file", "-e", RELEASE], cwd=ROOT, capture_output=True).returncode:
        pytest.skip("this checkout lacks the first release; run 'git fetch --unshallow'")
    folder = tmp_path_factory.mktemp("released")
    (folder / "model").mkdir()
    for name in FILES:
        content = subprocess.check_output(["git", "show", f"{RELEASE}:skycaption/models/default/{name}"], cwd=ROOT)
        (folder / "model" / name).write_bytes(content)
    (folder / "catalog.sqlite").write_bytes(gzip.decompress((HERE / "catalog-0001.sqlite.gz").read_bytes()))
    return folder


def test_the_archive_gives_the_same_answers_and_takes_new_pictures(stored, tmp_path):
    with Client.local(stored) as client:
        for answer in map(json.loads, (HERE / "answers-0001.jsonl").read_text().splitlines()):
            example = ItemId(answer["like"]) if "like" in answer else None
            hits = client.search(answer.get("text"), image=example, mode=answer["mode"], k=4)
            assert {hit.source: hit.score for hit in hits} == pytest.approx(answer["scores"], abs=1e-4)
        items = {item.source: item for item in client.items(vectors=True, previews=True)}
        harbour = items["harbour_1"]
        assert (len(items), len(harbour.vector), harbour.metadata) == (8, 768, {"kind": "harbour"})
        assert (harbour.captions[0].text, harbour.preview[:2]) == ("the old quay", b"\xff\xd8")
        (again,) = (path for path in draw_scenes(tmp_path, each=1) if path.stem == "harbour_1")
        client.add(again.read_bytes(), id="again")
        assert {hit.source for hit in client.search(image=harbour, k=2)} == {"harbour_1", "again"}


def test_in_postgresql_it_needs_its_own_model_and_the_error_says_so(stored, postgres, tmp_path, monkeypatch):
    monkeypatch.setenv("SKYCAPTION_DATABASE_URL", postgres.new_database())
    restore(MatcherSettings.load(archive=tmp_path), stored, replace=False)
    with Client.local(tmp_path) as client, pytest.raises(SkycaptionError, match="SKYCAPTION_MODEL"):
        client.status()
    with Client.local(tmp_path, model=stored / "model") as client:
        assert client.search("the old quay", mode="wmd")[0].source == "harbour_1"


class _NoTextModel:
    """Random vectors for the paraphrase map, which would cost a run of the text model for each of 500 phrases."""

    def texts(self, backbone, texts):
        return unit(np.random.default_rng(0).normal(size=(len(texts), 768)))

    def words(self, source, words):
        raise AssertionError("every word is known")


def test_the_model_trains_further_into_the_current_format_and_keeps_what_it_knew(stored, tmp_path):
    old = ModelFolder.open(stored / "model")
    paths = draw_scenes(tmp_path / "scenes", each=1)
    pictures = {path.stem.removesuffix("_1"): np.asarray(Image.open(path)) for path in paths}
    (captions := tmp_path / "scenes" / "captions.csv").write_text(
        "image,caption\nforest_1.png,green trees\nbeach_1.png,waves on sand\n"
    )
    samples, recipe = load_collection(captions).samples, continuing(old)
    embeddings = Features(tmp_path, unreported).pictures(old.config.backbone, samples)
    short = {name: replace(getattr(recipe, name), min_steps=10) for name in ("decoder", "adapters")}
    trainer = Trainer(replace(recipe, **short), _NoTextModel(), unreported)
    new = trainer.train(samples, embeddings, Split([0, 1], [0, 1], []), tmp_path / "new", []).folder
    assert (new.config.format, new.config.traits) == (3, 257)
    items = np.stack([each.joined for each in CaptionModel(new).describe(list(pictures.values()))])
    adapter = TextModel(new, lambda texts: np.zeros((1, 768)))
    for text, name in [("planes", "airport"), ("boats", "harbour"), ("storage tanks", "storage_tanks")]:
        assert list(pictures)[(items[:, 768:] @ adapter.text_query(text, Mode.HYBRID).vector[768:]).argmax()] == name
