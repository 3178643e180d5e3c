import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from captioner_svc.model import CaptionModel
from encoder_svc.model import TextModel
from skycaption import Client
from skycaption.errors import InvalidInputError
from skycaption.model import ModelFolder
from skycaption.model.progress import unreported
from skycaption.modes import Mode
from skycaption_app.cli.main import app
from skycaption_lab.data.collection import load_collection
from skycaption_lab.data.features import Features
from skycaption_lab.training import recipes
from tests.support.tiny_model import draw_scene, tiny_recipe, write_scenes


@pytest.fixture(scope="module", autouse=True)
def _small_recipes(tmp_path_factory):
    """Both recipes, on the tiny backbone."""
    default = tiny_recipe(tmp_path_factory.mktemp("backbones"))
    decoder = recipes.PAPER.config.decoder.model_copy(update={"width": 32})
    paper = replace(recipes.PAPER, decoder=default.decoder).configured(
        backbone=default.config.backbone, decoder=decoder
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(recipes.RECIPES, "default", default)
        patch.setitem(recipes.RECIPES, "paper", paper)
        yield


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return write_scenes(tmp_path_factory.mktemp("scenes"))


def run(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--format", "json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def figures(results):
    return {
        (table["title"], name, column): cell["value"]
        for table in results["tables"]
        for name, row in table["rows"].items()
        for column, cell in row.items()
    }


def test_training_is_repeatable_and_its_second_run_needs_no_backbone(scenes, tmp_path, monkeypatch):
    options = ["--epochs", 2, "--cache", tmp_path]
    first = run("train", scenes, "--out", tmp_path / "1" / "m", *options)
    monkeypatch.delattr("captioner_svc.embedding.embedder.Embedder")
    second = run("train", scenes, "--out", tmp_path / "2" / "m", *options)
    assert (first["train"], first["val"]) == (36, 12)
    assert first["fingerprint"] == second["fingerprint"]


def test_a_model_trained_further_learns_new_words_and_can_be_searched(tiny, tmp_path):
    rows = ["file;description"]
    for number in range(12):
        for name, caption in [("desert", "a limestone quarry"), ("forest", "there is a forest")]:
            Image.fromarray(draw_scene(name, number)).save(tmp_path / f"{name}{number}.png")
            rows.append(f"{name}{number}.png;{caption}")
    (tmp_path / "captions.csv").write_text("\n".join(rows))
    run("train", tmp_path, "--from", tiny, "--out", tmp_path / "mine")
    with Client.local(tmp_path / "archive", model=tmp_path / "mine") as client:
        client.index([tmp_path / "desert0.png", tmp_path / "forest0.png"])
        best = client.search(text="limestone", mode="wmd")[0]
    assert (best.source.endswith("desert0.png"), best.caption) == (True, "a limestone quarry")
    before, after = (TextModel(ModelFolder.open(path)).word_vectors(["boats"]) for path in (tiny, tmp_path / "mine"))
    assert after["boats"] == pytest.approx(before["boats"], abs=1e-6)


def test_training_overwrites_nothing_unasked(scenes, tiny):
    with pytest.raises(InvalidInputError, match="add --overwrite"):
        run("train", scenes, "--out", tiny)
    with pytest.raises(InvalidInputError, match="holds no model"):
        run("train", scenes, "--out", scenes.parent, "--overwrite")


def test_supplied_vectors_train_a_model_without_textures_and_change_no_score(scenes, tiny, tmp_path):
    backbone = ModelFolder.open(tiny).config.backbone
    embeddings = Features(tmp_path, unreported).pictures(backbone, load_collection(scenes).samples)
    np.save(vectors := tmp_path / "vectors.npy", embeddings.vectors)
    run("train", scenes, "--features", vectors, "--cache", tmp_path, "--out", tmp_path / "m")
    (description,) = CaptionModel(model := ModelFolder.open(tmp_path / "m")).describe([draw_scene("snow", seed=99)])
    assert (model.config.backbone.texture_layers, "snow" in description.captions[0].text) == (0, True)
    score = ["evaluate", scenes, "--model", tiny, "--out", tmp_path]
    assert figures(run(*score, "--features", vectors)) == figures(run(*score))


def test_vectors_of_other_images_are_refused(scenes, tmp_path):
    np.save(tmp_path / "other.npy", np.random.default_rng(0).normal(size=(60, 32)))
    with pytest.raises(InvalidInputError, match="row for row"):
        run("train", scenes, "--features", tmp_path / "other.npy", "--out", tmp_path / "m")


def test_an_unreadable_image_is_named_with_its_line(tmp_path):
    captions = write_scenes(tmp_path / "scenes")
    (tmp_path / "scenes" / "forest_1.png").write_bytes(b"")
    with pytest.raises(InvalidInputError, match=r"forest_1.png \(line 2 "):
        run("train", captions, "--out", tmp_path / "m")


def test_a_model_is_scored_on_the_test_images_beside_the_baselines(scenes, tiny, tmp_path):
    results = run("evaluate", scenes, "--model", tiny, "--out", tmp_path)
    found = figures(results)
    assert found["Captions", "first caption", "BLEU-1"] > 0.9
    for title in ("Text to image", "Image to text"):
        assert {name for table, name, _ in found if table == title} == {*Mode, "hybrid without WMD", "TF-IDF"}
        assert found[title, "wmd", "R@5"] > 0.8 > found[title, "visual", "R@5"]
    assert found["Class queries: precision at 10", "wmd", "class names (6)"] == pytest.approx(0.2)
    assert json.loads((tmp_path / "results.json").read_text()) == results
    assert len(json.loads((tmp_path / "split.json").read_text())["test"]) == results["images"] == 12
    assert np.asarray(Image.open(tmp_path / "results.png")).std() > 0


def test_the_papers_protocol_compares_all_its_systems(scenes, tmp_path):
    words = ["forest", "harbour", "desert", "airport", "town", "snow"]
    glove = tmp_path / "glove.txt"
    glove.write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, np.eye(6), strict=True)))
    results = run("evaluate", scenes, "--protocol", "paper", "--glove", glove, "--out", tmp_path)
    found = figures(results)
    for system in ("paper, fastText", "paper, GloVe", "multi-label baseline", "default, hybrid", "default, visual"):
        assert found["BLEU-1", system, "k = 1"] > 0.8 > found["BLEU-1", system, "k = 20"]
        assert found["Labels: F1", system, "k = 1"] > 0.8
    assert found["BLEU-4", "true captions, fastText", "k = 1"] > 0.8
    assert "GloVe lacks" in results["tables"][0]["note"]
    assert "| Training images | 36," in (tmp_path / "paper" / "README.md").read_text()


def test_the_paper_model_runs_on_resnet50_and_takes_text_in_wmd_mode_only(tmp_path, monkeypatch):
    monkeypatch.setitem(recipes.RECIPES, "paper", recipes.PAPER)
    run("train", write_scenes(tmp_path, each=2), "--recipe", "paper", "--epochs", 40, "--out", tmp_path / "m")
    folder = ModelFolder.open(tmp_path / "m")
    (description,) = CaptionModel(folder).describe([draw_scene("forest")])
    assert (len(description.captions), description.vector.shape, folder.default_mode) == (1, (2048,), Mode.WMD)
    assert TextModel(folder).text_query("a forest", Mode.WMD).bag.words == ("a", "forest")
    with pytest.raises(InvalidInputError, match="only in wmd mode"):
        TextModel(folder).text_query("a forest", Mode.HYBRID)
