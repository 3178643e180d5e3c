"""Searching a data set with the product's own captioner, encoder and matcher, and with the baselines."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from captioner_svc.captions.writer import CaptionWriter
from encoder_svc.model import TextModel
from matcher_svc.index import Entry, Index
from skycaption.model import ModelFolder
from skycaption.model.linalg import Matrix, unit
from skycaption.model.progress import Report, Stages
from skycaption.model.training_data import Embeddings
from skycaption.modes import Mode
from skycaption.text.tokeniser import tokenise
from skycaption.values import Bag, Description, GeneratedCaption, Query, Vector
from skycaption_lab.data.features import Features

Ranking: TypeAlias = NDArray[np.int64]
"""For each query, the rows of its best items, the best first."""

WITHOUT_WMD = "hybrid without WMD"
TF_IDF = "TF-IDF"
_BATCH = 64


def describe(model: ModelFolder, embeddings: Embeddings, report: Report) -> list[Description]:
    writer = CaptionWriter(model.config.decoder, model.part("captioner"))
    descriptions: list[Description] = []
    for start in range(0, len(embeddings), _BATCH):
        descriptions += writer.describe(embeddings[start : start + _BATCH])
        report(len(descriptions), len(embeddings), "")
    return descriptions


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

        def bags(item: Description, *, detail: bool) -> tuple[Bag, ...]:
            return tuple(bag(caption.text) for caption in item.captions if caption.detail == detail)

        entries = [
            Entry(
                row,
                row,
                tie_breaker(row),
                item.joined.astype(np.float16),
                bags(item, detail=False),
                details=bags(item, detail=True),
            )
            for row, item in enumerate(items)
        ]
        words = sorted({word for entry in entries for caption in entry.bags for word in caption.words})
        self._index = Index()
        self._index.apply(1, encoder.word_vectors(words), (), entries)

    def rank(self, queries: Sequence[Query], k: int, report: Report) -> Ranking:
        rows = []
        for query in queries:
            rows.append([match.key for match in self._index.search(query, k).matches])
            report(len(rows), len(queries), "")
        return np.array(rows, dtype=np.int64)


def tf_idf(queries: Sequence[Sequence[str]], items: Sequence[Sequence[str]], k: int) -> Ranking:
    """Cosine between counts of words, weighed by their rarity among the items. Each side is a group of sentences."""
    asked, held = ([Counter(tokenise(" ".join(texts))) for texts in side] for side in (queries, items))
    uses = Counter(word for counts in held for word in counts)
    columns = {word: column for column, word in enumerate(uses)}
    rarity = np.log((1 + len(held)) / (1 + np.array(list(uses.values())))) + 1

    def weigh(side: list[Counter[str]]) -> Matrix:
        matrix = np.zeros((len(side), len(columns)), dtype=np.float32)
        for row, counts in zip(matrix, side, strict=True):
            known = [word for word in counts if word in columns]
            row[[columns[word] for word in known]] = [counts[word] for word in known]
        return unit(matrix * rarity)

    return best_of(weigh(asked) @ weigh(held).T, k)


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
        modes = self._prepare(texts)
        distinct, places = np.unique(texts, return_inverse=True)
        rankings = self._rank(lambda mode: [self._text_query(text, mode) for text in distinct.tolist()], modes, k)
        rankings[TF_IDF] = tf_idf([[text] for text in distinct.tolist()], self._captions, k)
        return {name: ranking[places] for name, ranking in rankings.items()}

    def by_image(self, pictures: Sequence[Description], k: int, modes: Sequence[Mode]) -> dict[str, Ranking]:
        rankings = self._rank(lambda mode: [self._encoder.image_query(each, mode) for each in pictures], modes, k)
        return rankings | {TF_IDF: tf_idf([texts_of(each) for each in pictures], self._captions, k)}

    def texts_by_image(self, texts: Sequence[str], k: int) -> dict[str, Ranking]:
        """The other way round: the sentences are the items, each with its query's vector, and the pictures ask."""
        rankings: dict[str, Ranking] = {}
        for mode in self._prepare(texts):
            encoded = [self._text_query(text, mode) for text in texts]
            vectors = [self._items[0].joined if query.vector is None else query.vector for query in encoded]
            indexed = ItemIndex(self._encoder, list(map(as_item, texts, vectors)))
            weight = float(np.median([query.wmd_weight for query in encoded]))
            queries = [
                replace(
                    self._encoder.image_query(item, Mode.WMD),
                    vector=None if mode is Mode.WMD else item.joined,
                    wmd_weight=weight,
                )
                for item in self._items
            ]
            rankings |= self._search(indexed, mode, queries, k)
        return rankings | {TF_IDF: tf_idf(self._captions, [[text] for text in texts], k)}

    def _prepare(self, texts: Sequence[str]) -> list[Mode]:
        """Fetch the sentences' vectors in batches, and say which modes the model has for text."""
        if not self._backbone.reads_text:
            return [Mode.WMD]
        plain = [" ".join(tokenise(text)) for text in texts]
        self._text_vectors |= dict(zip(plain, self._embed(plain), strict=True))
        return list(Mode)

    def _rank(self, encode: Callable[[Mode], list[Query]], modes: Sequence[Mode], k: int) -> dict[str, Ranking]:
        rankings: dict[str, Ranking] = {}
        for mode in modes:
            rankings |= self._search(self._indexed, mode, encode(mode), k)
        return rankings

    def _search(self, indexed: ItemIndex, mode: Mode, queries: list[Query], k: int) -> dict[str, Ranking]:
        variants = {mode.value: queries}
        if mode is Mode.HYBRID:
            variants[WITHOUT_WMD] = [replace(query, wmd_weight=0.0) for query in queries]
        return {name: indexed.rank(each, k, self._stages(f"Searching, {name}")) for name, each in variants.items()}
