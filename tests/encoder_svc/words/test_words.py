import gzip

import fasttext
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from encoder_svc.model import TextModel
from encoder_svc.words.lexicon import Lexicon
from encoder_svc.words.subwords import from_pieces
from encoder_svc.words.training import fasttext_table, glove_table
from skycaption.errors import InvalidInputError
from skycaption.model import DEFAULT_MODEL, ModelFolder
from skycaption.model.config import LexiconConfig
from skycaption.model.training_data import CaptionedImages, Embeddings
from skycaption.text.tokeniser import tokenise

PONDS = CaptionedImages(
    Embeddings.of_vectors(np.eye(2, dtype=np.float32)), [[("a", "green", "pond")], [("a", "road", "near", "a", "pond")]]
)


@pytest.fixture(scope="module")
def model():
    return TextModel(ModelFolder.open(DEFAULT_MODEL))


def likeness(model, first, second):
    vectors = model.word_vectors([first, second])
    return float(vectors[first] @ vectors[second])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text(max_size=40).filter(tokenise))
def test_any_text_with_words_gets_a_bag_and_unit_vectors(model, text):
    bag = model.bag(text)
    assert list(bag.words) == sorted(set(bag.words))
    assert bag.weights.min() > 0
    assert bag.weights.sum() == pytest.approx(1)
    assert np.linalg.norm(list(model.word_vectors(bag.words).values()), axis=1) == pytest.approx(1, abs=1e-5)


def test_fillers_go_and_rare_words_weigh_more(model):
    bag = model.bag("Show me a photo of two red boats near the trees")
    weights = dict(zip(bag.words, bag.weights, strict=True))
    assert set(weights) == {"two", "red", "boats", "near", "trees"}
    assert weights["boats"] > 2 * weights["trees"]


def test_a_sentence_of_fillers_keeps_them(model):
    assert model.bag("it is there").words == ("is", "it", "there")


@pytest.mark.parametrize("text", ["", "  ", "?!"])
def test_text_without_words_is_refused(model, text):
    with pytest.raises(InvalidInputError, match="no words"):
        model.bag(text)


@pytest.mark.parametrize(
    ("word", "near", "far"),
    [
        ("jet", "planes", "boats"),
        ("vessels", "ships", "cars"),
        ("woodland", "forest", "desert"),
        ("stadum", "stadium", "station"),
        ("airliners", "planes", "trees"),
        ("seashore", "beach", "forest"),
        ("2", "two", "four"),
        ("grey", "gray", "white"),
    ],
)
def test_synonyms_typos_and_compounds_lie_near_their_word(model, word, near, far):
    assert likeness(model, word, near) > likeness(model, word, far) + 0.15


@pytest.mark.parametrize("pair", [("two", "three"), ("red", "blue")])
def test_counts_and_colours_lie_apart(model, pair):
    assert likeness(model, *pair) < 0.5


def test_vectors_from_pieces_equal_fasttexts_own(tmp_path):
    corpus = tmp_path / "corpus.txt"
    corpus.write_text("a green pond near a road\n" * 20)
    library = fasttext.train_unsupervised(str(corpus), dim=8, bucket=500, minCount=1, thread=1, verbose=0)
    buckets = np.array(library.get_input_matrix())[len(library.words) :]
    for word in ("ponds", "x", "étang", "池塘"):
        ours, theirs = from_pieces(word, buckets), library.get_word_vector(word)
        assert ours / np.linalg.norm(ours) == pytest.approx(theirs / np.linalg.norm(theirs), abs=1e-5)


def test_the_papers_words_are_weighed_by_frequency():
    lexicon = Lexicon("fasttext", LexiconConfig(), fasttext_table(PONDS, seed=0).part())
    bag = lexicon.bag(["a", "pond", "a", "lake"])
    assert (bag.words, bag.weights.tolist()) == (("a", "lake", "pond"), [0.5, 0.25, 0.25])
    assert lexicon.vector("lake").shape == (50,)


def test_glove_keeps_its_vectors_and_skips_words_that_it_lacks(tmp_path):
    path = tmp_path / "glove.txt.gz"
    path.write_bytes(gzip.compress(b"3 2\n, 9 9\npond 1.0 -2.0\nroad 0.5 3\n"))
    lexicon = Lexicon("glove", LexiconConfig(), glove_table(path, PONDS).part())
    assert lexicon.vector("pond") == pytest.approx([1, -2], abs=0.01)
    assert lexicon.bag(["green", "pond"]).words == ("pond",)
    assert lexicon.bag(["green"]).words == ("green",)


@pytest.mark.parametrize("line", ["road 1", "road 1 x", "road 1 nan"])
def test_a_broken_glove_line_is_named(tmp_path, line):
    path = tmp_path / "glove.txt"
    path.write_text(f"pond 1 2\n{line}\n")
    with pytest.raises(InvalidInputError, match="line 2"):
        glove_table(path, PONDS)
