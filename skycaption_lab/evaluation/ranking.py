"""Searching a data set with the product's own captioner, encoder and matcher, and with the baselines."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer

from captioner_svc.model import writer_of
from encoder_svc.model import TextModel
from matcher_svc.catalog.captions import bags_of, store_generated
from matcher_svc.index import Entry, Index
from matcher_svc.search import feedback
from matcher_svc.search.calibration import may_lead
from skycaption.model import ModelFolder
from skycaption.model.linalg import Matrix, sigmoid
from skycaption.model.progress import Report, Stages
from skycaption.model.training_data import Embeddings
from skycaption.modes import Mode
from skycaption.text.tokeniser import tokenise
from skycaption.values import Calibration, Description, GeneratedCaption, Query, Vector
from skycaption_lab.data.features import Features

Ranking: TypeAlias = NDArray[np.int64]
"""For each query, the rows of its best items, the best first."""

WITHOUT_WMD = "hybrid without WMD"
TF_IDF = "TF-IDF"
_BATCH = 64


def describe(model: ModelFolder, embeddings: Embeddings, report: Report) -> list[Description]:
    writer = writer_of(model.config, model.part("captioner"))
    descriptions: list[Description] = []
    for start in range(0, len(embeddings), _BATCH):
        descriptions += writer.describe(embeddings[start : start + _BATCH])
        report(len(descriptions), len(embeddings), "")
    return descriptions


def best_sentences(model: ModelFolder, embeddings: Embeddings) -> list[GeneratedCaption]:
    writer = writer_of(model.config, model.part("captioner"))
    starts = range(0, len(embeddings), _BATCH)
    return [sentence for start in starts for sentence in writer.sentences(embeddings[start : start + _BATCH])]


def texts_of(description: Description) -> list[str]:
    return [caption.text for caption in description.captions]


def as_item(text: str, vector: Vector) -> Description:
    return Description((GeneratedCaption(text),), vector)


def tie_breaker(row: int) -> bytes:
    """An id that is no clue to an item's class, as its row in a sorted data set would be."""
    return hashlib.sha256(str(row).encode()).digest()[:16]


def best_of(scores: NDArray[np.floating], k: int) -> Ranking:
    """The top of each row of scores, with ties broken as the matcher breaks them."""
    order = np.array(sorted(range(scores.shape[1]), key=tie_breaker))
    return np.stack([order[np.argsort(-row[order].round(6), kind="stable")[:k]] for row in scores])


class ItemIndex:
    """Items in the matcher's index."""

    def __init__(self, encoder: TextModel, items: Sequence[Description]) -> None:
        bag = cache(encoder.bag)

        def entry(row: int, item: Description) -> Entry:
            averaged, details = bags_of([store_generated(caption, bag(caption.text)) for caption in item.captions])
            entry = Entry(row, row, tie_breaker(row), item.joined.astype(np.float16), averaged, details=details)
            return replace(entry, cells=item.cells.key_codes) if item.cells else entry

        entries = [entry(row, item) for row, item in enumerate(items)]
        words = sorted({word for entry in entries for caption in entry.bags for word in caption.words})
        self._index = Index()
        self._index.apply(1, encoder.word_vectors(words), (), entries)

    def rank(self, queries: Sequence[Query], k: int, report: Report) -> Ranking:
        rows = []
        for query in queries:
            rows.append([match.key for match in feedback.ranked(self._index, query, k).matches])
            report(len(rows), len(queries), "")
        return np.array(rows, dtype=np.int64)

    def scores(self, queries: Sequence[Query], report: Report) -> NDArray[np.float64]:
        """Of every item, for each query."""
        scores = np.empty((len(queries), len(self._index)))
        for done, (row, query) in enumerate(zip(scores, queries, strict=True), start=1):
            matches = feedback.ranked(self._index, query, len(row)).matches
            row[[match.key for match in matches]] = [match.score for match in matches]
            report(done, len(queries), "")
        return scores

    def has_any(self, query: Query, among: NDArray[np.bool_]) -> bool:
        """Whether a `hybrid` search of those items is spared "Nothing matches well"."""
        (first,) = feedback.ranked(self._index, query, 1, only=np.flatnonzero(among)).matches
        (unspoilt,) = feedback.chances_of_none(self._index, query, [first.key])
        return may_lead(float(sigmoid(first.score)), unspoilt, query.calibration or Calibration())


