import json

import numpy as np
import pytest
from PIL import Image

from captioner_svc.model import CaptionModel
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.model.linalg import unit
from tests.support.data import DATA, needs_data, real_descriptions
from tests.support.tiny_model import SCENES, draw_scene


@pytest.fixture(scope="module")
def default():
    return CaptionModel(ModelFolder.open(DEFAULT_MODEL), "cpu")


def stored(name):
    rows = [json.loads(line) for line in (DATA / name / "captions.jsonl").read_text().splitlines()]
    return rows, unit(np.load(DATA / "features" / f"{name}.siglip.npy"))


def test_new_pictures_of_any_size_are_named(tiny):
    pictures = [
        draw_scene(name, seed=99, side=side) for name, side in zip(SCENES, (1, 7, 32, 50, 300, 64), strict=True)
    ]
    pictures[-1] = pictures[-1][:9]
    described = CaptionModel(ModelFolder.open(tiny)).describe(pictures)
    for (name, (_, caption)), each in zip(SCENES.items(), described, strict=True):
        assert each.captions[0].text in (caption, f"there is a {name}")
    assert [np.linalg.norm(each.vector) for each in described] == pytest.approx([1] * 6, abs=1e-5)


def test_captions_do_not_depend_on_the_batch(tiny):
    model, pictures = CaptionModel(ModelFolder.open(tiny)), [draw_scene(name, seed=50) for name in SCENES]
    alone = [model.describe([picture])[0].captions for picture in pictures]
    assert [each.captions for each in model.describe(pictures[::-1])][::-1] == alone
    assert model.describe([]) == []


def test_a_picture_that_is_not_from_above_is_unsure(default):
    checkerboard = np.repeat((np.indices((224, 224)) // 28).sum(0)[..., None] % 2 * 255, 3, axis=2).astype(np.uint8)
    assert default.describe([checkerboard])[0].captions[0].confidence < 0.5


@needs_data
@pytest.mark.parametrize("name", ["rsicd", "ucm"])
def test_preprocessing_gives_the_stored_vectors(default, name):
    rows, vectors = stored(name)
    picked = np.random.default_rng(0).choice(len(rows), 3, replace=False)
    pictures = [np.asarray(Image.open(DATA / name / rows[row]["image"]).convert("RGB")) for row in picked]
    fresh = np.stack([each.vector for each in default.describe(pictures)])
    np.testing.assert_allclose(fresh, vectors[picked], atol=1e-3)


@needs_data
@pytest.mark.parametrize(("kind", "word"), [("Airport", "airport"), ("Port", "port"), ("StorageTanks", "tanks")])
def test_unseen_real_pictures_get_sure_captions_that_name_them(kind, word):
    best = [each.captions[0] for each in real_descriptions(kind)]
    assert np.mean([word in caption.text.split() and caption.confidence >= 0.5 for caption in best]) > 0.7
