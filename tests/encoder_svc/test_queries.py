import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from captioner_svc.model import CaptionModel
from encoder_svc.model import TextModel
from encoder_svc.queries.text_tower import TextTower
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.model.pretrained import load_transformer, locate
from skycaption.model.progress import unreported
from skycaption.modes import Mode
from skycaption.values import Description, GeneratedCaption
from skycaption_lab.evaluation.ranking import ItemIndex
from skycaption_lab.training.recipes import SIGLIP
from tests.support.data import needs_data, real_descriptions
from tests.support.tiny_model import SCENES, draw_scene


@pytest.fixture
def model(tiny):
    return TextModel(ModelFolder.open(tiny))


@pytest.fixture(scope="module")
def described(tiny):
    return CaptionModel(ModelFolder.open(tiny)).describe([draw_scene(name, seed=99) for name in SCENES])


def test_each_mode_has_its_own_terms(model, tiny):
    hybrid, wmd, visual = (
        model.text_query("boats in a harbour", mode) for mode in (Mode.HYBRID, Mode.WMD, Mode.VISUAL)
    )
    assert (wmd.vector, wmd.wmd_weight, visual.wmd_weight) == (None, 1, 0)
    assert hybrid.wmd_weight == ModelFolder.open(tiny).config.ranking.text_wmd_weight
    assert np.linalg.norm([hybrid.vector, visual.vector], axis=1) == pytest.approx(1)
    assert hybrid.vector @ visual.vector < 0.999


def test_wmd_counts_less_for_a_long_sentence(model):
    short, long = (model.text_query(text, Mode.HYBRID) for text in ("red roofs", "two planes, red roofs, white snow"))
    assert long.wmd_weight == pytest.approx(short.wmd_weight / 8)


def test_case_punctuation_spacing_and_threads_change_nothing(model):
    spellings = ["boats in a harbour", "  BOATS, in a   Harbour!", "Boats\tin a harbour.", "boats-in-a-harbour"]
    with ThreadPoolExecutor(4) as pool:
        queries = list(pool.map(lambda text: model.text_query(text, Mode.HYBRID), spellings))
    assert len({(query.vector.tobytes(), query.bag.words, query.bag.weights.tobytes()) for query in queries}) == 1


def test_the_adapter_alone_finds_each_scene(tiny, described):
    folder = ModelFolder.open(tiny)
    ranking = folder.config.ranking.model_copy(update={"text_backbone_logits": 0.0})
    model = TextModel(replace(folder, config=folder.config.model_copy(update={"ranking": ranking})))
    queries = np.stack([model.text_query(caption, Mode.HYBRID).vector for _, caption in SCENES.values()])
    assert (queries @ np.stack([each.joined for each in described]).T).argmax(1).tolist() == list(range(6))


def test_an_image_query_has_the_words_of_all_its_captions(model, described):
    captions = tuple(map(GeneratedCaption, ["forest", "forest", "forest", "desert"]))
    bag = model.image_query(Description(captions, described[0].vector), Mode.WMD).bag
    assert (bag.words, bag.weights.tolist()) == (("desert", "forest"), [0.25, 0.75])


def test_an_unsure_picture_is_searched_for_by_plain_appearance(model, described):
    vector = model.image_query(described[0], Mode.VISUAL).vector
    unsure, sure = (
        model.image_query(replace(described[0], captions=(GeneratedCaption("a forest", chance),)), Mode.HYBRID).vector
        for chance in (0.0, 0.9)
    )
    assert unsure == pytest.approx(vector, abs=1e-6)
    assert sure @ vector < 0.9


@needs_data
def test_a_real_picture_finds_itself_first_among_its_kind_despite_the_adapter():
    pictures = real_descriptions("Port")
    model = TextModel(ModelFolder.open(DEFAULT_MODEL))
    shelf = ItemIndex(model, pictures)
    first = shelf.rank([model.image_query(picture, Mode.HYBRID) for picture in pictures], 1, unreported(""))[:, 0]
    assert first.tolist() == list(range(len(pictures)))


def test_wmd_and_image_queries_load_no_torch(tiny):
    script = """
import pathlib, sys, numpy
from encoder_svc.model import TextModel
from skycaption.model import ModelFolder
from skycaption.modes import Mode
from skycaption.values import Description, GeneratedCaption
model = TextModel(ModelFolder.open(pathlib.Path(sys.argv[1])))
model.text_query("boats in a harbuor", Mode.WMD)
picture = Description((GeneratedCaption("boats", 0.9),), numpy.ones(32, "f"), numpy.ones(128, "f"))
model.image_query(picture, Mode.HYBRID)
print(sorted({"torch", "transformers", "fasttext"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script, tiny], text=True) == "[]\n"


def test_text_vectors_equal_those_through_transformers_own_tokeniser():
    from transformers import SiglipTokenizer

    texts = ["boats moored in a harbour", "two tennis courts " * 30]
    tokeniser = SiglipTokenizer(str(locate(SIGLIP, ["spiece.model"]) / "spiece.model"))
    tokens = tokeniser(texts, padding="max_length", max_length=64, truncation=True, return_tensors="pt").input_ids
    expected = load_transformer("SiglipTextModel", SIGLIP)(input_ids=tokens).pooler_output
    np.testing.assert_allclose(TextTower(SIGLIP).embed(texts), expected, atol=1e-4)
