import numpy as np
import pytest
import torch
from PIL import Image

from captioner_svc.captions.claims import Claims
from captioner_svc.model import CaptionModel
from skycaption.model import DEFAULT_MODEL, ModelFolder
from tests.support.data import DATA, needs_data, real_descriptions
from tests.support.tiny_model import SCENES, draw_scene


@pytest.fixture(scope="module")
def default():
    return CaptionModel(ModelFolder.open(DEFAULT_MODEL), "cpu")


def claims_of(phrases, sentence):
    """With the sentence as the one draft of one picture."""
    vocabulary = ["<boundary>", *set(sentence.split())]
    tokens = [*map(vocabulary.index, sentence.split()), 0, 0]
    return Claims(phrases, vocabulary, torch.device("cpu")), torch.tensor([[tokens]])


def test_new_pictures_of_any_size_are_named(tiny):
    pictures = [
        draw_scene(name, seed=99, side=side) for name, side in zip(SCENES, (2, 7, 32, 50, 300, 64), strict=True)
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


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (20, 60, 90)])
def test_one_flat_colour_is_called_blank(default, colour):
    (described,) = default.describe([np.full((64, 64, 3), colour, np.uint8)])
    assert [each.text for each in described.captions] == ["a blank picture"]


@needs_data
def test_a_summary_names_the_cover_and_its_parts_have_their_shares(default):
    woods = np.asarray(Image.open(DATA / "coast" / "zone8.jpg"))[632:800, 1376:1600]
    sea = np.asarray(Image.open(DATA / "coast" / "zone24.jpg"))[:56, :224]
    (described,) = default.describe([np.vstack([woods, sea])])
    cover = {each.text: each.weight for each in described.captions if each.kind == "cover"}
    assert cover == pytest.approx({"trees": 0.75, "water": 0.25}, abs=0.1)
    assert (described.captions[0].text, described.captions[0].weight) == ("trees and water", 0)


@pytest.mark.parametrize(
    ("sentence", "true"),
    [
        ("a boat lies on calm water", True),
        ("many boats are docked neatly", True),
        ("boats near a forest", False),
        ("two factories by the water", False),
    ],
)
def test_a_sentence_may_name_only_what_the_cells_allow(sentence, true):
    claims, draft = claims_of(["boats", "water", "dense forest", "a factory"], sentence)
    assert claims.borne_out(draft, torch.tensor([[True, True, False, False]])).item() is true


@needs_data
@pytest.mark.parametrize(("kind", "words"), [("Airport", "airp"), ("Port", "water"), ("StorageTanks", "tanks")])
def test_unseen_real_pictures_get_sure_captions_that_name_them(kind, words):
    best = [each.captions[0] for each in real_descriptions(kind)]
    assert np.mean([words in caption.text and caption.confidence >= 0.5 for caption in best]) > 0.7


@pytest.mark.parametrize(
    ("sentence", "is_loose"),
    [
        ("a tennis court and a tennis court beside", True),
        ("a tennis court near tennis courts", True),
        ("nine storage tanks", True),
        ("a tennis court surrounded by", True),
        ("a tennis court beside a road and a storage tank", False),
    ],
)
def test_a_sentence_that_counts_by_repeating_or_breaks_off_is_loose(sentence, is_loose):
    claims, draft = claims_of(["tennis courts", "storage tanks", "road"], sentence)
    assert claims.are_loose(draft).item() is is_loose
