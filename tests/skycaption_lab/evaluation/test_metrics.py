import numpy as np
import ot
import pytest
from nltk.translate import bleu_score
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from encoder_svc.words.lexicon import Lexicon, WordTable
from skycaption.model.config import LexiconConfig
from skycaption_lab.evaluation.caption_metrics import bleu, bleu_counts, cider, rouge_l, sentence_bleu
from skycaption_lab.evaluation.details import detail_queries
from skycaption_lab.evaluation.multilabel import by_hamming_distance, f_score, label_overlap
from skycaption_lab.evaluation.paper_judge import BleuJudge
from skycaption_lab.evaluation.ranking import tf_idf
from skycaption_lab.evaluation.tables import Estimate

WORDS = ["pond", "road", "green", "near", "two"]


def sentences(rng, count):
    return [tuple(rng.choice(WORDS, rng.integers(1, 12)).tolist()) for _ in range(count)]


def nltk_bleu(candidate, reference):
    weights = [(1 / order,) * order for order in (1, 2, 3, 4)]
    return bleu_score.sentence_bleu([reference], candidate, weights, bleu_score.SmoothingFunction().method1)


@pytest.mark.parametrize("seed", range(3))
def test_corpus_scores_equal_pycocoevalcaps(seed):
    rng = np.random.default_rng(seed)
    written, true = sentences(rng, 40), [sentences(rng, rng.integers(1, 6)) for _ in range(40)]
    pairs = list(zip(written, true, strict=True))
    references = {row: [" ".join(sentence) for sentence in group] for row, group in enumerate(true)}
    results = {row: [" ".join(sentence)] for row, sentence in enumerate(written)}
    counts = np.sum([bleu_counts(*pair) for pair in pairs], axis=0)
    assert bleu(counts) == pytest.approx(Bleu(4).compute_score(references, results, verbose=0)[0], abs=1e-6)
    assert [rouge_l(*pair) for pair in pairs] == pytest.approx(Rouge().compute_score(references, results)[1])
    assert cider(written, true) == pytest.approx(Cider().compute_score(references, results)[1])


def test_sentence_bleu_equals_nltks():
    rng = np.random.default_rng(0)
    pairs = list(zip(sentences(rng, 200), sentences(rng, 200), strict=True))
    np.testing.assert_allclose(sentence_bleu(pairs), [nltk_bleu(*pair) for pair in pairs], atol=1e-12)


def test_the_papers_measure_equals_pot_and_nltk_step_by_step():
    rng = np.random.default_rng(0)
    lexicon = Lexicon(
        "fasttext", LexiconConfig(), WordTable(WORDS, rng.normal(size=(5, 6)), np.ones(5, np.int32), 1).part()
    )

    def distance(first, second):
        ours, theirs = ([lexicon.vector(word).astype(float) for word in sentence] for sentence in (first, second))
        return ot.emd2([], [], ot.dist(np.array(ours), np.array(theirs), metric="euclidean"))

    query, items = sentences(rng, 3), [sentences(rng, 4) for _ in range(5)]
    expected = [
        np.mean([nltk_bleu(min(item, key=lambda other: distance(own, other)), own) for own in query], axis=0)
        for item in items[::-1]
    ]
    scores = BleuJudge(lexicon, [query], items).scores(np.array([[4, 3, 2, 1, 0]]), lambda *_: None)
    np.testing.assert_allclose(scores[0], expected)


def test_labels_are_retrieved_by_hamming_distance_and_scored_as_in_the_paper():
    query, items = np.array([[1, 1, 0, 0]], bool), np.array([[0, 0, 1, 1], [1, 1, 1, 1], [1, 0, 0, 0]], bool)
    ranking = by_hamming_distance(query, items, 2)
    assert ranking.tolist() == [[2, 1]]
    assert label_overlap(query, items[ranking]).tolist() == [[[1, 0.5], [0.5, 1]]]
    assert f_score(0.5, 1, beta=2) == pytest.approx(5 / 6)


def test_tf_idf_weighs_rare_words_more():
    items = [["trees"], ["trees road"], ["pond"], ["trees house"]]
    assert tf_idf([["trees pond"]], items, 2).tolist() == [[2, 0]]


def test_an_interval_is_as_wide_as_the_standard_error_says():
    values = np.random.default_rng(1).normal(5, 2, 400)
    estimate = Estimate.of(values)
    assert estimate.value == pytest.approx(values.mean())
    assert estimate.high - estimate.low == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.1)


def test_a_detail_query_needs_a_rival():
    captions = ["two tennis courts"] * 2 + ["four tennis courts"] + ["two ponds"] * 2
    (query,) = detail_queries([[tuple(caption.split())] for caption in captions], least=2)
    assert (query.text, query.relevant, query.rivals) == ("two tennis courts", {0, 1}, {2})
