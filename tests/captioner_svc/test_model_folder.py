import json
import shutil

import pytest

from captioner_svc.model import CaptionModel
from skycaption.errors import ModelError
from skycaption.model import DEFAULT_MODEL, ModelFolder


@pytest.fixture
def copy(tiny, tmp_path):
    for file in ModelFolder.open(tiny).files():
        shutil.copy(file, tmp_path)
    return tmp_path


def change_config(folder, change):
    config = json.loads((folder / "config.json").read_text())
    change(config)
    (folder / "config.json").write_text(json.dumps(config))


def test_fingerprint_ignores_the_place_the_card_and_line_endings(tiny, copy):
    (copy / "README.md").write_text("Another card.")
    (copy / "config.json").write_bytes((copy / "config.json").read_bytes().replace(b"\n", b"\r\n"))
    assert ModelFolder.open(copy).fingerprint == ModelFolder.open(tiny).fingerprint


def test_fingerprint_follows_the_config_and_the_weights(copy):
    seen = {ModelFolder.open(copy).fingerprint}
    change_config(copy, lambda config: config["ranking"].update(avoid=0.4))
    seen.add(ModelFolder.open(copy).fingerprint)
    for name in ("captioner.safetensors", "encoder.safetensors"):
        data = bytearray((copy / name).read_bytes())
        data[-1] ^= 1
        (copy / name).write_bytes(data)
        seen.add(ModelFolder.open(copy).fingerprint)
    assert len(seen) == 4


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "config.json").unlink(), "not a model folder"),
        (lambda folder: (folder / "config.json").write_text('{"model_type": "siglip"}'), "holds no skycaption model"),
        (lambda folder: (folder / "config.json").write_text("{"), "not valid JSON"),
        (lambda folder: (folder / "encoder.safetensors").unlink(), "Cannot read .*encoder.safetensors"),
        (lambda folder: change_config(folder, lambda config: config.update(format=99)), "Upgrade skycaption"),
        (lambda folder: change_config(folder, lambda config: config["decoder"].update(width=0)), "decoder.width"),
    ],
)
def test_a_bad_folder_is_refused_with_its_cause(copy, damage, message):
    damage(copy)
    with pytest.raises(ModelError, match=message):
        ModelFolder.open(copy)


def test_truncated_weights_are_refused(copy):
    weights = copy / "captioner.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(ModelError, match="damaged"):
        CaptionModel(ModelFolder.open(copy))


@pytest.mark.parametrize(("backbone", "message"), [("gone", "has no config.json"), ("bert", "weights")])
def test_a_missing_or_unsuitable_backbone_never_gives_random_weights(tiny, copy, backbone, message):
    change_config(copy, lambda config: config["backbone"].update(source=str(tiny / "backbones" / backbone)))
    with pytest.raises(ModelError, match=message):
        CaptionModel(ModelFolder.open(copy))


def test_a_backbone_that_cannot_be_downloaded_gives_one_line_with_the_remedy(copy, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    change_config(copy, lambda config: config["backbone"].update(source="example/absent", revision="0" * 40))
    with pytest.raises(ModelError, match=r"\ACannot download example/absent .* Check the network.*\Z"):
        CaptionModel(ModelFolder.open(copy))


def test_the_shipped_model_is_under_20_mb():
    assert sum(file.stat().st_size for file in ModelFolder.open(DEFAULT_MODEL).files()) < 20e6