def tf_idf(queries: Sequence[Sequence[str]], items: Sequence[Sequence[str]], k: int) -> Ranking:
    """Cosine between counts of words, weighed by their rarity among the items. Each side is a group of sentences."""
    vectoriser = TfidfVectorizer(analyzer=lambda texts: tokenise(" ".join(texts)))
    held = vectoriser.fit_transform(items)
    return best_of((vectoriser.transform(queries) @ held.T).toarray(), k)


class Searcher:
    """Ranks one set of described pictures in each of a model's modes, and by the baselines."""

    def __init__(self, model: ModelFolder, items: Sequence[Description], features: Features, stages: Stages) -> None:
        self._backbone = model.config.backbone
        self._stages = stages
        self._embed = partial(features.texts, self._backbone)
        self._text_vectors: dict[str, Matrix] = {}
        self._encoder = TextModel(model, lambda texts: np.stack([self._text_vectors[text] for text in texts]))
        self._text_query = cache(self._encoder.text_query)
        self._items = items
        self._captions = [texts_of(item) for item in items]
        self._indexed = ItemIndex(self._encoder, items)

    def by_text(self, texts: Sequence[str], k: int) -> dict[str, Ranking]:
        distinct, places = np.unique(texts, return_inverse=True)
        rankings = self._rank(self._text_queries(distinct.tolist()), k)
        rankings[TF_IDF] = tf_idf([[text] for text in distinct.tolist()], self._captions, k)
        return {name: ranking[places] for name, ranking in rankings.items()}

    def by_image(self, pictures: Sequence[Description], k: int, modes: Sequence[Mode]) -> dict[str, Ranking]:
        rankings = self._rank(
            _variants({mode: [self._encoder.image_query(each, mode) for each in pictures] for mode in modes}), k
        )
        return rankings | {TF_IDF: tf_idf([texts_of(each) for each in pictures], self._captions, k)}

    def texts_by_image(self, texts: Sequence[str], k: int) -> dict[str, Ranking]:
        """The other way round: for each picture, the sentences that give it their highest scores."""
        distinct, places = np.unique(texts, return_inverse=True)
        rankings = {
            name: best_of(self._indexed.scores(queries, self._stages(f"Scoring, {name}"))[places].T, k)
            for name, queries in self._text_queries(distinct.tolist()).items()
        }
        return rankings | {TF_IDF: tf_idf(self._captions, [[text] for text in texts], k)}

    def _text_queries(self, texts: Sequence[str]) -> dict[str, list[Query]]:
        return _variants({mode: [self._text_query(text, mode) for text in texts] for mode in self._prepare(texts)})

    def _prepare(self, texts: Sequence[str]) -> list[Mode]:
        """Fetch the sentences' vectors in batches, and say which modes the model has for text."""
        if not self._backbone.reads_text:
            return [Mode.WMD]
        plain = list(map(self._encoder.as_read, texts))
        self._text_vectors |= dict(zip(plain, self._embed(plain), strict=True))
        return list(Mode)

    def _rank(self, variants: dict[str, list[Query]], k: int) -> dict[str, Ranking]:
        return {
            name: self._indexed.rank(each, k, self._stages(f"Searching, {name}")) for name, each in variants.items()
        }


def _variants(by_mode: dict[Mode, list[Query]]) -> dict[str, list[Query]]:
    variants = {}
    for mode, queries in by_mode.items():
        variants[mode.value] = queries
        if mode is Mode.HYBRID:
            variants[WITHOUT_WMD] = [replace(query, wmd_weight=0.0) for query in queries]
    return variants
