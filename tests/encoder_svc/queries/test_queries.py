import shutil
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from captioner_svc.model import CaptionModel
from encoder_svc.model import TextModel
from skycaption.errors import ModelError
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.model.backbones import backbone_of
from skycaption.model.config import Weights
from skycaption.model.linalg import unit
from skycaption.model.pretrained import WEIGHTS, load_transformer, locate, weights_hash
from skycaption.model.progress import unreported
from skycaption.modes import Mode
from skycaption.text.tokeniser import as_spoken
from skycaption.values import Description, GeneratedCaption
from skycaption_lab.evaluation.ranking import ItemIndex
from skycaption_lab.training.recipes import SIGLIP2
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
    assert hybrid.wmd_weight == ModelFolder.open(tiny).config.ranking.sentence.words
    assert (np.linalg.norm(visual.vector), visual.cell_vector, visual.offset) == (pytest.approx(1), None, 0)
    assert (wmd.calibration, hybrid.calibration.judge) == (None, None)
    np.testing.assert_array_equal(visual.calibration.judge.cell_vector, hybrid.cell_vector)


def test_cells_count_less_for_a_long_sentence(model):
    texts = ("red roofs", "two planes, red roofs, white snow")
    short, long = (model.text_query(text, Mode.HYBRID).cell_vector[-1] for text in texts)
    assert long == pytest.approx(short / 2)


def test_a_number_in_digits_is_the_number_in_words(model):
    digits, words = (model.text_query(text, Mode.HYBRID) for text in ("2 planes", "two planes"))
    assert (digits.bag.words, digits.vector.tobytes()) == (words.bag.words, words.vector.tobytes())


def test_case_punctuation_spacing_and_threads_change_nothing(model):
    spellings = ["boats in a harbour", "  BOATS, in a   Harbour!", "Boats\tin a harbour.", "boats-in-a-harbour"]
    with ThreadPoolExecutor(4) as pool:
        queries = list(pool.map(lambda text: model.text_query(text, Mode.HYBRID), spellings))
    assert len({(query.vector.tobytes(), query.bag.words, query.bag.weights.tobytes()) for query in queries}) == 1


def test_the_adapter_alone_finds_each_scene(tiny, described):
    folder = ModelFolder.open(tiny)
    ranking = folder.config.ranking.model_copy(update={"sentence": Weights(tile=0, cell=1, traits=1)})
    model = TextModel(replace(folder, config=folder.config.model_copy(update={"ranking": ranking})))
    queries = np.stack([model.text_query(caption, Mode.HYBRID).vector for _, caption in SCENES.values()])
    assert (queries @ np.stack([each.joined for each in described]).T).argmax(1).tolist() == list(range(6))


def test_an_image_query_has_the_words_of_all_its_captions(model, described):
    captions = (GeneratedCaption("forest", weight=3), GeneratedCaption("desert"), GeneratedCaption("snow", weight=0))
    bag = model.image_query(Description(captions, described[0].vector), Mode.WMD).bag
    assert (bag.words, bag.weights.tolist()) == (("desert", "forest"), [0.25, 0.75])


@needs_data
def test_a_real_picture_finds_itself_first_among_its_kind_despite_the_adapter():
    pictures = real_descriptions("Port")
    model = TextModel(ModelFolder.open(DEFAULT_MODEL))
    index = ItemIndex(model, pictures)
    first = index.rank([model.image_query(picture, Mode.HYBRID) for picture in pictures], 1, unreported(""))[:, 0]
    assert first.tolist() == list(range(len(pictures)))


def test_queries_load_no_torch(tiny):
    script = """
import pathlib, sys, numpy
from encoder_svc.model import TextModel
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.modes import Mode
from skycaption.values import Description, GeneratedCaption
model = TextModel(ModelFolder.open(pathlib.Path(sys.argv[1])))
model.text_query("boats in a harbuor", Mode.WMD)
picture = Description((GeneratedCaption("boats", 0.9),), numpy.ones(32, "f"), numpy.ones(128, "f"))
model.image_query(picture, Mode.HYBRID)
TextModel(ModelFolder.open(DEFAULT_MODEL)).text_query("boats in a harbour", Mode.HYBRID)
print(sorted({"torch", "transformers", "fasttext"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script, tiny], text=True) == "[]\n"


def test_text_vectors_equal_those_of_transformers():
    from transformers import AutoTokenizer

    texts = ["aerial photo: piste d'athlétisme", "two tennis courts " * 30]
    tokeniser = AutoTokenizer.from_pretrained(locate(SIGLIP2, ["tokenizer.json", "tokenizer_config.json"]))
    tokens = tokeniser(texts, padding="max_length", max_length=64, truncation=True, return_tensors="pt").input_ids
    expected = load_transformer("SiglipTextModel", SIGLIP2)(input_ids=tokens).pooler_output.numpy()
    ours = backbone_of(SIGLIP2).text_tower(SIGLIP2).embed(texts)
    np.testing.assert_allclose(unit(ours), unit(expected), atol=2e-6)


@pytest.mark.parametrize("kind", ["float16", "bfloat16"])
def test_a_backbone_saved_in_half_precision_reads_text_alike_and_an_incomplete_one_is_refused(tiny, tmp_path, kind):
    import torch
    from safetensors.torch import load_file, save_file

    backbone = ModelFolder.open(tiny).config.backbone
    folder = shutil.copytree(backbone.source, tmp_path / "backbone")
    weights = {name: each.to(getattr(torch, kind)) for name, each in load_file(folder / WEIGHTS).items()}

    def embed():
        save_file(weights, folder / WEIGHTS)
        saved = backbone.model_copy(update={"source": str(folder), "revision": weights_hash(folder)})
        return backbone_of(saved).text_tower(saved).embed(["two boats"])

    np.testing.assert_allclose(embed(), backbone_of(backbone).text_tower(backbone).embed(["two boats"]), atol=0.05)
    del weights["text_model.head.bias"]
    with pytest.raises(ModelError, match="lacks SigLIP's text tower"):
        embed()


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("Piste d\u2019athlétisme!", "piste d'athlétisme"),
        ("¿Dónde?", "dónde"),
        ("हवाई जहाज़", "हवाई जहाज़"),
        ("a_b", "a b"),
    ],
)
def test_the_backbone_gets_words_of_any_script_whole(text, spoken):
    assert as_spoken(text) == unicodedata.normalize("NFKC", spoken)
